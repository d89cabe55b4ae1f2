//go:build unix && !linux

package site

import "syscall"

func dieWithParent(*syscall.SysProcAttr) {}
