package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/naming"
)

// A jobLock keeps two machines from running one job in a shared folder at once. That would happen when a worker is frozen
// or cut off, since its jobs go to another while their commands go on, and nobody can kill those.
//
// It is a file that only the command's processes keep locked, so the next attempt waits for them and not for their worker.
type jobLock struct {
	Path  string // empty if the job has none
	InDir bool   // it lies in the job's Dir, so a worker that lacks its folder does not share that
}

// locksFolder is in Config.Attempts. It is never removed, because a file server's clients remember that a name was missing.
const locksFolder = "tarai-locks"

// findLocks returns the folder of locks, which a run on a pool makes. If there is none it returns "".
func (c Config) findLocks() string {
	locks, err := naming.CanonicalPath(filepath.Join(c.Attempts, locksFolder))
	if c.Attempts == "" || err != nil {
		return ""
	}
	if c.Pool != nil {
		_ = os.Mkdir(locks, 0o777) // it may be there
	}
	if _, err := os.Stat(locks); err != nil {
		return ""
	}
	return locks
}

// withLock gives a lock to a job in a shared folder, if a worker may run it or may still be running it.
func (d *Dispatcher) withLock(job Job) *Job {
	if job.Dir == "" || job.ID == "" || d.locks() == "" {
		return &job
	}
	path := filepath.Join(d.locks(), Key(job.Dir, job.ID))
	if d.config.Pool != nil {
		job.Lock = jobLock{Path: path, InDir: isWithin(job.Dir, path)}
	} else if _, err := os.Stat(path); err == nil {
		job.Lock = jobLock{Path: path}
	}
	return &job
}

func isWithin(dir, path string) bool {
	dir, errDir := naming.CanonicalPath(dir + "/")
	relative, err := filepath.Rel(dir, path)
	return errDir == nil && err == nil && filepath.IsLocal(relative)
}

// acquire waits until no earlier attempt has the lock, and returns the file for the command to inherit.
// It returns no file if this user cannot write the folder, or its file system has no locks.
func (l jobLock) acquire(ctx context.Context) (*os.File, error) {
	const poll, warnAfter = 100 * time.Millisecond, 2 * time.Second
	for waited := time.Duration(0); l.Path != ""; waited += poll {
		f, err := os.OpenFile(l.Path, os.O_RDWR|os.O_CREATE, 0o666)
		if errors.Is(err, fs.ErrNotExist) && l.InDir {
			return nil, fmt.Errorf("its folder is not shared with the submitter: %s is missing", filepath.Dir(l.Path))
		} else if err != nil {
			break
		}
		err = lock(f)
		if err == nil && isNamed(f, l.Path) {
			return f, nil
		}
		if _ = f.Close(); err != nil && !errors.Is(err, errLocked) {
			break
		}
		if waited == warnAfter {
			slog.Warn("tarai: a command is waiting for its earlier attempt, which still runs on a lost worker", "lock", l.Path)
		}
		if !delay.For(ctx, poll) {
			return nil, context.Cause(ctx)
		}
	}
	return nil, nil
}

// isNamed reports whether path still leads to f, which may have been removed since it was opened.
func isNamed(f *os.File, path string) bool {
	opened, errOpened := f.Stat()
	now, errNow := os.Lstat(path)
	return errOpened == nil && errNow == nil && os.SameFile(opened, now)
}
