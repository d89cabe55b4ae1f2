package executor

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each escape starts "sh hold" in a way that takes it out of the command's process group.
var escapes = map[string]string{
	"a new group":        `timeout 100 sh hold &`,
	"a new session":      `setsid sh hold &`,
	"an orphan":          `(setsid sh hold >/dev/null 2>&1 &)`,
	"no environment":     `(env -i setsid sh hold >/dev/null 2>&1 &)`,
	"no descriptor":      `bash -c 'ulimit -x 9; setsid sh hold 31<&- >/dev/null 2>&1 &'`,
	"only its parent":    `env -i bash -c 'ulimit -x 9; exec setsid sh hold 31<&-' &`,
	"only its session":   `env -i bash -c 'ulimit -x 9; timeout 100 sh hold 31<&- &'`,
	"only its limit":     `until grep -q 'locks *[0-9]' /proc/$$/limits || [ $((n += 1)) = 500 ]; do sleep 0.01; done; env -i bash -c 'setsid sh hold 31<&- &'`,
	"a deaf grandparent": `(trap '' TERM; setsid sh -c 'timeout 100 sh hold; :' &)`,
}

// A holder is a folder with a script "hold", which holds a lock for as long as it or its child is alive.
type holder struct {
	*testing.T
	dir string
}

func newHolder(t *testing.T) holder {
	h := holder{t, t.TempDir()}
	require.NoError(t, os.WriteFile(h.path("hold"), []byte("exec 8>lock; flock 8; : >held; sleep 100"), 0o600))
	return h
}

func (h holder) path(name string) string { return filepath.Join(h.dir, name) }

// job returns a job that runs escape, prints "ready" once the lock is held, and then runs rest.
func (h holder) job(escape, rest string) *Job {
	script := escape + "\nuntil [ -e held ]; do sleep 0.01; done; echo ready >&2; " + rest
	return &Job{Command: []string{"sh", "-c", "cd \"$0\"; " + script, h.dir}, Dir: h.dir}
}

func (h holder) isHeld() bool {
	return exec.Command("flock", "-n", h.path("lock"), "true").Run() != nil
}

// assertNextIsAlone runs another job, and checks that the lock is free when that begins.
func (h holder) assertNextIsAlone(l *Local, id string) {
	r, err := l.Run(h.Context(), &Job{ID: id, Command: []string{"flock", "-n", "lock", "true"}, Dir: h.dir})
	require.NoError(h, err)
	assert.Empty(h, r.Failure)
}

func forEachEscape(t *testing.T, test func(h holder, escape string)) {
	t.Parallel()
	for name, escape := range escapes {
		t.Run(name, func(t *testing.T) { test(newHolder(t), escape) })
	}
}

func TestAnInterruptedAttemptLeavesNoProcess(t *testing.T) {
	forEachEscape(t, func(h holder, escape string) {
		ctx, cancel := context.WithCancel(h.Context())
		l := &Local{Stderr: onWrite(cancel)}
		defer l.Close()
		_, err := l.Run(ctx, h.job(escape, "sleep 100"))
		require.ErrorIs(h, err, context.Canceled)
		assert.False(h, h.isHeld())
	})
}

func TestAnAttemptThatHasEndedLeavesNoProcess(t *testing.T) {
	forEachEscape(t, func(h holder, escape string) {
		if escape == escapes["only its parent"] {
			return // which has exited
		}
		l := &Local{ScratchDir: h.TempDir()}
		defer l.Close()
		failing, app := h.job("exec >/dev/null 2>&1; "+escape, "exit 1"), h.job(escape, "exit 0")
		app.Dir = ""
		for status, job := range []*Job{app, failing} {
			r, err := l.Run(h.Context(), job)
			require.NoError(h, err)
			assert.Equal(h, status, r.ExitStatus)
			assert.False(h, h.isHeld())
			require.NoError(h, os.Remove(h.path("held")))
		}
	})
}

