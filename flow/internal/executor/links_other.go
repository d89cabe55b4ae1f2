//go:build !unix

package executor

import "io/fs"

// HasOneName reports whether a file is known to have no other hard link.
func HasOneName(fs.FileInfo) bool { return false }
