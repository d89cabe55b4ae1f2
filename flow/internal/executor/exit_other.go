//go:build !linux

package executor

import (
	"os"
	"os/exec"
	"time"
)

// awaitExit waits until the command has exited, and returns a function that reports how it ended.
func awaitExit(cmd *exec.Cmd) (reap func() error) { return reapAtOnce(cmd) }

// exitsWithin reports false, because these systems offer no cheap way to find out.
func exitsWithin(*os.Process, time.Duration, bool) bool { return false }
