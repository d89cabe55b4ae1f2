// Package journal stores the records of workflows in a bbolt file. When [Journal.Put] returns, its records
// are on disk, and a crash leaves either all of a Put's changes or none.
//
// Syncing to disk is slow, so concurrent calls of Put share one transaction. This is known as group commit.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/tarai/tarai/internal/shared/durable"
)

const (
	fileName  = "journal.db"
	format    = "1"
	formatKey = "format"
)

var bucket = []byte("tarai")

// ErrBusy means that another run has the journal open.
var ErrBusy = errors.New("another run is using it")

// A Journal maps keys to values in JSON. It is safe for concurrent use.
type Journal struct {
	db *bolt.DB

	mu   sync.Mutex
	next *batch // the batch that Put adds to; guarded by mu

	writing   sync.Mutex // held while a batch is written
	notBefore time.Time  // the earliest time for the next write; guarded by writing
}

// batchDelay is how long the next write waits for more changes, when there are concurrent callers. It is
// worth waiting because even the smallest write costs as much as starting a short command. A lone caller
// never waits.
const batchDelay = 5 * time.Millisecond

// A batch is the changes that share one transaction: all those that arrive while the previous batch is
// written.
type batch struct {
	changes []change
	folders []string  // folders to sync before the transaction
	callers int       // how many calls of Put have added to it
	once    sync.Once // the first caller writes the batch, and the others wait
	err     error
}

type change struct {
	key   string
	value []byte // nil deletes the key
}

// Path returns the file of the journal in dir.
func Path(dir string) string { return filepath.Join(dir, fileName) }

// Open opens the journal in dir. It creates the journal if there is none, unless readOnly is set.
func Open(dir string, readOnly bool) (j *Journal, err error) {
	path := Path(dir)
	j = &Journal{next: new(batch)}
	if !readOnly {
		err = create(path)
	}
	if err == nil {
		err = catchDamage(func() (err error) {
			j.db, err = bolt.Open(path, 0o666, &bolt.Options{Timeout: time.Second, ReadOnly: readOnly, FreelistType: bolt.FreelistMapType})
			return err
		})
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrBusy
	} else if err == nil {
		if err = j.checkFormat(); err != nil {
			err = errors.Join(err, j.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the journal %s: %w", path, err)
	}
	return j, nil
}

// create makes an empty journal at path unless there is one. bbolt cannot open a file that a crash left half
// initialised, so the journal is built under a temporary name and then linked to path.
func create(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	draft := fmt.Sprint(path, ".", os.Getpid(), ".", time.Now().UnixNano())
	db, err := bolt.Open(draft, 0o666, nil)
	if err != nil {
		return err
	}
	err = errors.Join(db.Update(func(tx *bolt.Tx) error {
		b, err := tx.CreateBucket(bucket)
		if err != nil {
			return err
		}
		return b.Put([]byte(formatKey), []byte(format))
	}), db.Close())
	if err == nil {
		if err = os.Link(draft, path); errors.Is(err, os.ErrExist) {
			err = nil
		}
	}
	return errors.Join(err, os.Remove(draft), durable.SyncDir(filepath.Dir(path)))
}

// catchDamage calls fn. If bbolt panics or faults on a damaged page, catchDamage returns an error.
func catchDamage(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if damage := recover(); damage != nil {
			err = fmt.Errorf("it is damaged (%v); remove it to start afresh", damage)
		}
	}()
	return fn()
}

func (j *Journal) view(fn func(*bolt.Bucket) error) error {
	return catchDamage(func() error {
		return j.db.View(func(tx *bolt.Tx) error {
			if b := tx.Bucket(bucket); b != nil {
				return fn(b)
			}
			return errors.New("it is not one of Tarai's")
		})
	})
}

func (j *Journal) checkFormat() error {
	return j.view(func(b *bolt.Bucket) error {
		if found := string(b.Get([]byte(formatKey))); found != format {
			return fmt.Errorf("it is in format %q, and this program knows format %s", found, format)
		}
		return nil
	})
}

// Close closes the journal, so that another run can open it.
func (j *Journal) Close() error { return j.db.Close() }

// Get returns the value of a key, or nil if the journal does not have the key.
func Get[T any](j *Journal, key string) (value *T, err error) {
	err = j.view(func(b *bolt.Bucket) error {
		if data := b.Get([]byte(key)); data != nil {
			return json.Unmarshal(data, &value)
		}
		return nil
	})
	return value, j.wrapError(err)
}

// Scan returns the values of all keys that begin with prefix. The map's keys have the prefix removed.
func Scan[T any](j *Journal, prefix string) (map[string]T, error) {
	values := map[string]T{}
	return values, j.wrapError(j.view(func(b *bolt.Bucket) error {
		c := b.Cursor()
		for key, data := c.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, data = c.Next() {
			var value T
			if err := json.Unmarshal(data, &value); err != nil {
				return err
			}
			values[string(key[len(prefix):])] = value
		}
		return nil
	}))
}

// Put stores the values atomically. A nil value deletes its key. Put first syncs the given folders, so that
// no record reaches the disk before the files that it describes.
func (j *Journal) Put(values map[string]any, folders ...string) (err error) {
	changes := make([]change, 0, len(values))
	for key, value := range values {
		c := change{key: key}
		if value != nil {
			if c.value, err = json.Marshal(value); err != nil {
				return err
			}
		}
		changes = append(changes, c)
	}
	j.mu.Lock()
	b := j.next
	b.changes, b.folders, b.callers = append(b.changes, changes...), append(b.folders, folders...), b.callers+1
	j.mu.Unlock()
	b.once.Do(func() { b.err = j.wrapError(j.write(b)) })
	return b.err
}

// write waits for the previous write, closes b to further changes, and commits it.
func (j *Journal) write(b *batch) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	time.Sleep(time.Until(j.notBefore))
	j.mu.Lock()
	j.next = new(batch)
	j.mu.Unlock()
	defer func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if b.callers+j.next.callers > 1 {
			j.notBefore = time.Now().Add(batchDelay)
		}
	}()
	slices.Sort(b.folders)
	for _, folder := range slices.Compact(b.folders) {
		if err := durable.SyncDir(folder); err != nil {
			return err
		}
	}
	// bbolt splits pages only at the commit, so inserting many keys out of order takes quadratic time.
	slices.SortStableFunc(b.changes, func(a, b change) int { return strings.Compare(a.key, b.key) })
	return catchDamage(func() error {
		return j.db.Update(func(tx *bolt.Tx) (err error) {
			records := tx.Bucket(bucket)
			for i := 0; i < len(b.changes) && err == nil; i++ {
				if c := b.changes[i]; c.value == nil {
					err = records.Delete([]byte(c.key))
				} else {
					err = records.Put([]byte(c.key), c.value)
				}
			}
			return err
		})
	})
}

// wrapError adds the journal's path to a non-nil error.
func (j *Journal) wrapError(err error) error {
	if err != nil {
		return fmt.Errorf("the journal %s: %w", j.db.Path(), err)
	}
	return nil
}
