package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Local is this machine.
type Local struct {
	Name           string
	Scratch        string    // where fresh folders are made
	Attempts       string    // as in [Config]
	Stdout, Stderr io.Writer // for what commands print; nil discards it
	supervisor     supervisor
	background     backgroundOutput
}

const (
	stderrKept = 2 << 10
	stdoutKept = 1 << 20
	// grace is how long a command has to end when told to, and to stop printing once it has ended.
	grace = 2 * time.Second
)

// Close ends the helper that would kill the running commands if this process died, and stops reading from those in the background.
func (l *Local) Close() {
	l.supervisor.close()
	l.background.close()
}

// Run runs a job at once. The error is only for ctx's end, or a fault of this machine's.
func (l *Local) Run(ctx context.Context, job *Job) (Result, error) {
	return l.run(ctx, job, l.Stdout, l.Stderr)
}

// run is Run with other writers for what the command prints.
func (l *Local) run(ctx context.Context, job *Job, stdout, stderr io.Writer) (r Result, err error) {
	r = Result{Site: l.Name, Began: time.Now(), ExitStatus: -1}
	dir := job.Dir
	if dir == "" {
		if r.Folder, err = l.stage(job); err != nil {
			return r, err
		}
		dir = r.Folder
		defer func() {
			if err != nil || r.Failure != "" {
				r.Folder, err = "", errors.Join(err, Remove(dir))
			}
		}()
	}
	if err = l.execute(ctx, job, dir, stdout, stderr, &r); err == nil && r.Failure == "" && job.Dir == "" {
		err = collect(job, &r)
	}
	r.Took = time.Since(r.Began)
	return r, err
}

// NewFolder makes a fresh one.
func (l *Local) NewFolder() (string, error) {
	if err := os.MkdirAll(l.Scratch, 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(l.Scratch, "")
}

// Remove removes a folder in which commands have run, though they left parts of it read-only.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // or the removal will say
		}
		return nil
	})
	return os.RemoveAll(dir)
}

func (l *Local) stage(job *Job) (dir string, err error) {
	if dir, err = l.NewFolder(); err != nil {
		return "", err
	}
	parentOf := func(name string) error { return os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777) }
	for _, in := range job.Inputs {
		err = errors.Join(err, parentOf(in.Name), os.Symlink(in.Path, filepath.Join(dir, in.Name)))
	}
	for _, name := range job.Outputs {
		err = errors.Join(err, parentOf(name))
	}
	for _, name := range slices.Concat(job.InFolders, job.Folders) {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o777))
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

func (l *Local) execute(ctx context.Context, job *Job, dir string, stdoutTo, stderrTo io.Writer, r *Result) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	cmd := &exec.Cmd{Args: job.Command, Dir: dir, Stdout: stdoutTo}
	cmd.Path, cmd.Err = lookPathFrom(dir, job.Command[0], job.Env)
	cmd.Env = slices.Concat(job.EnvDefaults, cmd.Environ(), job.Env) // the last value of a name counts
	stdout, stderr := &tail{limit: stdoutKept}, &tail{limit: stderrKept}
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
	attempt, err := l.supervisor.begin(l.Attempts, job)
	if err != nil {
		return err
	}
	lockFile, err := job.Lock.acquire(ctx)
	defer func() {
		if err == nil && r.Failure != "" {
			err = attempt.kill() // only now, so that a process substitution can pass on the reason for the failure
		}
		if err == nil && lockFile != nil { // after an error it may be another attempt's
			_ = os.Remove(job.Lock.Path) // what runs on in the background must not hold up the next attempt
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
	_ = lockFile.Close() // if there is one, only the command holds it now
	if failure == nil {
		var reap func() error
		reap, err = wait(ctx, cmd, attempt, job.Dir == "")
		errPrinting := finishRelays()
		failure = cmp.Or(reap(), errPrinting)
		r.ExitStatus = cmd.ProcessState.ExitCode()
	} else {
		_ = finishRelays()                              // nothing was printed
		if _, missing := os.Stat(dir); missing != nil { // which would be blamed on the program
			failure = fmt.Errorf("its folder cannot be entered: %w", missing)
		}
	}
	if r.Stdout, r.Stderr = stdout.String(), stderr.String(); failure != nil {
		r.Failure = failure.Error()
	}
	return err
}

// relayOutput gives the command pipes for its standard error, and for a standard output that is not a file. The function
// that it returns must be called once the command has ended, and returns the error of writing the standard output.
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
		deadline := time.Now().Add(grace)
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
		cmd.Stdout = outs.inlet
	}
	cmd.Stderr = errs.inlet
	return finish, nil
}

// wait returns once the command has exited, with the result of awaitExit, and with the cause if ctx made it
// end. In that case, or with tidy, it kills whatever the command has left running.
func wait(ctx context.Context, cmd *exec.Cmd, a *attempt, tidy bool) (reap func() error, err error) {
	ended := make(chan struct{})
	var stopping sync.WaitGroup
	stopping.Add(1)
	spare := context.AfterFunc(ctx, func() {
		defer stopping.Done()
		a.terminate()
		select {
		case <-ended:
		case <-time.After(grace):
			a.force()
		}
	})
	reap = awaitExit(cmd)
	close(ended)
	if !spare() { // it may exit with 0 all the same, and with its work half done
		stopping.Wait()
		return reap, cmp.Or(a.kill(), context.Cause(ctx))
	}
	if tidy {
		err = a.kill()
	}
	return reap, err
}

// reapAtOnce is awaitExit for a system that cannot wait for a process without reaping it.
func reapAtOnce(cmd *exec.Cmd) func() error {
	failure := cmd.Wait()
	return func() error { return failure }
}

// collect lists the outputs that a job has left in its folder.
func collect(job *Job, r *Result) error {
	names := append([]string(nil), job.Outputs...)
	for _, folder := range job.Folders {
		if err := fs.WalkDir(os.DirFS(r.Folder), folder, func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() {
				names = append(names, name)
			}
			return err
		}); err != nil {
			r.Failure = fmt.Sprintf("its folder of outputs cannot be read: %v", err)
			return nil
		}
	}
	for _, name := range names {
		path := filepath.Join(r.Folder, name)
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			r.Failure = fmt.Sprintf("it exited with status 0, but left no regular file %q", name)
			return nil
		}
		digest, err := Digest(path)
		if err != nil {
			return err
		}
		r.Outputs = append(r.Outputs, Output{name, digest, isExecutable(info)})
	}
	return nil
}
