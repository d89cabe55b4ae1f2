package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

const (
	stderrKept = 2 << 10
	stdoutKept = 1 << 20
	// briefCommand is how long a command runs before anything watches it. Most of what it costs to run a
	// command that does little is the goroutines and timers that relay its output, measure it and end it. So
	// those start only if it is still running after this time. Until then its output waits in the pipes.
	briefCommand = 10 * time.Millisecond
)

// nullDevice returns the standard input of commands that have none. It stays open.
var nullDevice = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// A command is the process of one attempt, with its standard streams.
type command struct {
	job     *Job
	folder  string // the job's folder, in which the files of its streams are named
	dir     string // where the command starts
	attempt *attempt
	cmd     *exec.Cmd // nil until it has started

	stdin, stdout, stderr *os.File // the command's ends; stdin is nil if it has none
	noInput               *os.File // the null device, which all commands share
	lock                  *os.File // nil unless the job has a lock
	outRelay, errRelay    *relay   // nil for a stream that goes to a file
}

// execute runs the job's command in the job's folder, and records in r how it ended.
func (l *Local) execute(ctx context.Context, job *Job, folder string, stdout, stderr io.Writer, r *Result) (err error) {
	c := &command{job: job, folder: folder, dir: folder}
	if job.Subdir != "" {
		c.dir = filepath.Join(folder, job.Subdir)
	}
	if c.noInput, err = nullDevice(); err != nil {
		return err
	}
	if c.attempt, err = l.supervisor.begin(l.AttemptsDir, job); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, c.attempt.end()) }()
	if c.lock, err = job.Lock.acquire(ctx); err != nil {
		return err
	}
	failure, err := l.runCommand(ctx, c, stdout, stderr, r)
	if failure != nil {
		r.Failure = failure.Error()
	}
	if err == nil && c.lock != nil { // after an error, the lock may be another attempt's
		// Processes that stay in the background still hold the lock, and must not delay the next attempt.
		_ = os.Remove(job.Lock.Path)
	}
	return err
}

// runCommand starts c and waits for it. If c fails, none of its processes is alive when runCommand returns.
func (l *Local) runCommand(ctx context.Context, c *command, stdout, stderr io.Writer, r *Result) (failure, err error) {
	if failure = c.openFiles(); failure == nil {
		if err = c.openPipes(stdout, stderr); err == nil {
			failure = c.start(l.shortcuts.directCommand(c.job), &l.programs)
		}
	}
	c.closeOwnEnds()
	if c.cmd == nil {
		_ = l.finishRelays(c, r) // nothing was printed
		return failure, err
	}
	brief := exitsWithin(c.cmd.Process, briefCommand, l.lastWasBrief.Load())
	l.lastWasBrief.Store(brief)
	reap, err := c.wait(ctx, brief, r)
	unprinted := l.finishRelays(c, r)
	failure = cmp.Or(c.judge(reap()), unprinted)
	if state := c.cmd.ProcessState; state != nil {
		r.ExitStatus, r.CPU = state.ExitCode(), state.UserTime()+state.SystemTime()
		r.PeakMemory = max(r.PeakMemory, peakMemoryOf(state))
	}
	if r.TimedOut { // it may have caught the signal, and exited with any status
		failure, r.ExitStatus = fmt.Errorf("it exceeded its time limit of %v", c.job.TimeLimit), -1
	}
	if failure == nil && brief {
		l.shortcuts.noteBrief(c.job)
	} else if failure != nil && err == nil {
		// Kill only after the output has been read, so that a process substitution can still print the reason
		// for the failure.
		err = c.attempt.kill()
	}
	if failure != nil && c.job.Stderr != "" {
		r.Stderr = endOfFile(filepath.Join(c.folder, c.job.Stderr), stderrKept)
	}
	return failure, err
}

// judge applies the job's SuccessStatuses to the result of waiting for the command.
func (c *command) judge(failure error) error {
	state := c.cmd.ProcessState
	switch {
	case len(c.job.SuccessStatuses) == 0 || state == nil || !state.Exited():
		return failure
	case slices.Contains(c.job.SuccessStatuses, state.ExitCode()):
		return nil
	}
	return cmp.Or(failure, errors.New("exit status 0, which is not among its statuses of success"))
}

// endOfFile returns the last bytes of a regular file, or "" if they cannot be read.
func endOfFile(path string, limit int64) string {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	end, _ := io.ReadAll(io.NewSectionReader(f, max(info.Size()-limit, 0), limit))
	return string(end)
}

// openFiles opens the files that the job names for its standard streams. It never writes to one that exists, which
// could be a link to an input.
func (c *command) openFiles() (err error) {
	open := func(name string, flag int) (f *os.File) {
		if name != "" && err == nil {
			f, err = os.OpenFile(filepath.Join(c.folder, name), flag, 0o666)
		}
		return f
	}
	const create = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	c.stdin, c.stdout = open(c.job.Stdin, os.O_RDONLY), open(c.job.Stdout, create)
	if c.stderr = c.stdout; c.job.Stderr != c.job.Stdout {
		c.stderr = open(c.job.Stderr, create)
	}
	return err
}

