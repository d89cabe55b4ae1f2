//go:build !linux

package executor

import "os"

// An idlePipe is the read end of a pipe that nothing reads yet. pipe_linux.go documents the methods.
type idlePipe struct{ readEnd *os.File }

func newPipe() (idlePipe, *os.File, error) {
	readEnd, writeEnd, err := os.Pipe()
	return idlePipe{readEnd}, writeEnd, err
}

func (p idlePipe) file() *os.File      { return p.readEnd }
func (idlePipe) closeIfFinished() bool { return false }
