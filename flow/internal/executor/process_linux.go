package executor

import (
	"bytes"
	"iter"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// On Linux a process carries its mark in three ways: in its environment, in a file descriptor, and in a
// resource limit. One way is not enough. "env -i" clears the environment, Python's subprocess closes
// descriptors, and a daemon may do both.
const (
	markDescriptor = 31                // open on an empty file whose name has the mark; scripts seldom use 31
	markFile       = "tarai-attempt "  // the start of that name
	markLimit      = unix.RLIMIT_LOCKS // a limit that Linux has not enforced since 2.4.25
)

// startMarked starts cmd with the mark in markDescriptor and markLimit. If the system refuses either, the
// other copies of the mark still identify the process.
func startMarked(cmd *exec.Cmd, m mark, inherited []*os.File) error {
	if fd, err := openMarkFile(m); err == nil {
		f := os.NewFile(uintptr(fd), markFile)
		defer func() { _ = f.Close() }()
		cmd.ExtraFiles = slices.Concat(inherited, []*os.File{f}, cmd.ExtraFiles)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// Go cannot set a limit between fork and exec. So a child that the command starts immediately may lack
	// this copy of the mark.
	_ = unix.Prlimit(cmd.Process.Pid, markLimit, &unix.Rlimit{Cur: uint64(m), Max: unix.RLIM_INFINITY}, nil)
	return nil
}

// openMarkFile creates the file whose name carries the mark. It never returns markDescriptor itself: another
// command holds copies of our descriptors between its fork and its exec, and would seem to have this mark.
func openMarkFile(m mark) (int, error) {
	fd, err := unix.MemfdCreate(markFile+m.String(), unix.MFD_CLOEXEC)
	if err != nil || fd != markDescriptor {
		return fd, err
	}
	defer func() { _ = unix.Close(fd) }()
	return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
}

// inheritedFiles returns an entry for each descriptor from 3 up to markDescriptor: a duplicate if this
// process inherited the descriptor, and otherwise nil. Commands should inherit those descriptors too. They
// must be passed explicitly, because os/exec closes every other descriptor below the last one that it is
// given.
func inheritedFiles() []*os.File {
	files := make([]*os.File, markDescriptor-3)
	for i := range files {
		if flags, err := unix.FcntlInt(uintptr(3+i), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		if fd, err := unix.FcntlInt(uintptr(3+i), unix.F_DUPFD_CLOEXEC, markDescriptor+1); err == nil {
			files[i] = os.NewFile(uintptr(fd), "inherited")
		}
	}
	return files
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// marksOf returns the numbers that may be a process's marks. It skips any source that it cannot read.
func marksOf(pid int) []mark {
	environment, _ := os.ReadFile(procPath(pid, "environ"))
	marks := marksInEnvironment(environment)
	link, _ := os.Readlink(procPath(pid, "fd/"+strconv.Itoa(markDescriptor)))
	if name, found := strings.CutPrefix(link, "/memfd:"+markFile); found {
		marks = append(marks, parseMarks(name)...)
	}
	var limit unix.Rlimit
	if unix.Prlimit(pid, markLimit, nil, &limit) == nil {
		marks = append(marks, mark(limit.Cur))
	}
	return marks
}

// readProcess reads /proc/PID/stat, which proc(5) describes.
func readProcess(pid int) (p process, alive bool) {
	stat, _ := os.ReadFile(procPath(pid, "stat"))
	// The process's name, in parentheses, comes before these fields and may contain any character.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const state, parent, group, threads, started, exitSignal = 0, 1, 2, 17, 19, 35
	if len(fields) <= exitSignal || fields[exitSignal] == "-1" { // -1 means a thread of another process
		return p, false
	}
	p.pid = pid
	p.parent, _ = strconv.Atoi(fields[parent])
	p.group, _ = strconv.Atoi(fields[group])
	p.started, _ = strconv.ParseInt(fields[started], 10, 64)
	// A process looks like a zombie as soon as its first thread has exited.
	return p, fields[state] != "X" && (fields[state] != "Z" || fields[threads] != "1")
}

// startedHere reports whether this process is known to have started the process pid.
func startedHere(pid int) bool {
	return !adoptsOrphans() && unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// adoptsOrphans reports whether this process may have children that it did not start, as the first process in a
// container does.
func adoptsOrphans() bool {
	var subreaper int32
	_, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_GET_CHILD_SUBREAPER, uintptr(unsafe.Pointer(&subreaper)), 0)
	return errno != 0 || subreaper != 0 || os.Getpid() == 1
}

// procIsOurs is false if /proc is missing, or shows another PID namespace.
var procIsOurs = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

// lastPIDFile returns the descriptor from which lastPID reads, or -1 if the kernel lacks that file. It stays
// open, because it is read after every command.
var lastPIDFile = sync.OnceValue(func() int {
	fd, _ := unix.Open("/proc/sys/kernel/ns_last_pid", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd
})

// lastPID returns the PID that the kernel assigned most recently, or 0 if that is unknown.
func lastPID() int {
	var text [16]byte
	n, _ := unix.Pread(lastPIDFile(), text[:], 0)
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text[:max(n, 0)])))
	return pid
}

// candidates yields the PID of every process that may be the leader, which started at began, or one of its
// descendants. After a short command it yields only the few PIDs that were assigned since the leader's, which
// keeps short commands cheap. Otherwise it lists /proc.
func candidates(leader int, began time.Time) iter.Seq[int] {
	const (
		tooSoonToWrap = 250 * time.Millisecond
		mostProbed    = 2000
		mostRounds    = 10 // a busy machine always has new PIDs
	)
	return func(yield func(int) bool) {
		if !procIsOurs() {
			return
		}
		next, last := leader, lastPID()
		if leader == 0 || time.Since(began) > tooSoonToWrap {
			next = last + 2 // as if the PIDs had wrapped around, which forces a listing of /proc
		}
		// A process may start a child and exit before it is examined. So each further round yields the PIDs
		// that were assigned during the round before.
		for range mostRounds {
			var pids []int
			if next > last+1 || last-next > mostProbed {
				pids = listProc()
			} else {
				for pid := next; pid <= last; pid++ {
					pids = append(pids, pid)
				}
			}
			for _, pid := range pids {
				if !yield(pid) {
					return
				}
			}
			if next, last = last+1, lastPID(); next == last+1 {
				return
			}
		}
	}
}

func listProc() (pids []int) {
	entries, _ := os.ReadDir("/proc") // it was readable a moment ago
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// listProcesses is the system-specific part of reaperScript.
var listProcesses = `[ /proc/self/fd/3 -ef /proc/$$/fd/3 ] && cd /proc || return
	grep -lF $patterns [0-9]*/environ [0-9]*/limits | sed 's|/.*||'
	ls -l [0-9]*/fd/` + strconv.Itoa(markDescriptor) + ` | grep -F $patterns | sed 's|.* \([0-9]*\)/fd/.*|\1|'
	cat [0-9]*/stat | sed -n 's/^\([0-9]*\) .*) [^ZX] \([0-9]*\) [0-9]* \([0-9]*\) .*/\1 \2 \3/p'`
