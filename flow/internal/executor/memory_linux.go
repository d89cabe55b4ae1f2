package executor

import (
	"bytes"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// A command's peak memory is the greater of two figures. The kernel's is exact, but only for the largest single
// process. Samples cover all the processes of a pipeline, but can miss a short peak.

// ownPeak is this process's peak memory when it was last read, in KiB.
var ownPeak atomic.Int64

// peakMemoryOf returns the kernel's figure for a command that has been reaped, and the children that it waited
// for. A new process inherits the figure of the one that started it, so peakMemoryOf returns 0 unless the
// command's is clearly greater than this process's.
func peakMemoryOf(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss)    //nolint:unconvert // it has 32 bits on some systems
	exceeds := func(own int64) bool { return peak > own+own/8 } // the kernel counts pages approximately
	if !exceeds(ownPeak.Load()) {
		return 0
	}
	status, _ := os.ReadFile("/proc/self/status") // without it, nothing is known
	own := statusField(status, "VmHWM")
	if ownPeak.Store(own); own == 0 || !exceeds(own) {
		return 0
	}
	return peak << 10
}

// memory measures the processes in the attempt's session. It returns the sum of their resident memory, or the
// most that one of them has ever had if that is more. A page that several of them share counts for each.
func (a *attempt) memory() int64 {
	var sum, largest int64
	seen := map[int]bool{} // candidates may repeat a PID
	for pid := range candidates(a.family.leader, a.family.began) {
		if session, err := unix.Getsid(pid); err != nil || session != a.family.leader || seen[pid] {
			continue
		}
		seen[pid] = true
		status, _ := os.ReadFile(procPath(pid, "status")) // the process may have ended
		if statusField(status, "Tgid") == int64(pid) {    // otherwise it is a thread of another process
			sum, largest = sum+statusField(status, "VmRSS"), max(largest, statusField(status, "VmHWM"))
		}
	}
	return max(sum, largest) << 10
}

// statusField returns a number from the text of /proc/PID/status, or 0 if the text lacks it.
func statusField(status []byte, name string) int64 {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.Trim(line, " \tkB")), 10, 64)
	return n
}
