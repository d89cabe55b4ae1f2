package executor

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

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
