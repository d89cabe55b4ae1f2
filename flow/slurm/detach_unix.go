//go:build unix

package slurm

import "syscall"

// detached puts a process in a session of its own, where neither Ctrl-C nor the end of the terminal reaches it.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
