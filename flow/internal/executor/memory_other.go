//go:build !linux

package executor

import "os"

// Memory is not measured on these systems. memory_linux.go documents the functions.

func peakMemoryOf(*os.ProcessState) int64 { return 0 }
func (*attempt) memory() int64            { return 0 }
