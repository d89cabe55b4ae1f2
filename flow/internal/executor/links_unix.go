//go:build unix

package executor

import (
	"io/fs"
	"syscall"
)

// HasOneName reports whether a file is known to have no other hard link.
func HasOneName(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 1
}
