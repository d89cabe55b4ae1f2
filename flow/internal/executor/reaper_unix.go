//go:build unix

package executor

import (
	"os"
	"os/exec"
	"syscall"
)

// A reaper is a helper process that kills the registry's running attempts if this process is killed. It waits
// for its standard input to close, which happens when this process dies. It is a shell script because a
// library cannot safely start a second copy of the program that imports it.
type reaper struct{ shell *exec.Cmd }

// reaperScript reads the registry on descriptor 3, and finds the members of each [family] by the same rules
// as family.find. listProcesses prints "PID" for each process that has a mark, and "PID PARENT SESSION" for
// each live process. The script first stops the process groups without killing them, so that no child is
// reparented before it has been found.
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
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that Ctrl-C and hangups do not reach it

	if _, err := shell.StdinPipe(); err != nil { // the exec.Cmd keeps the pipe open until Wait
		return nil, err
	}
	return &reaper{shell}, shell.Start()
}

// stop kills the reaper, so that it does not kill anything.
func (r *reaper) stop() {
	_ = r.shell.Process.Kill() // it may have been killed already
	_ = r.shell.Wait()
}
