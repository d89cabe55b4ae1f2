//go:build unix

package executor

import (
	"os"
	"runtime"
	"syscall"
)

// recordUsage adds to r what the system has counted for a command that has been reaped, and for the children
// that it waited for.
//
// The system's figure for memory is exact for the largest single process, where samples may miss a peak. But a
// new process inherits the figure of the one that started it. So it is the command's own only if it exceeds this
// process's.
func recordUsage(state *os.ProcessState, r *Result) {
	if state == nil {
		return
	}
	r.CPU = state.UserTime() + state.SystemTime()
	var own syscall.Rusage
	usage, ok := state.SysUsage().(*syscall.Rusage)
	if !ok || syscall.Getrusage(syscall.RUSAGE_SELF, &own) != nil {
		return
	}
	// Linux counts pages approximately, so this process's figure can fall a little.
	if usage.Maxrss > own.Maxrss+own.Maxrss/8 {
		unit := int64(1 << 10)
		if runtime.GOOS == "darwin" || runtime.GOOS == "ios" {
			unit = 1
		}
		r.PeakMemory = max(r.PeakMemory, int64(usage.Maxrss)*unit) //nolint:unconvert // it has 32 bits on some systems
	}
}
