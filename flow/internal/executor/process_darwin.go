package executor

import (
	"iter"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// marksOf returns the marks in a process's environment. It returns none if the environment cannot be read.
func marksOf(pid int) []mark {
	argumentsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", pid)
	return marksInEnvironment(argumentsAndEnvironment)
}

func readProcess(pid int) (p process, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return p, false
	}
	const zombie = 5 // SZOMB in sys/proc.h
	p = process{pid: pid, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), started: info.Proc.P_starttime.Nano()}
	return p, info.Proc.P_stat != zombie
}

func startedHere(int) bool { return false }

// candidates yields the PIDs of the processes that have started since began.
func candidates(_ int, began time.Time) iter.Seq[int] {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // if that fails, only the process group is ended
	var pids []int
	for i := range all {
		if p := &all[i].Proc; p.P_starttime.Sec >= began.Unix()-1 {
			pids = append(pids, int(p.P_pid))
		}
	}
	return slices.Values(pids)
}

// listProcesses is the system-specific part of reaperScript. It prints process groups in place of sessions,
// which ps does not show here.
const listProcesses = `ps -A -E -ww -o pid= -o command= | grep -F ` + markVariable + `= | grep -F $patterns | awk '{ print $1 }'
	ps -A -o pid= -o ppid= -o pgid= -o state= | awk '$4 !~ /^Z/ { print $1, $2, $3 }'`
