// Package journal stores the records of workflows. When [Journal.Put] returns, its records are on disk, and a
// crash leaves either all of a Put's changes or none.
//
// A journal is two files. The database is a bbolt file (database.go). The write-ahead log holds the changes
// that the database lacks (wal.go), which are also kept in memory. A Put only appends to the log, and
// concurrent calls share one sync, which is known as group commit. A checkpoint moves the log's changes to the
// database. That happens when the log is full and when the journal is closed, so between runs there is no log
// unless the last run was killed.
//
// One process at a time can write a journal. Others read a snapshot, for which they need no lock
// (snapshot.go). Records outlive a move of the project's folder, because they spell paths as if it had never
// moved (root.go).
package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/btree"
	bolt "go.etcd.io/bbolt"

	"github.com/tarai/tarai/internal/shared/durable"
)

const fileName = "journal.db"

// ErrBusy means that another run has the journal open.
var ErrBusy = errors.New("another run is using it")

// A Journal maps keys to values in JSON. It is safe for concurrent use.
type Journal struct {
	path string
	root *Root
	db   *database // nil if the journal does not exist; see Peek

	recentMu sync.RWMutex
	recent   btree.Map[string, []byte] // the changes that the database lacks; guarded by recentMu

	mu   sync.Mutex
	next *batch // the batch that Put adds to; guarded by mu

	writing   sync.Mutex // held while a batch or a checkpoint is written
	wal       *wal       // nil if the journal is read-only; its fields are guarded by writing
	notBefore time.Time  // the earliest time for the next write; guarded by writing

	delayed delayedWrite
}

// batchDelay is how long the next write waits for more changes, when there are concurrent callers. It is
// worth waiting because a sync costs a fair part of starting a short command. A lone caller never waits.
const batchDelay = 2 * time.Millisecond

// A batch is the changes that share one sync: all those that arrive while the previous batch is written.
type batch struct {
	changes []change
	folders []string  // folders to sync before the changes
	callers int       // how many calls of Put have added to it
	once    sync.Once // the first caller writes the batch, and the others wait
	err     error
}

type change struct {
	key   string
	value []byte // nil deletes the key
}

// Path returns the database file of the journal in dir.
func Path(dir string) string { return filepath.Join(dir, fileName) }

// Owns reports whether path is one of the files of the journal in dir.
func Owns(dir, path string) bool {
	suffix, found := strings.CutPrefix(path, Path(dir))
	return found && (suffix == "" || suffix == walSuffix || suffix == compactedSuffix)
}

// Open opens the journal in dir. It creates the journal if there is none, and returns [ErrBusy] if another run
// has it open.
//
// If readOnly is set, Open instead returns a snapshot of a journal that must exist. That changes nothing in
// dir, and neither waits for a run nor delays one.
func Open(dir string, readOnly bool) (*Journal, error) {
	j := &Journal{path: Path(dir), next: new(batch)}
	open := j.openForWriting
	if readOnly {
		open = j.openSnapshot
	}
	err := open()
	if err == nil {
		err = j.findRoot()
	}
	if err != nil {
		_ = j.release() // err is the cause
		return nil, j.wrapError(err)
	}
	return j, nil
}

// Peek is like a read-only [Open], but returns an empty journal if dir has none.
func Peek(dir string) (*Journal, error) {
	j, err := Open(dir, true)
	if errors.Is(err, fs.ErrNotExist) {
		j = &Journal{path: Path(dir)}
		err = j.findRoot()
	}
	return j, err
}

func (j *Journal) openForWriting() error {
	created, err := create(j.path)
	if err != nil {
		return err
	}
	if j.db, err = lockDatabase(j.path); err != nil {
		return err
	}
	if err := j.migrate(); err != nil {
		return err
	}
	salt, err := j.db.salt()
	if err != nil {
		return err
	}
	j.wal, err = openWAL(j.path+walSuffix, salt, j.remember)
	if err == nil && created && j.wal.file == nil {
		err = j.wal.create() // one sync of the folder then serves both new files
	}
	return err
}

// Root returns the translation between actual paths and those in the journal's records.
func (j *Journal) Root() *Root { return j.root }

