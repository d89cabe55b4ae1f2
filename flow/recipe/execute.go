package recipe

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/internal/shared/localpath"
)

// An execution is a step whose command is about to run, or has been started.
type execution struct {
	step step
	*observation
	commands *commandList
	job      *executor.Job
}

// newExecution returns the execution of a step whose files were in the state w before it started.
func (l *commandList) newExecution(s step, w *observation) *execution {
	return &execution{step: s, observation: w, commands: l, job: &executor.Job{
		ID: l.prefix + s.key(), Name: l.nameOf(s), Kind: s.name, Needs: s.needs, TimeLimit: s.timeLimit, MayFail: s.mayFail,
		Command: w.args, Direct: w.direct, Script: w.script, Dir: l.dir, Env: l.env.overrides, EnvDefaults: l.env.defaults, Capture: s.role == roleCount,
	}}
}

// nameOf returns the name of a step's job.
func (l *commandList) nameOf(s step) string { return s.label(s.chunk) + " " + l.name }

// describe returns the part of a step's description that does not depend on how it ran.
func (l *commandList) describe(s step, c *command) steprecord.Description {
	const longest = 8 << 10
	return steprecord.Description{Name: l.nameOf(s), Command: shorten(c.script, longest), Folder: l.folder}
}

func shorten(script string, longest int) string {
	if len(script) <= longest {
		return script
	}
	return strings.ToValidUTF8(script[:longest], "") + "..."
}

// execute runs a step's command, and returns its record. failure is "" if the step succeeded.
func (in *nameRun) execute(ctx context.Context, s step) (m stepRecord, failure string, pickedUp bool, err error) {
	files, forecast := in.begin()
	e := in.running[s]
	if e == nil {
		if e = in.commands.newExecution(s, files.beforeStep(s, in.chunksFor(s))); e.err != nil {
			return stepRecord{Version: steprecord.Version, Sum: s.sum, Failed: true}, e.err.Error(), false, nil
		}
		if err := in.recordStart(ctx, e); err != nil {
			return m, "", false, err
		}
	}
	e.job.Expected, e.job.Remaining = forecast.of(s)
	r, attempts, err := in.executor.Run(ctx, e.job)
	if err != nil {
		return m, "", false, err
	}
	m, failure = e.finish(ctx, r, attempts)
	if files.afterStep(m); !m.Failed {
		in.times.Record(forecast.job(s), r.Took)
	}
	return m, failure, r.PickedUp, nil
}

// chunksFor returns the number of chunks, if the command of s depends on it. Other steps may start while the
// count is setting it.
func (in *nameRun) chunksFor(s step) int {
	if s.role == roleJoin {
		return in.chunks
	}
	return 1
}

// recordStart writes what the next run must know of a step if this run is killed before the step's record is
// written. For most local steps that is nothing.
func (in *nameRun) recordStart(ctx context.Context, e *execution) error {
	changes := map[string]any{}
	// If the command is interrupted after deleting an input, the next run must not start it without that input.
	if files := e.atRisk(); len(files) > 0 {
		changes[in.history.prefix+e.step.key()] = stepRecord{Version: steprecord.Version, Sum: e.step.sum, Failed: true, Running: true, Files: files}
	}
	if in.opts.Cluster != nil {
		changes[submissionKey(in.history.prefix, e.step.key())] = e.submit(in.review.files)
	}
	return in.put(ctx, changes)
}

// finish observes the files of a step that has ended, and returns its record. failure is "" if it succeeded.
func (e *execution) finish(ctx context.Context, r executor.Result, attempts int) (m stepRecord, failure string) {
	l := e.commands
	m = stepRecord{Version: steprecord.Version, Sum: e.step.sum, Variables: l.env.parameters(e.step.stage), Opaque: e.opaque, Description: l.describe(e.step, e.command)}
	m.Site, m.Began, m.Took, m.PeakMemory = r.Site, r.Began, r.Took, r.PeakMemory
	m.Log = localpath.Relative(l.journalDir, r.Log)

	var err error
	if m.Files, err = l.fates(ctx, e.observation); err != nil {
		err = fmt.Errorf("its output could not be written to disk: %w", err)
	} else if e.splits && r.Failure == "" {
		err = l.checkPieces(e.observation)
	}
	if err != nil && r.Failure == "" {
		m.Failed = true
		return m, err.Error()
	}
	if e.step.role == roleCount {
		m.Chunks, r.Failure = parseCount(r)
	}
	if m.Failed = r.Failure != ""; !m.Failed {
		return m, ""
	}
	const shown = 2000
	failure = r.Explain(shorten(e.script, shown), attempts)
	if e.piped && r.ExitStatus > 0 && r.Stderr == "" && !r.TimedOut {
		failure += "\n  note: a pipeline fails if any of its commands does, as grep does when it finds nothing"
	}
	return m, failure
}

// parseCount returns the number of chunks that a count printed. It ignores the exit status, because usual
// commands such as "grep -c" fail when the number is 0. The exception is a command that was killed or ran out of
// time, which may have printed only part of its number.
func parseCount(r executor.Result) (chunks int, failure string) {
	const killed = 128 // a shell adds the signal's number to this
	chunks, err := strconv.Atoi(strings.TrimSpace(r.Stdout))
	switch {
	case r.Failure != "" && (err != nil || r.ExitStatus <= 0 || r.ExitStatus > killed || r.TimedOut):
		return 0, r.Failure
	case err != nil || chunks < 0 || chunks > MaxChunks:
		return 0, fmt.Sprintf("it printed %.40q, and not a number from 0 to %d,", r.Stdout, MaxChunks)
	}
	return chunks, ""
}
