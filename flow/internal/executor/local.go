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
)

// A Local runs jobs on this machine, with no limit and no retries.
type Local struct {
	Name           string    // for Result.Site
	ScratchDir     string    // where fresh folders are made
	AttemptsDir    string    // as in [Config]
	Stdout, Stderr io.Writer // for what commands print; nil discards it
	supervisor     supervisor
	background     backgroundOutput
}

const (
	stderrKept = 2 << 10
	stdoutKept = 1 << 20
	// gracePeriod is how long a command has between SIGTERM and SIGKILL. It is also how long Run waits for
	// the output pipes to close after the command has exited.
	gracePeriod = 2 * time.Second
)

// Close stops the reaper, and stops reading the output of processes that commands left in the background.
func (l *Local) Close() {
	l.supervisor.close()
	l.background.close()
}

// Run makes one attempt at a job. A failed command is reported in Result.Failure: Run returns an error only
// if ctx ends or something fails on this machine.
func (l *Local) Run(ctx context.Context, job *Job) (Result, error) {
	return l.run(ctx, job, l.Stdout, l.Stderr)
}

// run is Run with other writers for what the command prints.
func (l *Local) run(ctx context.Context, job *Job, stdout, stderr io.Writer) (r Result, err error) {
	r = Result{Site: l.Name, Began: time.Now(), ExitStatus: -1}
	dir := job.Dir
	if dir == "" {
		if r.Folder, err = l.prepareFolder(job); err != nil {
			return r, err
		}
		dir = r.Folder
		defer func() {
			if err != nil || r.Failure != "" {
				r.Folder, err = "", errors.Join(err, RemoveFolder(dir))
			}
		}()
	}
	if err = l.execute(ctx, job, dir, stdout, stderr, &r); err == nil && r.Failure == "" && job.Dir == "" {
		err = collectOutputs(job, &r)
	}
	r.Took = time.Since(r.Began)
	return r, err
}

// execute runs the job's command in dir, and records in r how it ended.
func (l *Local) execute(ctx context.Context, job *Job, dir string, stdoutTo, stderrTo io.Writer, r *Result) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	cmd := &exec.Cmd{Args: job.Command, Dir: dir, Stdout: stdoutTo}
	cmd.Path, cmd.Err = lookPathFrom(dir, job.Command[0], job.Env)
	cmd.Env = slices.Concat(job.EnvDefaults, cmd.Environ(), job.Env) // the last value of a name wins
	stdout, stderr := &tailBuffer{limit: stdoutKept}, &tailBuffer{limit: stderrKept}
	if job.Capture {
		cmd.Stdout = stdout
	}
	var files []*os.File
	defer func() {
		for _, f := range files {
			_ = f.Close() // the command wrote through a descriptor of its own
		}
	}()
	open := func(name string, flag int) (f *os.File) {
		if err == nil {
			f, err = os.OpenFile(filepath.Join(dir, name), flag, 0o666)
			files = append(files, f)
		}
		return f
	}
	if job.Stdin != "" {
		cmd.Stdin = open(job.Stdin, os.O_RDONLY)
	}
	if job.Stdout != "" {
		cmd.Stdout = open(job.Stdout, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	}
	if err != nil {
		return err
	}
	attempt, err := l.supervisor.begin(l.AttemptsDir, job)
	if err != nil {
		return err
	}
	lockFile, err := job.Lock.acquire(ctx)
	defer func() {
		if err == nil && r.Failure != "" {
			// Kill only after the output has been read, so that a process substitution can still print the
			// reason for the failure.
			err = attempt.kill()
		}
		if err == nil && lockFile != nil { // after an error, the lock may be another attempt's
			// Processes that stay in the background still hold the lock, and must not delay the next attempt.
			_ = os.Remove(job.Lock.Path)
		}
		err = cmp.Or(err, attempt.end())
	}()
	if err != nil {
		return err
	} else if lockFile != nil {
		cmd.ExtraFiles, files = []*os.File{lockFile}, append(files, lockFile)
	}
	finishRelays, err := l.relayOutput(cmd, job, stderr, stderrTo)
	if err != nil {
		return err
	}

	failure := attempt.start(cmd)
	_ = lockFile.Close() // lockFile may be nil; if not, only the command holds the lock from here on
	if failure == nil {
		var reap func() error
		reap, err = wait(ctx, cmd, attempt, job.Dir == "")
		errPrinting := finishRelays()
		failure = cmp.Or(reap(), errPrinting)
		r.ExitStatus = cmd.ProcessState.ExitCode()
	} else {
		_ = finishRelays()                              // nothing was printed
		if _, missing := os.Stat(dir); missing != nil { // exec would report the program as missing
			failure = fmt.Errorf("its folder cannot be entered: %w", missing)
		}
	}
	if r.Stdout, r.Stderr = stdout.String(), stderr.String(); failure != nil {
		r.Failure = failure.Error()
	}
	return err
}

// relayOutput connects the command's standard error to a relay, and its standard output too unless that is a
// file. Standard error goes to both kept and stderrTo. The caller must call finish once the command has
// ended; finish returns any error from writing the standard output.
func (l *Local) relayOutput(cmd *exec.Cmd, job *Job, kept, stderrTo io.Writer) (finish func() error, err error) {
	to := []io.Writer{kept}
	if stderrTo != nil {
		to = append(to, stderrTo)
	}
	errs, err := newRelay(to...)
	if err != nil {
		return nil, err
	}
	var outs *relay
	finish = func() error {
		deadline := time.Now().Add(gracePeriod)
		l.background.adopt(errs.finish(deadline), l.Stderr)
		if outs == nil {
			return nil
		}
		later := l.Stdout
		if job.Capture {
			later = nil
		}
		l.background.adopt(outs.finish(deadline), later)
		return outs.err
	}
	if _, isFile := cmd.Stdout.(*os.File); cmd.Stdout != nil && !isFile {
		if outs, err = newRelay(cmd.Stdout); err != nil {
			return nil, errors.Join(err, finish())
		}
		cmd.Stdout = outs.writeEnd
	}
	cmd.Stderr = errs.writeEnd
	return finish, nil
}

// wait waits until the command has exited, and returns the function from awaitExit. If ctx ends first, wait
// terminates the command and returns ctx's cause. In that case, or if killLeftovers is set, it also kills the
// processes that the command left running.
func wait(ctx context.Context, cmd *exec.Cmd, a *attempt, killLeftovers bool) (reap func() error, err error) {
	ended := make(chan struct{})
	var stopping sync.WaitGroup
	stopping.Add(1)
	stopWatching := context.AfterFunc(ctx, func() {
		defer stopping.Done()
		a.terminate()
		select {
		case <-ended:
		case <-time.After(gracePeriod):
			a.forceKill()
		}
	})
	reap = awaitExit(cmd)
	close(ended)
	if !stopWatching() { // a command that was told to end may exit with 0, with its work half done
		stopping.Wait()
		return reap, cmp.Or(a.kill(), context.Cause(ctx))
	}
	if killLeftovers {
		err = a.kill()
	}
	return reap, err
}

// reapAtOnce is awaitExit for a system that cannot wait for a process without reaping it.
func reapAtOnce(cmd *exec.Cmd) func() error {
	failure := cmd.Wait()
	return func() error { return failure }
}
