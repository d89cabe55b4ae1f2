package executor

import (
	"errors"
	"os/exec"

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
