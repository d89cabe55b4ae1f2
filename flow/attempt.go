package flow

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/internal/shared/naming"
)

// remake runs the app for a reader of an intermediate that has been lost. The caller must hold e.mu.
func (e *execution) remake(ctx context.Context) error {
	f, stopped := e.flow, e.stopped
	err := e.run(ctx)
	if stopped || err != nil && (!f.keepGoing || core.Ended(ctx)) {
		return err
	}
	outcome := monitor.Finished
	if errors.Is(err, ErrBlocked) {
		outcome = monitor.Blocked
	} else if err != nil {
		// The failure is this app's, although its task has ended. The reader is only blocked.
		f.noteFailure(e.app.String(), err)
		outcome, err = monitor.Failed, blockCaller(ctx, e.app)
	}
	if e.skipped {
		e.skipped = false
		f.monitor.Uncount(monitor.Skipped)
		f.monitor.Count(outcome)
	}
	return err
}

// run runs the app, moves its outputs to their paths, and only then records its success. The caller must hold
// e.mu.
func (e *execution) run(ctx context.Context) (err error) {
	if e.stopped {
		return blockCaller(ctx, e.app)
	}
	defer func() { e.stopped = err != nil && e.flow.keepGoing && !core.Ended(ctx) }()
	job, err := e.newJob(ctx)
	if err != nil {
		return err
	} else if err := e.checkNamedFolders(ctx); err != nil {
		return err
	}
	implicit := e.stampImplicitInputs()
	if e.flow.onCluster && !e.app.Always {
		if job.Key, err = e.jobKey(ctx, implicit); err != nil {
			return err
		}
	}
	described := e.prioritize(ctx, job)
	r, attempts, err := e.flow.executor.Run(ctx, job)
	if r.Folder != "" {
		defer func() { err = errors.Join(err, e.flow.executor.ReleaseFolder(r)) }()
	}
	if err != nil {
		return endsRun(err)
	} else if r.Failure != "" {
		return e.explainFailure(ctx, job, r, attempts)
	}
	e.flow.ranAnApp.Store(true)
	e.flow.times().Record(described, r.Took)
	// Record the success even if ctx has just ended, so that the next run does not repeat the app.
	return e.commit(context.WithoutCancel(ctx), r, implicit)
}

// newJob makes sure that the inputs are on disk, and returns the job that runs the app on them.
func (e *execution) newJob(ctx context.Context) (*executor.Job, error) {
	job := e.job
	job.ID, job.InFolders = e.app.id, slices.Concat(job.InFolders, sortedKeys(e.layout.folders))
	if !job.Elastic.Cores { // so that the log shows the number
		job.Command = e.commandIn(Folder)
	}
	for _, name := range sortedKeys(e.layout.literals) {
		job.Literals = append(job.Literals, executor.Literal{Name: name, Text: e.layout.literals[name]})
	}
	for _, name := range sortedKeys(e.inputs) {
		in, err := e.inputs[name].onDisk(ctx)
		if err != nil {
			return nil, err
		}
		e.inputs[name] = in
		job.Inputs = append(job.Inputs, executor.Input{
			Name: name, Digest: in.digest, Path: in.path, Tree: in.folder, Writable: e.layout.writable[name],
		})
	}
	return &job, nil
}

// jobKey returns the key under which a later run may pick up the result. It covers the implicit inputs too,
// because that run records them as they are then.
func (e *execution) jobKey(ctx context.Context, implicit []implicitInput) (string, error) {
	s, parts := &e.flow.store, []string{e.key()}
	err := s.withDisk(ctx, func() error {
		for _, in := range implicit {
			parts = append(parts, s.root().StoredPath(in.word), s.currentDigest(in.path))
		}
		return nil
	})
	return executor.Key(parts...), err
}

