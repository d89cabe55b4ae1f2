package executor

import (
	"errors"
	"os/exec"

	"golang.org/x/sys/unix"
)

// awaitExit returns once the command has exited, with a function that tells how. Until that is called the process stays a
// zombie, so that its number, by which its session and group are killed, cannot be given to another.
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