func TestEveryDescendantIsAskedToEnd(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	l, dir := &Local{Stderr: onWrite(cancel)}, t.TempDir()
	defer l.Close()
	script := `trap 'wait; exit' TERM; setsid sh -c 'trap ": >tidied; exit" TERM; sleep 100 & echo >&2; wait' & wait`
	_, err := l.Run(ctx, &Job{Command: []string{"sh", "-c", script}, Dir: dir})
	require.ErrorIs(t, err, context.Canceled)
	assert.FileExists(t, filepath.Join(dir, "tidied"))
}

const beOwner = "TARAI_TEST_BE_AN_OWNER" // its value is a folder and a script, with a newline between

// TestBeAnOwner is the process that other tests kill.
func TestBeAnOwner(t *testing.T) {
	dir, script, found := strings.Cut(os.Getenv(beOwner), "\n")
	if !found {
		t.Skip("it is run by other tests")
	}
	l := &Local{AttemptsDir: dir, Stderr: os.Stdout}
	defer l.Close()
	require.NoError(t, l.supervisor.open(dir))
	fmt.Println(l.supervisor.reaper.shell.Process.Pid)
	_, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", script, dir}, Dir: dir})
	require.NoError(t, err)
}

// startOwner returns once another process is running the job, which has said that it is ready.
func (h holder) startOwner(job *Job, inherited ...*os.File) (owner *exec.Cmd, reaper int) {
	self, err := os.Executable()
	require.NoError(h, err)
	owner = exec.CommandContext(h.Context(), self, "-test.run=^TestBeAnOwner$", "-test.timeout=1m")
	owner.Env, owner.ExtraFiles = append(os.Environ(), beOwner+"="+h.dir+"\n"+job.Command[2]), inherited
	printed, err := owner.StdoutPipe()
	require.NoError(h, err)
	require.NoError(h, owner.Start())
	h.Cleanup(func() { _ = owner.Wait() })
	var ready string
	_, err = fmt.Fscan(bufio.NewReader(printed), &reaper, &ready)
	require.NoError(h, err)
	require.Equal(h, "ready", ready)
	return owner, reaper
}

func (h holder) killOwner(owner *exec.Cmd) {
	require.NoError(h, owner.Process.Kill())
	require.Error(h, owner.Wait())
}

func TestTheReaperKillsWhatAKilledProcessWasRunning(t *testing.T) {
	forEachEscape(t, func(h holder, escape string) {
		owner, _ := h.startOwner(h.job(escape, "sleep 100"))
		h.killOwner(owner)
		assert.Eventually(h, func() bool { return !h.isHeld() }, 30*time.Second, 20*time.Millisecond)
	})
}

func TestTheNextRunKillsWhatAKilledReaperCouldNot(t *testing.T) {
	forEachEscape(t, func(h holder, escape string) {
		owner, reaper := h.startOwner(h.job(escape, "sleep 100"))
		require.NoError(h, syscall.Kill(reaper, syscall.SIGKILL))
		h.killOwner(owner)
		require.True(h, h.isHeld())
		l := &Local{AttemptsDir: h.dir}
		h.assertNextIsAlone(l, "")
		l.Close()
		assert.Empty(h, h.registries())
	})
}

func (h holder) registries() []string {
	paths, err := filepath.Glob(h.path(registryPrefix + "*"))
	require.NoError(h, err)
	return paths
}

func TestABackgroundProcessOfASuccessStaysUntilItsJobRunsAgain(t *testing.T) {
	h := newHolder(t)
	for _, runsBetween := range []int{0, 2} {
		l := &Local{AttemptsDir: h.dir}
		job := h.job(escapes["an orphan"], "rm held")
		job.ID = "server"
		for _, job := range []*Job{job, {ID: "client", Command: []string{"false"}, Dir: h.dir}} {
			_, err := l.Run(t.Context(), job)
			require.NoError(t, err)
		}
		for range runsBetween {
			l.Close()
			l = &Local{AttemptsDir: h.dir}
			require.NoError(t, l.supervisor.open(h.dir))
		}
		assert.True(t, h.isHeld())
		h.assertNextIsAlone(l, "server")
		l.Close()
		assert.Empty(t, h.registries())
	}
}

