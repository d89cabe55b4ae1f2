//go:build !unix

package slurm

import "syscall"

// detached does nothing, because Slurm runs only on Unix.
func detached() *syscall.SysProcAttr { return nil }
