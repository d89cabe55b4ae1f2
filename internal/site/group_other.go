//go:build !unix

package site

import (
	"os"
	"os/exec"
)

// There are no process groups here, so only the command itself can be ended.

func terminate(cmd *exec.Cmd) { kill(cmd) }
func kill(cmd *exec.Cmd)      { _ = cmd.Process.Kill() } // it may be gone

type reaper struct{}

func (*reaper) start(cmd *exec.Cmd, stderr *os.File) error {
	cmd.Stderr = stderr
	return cmd.Start()
}

func (*reaper) forget(*exec.Cmd) {}
func (*reaper) close()           {}
