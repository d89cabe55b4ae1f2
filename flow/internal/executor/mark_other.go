//go:build unix && !linux

package executor

import (
	"os"
	"os/exec"
)

// Outside Linux a process carries its mark only in its environment.

func startMarked(cmd *exec.Cmd, _ mark, _ []*os.File) error { return cmd.Start() }
func inheritedFiles() []*os.File                            { return nil }
