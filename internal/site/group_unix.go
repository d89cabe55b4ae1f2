//go:build unix

package site

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// Each command leads a session and a process group, so that all that it starts can be ended with it.

func terminate(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) } // it may be gone
func kill(cmd *exec.Cmd)      { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// A reaper is a shell that is told which groups are running, and kills those when its input
// closes. Without it, a SIGKILL of this process would leave them writing beside the next run.
//
// A group's number is known only once it is running, and this process may be killed in between. So the
// reaper is first told "p" and the inode of the command's standard error, by which it can find the group in /proc.
type reaper struct {
	once  sync.Once
	shell *exec.Cmd
	input io.WriteCloser
	err   error
}

const reaperScript = `live=' '
while read -r change group; do
	if [ "$change" = + ]; then live="$live$group "; else live="${live%% "$group" *} ${live#* "$group" }"; fi
done
for group in $live; do
	case $group in
	p*) [ /proc/self -ef /proc/$$ ] && for fd in $(find /proc/[0-9]*/fd/2 -lname "pipe:?${group#p}?"); do
		read -r stat <"${fd%/fd/2}/stat" && set -- ${stat##*) } && [ "$3" -gt 1 ] && [ "$3" = "$4" ] && kill -s KILL -- "-$3"
	done ;;
	*) kill -s KILL -- "-$group" ;;
	esac
done`

// expect tells of a command that is about to start with this pipe as its standard error, and returns its name for that.
func (r *reaper) expect(stderr *os.File) (string, error) {
	r.once.Do(func() {
		r.shell = exec.Command("/bin/sh", "-c", reaperScript)
		r.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the way of Ctrl-C
		if r.input, r.err = r.shell.StdinPipe(); r.err == nil {
			r.err = r.shell.Start()
		}
	})
	info, err := stderr.Stat()
	if err = cmp.Or(r.err, err); err != nil {
		return "", err
	}
	name := fmt.Sprint("p", info.Sys().(*syscall.Stat_t).Ino)
	_, _ = fmt.Fprintln(r.input, "+", name) // a dead reaper is no reason to fail
	return name, nil
}

func (r *reaper) start(cmd *exec.Cmd, stderr *os.File) error {
	expected, err := r.expect(stderr)
	if err != nil {
		return err
	}
	cmd.Stderr = stderr
	// In a mere group, one that asked the terminal for a password would be stopped for ever.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr) // in case that happens before the reaper is told
	started := ""
	if err = cmd.Start(); err == nil {
		started = fmt.Sprintln("+", cmd.Process.Pid)
	}
	_, _ = fmt.Fprintf(r.input, "%s- %s\n", started, expected)
	return err
}

func (r *reaper) forget(cmd *exec.Cmd) { _, _ = fmt.Fprintln(r.input, "-", cmd.Process.Pid) }

func (r *reaper) close() {
	if r.shell != nil && r.err == nil {
		_ = r.input.Close()
		_ = r.shell.Wait()
	}
}