// openPipes opens pipes for the output streams that have no file. A command never gets this process's own streams,
// which may be a terminal.
func (c *command) openPipes(stdout, stderr io.Writer) (err error) {
	if c.stderr == nil {
		if c.errRelay, c.stderr, err = newRelay(stderr, stderrKept); err != nil {
			return err
		}
	}
	switch {
	case c.stdout != nil:
	case c.job.Capture:
		c.outRelay, c.stdout, err = newRelay(nil, stdoutKept)
	default:
		c.outRelay, c.stdout, err = newRelay(stdout, 0)
	}
	return err
}

// closeOwnEnds closes this process's copies of the command's files, so that only the command holds the lock
// and the pipes.
func (c *command) closeOwnEnds() {
	for _, f := range []*os.File{c.stdin, c.stdout, c.stderr, c.lock} {
		_ = f.Close() // f may be nil or closed, and nothing was written through it
	}
}

// start starts the command, and sets c.cmd if it could. It first tries direct, unless that is nil.
func (c *command) start(direct []string, programs *programCache) error {
	dir, err := filepath.Abs(c.dir)
	if err != nil {
		return err
	}
	// The last value of a name wins.
	env := slices.Concat(c.job.EnvDefaults, c.inheritedEnv(), []string{"PWD=" + dir}, c.job.Env)
	if direct != nil {
		if program, found := lookPathAsShell(direct[0], env); found && c.startProgram(program, direct, env) == nil {
			return nil
		}
	}
	program, err := programs.find(c.dir, c.job)
	if err == nil {
		err = c.startProgram(program, c.job.Command, env)
	}
	if err != nil {
		if _, missing := os.Stat(c.dir); missing != nil { // exec would report the program as missing
			return fmt.Errorf("its folder cannot be entered: %w", missing)
		}
	}
	return err
}

// inheritedEnv returns the part of this process's environment that the command gets.
func (c *command) inheritedEnv() (env []string) {
	if !c.job.CleanEnv {
		return os.Environ()
	}
	for _, name := range []string{"PATH", resources.GPUVariable} { // without the list, it could use others' GPUs
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (c *command) startProgram(path string, args, env []string) error {
	cmd := &exec.Cmd{Path: path, Args: args, Env: env, Dir: c.dir, Stdin: cmp.Or(c.stdin, c.noInput), Stdout: c.stdout, Stderr: c.stderr}
	if c.lock != nil {
		cmd.ExtraFiles = []*os.File{c.lock}
	}
	err := c.attempt.start(cmd)
	if err == nil {
		c.cmd = cmd
	}
	return err
}

// wait waits until the command has exited, which it has if exited is set, and returns the function from
// awaitExit. If ctx ends or the time limit passes first, wait ends all the command's processes, and returns
// ctx's cause or sets r.TimedOut. It also kills the processes that a command in a fresh folder left running.
func (c *command) wait(ctx context.Context, exited bool, r *Result) (reap func() error, err error) {
	reap, stopped := c.cmd.Wait, false
	if !exited {
		c.outRelay.start()
		c.errRelay.start()
		ended, watched := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(watched)
			stopped, r.PeakMemory = c.watch(ctx, ended)
		}()
		reap = awaitExit(c.cmd)
		close(ended)
		<-watched
	}
	c.attempt.noteExit()
	if stopped || c.job.Dir == "" {
		err = c.attempt.kill()
	}
	if stopped { // a command that was told to end may exit with 0, with its work half done
		err = cmp.Or(err, context.Cause(ctx))
		r.TimedOut = err == nil
	}
	return reap, err
}

// watch measures the command's memory until ended is closed. If ctx ends or the time limit passes first, it
// stops the command.
func (c *command) watch(ctx context.Context, ended <-chan struct{}) (stopped bool, peakMemory int64) {
	began := time.Now()
	var overtime <-chan time.Time
	if c.job.TimeLimit > 0 {
		overtime = time.After(c.job.TimeLimit)
	}
	for !stopped {
		peakMemory = max(peakMemory, c.attempt.memory())
		select {
		case <-ended:
			return false, peakMemory
		case <-ctx.Done():
			stopped = true
		case <-overtime:
			stopped = true
		case <-time.After(sampleInterval(time.Since(began))):
		}
	}
	c.attempt.terminate()
	select {
	case <-ended:
	case <-time.After(gracePeriod):
		c.attempt.forceKill()
	}
	return true, peakMemory
}

// sampleInterval returns how long to wait before the memory of a command of a given age is measured again. A
// short command gets a few samples, and a long one costs almost nothing.
func sampleInterval(age time.Duration) time.Duration {
	return min(max(age/4, 2*briefCommand), 5*time.Second)
}

// finishRelays waits until the command's output has been copied, and stores its end in r. It returns any error
// from writing the standard output.
func (l *Local) finishRelays(c *command, r *Result) (err error) {
	deadline := time.Now().Add(gracePeriod)
	if c.errRelay != nil {
		c.errRelay.finish(deadline, &l.background)
		r.Stderr = c.errRelay.tail.String()
	}
	if c.outRelay != nil {
		c.outRelay.finish(deadline, &l.background)
		r.Stdout, err = c.outRelay.tail.String(), c.outRelay.err
	}
	return err
}

// reapAtOnce is awaitExit for a system that cannot wait for a process without reaping it.
func reapAtOnce(cmd *exec.Cmd) func() error {
	failure := cmd.Wait()
	return func() error { return failure }
}
