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

// A registry is a file that lists what must be cleaned up if its owner is killed. The owner holds a lock on it.
// It is never synced, because no process outlives the machine's memory.
type registry struct {
	file, reader *os.File // the second is for the reaper, and does not share the lock
	path         string   // empty if the file has no name

	mu         sync.Mutex
	lines      int
	vacant     []int
	background map[string][]listed // by the job's key
}

// An entry is one line of a registry.
type entry struct {
	state  state
	mark   mark
	leader int    // of a running attempt's session, or 0 if that is not known yet
	name   string // of a job or folder
}

type listed struct {
	mark mark
	line int
}

type state string

const (
	vacant     state = "vacant"
	running    state = "running"
	background state = "background" // the attempt has ended, and its processes may stay until the job's next
	folder     state = "folder"
)

const (
	registryPrefix = "tarai-attempts-"
	lineLength     = 128 // which divides a page, so that a line is written whole
)

// registryName ties a registry to this machine and this very file. A copy of it, or
// one that another machine keeps on a shared disk, may list the attempts of a live run.
func registryName(info os.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return registryPrefix + Key(naming.HostName(), fmt.Sprint(stat.Dev, stat.Ino))
}

// newRegistry makes one in dir. If that is empty, the file has no name and only the reaper can read it.
func newRegistry(dir string) (r *registry, err error) {
	r = &registry{background: map[string][]listed{}}
	if r.file, err = os.CreateTemp(dir, registryPrefix+"draft-"); err != nil {
		return nil, err
	}
	r.path = r.file.Name()
	_ = lock(r.file) // where locks fail they fail for all, and nobody takes the registry over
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

// lock fails with errLocked if another has the lock.
func lock(f *os.File) error { return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// unlockAndClose does not leave the lock to a command that has the descriptor between its fork and exec.
func unlockAndClose(f *os.File) error {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN) // closing unlocks it too
	return f.Close()
}

// close removes the file, unless it lists processes in the background.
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
		r.background[e.name] = append(r.background[e.name], listed{e.mark, line})
	}
	defer r.mu.Unlock() // so that the file grows with no gap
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
		_ = r.remove(a.line) // a mark that nobody has does no harm
	}
	return nil
}