// Close closes the journal, so that another run can open it.
func (j *Journal) Close() (err error) {
	unwritten := j.delayed.stop()
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.wal != nil {
		err = j.retireWAL()
	}
	return cmp.Or(unwritten, j.wrapError(errors.Join(err, j.release())))
}

// retireWAL moves the log's changes and those of PutLater to the database, and removes the log.
func (j *Journal) retireWAL() error {
	if unwritten := j.closeBatch().changes; j.wal.size > 0 || len(unwritten) > 0 {
		if err := j.checkpoint(unwritten); err != nil {
			return err
		}
	}
	return j.wal.remove()
}

// release closes the journal's files.
func (j *Journal) release() (err error) {
	if j.wal != nil {
		j.closeBatch()
		err = j.wal.close()
	}
	if j.db != nil {
		err = errors.Join(err, j.db.close())
	}
	return err
}

// Put stores the values atomically. A nil value deletes its key. Put first syncs the given folders, so that
// no record reaches the disk before the files that it describes. On a read-only journal, Put does nothing.
func (j *Journal) Put(values map[string]any, folders ...string) error {
	if j.wal == nil {
		return nil
	}
	changes, err := encode(values)
	if err != nil {
		return j.wrapError(err)
	}
	j.mu.Lock()
	b := j.next
	b.changes, b.folders, b.callers = append(b.changes, changes...), append(b.folders, folders...), b.callers+1
	j.mu.Unlock()
	b.once.Do(func() { b.err = j.wrapError(j.write(b)) })
	return b.err
}

// PutLater is like [Journal.Put], but costs no sync. The values can be read at once, and reach the disk with the
// next Put, or when the journal is closed. A crash before that loses them.
func (j *Journal) PutLater(values map[string]any) error {
	if j.wal == nil {
		return nil
	}
	changes, err := encode(values)
	j.remember(changes)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.next.changes = append(j.next.changes, changes...)
	return j.wrapError(err)
}

// closeBatch returns the batch that Put has been adding to, and begins another.
func (j *Journal) closeBatch() *batch {
	j.mu.Lock()
	defer j.mu.Unlock()
	b := j.next
	j.next = new(batch)
	return b
}

// encode returns the changes that store the values. It refuses what the database would refuse, since such a
// change could never be moved out of the log.
func encode(values map[string]any) (changes []change, err error) {
	changes = make([]change, 0, len(values))
	for key, value := range values {
		if key == "" || len(key) > bolt.MaxKeySize {
			return nil, fmt.Errorf("the key %.40q is empty or too long", key)
		}
		c := change{key: key}
		if value != nil {
			if c.value, err = json.Marshal(value); err != nil {
				return nil, err
			}
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// write waits for the previous write, closes b to further changes, and commits it.
func (j *Journal) write(b *batch) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	time.Sleep(time.Until(j.notBefore))
	j.closeBatch()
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
	if !j.wal.hasRoomFor(b.changes) {
		return j.checkpoint(b.changes)
	}
	err := j.wal.append(b.changes)
	if err == nil {
		j.remember(b.changes)
	}
	return err
}

// remember makes changes that the database lacks visible to readers.
func (j *Journal) remember(changes []change) {
	j.recentMu.Lock()
	defer j.recentMu.Unlock()
	for _, c := range changes {
		j.recent.Set(c.key, c.value)
	}
}

// checkpoint commits the log's changes to the database, followed by more, and empties the log. The caller must
// hold j.writing. Readers wait meanwhile, or they could see one of more hidden by an older change in the log.
func (j *Journal) checkpoint(more []change) error {
	j.recentMu.Lock()
	defer j.recentMu.Unlock()
	changes := make([]change, 0, j.recent.Len()+len(more))
	j.recent.Scan(func(key string, value []byte) bool {
		changes = append(changes, change{key, value})
		return true
	})
	salt, err := j.db.commit(append(changes, more...))
	if err != nil {
		// The database may have the new salt nevertheless, and a later record would then be ignored.
		j.wal.failure = cmp.Or(j.wal.failure, err)
		return err
	}
	j.recent.Clear()
	j.wal.restart(salt)
	return nil
}

// wrapError adds the journal's path to a non-nil error.
func (j *Journal) wrapError(err error) error {
	if err != nil {
		return fmt.Errorf("the journal %s: %w", j.path, err)
	}
	return nil
}
