//go:build unix

package container

import (
	"os/exec"
	"syscall"
)

// ownSession keeps the terminal, with its Ctrl-C and its hangups, from a command.
func ownSession(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
