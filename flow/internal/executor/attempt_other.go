//go:build !unix

package executor

import (
	"errors"
	"os"
	"os/exec"
)

var errLocked = errors.New("it is locked")

func lock(*os.File) error { return errors.ErrUnsupported }

// A supervisor does nothing on these systems, which have no sessions: only the command's own process can be
// ended. attempt_unix.go documents the methods.
type supervisor struct{}

func (*supervisor) open(string) error                    { return nil }
func (*supervisor) takeOver() error                      { return nil }
func (*supervisor) registerFolder(string) error          { return nil }
func (*supervisor) close()                               {}
func (*supervisor) begin(string, *Job) (*attempt, error) { return new(attempt), nil }

type attempt struct{ cmd *exec.Cmd }

func (a *attempt) start(cmd *exec.Cmd) error {
	a.cmd = cmd
	return cmd.Start()
}

func (*attempt) noteExit()    {}
func (a *attempt) terminate() { a.forceKill() }
func (a *attempt) forceKill() { _ = a.cmd.Process.Kill() } // it may have exited already
func (*attempt) kill() error  { return nil }
func (*attempt) end() error   { return nil }

func duplicate(*os.File) (*os.File, error) { return nil, errors.ErrUnsupported }
