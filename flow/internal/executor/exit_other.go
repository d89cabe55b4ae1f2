//go:build !linux

package executor

import "os/exec"

// awaitExit returns once the command has exited, with a function that tells how.
func awaitExit(cmd *exec.Cmd) (reap func() error) { return reapAtOnce(cmd) }
