package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/durable"
)

const (
	format    = "2"
	formatKey = "format"
	saltKey   = "salt" // identifies the log that continues the database; see wal.go
)

var bucket = []byte("tarai")

// A database is an open bbolt file with the journal's one bucket.
type database struct {
	bolt      *bolt.DB
	found     executor.Stamp // the file's stamp before it was opened for writing
	temporary string         // a file to remove after closing, or ""
}

// lockDatabase opens the database at path for writing.
func lockDatabase(path string) (*database, error) {
	// While this process waits for the lock, its holder may replace the file with a compacted one.
	for range 3 {
		found, err := executor.StampOf(path)
		if err != nil {
			return nil, err
		}
		// A commit's own sync records the file's new size, so growing the file needs none.
		options := &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType, NoGrowSync: true}
		if runtime.GOOS != "windows" { // which would make the file as large as the mapping
			options.InitialMmapSize = 2 * walLimit // a commit copies all its data each time the mapping grows
		}
		db, err := openDatabase(path, options)
		if err != nil {
			return nil, err
		}
		if now, err := executor.StampOf(path); err == nil && now.Inode == found.Inode {
			db.found = found
			return db, nil
		}
		if err := db.close(); err != nil {
			return nil, err
		}
	}
	return nil, ErrBusy
}

func openDatabase(path string, options *bolt.Options) (*database, error) {
	db := new(database)
	options.NoStatistics = true
	err := catchDamage(func() (err error) {
		db.bolt, err = bolt.Open(path, 0o666, options)
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrBusy
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum):
		return nil, errDamaged(err)
	case err != nil:
		return nil, err
	}
	return db, nil
}

// create makes an empty database at path unless there is one. bbolt cannot open a file that a crash left half
// initialised, so the database is built under a temporary name and then linked to path. If there was none, the
// caller must sync the folder.
func create(path string) (created bool, err error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return false, err
	}
	draft := fmt.Sprint(path, ".", os.Getpid(), ".", time.Now().UnixNano())
	db, err := bolt.Open(draft, 0o666, &bolt.Options{NoSync: true, NoGrowSync: true})
	if err != nil {
		return false, err
	}
	err = errors.Join(db.Update(func(tx *bolt.Tx) error {
		b, err := tx.CreateBucket(bucket)
		if err != nil {
			return err
		}
		return errors.Join(b.Put([]byte(formatKey), []byte(format)), b.Put([]byte(saltKey), newSalt()))
	}), db.Sync(), db.Close())
	if err == nil {
		if err = os.Link(draft, path); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return true, errors.Join(err, os.Remove(draft))
}

// newSalt returns a random JSON string.
func newSalt() []byte { return strconv.AppendQuote(nil, rand.Text()) }

func (db *database) close() error {
	err := db.bolt.Close()
	if db.temporary != "" {
		err, db.temporary = errors.Join(err, os.Remove(db.temporary)), ""
	}
	return err
}

// catchDamage calls fn. If bbolt panics or faults on a damaged page, catchDamage returns an error.
func catchDamage(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch damage := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }: // a fault in the mapped file
			err = errDamaged("a page is missing or cannot be read")
		default:
			err = errDamaged(damage)
		}
	}()
	return fn()
}

func errDamaged(damage any) error {
	return fmt.Errorf("it is damaged (%v); remove it to start afresh", damage)
}

func (db *database) view(fn func(*bolt.Bucket) error) error {
	return catchDamage(func() error {
		return db.bolt.View(func(tx *bolt.Tx) error {
			if b := tx.Bucket(bucket); b != nil {
				return fn(b)
			}
			return errors.New("it is not one of Tarai's")
		})
	})
}

// text returns the value of a key without decoding it, or "" if there is none.
func (db *database) text(key string) (value string, err error) {
	err = db.view(func(b *bolt.Bucket) error {
		value = string(b.Get([]byte(key)))
		return nil
	})
	return value, err
}

func (db *database) salt() ([]byte, error) {
	salt, err := db.text(saltKey)
	return []byte(salt), err
}

// commit makes the changes in one synced transaction, in which the last change to a key wins. The transaction
// also stores a new salt, which commit returns.
func (db *database) commit(changes []change) (salt []byte, err error) {
	salt = newSalt()
	changes = append(changes, change{saltKey, salt})
	// bbolt splits pages only at the commit, so inserting many keys out of order takes quadratic time.
	slices.SortStableFunc(changes, func(a, b change) int { return strings.Compare(a.key, b.key) })
	return salt, catchDamage(func() error {
		return db.bolt.Update(func(tx *bolt.Tx) (err error) {
			records := tx.Bucket(bucket)
			for i := 0; i < len(changes) && err == nil; i++ {
				if c := changes[i]; c.value == nil {
					err = records.Delete([]byte(c.key))
				} else {
					err = records.Put([]byte(c.key), c.value)
				}
			}
			return err
		})
	})
}
