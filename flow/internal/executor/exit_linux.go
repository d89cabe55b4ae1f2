package executor

import (
	"errors"
	"os"
	"os/exec"
	"time"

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

// exitsWithin waits for at most d, and reports whether p has exited. It does not reap p. It may report false at
// once, as it does on kernels before 5.4.
func exitsWithin(p *os.Process, d time.Duration) (exited bool) {
	_ = p.WithHandle(func(pidfd uintptr) {
		left := unix.NsecToTimespec(d.Nanoseconds()) // the kernel counts it down
		for {
			n, err := unix.Ppoll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, &left, nil)
			if exited = err == nil && n > 0; !errors.Is(err, unix.EINTR) {
				return
			}
		}
	})
	return exited
}
