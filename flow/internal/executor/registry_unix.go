//go:build unix

package executor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tarai/tarai/internal/shared/naming"
)

// A registry is a file that lists what must be cleaned up if its owner, the process that created it, is
// killed. The owner holds a lock on the file, so an unlocked registry has been abandoned. The file is never
// synced, because a crash of the machine ends the listed processes too.
type registry struct {
	file, reader *os.File // reader is for the reaper, and does not share the lock
	path         string   // empty if the file has no name

	mu         sync.Mutex
	lines      int                            // how many lines the file has
	vacant     []int                          // the lines that can be reused
	background map[string][]backgroundAttempt // by the job's key
}

// An entry is one line of a registry.
type entry struct {
	state  state
	mark   mark
	leader int    // the session ID of a running attempt, or 0 if it is not known yet
	name   string // the key of a job, or the name of a folder
}

// A backgroundAttempt is an attempt that has ended but left processes running.
type backgroundAttempt struct {
	mark mark
	line int
}

// A state says what an entry describes.
type state string

const (
	vacant     state = "vacant"
	running    state = "running"
	background state = "background" // an ended attempt, whose processes may stay until its job runs again
	folder     state = "folder"
)

const (
	registryPrefix = "tarai-attempts-"
	lineLength     = 128 // divides the page size, so that a line is written atomically
)

// registryName returns the name that a registry must have to be taken over. The name depends on the host and
// on the file's inode. This excludes a copy of a registry, and one that another machine keeps on a shared
// disk, because either may list the attempts of a live run.
func registryName(info os.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return registryPrefix + Key(naming.HostName(), fmt.Sprint(stat.Dev, stat.Ino))
}

// newRegistry creates a registry in dir. If dir is "", the file has no name, and only the reaper can read it.
func newRegistry(dir string) (r *registry, err error) {
	r = &registry{background: map[string][]backgroundAttempt{}}
	if r.file, err = os.CreateTemp(dir, registryPrefix+"draft-"); err != nil {
		return nil, err
	}
	r.path = r.file.Name()
	_ = lock(r.file) // if the file system has no locks, nobody can take the registry over either
	r.reader, err = os.Open(r.path)
	info, errStat := r.file.Stat()
	if err = cmp.Or(err, errStat); err == nil && dir == "" {
		err, r.path = os.Remove(r.path), ""
	} else if err == nil {
		path := filepath.Join(dir, registryName(info))
		if err = os.Rename(r.path, path); err == nil {
			r.path = path
		}
	}
	if err != nil {
		_ = r.close() // the first error is the cause
		return nil, err
	}
	return r, nil
}

const errLocked = unix.EWOULDBLOCK

// lock takes an exclusive lock on f. It returns errLocked if the lock is held through another open file.
func lock(f *os.File) error { return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// unlockAndClose releases the lock and closes f. Closing alone would leave the file locked while a command
// that is between its fork and its exec has a copy of the descriptor.
func unlockAndClose(f *os.File) error {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN) // if this fails, closing releases the lock
	return f.Close()
}

// close closes the registry. It also removes the file, unless that lists background attempts.
func (r *registry) close() (err error) {
	if r.path != "" && len(r.background) == 0 {
		err = os.Remove(r.path)
	}
	return errors.Join(err, r.reader.Close(), unlockAndClose(r.file))
}

func (r *registry) set(line int, e entry) error {
	text := fmt.Sprintf("%s %d %d %s", e.state, e.mark, e.leader, cmp.Or(e.name, "-"))
	_, err := r.file.WriteAt(fmt.Appendf(nil, "%-*s\n", lineLength-1, text), int64(line)*lineLength)
	return err
}

func (r *registry) add(e entry) (line int, err error) {
	r.mu.Lock()
	if n := len(r.vacant); n > 0 {
		line, r.vacant = r.vacant[n-1], r.vacant[:n-1]
	} else {
		line = r.lines
		r.lines++
	}
	if e.state == background {
		r.background[e.name] = append(r.background[e.name], backgroundAttempt{e.mark, line})
	}
	defer r.mu.Unlock() // held during the write, so that the file grows without gaps
	return line, r.set(line, e)
}

func (r *registry) remove(line int) error {
	err := r.set(line, entry{state: vacant})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.vacant = append(r.vacant, line)
	return err
}

// killBackground kills what the job's earlier attempts have left running.
func (r *registry) killBackground(job string) error {
	r.mu.Lock()
	attempts := r.background[job]
	delete(r.background, job)
	r.mu.Unlock()
	for i, a := range attempts {
		f := family{marks: map[mark]bool{a.mark: true}}
		if err := f.kill(); err != nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.background[job] = append(r.background[job], attempts[i:]...)
			return err
		}
		_ = r.remove(a.line) // a leftover entry is harmless, since no process has its mark
	}
	return nil
}
