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
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
)

// A jobLock keeps two machines from running one job in a shared folder at once. That could happen when a
// worker is frozen or cut off: its jobs are given to another worker, while its commands keep running and
// nobody can kill them.
//
// The lock is a file lock that only the command's processes hold. So the next attempt waits for those
// processes to end, and not for their worker. The field names are a wire format.
type jobLock struct {
	Path  string // empty if the job needs no lock
	InDir bool   // Path is inside Job.Dir, so a worker that lacks Path's folder does not share Job.Dir
}

// locksFolder is the folder of job locks, inside Config.AttemptsDir. It is never removed, because the clients
// of a file server cache the fact that a name is missing.
const locksFolder = "tarai-locks"

// findLocks returns the path of the folder of job locks, or "" if there is none. Only a run on a pool creates
// it.
func (c Config) findLocks() string {
	locks, err := naming.CanonicalPath(filepath.Join(c.AttemptsDir, locksFolder))
	if c.AttemptsDir == "" || err != nil {
		return ""
	}
	if c.Pool != nil {
		_ = os.Mkdir(locks, 0o777) // it may exist already
	}
	if _, err := os.Stat(locks); err != nil {
		return ""
	}
	return locks
}

// withLock returns a copy of job. If the job runs in a shared folder, and a worker may run it or may still be
// running it from an earlier run, the copy has a lock.
func (e *Executor) withLock(job Job) *Job {
	if job.Dir == "" || job.ID == "" || e.locks() == "" {
		return &job
	}
	path := filepath.Join(e.locks(), Key(job.Dir, job.ID))
	if e.config.Pool != nil {
		job.Lock = jobLock{Path: path, InDir: isWithin(job.Dir, path)}
	} else if _, err := os.Stat(path); err == nil {
		job.Lock = jobLock{Path: path}
	}
	return &job
}

func isWithin(dir, path string) bool {
	dir, err := naming.CanonicalPath(dir + "/")
	return err == nil && localpath.Contains(dir, path)
}

// acquire waits until no earlier attempt holds the lock, and returns the locked file for the command to
// inherit. It returns a nil file if the job needs no lock, this user cannot write to the folder, or the file
// system has no locks.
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
		if err == nil && isStillAt(f, l.Path) {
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

// awaitFree waits until no attempt holds the lock.
func (l jobLock) awaitFree(ctx context.Context) error {
	f, err := l.acquire(ctx)
	if f != nil {
		_ = os.Remove(l.Path) // a file that stays does no harm
		return f.Close()
	}
	return err
}

// isStillAt reports whether path still names the open file f, which may have been removed since it was
// opened.
func isStillAt(f *os.File, path string) bool {
	opened, errOpened := f.Stat()
	now, errNow := os.Lstat(path)
	return errOpened == nil && errNow == nil && os.SameFile(opened, now)
}
