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

// newMark returns one of 19 digits, so that no mark is part of another and grep can look for them.
func newMark() mark { return 1e18 + mark(rand.Uint64N(8e18)) }

func (m mark) String() string { return strconv.FormatUint(uint64(m), 10) }

// markVariable holds a process's marks, with spaces between.
const markVariable = "TARAI_ATTEMPT"

// marksInEnvironment reads the marks from variables that each end with a NUL.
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

// A process is one that is alive. Its start time tells it from a later one with the same number.
type process struct {
	pid, parent, group int
	started            int64
}

// signal does nothing if the process has ended, even if its number has been given to another.
func (p process) signal(sig unix.Signal) {
	handle, err := os.FindProcess(p.pid) // on Linux, this holds on to whichever has the number now
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, alive := readProcess(p.pid); alive && now.started == p.started {
		_ = handle.Signal(sig) // if it is not ours to signal, it stays alive and is reported
	}
}

// A family is the processes of some attempts: those that have one of the marks, those in the
// leader's session, and the descendants of either.
type family struct {
	marks map[mark]bool

	// These are zero for attempts of an earlier run, whose numbers may have been used again.
	leader        int
	began         time.Time
	otherSessions *sync.Map // whose processes need not be examined

	known map[int]int64 // the start times of the members last found, since one that is dying loses its marks
}

// find returns the members that are alive.
func (f *family) find() (members []process) {
	ownSession, _ := unix.Getsid(0)
	descendants := map[int][]process{} // by their parent, and by the leader of their session
	for pid := range candidates(f.leader, f.began) {
		session, err := unix.Getsid(pid)
		if err != nil || session == 0 || session == ownSession || f.isOtherSession(session) {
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

func (f *family) hasMark(pid int) bool {
	for _, m := range marksOf(pid) {
		if f.marks[m] {
			return true
		}
	}
	return false
}

// signal signals each member once, and returns them.
func (f *family) signal(sig unix.Signal) []process {
	members := f.find() // first, because a child loses its parent's number when the parent dies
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

// killWithin is how long a killed process has to end. One that is waiting for a disk can take some time.
const killWithin = 30 * time.Second

// kill returns once no member is alive.
func (f *family) kill() error {
	deadline := time.Now().Add(killWithin)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		members := f.signal(unix.SIGKILL)
		if len(members) == 0 {
			return nil
		} else if time.Now().After(deadline) {
			return fmt.Errorf("process %d, which a command started, is still alive %v after SIGKILL: end it, and run again", members[0].pid, killWithin)
		}
		time.Sleep(pause)
	}
}
