//go:build unix

package executor

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A supervisor ensures that no process of one attempt at a job is alive when the next attempt begins.
//
// Each attempt has a [mark] that its processes inherit, and is listed in the [registry] before it starts.
// Three parties can kill an attempt's processes:
//
//   - This process kills them when the attempt ends.
//   - The [reaper] kills them if this process is killed.
//   - The next supervisor in the same folder kills them if the reaper was killed too, or has not finished.
//
// The alternatives do not work for a library. Linux's parent-death signal reaches only a direct child, and is
// sent as soon as the thread that started the child exits. Control groups need privileges. Becoming a
// subreaper would change the behaviour of the program that imports Tarai.
type supervisor struct {
	sessions sync.Map // the running attempts, by session ID

	mu        sync.Mutex
	registry  *registry // nil until open is called
	reaper    *reaper
	inherited []*os.File // see inheritedFiles
	tookOver  time.Time  // when takeOver last ran
}

// open creates the registry in dir and starts the reaper, unless it has done so already. It first cleans up
// after any dead process that left a registry there.
func (s *supervisor) open(dir string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.registry != nil {
		return nil
	}
	registry, err := newRegistry(dir)
	if err != nil {
		return err
	}
	if err = registry.takeOver(); err == nil {
		s.reaper, err = startReaper(registry.reader)
	}
	if err != nil {
		return errors.Join(err, registry.close())
	}
	s.registry, s.inherited = registry, inheritedFiles()
	return nil
}

// takeOver cleans up after dead processes that share the registry's folder. A worker calls it before each
// job, because that job may come from a worker that was killed on the same machine. Such a job is redelivered
// only after its lease has expired, so it is enough to look at intervals shorter than a lease.
func (s *supervisor) takeOver() error {
	const lessThanALease = 250 * time.Millisecond
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.registry == nil || time.Since(s.tookOver) < lessThanALease {
		return nil
	}
	if err := s.registry.takeOver(); err != nil {
		return err
	}
	s.tookOver = time.Now()
	return nil
}

// registerFolder lists a folder that lies beside the registry, so that the next supervisor removes the folder
// if this process is killed.
func (s *supervisor) registerFolder(name string) error {
	_, err := s.registry.add(entry{state: folder, name: name})
	return err
}

// close stops the reaper and closes the registry. It must not be called until the last attempt has ended.
func (s *supervisor) close() {
	if s.registry == nil {
		return
	}
	s.reaper.stop()
	_ = s.registry.close() // if the file remains, the next supervisor removes it
	for _, f := range s.inherited {
		_ = f.Close() // f may be nil, and nothing was written through it
	}
}

// An attempt is one run of a job's command, with all the processes that descend from it.
type attempt struct {
	supervisor *supervisor
	job        string // identifies the job in the registry; empty if the job has no ID
	mark       mark
	line       int // its line in the registry
	family     family
	gone       bool // none of its processes is alive
}

// begin kills the processes that earlier attempts at the job left running, and lists a new attempt in the
// registry in dir.
func (s *supervisor) begin(dir string, job *Job) (a *attempt, err error) {
	if err := s.open(dir); err != nil {
		return nil, err
	}
	a = &attempt{supervisor: s, mark: newMark(), gone: true}
	if job.ID != "" {
		a.job = Key(job.Dir, job.ID)
		if err := s.registry.killBackground(a.job); err != nil {
			return nil, err
		}
	}
	a.line, err = s.registry.add(entry{state: running, mark: a.mark})
	return a, err
}

// start starts the command, whose Env must be complete, as the leader of a new session.
func (a *attempt) start(cmd *exec.Cmd) error {
	s := a.supervisor
	// A new process group would not be enough. It would keep the terminal, so a command that asked for a
	// password would be stopped for ever.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// If this process is itself a command of another Tarai process, keep that one's marks, so that it can
	// find these processes too.
	cmd.Env = append(cmd.Env, markVariable+"="+strings.TrimSpace(os.Getenv(markVariable)+" "+a.mark.String()))
	began := time.Now()
	if err := startMarked(cmd, a.mark, s.inherited); err != nil {
		return err
	}
	leader := cmd.Process.Pid
	a.family, a.gone = family{marks: map[mark]bool{a.mark: true}, leader: leader, began: began, otherSessions: &s.sessions}, false
	s.sessions.Store(leader, a)
	// If this write fails, the reaper can still find the processes by their mark.
	_ = s.registry.set(a.line, entry{state: running, mark: a.mark, leader: leader})
	return nil
}

// noteExit records that the command's own process has exited.
func (a *attempt) noteExit() { a.family.leaderExited = true }

// terminate asks all the attempt's processes to end.
func (a *attempt) terminate() { a.family.signal(unix.SIGTERM) }

// forceKill sends SIGKILL to all the attempt's processes, and does not wait for them to end.
func (a *attempt) forceKill() { a.family.signal(unix.SIGKILL) }

// kill kills all the attempt's processes, and returns once none is alive.
func (a *attempt) kill() (err error) {
	if !a.gone {
		err = a.family.kill()
		a.gone = err == nil
	}
	return err
}

// end removes the attempt from the registry's running attempts. If some of its processes are still alive, it
// is listed as a background attempt, so that the job's next attempt kills them.
func (a *attempt) end() error {
	s := a.supervisor
	defer s.sessions.CompareAndDelete(a.family.leader, a)
	if a.gone || a.job == "" || len(a.family.find()) == 0 {
		return s.registry.remove(a.line)
	}
	_, err := s.registry.add(entry{state: background, mark: a.mark, name: a.job})
	return cmp.Or(err, s.registry.remove(a.line))
}
