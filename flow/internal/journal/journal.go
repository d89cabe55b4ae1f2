// Package journal keeps the records of workflows, in bbolt. A record that Put has returned
// for is on disk, and a crash leaves either all of a write or none.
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

// ErrBusy means that another run has the journal.
var ErrBusy = errors.New("another run is using it")

// A Journal maps keys to values in JSON. It is safe for concurrent use.
type Journal struct {
	db *bolt.DB

	mu      sync.Mutex
	next    *batch
	writing sync.Mutex
	rested  time.Time // when the next write may begin; guarded by writing
}

// linger is how long the next write waits for company, after one that was shared or waited for.
// A write costs as much as starting a short command, however little it holds.
// A lone caller never waits.
const linger = 5 * time.Millisecond

// A batch is the changes that share one write to disk: all that come during the one before.
type batch struct {
	changes []change
	folders []string // to sync first
	callers int
	once    sync.Once
	err     error
}

type change struct {
	key   string
	value []byte // nil deletes
}

// Path returns the file of the journal in dir.
func Path(dir string) string { return filepath.Join(dir, fileName) }

// Open opens the journal in dir, and makes it unless it is only to be read.
func Open(dir string, readOnly bool) (j *Journal, err error) {
	path := Path(dir)
	j = &Journal{next: new(batch)}
	if !readOnly {
		err = create(path)
	}
	if err == nil {
		err = guard(func() (err error) {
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

// create puts an empty journal at path unless there is one. bbolt could not open one that a
// crash had left half made, so it gets its name only when it is whole.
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

// guard turns what bbolt does on meeting a damaged page into an error.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if damage := recover(); damage != nil {
			err = fmt.Errorf("it is damaged (%v); remove it to start afresh", damage)
		}
	}()
	return fn()
}

func (j *Journal) view(fn func(*bolt.Bucket) error) error {
	return guard(func() error {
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

// Close lets another run have the journal.
func (j *Journal) Close() error { return j.db.Close() }

// Get returns the value of a key, or nil.
func Get[T any](j *Journal, key string) (value *T, err error) {
	err = j.view(func(b *bolt.Bucket) error {
		if data := b.Get([]byte(key)); data != nil {
			return json.Unmarshal(data, &value)
		}
		return nil
	})
	return value, j.explain(err)
}

// Scan returns the values of the keys with a prefix, by the rest of each.
func Scan[T any](j *Journal, prefix string) (map[string]T, error) {
	values := map[string]T{}
	return values, j.explain(j.view(func(b *bolt.Bucket) error {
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

// Put stores all the values or none. A nil one deletes its key. It first syncs the
// folders, so that no record reaches the disk before the files that it describes.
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
	b.once.Do(func() { b.err = j.explain(j.write(b)) })
	return b.err
}

func (j *Journal) write(b *batch) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	time.Sleep(time.Until(j.rested))
	j.mu.Lock()
	j.next = new(batch)
	j.mu.Unlock()
	defer func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if b.callers+j.next.callers > 1 {
			j.rested = time.Now().Add(linger)
		}
	}()
	slices.Sort(b.folders)
	for _, folder := range slices.Compact(b.folders) {
		if err := durable.SyncDir(folder); err != nil {
			return err
		}
	}
	// bbolt splits a page only at the commit, so inserting keys in any other order takes quadratic time.
	slices.SortStableFunc(b.changes, func(a, b change) int { return strings.Compare(a.key, b.key) })
	return guard(func() error {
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

func (j *Journal) explain(err error) error {
	if err != nil {
		return fmt.Errorf("the journal %s: %w", j.db.Path(), err)
	}
	return nil
}
