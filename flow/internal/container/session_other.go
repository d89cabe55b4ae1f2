//go:build !unix

package container

import "os/exec"

func ownSession(*exec.Cmd) {}
