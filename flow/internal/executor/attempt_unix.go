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

// A supervisor sees to it that no process of one attempt at a job is alive when the next attempt begins.
//
// Each attempt has a [mark] that its processes inherit, and is listed in the [registry] before it starts. Its
// processes are killed by this process when the attempt ends; by the [reaper] if this process is killed; and by
// the next supervisor in the same folder if the reaper is killed too, or has not finished.
//
// Linux's parent-death signal is of no use here: it reaches only a child, and comes when the thread that started
// the child exits. Control groups need privileges, and a subreaper would change the program that imports Tarai.
type supervisor struct {
	sessions sync.Map // of the running attempts, by number

	mu        sync.Mutex
	registry  *registry // nil until it is needed
	reaper    *reaper
	inherited []*os.File // see inheritedFiles
	tookOver  time.Time
}

// open makes the registry in dir if there is none yet, and ends what dead processes have listed there.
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

// takeOver is for a worker, which gets the jobs of one that was killed beside it, but no sooner than a lease later.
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

// ownFolder has the next supervisor remove a folder that lies beside the registry, if this process is killed.
func (s *supervisor) ownFolder(name string) error {
	_, err := s.registry.add(entry{state: folder, name: name})
	return err
}

// close must follow the end of the last attempt.
func (s *supervisor) close() {
	if s.registry == nil {
		return
	}
	s.reaper.stop()
	_ = s.registry.close() // the next supervisor removes a registry that stays
	for _, f := range s.inherited {
		_ = f.Close() // nothing was written through it, and it may be nil
	}
}

// An attempt is one run of a job's command, with all the processes that descend from it.
type attempt struct {
	supervisor *supervisor
	job        string // the key of a job that has an ID
	mark       mark
	line       int // in the registry
	family     family
	gone       bool // no process of it is alive
}

// begin kills what earlier attempts at the job have left running, and lists a new one in the registry in dir.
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
	// In a mere process group, a command that asked the terminal for a password would be stopped for ever.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The marks of an outer Tarai stay, so that it can find these processes too.
	cmd.Env = append(cmd.Env, markVariable+"="+strings.TrimSpace(os.Getenv(markVariable)+" "+a.mark.String()))
	began := time.Now()
	if err := startMarked(cmd, a.mark, s.inherited); err != nil {
		return err
	}
	leader := cmd.Process.Pid
	a.family, a.gone = family{marks: map[mark]bool{a.mark: true}, leader: leader, began: began, otherSessions: &s.sessions}, false
	s.sessions.Store(leader, a)
	_ = s.registry.set(a.line, entry{state: running, mark: a.mark, leader: leader}) // the reaper still has the mark
	return nil
}

// terminate asks all the attempt's processes to end.
func (a *attempt) terminate() { a.family.signal(unix.SIGTERM) }

// force kills them, and does not wait.
func (a *attempt) force() { a.family.signal(unix.SIGKILL) }

// kill returns once none of them is alive.
func (a *attempt) kill() (err error) {
	if !a.gone {
		err = a.family.kill()
		a.gone = err == nil
	}
	return err
}

// end takes the attempt off the list of those that are running. If some of its processes
// are alive, it stays listed so that the job's next attempt kills them.
func (a *attempt) end() error {
	s := a.supervisor
	defer s.sessions.CompareAndDelete(a.family.leader, a)
	if a.gone || a.job == "" || len(a.family.find()) == 0 {
		return s.registry.remove(a.line)
	}
	_, err := s.registry.add(entry{state: background, mark: a.mark, name: a.job})
	return cmp.Or(err, s.registry.remove(a.line))
}
