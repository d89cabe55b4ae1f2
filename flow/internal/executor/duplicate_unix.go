//go:build unix

package executor

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// duplicate returns another descriptor for f, which commands do not inherit.
func duplicate(f *os.File) (*os.File, error) {
	conn, err := f.SyscallConn()
	if err != nil {
		return nil, err
	}
	var copied int
	errControl := conn.Control(func(fd uintptr) { copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 3) })
	if err = cmp.Or(errControl, err); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(copied), f.Name()), nil
}