func TestOtherProcessesAreLeftAlone(t *testing.T) {
	t.Parallel()
	h := newHolder(t)
	h.startOwner(h.job(escapes["an orphan"], "sleep 100"))
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(h.dir)))

	// A bystander starts in the same folder while an attempt is running, and so do other attempts.
	bystander := exec.Command("sleep", "100")
	bystander.Dir, bystander.SysProcAttr = h.dir, &syscall.SysProcAttr{Setsid: true}
	for _, dir := range []string{h.dir, copied} {
		l := &Local{AttemptsDir: dir, ScratchDir: t.TempDir(), Stderr: onWrite(sync.OnceFunc(func() {
			if bystander.Process == nil {
				assert.NoError(t, bystander.Start())
			}
		}))}
		var attempts sync.WaitGroup
		for range 8 {
			attempts.Go(func() {
				for range 10 {
					r, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", "echo >&2; setsid sleep 100 & sleep 0.01"}})
					assert.NoError(t, err)
					assert.Empty(t, r.Failure)
				}
			})
		}
		attempts.Wait()
		l.Close()
	}
	assert.True(t, h.isHeld())
	require.NoError(t, bystander.Process.Signal(syscall.SIGTERM))
	assert.EqualError(t, bystander.Wait(), "signal: terminated")
}

func TestACommandOutlivesTheThreadThatStartedIt(t *testing.T) {
	var mu sync.Mutex
	var threadsExit sync.WaitGroup
	const commands = 20
	dir, started := t.TempDir(), 0
	l := &Local{Stderr: onWrite(func() {
		mu.Lock()
		defer mu.Unlock()
		if started++; started < commands {
			return
		}
		var allLocked sync.WaitGroup // so that they take every idle thread
		allLocked.Add(4 * commands)
		for range 4 * commands {
			threadsExit.Go(func() {
				runtime.LockOSThread()
				allLocked.Done()
				allLocked.Wait()
			})
		}
		threadsExit.Wait()
		assert.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
	})}
	defer l.Close()
	var running sync.WaitGroup
	for range commands {
		running.Go(func() {
			r, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", "echo >&2; until [ -e go ]; do sleep 0.05; done"}, Dir: dir})
			assert.NoError(t, err)
			assert.Empty(t, r.Failure)
		})
	}
	running.Wait()
}

func TestACommandHasTheDescriptorsThatTaraiInherited(t *testing.T) {
	read, write, err := os.Pipe()
	require.NoError(t, err)
	h := newHolder(t)
	h.startOwner(h.job(": >held; echo passed >&4", "true"), nil, write)
	require.NoError(t, write.Close())
	got, err := io.ReadAll(read)
	require.NoError(t, err)
	assert.Equal(t, "passed\n", string(got))
}

// A slow reader, such as a pager, delays the kill. An unrelated group must not get the PID meanwhile.
func TestAFailedCommandKeepsItsPIDUntilItsGroupIsKilled(t *testing.T) {
	dir := t.TempDir()
	l := &Local{Stderr: onWrite(func() {
		text, err := os.ReadFile(filepath.Join(dir, "pid"))
		assert.NoError(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		assert.NoError(t, err)
		assert.Never(t, func() bool { return syscall.Kill(pid, 0) != nil }, 200*time.Millisecond, 10*time.Millisecond)
	})}
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", "echo $$ >pid; echo >&2; exit 3"}, Dir: dir})
	require.NoError(t, err)
	assert.Equal(t, 3, r.ExitStatus)
}

func TestABackgroundProcessOfASuccessMayKeepPrinting(t *testing.T) {
	t.Parallel()
	dir, printed := t.TempDir(), make(chan struct{}, 2)
	notify := onWrite(func() { printed <- struct{}{} })
	l := &Local{Stdout: notify, Stderr: notify}
	defer l.Close()
	run := func(script string) {
		r, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", script}, Dir: dir})
		require.NoError(t, err)
		require.Empty(t, r.Failure)
	}
	run("mkfifo request reply; (read -r _ <request; echo; echo >&2; echo >reply) &")
	run("echo >request; timeout 10 cat reply >/dev/null")
	<-printed
	<-printed
}
