package executor

import (
	"errors"
	"os"
	"os/exec"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// awaitExit waits until the command has exited, and returns a function that reaps it and reports how it
// ended. Until that function is called the process stays a zombie. Its PID, by which its session and group
// are killed, therefore cannot be reused by an unrelated process.
func awaitExit(cmd *exec.Cmd) (reap func() error) {
	for {
		err := unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		if err == nil {
			return cmd.Wait
		} else if !errors.Is(err, unix.EINTR) {
			return reapAtOnce(cmd)
		}
	}
}

// exitsWithin waits for at most d, and reports whether p has exited. It does not reap p. It reports false at once
// on kernels before 5.4. If likely is set, the caller expects p to exit at once.
func exitsWithin(p *os.Process, d time.Duration, likely bool) (exited bool) {
	_ = p.WithHandle(func(pidfd uintptr) {
		fds := []unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}
		if exited = likely && pollInPlace(&fds[0]); exited {
			return
		}
		left := unix.NsecToTimespec(d.Nanoseconds()) // the kernel counts it down
		for {
			n, err := unix.Ppoll(fds, &left, nil)
			if exited = err == nil && n > 0; !errors.Is(err, unix.EINTR) {
				return
			}
		}
	})
	return exited
}

// pollInPlace waits for at most two milliseconds, and reports whether fd is ready.
//
// It does not tell the Go scheduler that it blocks. The scheduler would hand this thread's processor to another
// thread, for which there is no idle core while the command runs. Those handoffs, and the frequent checks that
// they provoke, are the largest cost of a series of brief commands. The signal with which the runtime preempts a
// goroutine ends the wait, so it does not delay the garbage collector.
func pollInPlace(fd *unix.PollFd) bool {
	timeout := unix.NsecToTimespec(int64(2 * time.Millisecond))
	n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(fd)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	return errno == 0 && n > 0
}
