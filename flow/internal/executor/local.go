package executor

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/flow/internal/container"
)

// A Local runs jobs on this machine, with no limit and no retries. Its fields must not change after its first use.
type Local struct {
	Name        string // for Result.Site
	ScratchDir  string // where fresh folders are made
	AttemptsDir string // as in [Config]
	// StateDir holds [LogsFolder] and [FailedFolder]. If it is empty, neither logs nor folders are kept.
	StateDir       string
	Stdout, Stderr io.Writer            // get what commands print, through a [Printer]; nil discards it
	Warn           func(message string) // is told of a log or a folder that cannot be kept; nil for log/slog

	supervisor supervisor
	background backgroundOutput
	console    console
	logs       logFolder
	failed     failedFolders
	shortcuts  shortcuts
	programs   programCache
	spares     spareFolders
	scratch    scratchPaths
	containers container.Host

	lastWasBrief atomic.Bool // the latest command exited within briefCommand
}

// gracePeriod is how long a command has between SIGTERM and SIGKILL. It is also how long an attempt waits for
// the output pipes to close after the command has exited.
const gracePeriod = 2 * time.Second

// Close stops the reaper, and stops reading the output of processes that commands left in the background.
func (l *Local) Close() {
	l.supervisor.close()
	l.background.close()
	l.console.close()
	l.spares.close()
	l.scratch.close()
	l.containers.Close()
}

// Run makes one attempt at a job, and logs and prints its output. A failed command is reported in
// Result.Failure: Run returns an error only if ctx ends or something fails on this machine.
func (l *Local) Run(ctx context.Context, job *Job) (Result, error) {
	log, printer := l.NewLog(job, l.Name), l.NewPrinter(ctx)
	r, err := l.RunWith(ctx, job, loggedStream{log, printer.Stdout}, loggedStream{log, printer.Stderr})
	if unprinted := printer.Flush(); unprinted != nil {
		r.Failure = cmp.Or(r.Failure, unprinted.Error())
	}
	return log.Finish(r, err)
}

// A loggedStream is a stream of a command that is both logged and printed.
type loggedStream struct {
	log *Log
	*LineWriter
}

func (s loggedStream) Write(p []byte) (int, error) {
	_, _ = s.log.Write(p) // it never fails
	return s.LineWriter.Write(p)
}

// RunWith is Run without the log. It copies what the command prints to the given writers, which may be nil, as
// it comes. Processes that a successful command leaves in the background may go on writing to them until Close.
//
// The caller must remove Result.Folder, also after a failure or an error.
func (l *Local) RunWith(ctx context.Context, job *Job, stdout, stderr io.Writer) (r Result, err error) {
	r = Result{Site: l.Name, Began: time.Now(), ExitStatus: -1}
	if ctx.Err() != nil {
		return r, context.Cause(ctx)
	}
	if job.Dir == "" {
		err = l.runInFreshFolder(ctx, job, stdout, stderr, &r)
	} else {
		err = l.execute(ctx, job, job.Dir, stdout, stderr, &r)
	}
	r.Took = time.Since(r.Began)
	return r, err
}

func (l *Local) runInFreshFolder(ctx context.Context, job *Job, stdout, stderr io.Writer, r *Result) (err error) {
	image, err := l.findImage(ctx, job, r)
	if err != nil || r.Failure != "" {
		return err
	} else if r.Folder, err = l.newFolder(job.InFolders); err != nil {
		return err
	}
	folder := folderPaths{plain: r.Folder}
	if image != nil || job.needsItsPath() {
		if folder, err = l.scratch.of(r.Folder); err != nil {
			return err
		}
	}
	job = job.expanded(folder.plain)
	if image != nil {
		return l.runInContainer(ctx, image, job, folder, stdout, stderr, r)
	} else if err := fillFolder(job, r.Folder); err != nil {
		return err
	} else if err := l.execute(ctx, job, folder.plain, stdout, stderr, r); err != nil || r.Failure != "" {
		return err
	}
	return collectOutputs(job, folder, r)
}
