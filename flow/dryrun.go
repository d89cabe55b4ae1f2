package flow

import (
	"context"
	"io"
	"maps"
	"math"
	"slices"
)

// A dry run is a run in which no app is attempted. Its tasks run as usual, and its apps consult the journal as
// usual. An app that cannot be skipped is listed in the plan, and its outputs become pending: they are assigned,
// but their digests are not known. From there on:
//
//   - An app with a pending input has no key. It may run, or would run if there is a further reason (reason.go).
//     Its outputs are pending too.
//   - An output set of such apps has unknown members. It is incomplete, as if a writer had failed.
//   - Go code that needs a pending file or an incomplete set is blocked (blocked.go), and the plan says so.
//
// So if no task is blocked, a real run would run every app that the plan is sure of, and none that it omits. Like
// the journal, this assumes that a lost intermediate comes out the same when it is made again.

// DryRun makes the run write to w which apps would run, and why, in place of running them. It changes no file
// except that of [Graph], uses no cluster, and can be made while another run is in progress.
//
// Tasks do run, since they start the apps. One that waits for a file that is yet to be made gets [ErrBlocked], and
// is listed as unknown. Failures, such as a missing input, are returned as with [KeepGoing].
func DryRun(w io.Writer) Option { return func(c *config) { c.dryRun = w } }

// IsDryRun reports whether ctx belongs to a task of a [DryRun]. A task that has effects of its own, such as
// writing a file, can then leave them out.
func IsDryRun(ctx context.Context) bool { return taskOf(ctx, "flow.IsDryRun").flow.plan != nil }

// isPending reports whether c is the output of an app that a dry run has not run.
func (c *content) isPending() bool { return c.digest == "" }

// noteInputs keeps what a dry run needs to explain and order e, once its inputs are known.
func (e *execution) noteInputs(files Files) {
	e.inputFiles = files
	for _, in := range e.inputs {
		if in.maker != nil {
			e.depth = max(e.depth, in.maker.depth+1)
		}
	}
	if len(e.unknownSets) > 0 {
		e.depth = max(e.depth, math.MaxInt/2) // it follows any number of apps that are not known
	}
}

// hasPendingInput reports whether a dry run cannot know e's key.
func (e *execution) hasPendingInput() bool {
	return len(e.unknownSets) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(e.inputs)), (*content).isPending)
}

const alwaysRuns = "it is to run every time"

// pretend stands in for run, in a dry run. The caller must hold e.mu.
func (e *execution) pretend(ctx context.Context, always bool) (err error) {
	certain, reasons := true, []string{alwaysRuns}
	if !always {
		certain, reasons, err = e.whyRun(ctx)
	}
	if err == nil && certain {
		err = e.checkNamedFolders(ctx)
	}
	if err == nil {
		err = e.predict(ctx, certain, reasons)
	}
	if err != nil {
		return err
	}
	e.outputs, e.pending = map[string]*content{}, true
	for name := range e.app.Out {
		e.outputs[name] = &content{maker: e, name: name}
	}
	return nil
}

// leaveSetsIncomplete is called by an app's task if it does not know the members of its output sets.
func leaveSetsIncomplete(ctx context.Context) {
	t := taskOf(ctx, "flow.Start")
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	t.abandonCollections()
}

// predict lists e in the plan, and with it the makers of the lost intermediates that it would need. It visits an
// execution at most twice: when it may run, and when that becomes certain. The caller must hold e.mu.
func (e *execution) predict(ctx context.Context, certain bool, reasons []string) error {
	if old := e.prediction; old != nil && (old.certain || !certain) {
		return nil
	}
	e.flow.plan.add(e, &prediction{certain: certain, reasons: reasons})
	for _, name := range sortedKeys(e.inputs) {
		if _, err := e.inputs[name].require(ctx, certain, e.app.Name); err != nil {
			return err
		}
	}
	return nil
}

// require stands in for onDisk, in a dry run. It reports whether c is on disk. If c is a lost intermediate, its
// maker has to run whenever the reader does, which certain says.
func (c *content) require(ctx context.Context, certain bool, reader string) (intact bool, err error) {
	e := c.maker
	if e == nil || c.isPending() {
		return e == nil, nil
	}
	e.lock(ctx)
	defer e.mu.Unlock()
	if err := e.flow.store.withDisk(ctx, func() error { intact = e.isIntact(c); return nil }); err != nil || intact {
		return intact, err
	}
	needs := " needs"
	if !certain {
		needs = " may need"
	}
	return false, e.predict(ctx, certain, []string{reader + needs + " its output " + e.outputName(c.name) + ", which is " + lossOf(c.path)})
}

// outputName returns the user's name for the output with the given name in the app's folder.
func (e *execution) outputName(name string) string {
	if set, key := e.app.setOf(name); set != nil {
		return set.file(key).String()
	} else if file := e.app.Out[name]; file != nil {
		return file.String()
	} else if entry, ok := e.entryName(name); ok {
		return e.app.Out[e.job.WorkFolder].String() + "/" + entry
	}
	return name
}
