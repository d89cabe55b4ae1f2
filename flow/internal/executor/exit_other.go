//go:build !linux

package executor

import "os/exec"

// awaitExit waits until the command has exited, and returns a function that reports how it ended.
func awaitExit(cmd *exec.Cmd) (reap func() error) { return reapAtOnce(cmd) }
