package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	bolt "go.etcd.io/bbolt"

	"github.com/tarai/tarai/internal/shared/durable"
)

const compactedSuffix = "-compacted"

// CompactAndClose is like [Journal.Close], but also gives the space of deleted records back to the file system.
// The journal must not be read-only. A crash leaves the old file or the new one, and both have the same records.
func (j *Journal) CompactAndClose() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	err := j.retireWAL()
	if err == nil {
		err = j.db.replaceByCompacted(j.path)
	}
	return j.wrapError(errors.Join(err, j.release()))
}

// replaceByCompacted replaces the file at path, which db has locked, with a compacted copy. A run that is waiting
// for the lock notices that; see lockDatabase.
func (db *database) replaceByCompacted(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	draft := path + compactedSuffix
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) { // a killed process may have left it
		return err
	}
	defer func() { _ = os.Remove(draft) }()
	if err := db.compactTo(draft, old.Mode().Perm()); err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // it cannot replace a file that is open
		if err := db.close(); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

func (db *database) compactTo(path string, perm fs.FileMode) error {
	const transactionSize = 16 << 20
	// Without NoGrowSync, bbolt would reserve room for the file to grow.
	compacted, err := bolt.Open(path, perm, &bolt.Options{NoSync: true, NoGrowSync: true})
	if err != nil {
		return err
	}
	_ = os.Chmod(path, perm) // undoes the umask; fails on file systems without permissions
	err = catchDamage(func() error { return bolt.Compact(compacted, db.bolt, transactionSize) })
	return errors.Join(err, compacted.Sync(), compacted.Close())
}
