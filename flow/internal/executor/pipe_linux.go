package executor

import (
	"os"

	"golang.org/x/sys/unix"
)

// An idlePipe is the read end of a pipe that nothing reads yet. It is a bare descriptor, because os.Pipe makes
// a dozen system calls to register both ends with the runtime's poller, which a silent command does not need.
type idlePipe int

func newPipe() (idlePipe, *os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, nil, os.NewSyscallError("pipe2", err)
	}
	return idlePipe(ends[0]), os.NewFile(uintptr(ends[1]), "|1"), nil
}

// file turns p into a file that supports deadlines. p must not be used afterwards.
func (p idlePipe) file() *os.File {
	_ = unix.SetNonblock(int(p), true) // it cannot fail on an open pipe
	return os.NewFile(uintptr(p), "|0")
}

// closeIfFinished closes p if it is empty and has no writer, and reports whether it did.
func (p idlePipe) closeIfFinished() bool {
	state := []unix.PollFd{{Fd: int32(p), Events: unix.POLLIN}}
	if _, err := unix.Poll(state, 0); err != nil || state[0].Revents != unix.POLLHUP {
		return false
	}
	_ = unix.Close(int(p))
	return true
}