func (e *execution) explainFailure(ctx context.Context, job *executor.Job, r executor.Result, attempts int) *AppError {
	command := e.commandIn(cmp.Or(r.FailedFolder, executor.ShownFolder))
	failure := &AppError{
		Name: job.Name, Command: command, Site: r.Site, ExitStatus: r.ExitStatus, Stderr: r.Stderr, Attempts: attempts,
		TimedOut: r.TimedOut, Log: r.Log, Folder: r.FailedFolder, text: r.Explain(naming.Quote(command...), attempts),
		noContainer: r.NoContainer != "" && r.NoContainer == r.Failure,
	}
	if changed := e.checkInputs(context.WithoutCancel(ctx)); changed != nil {
		failure.text += "\n  " + changed.Error()
	}
	return failure
}

const briefApp = 100 * time.Millisecond

// commit moves the outputs of a successful attempt to their paths, and records the success in the journal.
func (e *execution) commit(ctx context.Context, r executor.Result, implicit []implicitInput) (err error) {
	s, key, outputs := &e.flow.store, e.key(), map[string]*content{}
	if err := e.checkInputs(ctx); err != nil {
		return err
	}
	for _, out := range r.Outputs {
		if outputs[out.Name], err = e.newOutput(key, out.Name, out.Digest); err != nil {
			return err
		} else if out.Listing != nil {
			outputs[out.Name].setListing(out.Listing)
		}
	}
	if err := e.reserveMembers(outputs); err != nil {
		return err
	}
	success := Success{
		Name: e.job.Name, ID: e.app.id, Command: executor.Shown(e.job.Command), Env: executor.Shown(e.job.Env),
		Site: r.Site, Began: r.Began, Took: r.Took, PeakMemory: r.PeakMemory, Log: r.Log,
		Inputs: mentions(e.dependencies()), Outputs: mentions(outputs), Literals: e.mentionLiterals(),
	}
	e.noteImage(r, &success)
	changes, folders := map[string]any{successKey + key: &success}, []string{}
	if err := e.claimNamedFolders(ctx, r.Folder, changes); err != nil {
		return err
	}
	e.intact = map[string]*executor.KnownFile{}
	if err := s.withDisk(ctx, func() error {
		for _, name := range sortedKeys(outputs) {
			c := outputs[name]
			synced, err := e.place(ctx, r, c)
			if err != nil {
				return err
			} else if synced {
				folders = append(folders, filepath.Dir(c.path))
			}
			if changes[makerKey+c.path] = key; c.listing != nil {
				changes[listingKey+key] = c.listing.Listing
			}
		}
		// Do this after the moves, so that an argument that names an output's own path is not taken for an
		// input.
		success.Implicit = s.mentionImplicitInputs(implicit)
		return nil
	}); err != nil {
		return err
	}
	e.noteRemake(outputs)
	e.outputs = outputs
	// A brief app whose only output has not been synced costs little more to repeat than to record at once.
	// Records are written in order, so none of a later app can survive without this one.
	mayLag := e.job.WorkFolder != "" && len(folders) == 0 && r.Took < briefApp
	return endsRun(e.record(ctx, changes, folders, mayLag))
}

// place moves an output from the app's folder to its path, and reports whether it has synced it.
func (e *execution) place(ctx context.Context, r executor.Result, c *content) (synced bool, err error) {
	if err := durable.MkdirAll(filepath.Dir(c.path)); err != nil {
		return false, err
	}
	from := filepath.Join(r.Folder, c.name)
	if c.listing != nil {
		if synced, err = executor.MoveWorkFolder(from, c.path, c.listing.Listing, r.Took); err == nil {
			e.noteLargeParts(ctx, c.listing)
		}
		return synced, err
	}
	move, written := durable.Move, executor.WrittenFile
	if c.folder {
		move, written = executor.MoveTree, executor.WrittenTree
	}
	if err := move(from, c.path); err != nil {
		return false, err
	}
	e.intact[c.name] = written(ctx, c.path, c.digest)
	return true, nil
}
