//go:build unix

package executor

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A mark is a random number that the processes of one attempt inherit, and no others have.
type mark uint64

// newMark returns a mark of exactly 19 digits. No mark is then a substring of another, so the reaper can
// search for marks with grep.
func newMark() mark { return 1e18 + mark(rand.Uint64N(8e18)) }

func (m mark) String() string { return strconv.FormatUint(uint64(m), 10) }

// markVariable is the environment variable that holds a process's marks, separated by spaces.
const markVariable = "TARAI_ATTEMPT"

// marksInEnvironment returns the marks in a list of NUL-terminated environment variables.
func marksInEnvironment(environment []byte) (marks []mark) {
	for variable := range bytes.SplitSeq(environment, []byte{0}) {
		if value, found := bytes.CutPrefix(variable, []byte(markVariable+"=")); found {
			marks = append(marks, parseMarks(string(value))...)
		}
	}
	return marks
}

func parseMarks(text string) (marks []mark) {
	for field := range strings.FieldsSeq(text) {
		if n, err := strconv.ParseUint(field, 10, 64); err == nil {
			marks = append(marks, mark(n))
		}
	}
	return marks
}

// A process describes a live process. Its start time distinguishes it from a later process with the same PID.
type process struct {
	pid, parent, group int
	started            int64
}

// signal sends sig to p. It does nothing if p has ended, even if its PID has been reused.
func (p process) signal(sig unix.Signal) {
	handle, err := os.FindProcess(p.pid) // on Linux, the handle pins the process that has the PID at this moment
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, alive := readProcess(p.pid); alive && now.started == p.started {
		_ = handle.Signal(sig) // if we may not signal it, it stays alive, and family.kill reports that
	}
}

// A family is the processes of one or more attempts. Its members are the processes that have one of the
// marks, those in the leader's session, and the descendants of either.
type family struct {
	marks map[mark]bool

	// These fields are zero for attempts of an earlier run, whose PIDs may have been reused since.
	leader        int       // the command's PID, which is also its session and group ID
	began         time.Time // when the command was started
	otherSessions *sync.Map // the sessions of other attempts, whose processes need not be examined
	leaderExited  bool      // so it need not be examined either

	// known has the start time of each member that the last search found, by PID. It is needed because a
	// process loses its marks while it is dying.
	known map[int]int64
}

// find returns the members that are alive.
func (f *family) find() (members []process) {
	ownSession, _ := unix.Getsid(0)
	descendants := map[int][]process{} // by their parent, and by the leader of their session
	for pid := range candidates(f.leader, f.began) {
		if pid == f.leader && f.leaderExited {
			continue
		}
		session, err := unix.Getsid(pid)
		if err != nil || session == 0 || session == ownSession || f.isOtherSession(session) || f.isSibling(pid) {
			continue
		}
		marked := session == f.leader || f.hasMark(pid)
		p, alive := readProcess(pid)
		if started, known := f.known[pid]; alive && (marked || known && started == p.started) {
			members = append(members, p)
		} else if alive {
			descendants[p.parent] = append(descendants[p.parent], p)
			descendants[session] = append(descendants[session], p)
		}
	}
	f.known = map[int]int64{}
	queue := members
	for members = nil; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if _, seen := f.known[p.pid]; !seen {
			f.known[p.pid], members, queue = p.started, append(members, p), append(queue, descendants[p.pid]...)
		}
	}
	return members
}

func (f *family) isOtherSession(session int) (other bool) {
	if f.otherSessions != nil && session != f.leader {
		_, other = f.otherSessions.Load(session)
	}
	return other
}

// isSibling reports whether pid is another process that this one has started. Usually that is a command whose
// session is about to be listed in otherSessions, and to examine it would cost more than a brief command does.
func (f *family) isSibling(pid int) bool { return f.leader != 0 && pid != f.leader && startedHere(pid) }

func (f *family) hasMark(pid int) bool {
	for _, m := range marksOf(pid) {
		if f.marks[m] {
			return true
		}
	}
	return false
}

// signal sends sig once to each member, and returns the members.
func (f *family) signal(sig unix.Signal) []process {
	members := f.find() // before signalling, because a child is reparented when its parent dies
	if f.leader != 0 {
		_ = unix.Kill(-f.leader, sig) // the group may be empty
	}
	for _, p := range members {
		if p.group != f.leader {
			p.signal(sig)
		}
	}
	return members
}

// killTimeout is how long a killed process may take to end. One that is waiting for a disk can take some
// time.
const killTimeout = 30 * time.Second

// kill sends SIGKILL to the members until none is alive. It fails if one outlasts killTimeout.
func (f *family) kill() error {
	deadline := time.Now().Add(killTimeout)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		members := f.signal(unix.SIGKILL)
		if len(members) == 0 {
			return nil
		} else if time.Now().After(deadline) {
			return fmt.Errorf("process %d, which a command started, is still alive %v after SIGKILL: end it, and run again", members[0].pid, killTimeout)
		}
		time.Sleep(pause)
	}
}
