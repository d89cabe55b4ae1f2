//go:build unix

package executor

import (
	"os"
	"os/exec"
	"syscall"
)

// A reaper is a shell that sleeps until its input closes, as it does when this process is killed, and then kills
// the running attempts in the registry. It is a shell because a library cannot start its program a second time.
type reaper struct{ shell *exec.Cmd }

// The script finds the members of a [family] as its find does. listProcesses prints "PID" for each process that has a
// mark, and "PID PARENT SESSION" for each that is alive. The groups are first only stopped, to keep parents in place.
var reaperScript = `read -r _
patterns= leaders=
while read -r state mark leader _; do
	[ "$state" = ` + string(running) + ` ] || continue
	patterns="$patterns -e $mark"
	[ "$leader" -gt 1 ] && leaders="$leaders $leader" && kill -s STOP -- "-$leader"
done <&3
list() {
	` + listProcesses + `
}
rounds=0
while [ -n "$patterns" ] && [ $((rounds += 1)) -le 50 ]; do
	members=$(list | awk -v leaders="$leaders " '
		NF == 1 || index(leaders, " " $3 " ") { member[$1] = 1 }
		NF == 3 { parent[$1] = $2; session[$1] = $3 }
		END {
			for (pid in parent) {
				p = pid
				for (depth = 0; depth < NR && !(p in member) && (p in parent); depth++) p = parent[p]
				if ((p in member) || (session[pid] in member)) print pid
			}
		}')
	for leader in $leaders; do kill -s KILL -- "-$leader"; done
	[ -n "$members" ] || break
	kill -s KILL $members
done`

func startReaper(registry *os.File) (*reaper, error) {
	shell := exec.Command("/bin/sh", "-c", reaperScript)
	shell.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	shell.ExtraFiles = []*os.File{registry}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of the way of Ctrl-C and hangups

	if _, err := shell.StdinPipe(); err != nil { // which shell keeps open until Wait
		return nil, err
	}
	return &reaper{shell}, shell.Start()
}

// stop ends the reaper before it has done anything.
func (r *reaper) stop() {
	_ = r.shell.Process.Kill() // somebody else may have
	_ = r.shell.Wait()
}
