//go:build unix

package site

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// Each command leads a session and a process group, so that all that it starts can be ended with it.

func terminate(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) } // it may be gone
func kill(cmd *exec.Cmd)      { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// A reaper is a shell that is told which groups are running, and kills those when its input
// closes. Without it, a SIGKILL of this process would leave them writing beside the next run.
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
for group in $live; do kill -s KILL -- "-$group"; done`

func (r *reaper) start(cmd *exec.Cmd) error {
	r.once.Do(func() {
		r.shell = exec.Command("/bin/sh", "-c", reaperScript)
		r.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the way of Ctrl-C
		if r.input, r.err = r.shell.StdinPipe(); r.err == nil {
			r.err = r.shell.Start()
		}
	})
	if r.err != nil {
		return r.err
	}
	// In a mere group, one that asked the terminal for a password would be stopped for ever.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr) // in case that happens before the reaper is told
	if err := cmd.Start(); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(r.input, "+", cmd.Process.Pid) // a dead reaper is no reason to fail
	return nil
}

func (r *reaper) forget(cmd *exec.Cmd) { _, _ = fmt.Fprintln(r.input, "-", cmd.Process.Pid) }

func (r *reaper) close() {
	if r.shell != nil && r.err == nil {
		_ = r.input.Close()
		_ = r.shell.Wait()
	}
}
