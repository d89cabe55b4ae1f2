package cluster_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
)

// The servers sync every write, which is slow on a busy disk. Tests kill processes but not the machine, so they
// lose nothing by keeping their data in memory, if there is room. Benchmarks use the disk.
func init() {
	const dir, needed = "/dev/shm", 2 << 30
	var stat syscall.Statfs_t
	benchmarking := slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.bench") })
	if os.Getenv("TMPDIR") == "" && !benchmarking && syscall.Statfs(dir, &stat) == nil && stat.Bavail*uint64(stat.Bsize) > needed {
		_ = os.Setenv("TMPDIR", dir) // if this fails, the tests are only slower
	}
}
