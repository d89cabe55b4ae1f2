package flow

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/flow/internal/estimate"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/pool"
)

// A guide to the implementation, which has two layers.
//
// The dataflow layer keeps all its state under flow.mu. Each task is a future (task.go). Variables and
// collections make tasks wait through task.await (wait.go), which records each wait for the deadlock report
// (deadlock.go). A collection closes when no task holds a grant to write it (writers.go, grant.go). A
// failure that does not end the run blocks the tasks that depend on it (blocked.go).
//
// The workflow layer is built on it. An app's task waits for its inputs (start.go), and then becomes an
// execution (execution.go). That takes its outputs from the journal, or has package executor run the command
// (attempt.go) in order of the longest path (priority.go). The app that produced a file is called its maker. The
// store knows every file of the run (store.go, paths.go). After a successful run, it removes the outputs and
// records that have been superseded (stale.go, obsolete.go). A dry run makes a plan in place of attempts
// (dryrun.go).
//
// Some inputs are put together in the app's folder (derived.go, layout.go). A work folder is an output whose parts
// later apps can read (listing.go), and Publish copies files out of the store (publish.go).

// Work runs the apps of one run that was given [On], in a folder that it creates in dir. The journal records
// name as the site of those apps. opts must include an option from package cluster, and may include
// pool.Workers, which sets the cores. For other settings, use a [Worker].
func Work(ctx context.Context, name, dir string, opts ...pool.Option) error {
	return executor.Work(ctx, executor.WorkerConfig{Name: name, Dir: dir}, opts...)
}

// A flow is the state of one call of Run.
type flow struct {
	ctx context.Context // the parent of every task's context
	// finish ends the run, with the future of a task that panicked or called Goexit, with an error, or with
	// neither. Only the first call has an effect, and only that call returns true.
	finish   func(*future.Future[struct{}], error) bool
	store    store
	executor *executor.Executor
	monitor  *monitor.Monitor       // may be nil
	times    func() *estimate.Times // may be called once the journal is open

	plan       *plan // nil unless it is a dry run
	containers containers

	keepGoing, onCluster bool
	graphPath            string   // empty if no graph is wanted
	reportPaths          []string // the canonical paths of the graph and the timeline

	failed   atomic.Bool // set by fail, shortly before ctx ends
	ranAnApp atomic.Bool

	// mu guards the fields below, and the state of all the flow's variables and collections.
	mu          sync.Mutex
	tasks       map[*task]struct{}       // the tasks that have not ended
	waits       map[*wait]struct{}       // the waits in progress
	patterns    map[filePattern]struct{} // the patterns of the sets that have had a writer
	collections uint64                   // how many collections have had a writer

	failures   []error // of the tasks that the run has gone past
	incomplete bool    // a task has failed or been blocked
	mayStall   bool    // one of those ran Go code, so it is not known what it would have assigned

	graphSize graphSize
	ready     []*execution    // outside streams, in the order in which their inputs became known
	apps      []*startedApp   // all that have been started, if a graph is wanted
	published []publishedFile // likewise
}

// Run calls main as the first task, and returns when every task has returned.
//
// The first task to return an error, panic or call runtime.Goexit aborts the others, and Run then ends in the
// same way. With [KeepGoing], an error stops only the tasks that depend on the failed one.
//
// If all remaining tasks wait for each other, or for values that nobody sets, Run returns a [*DeadlockError]. It
// does so after two seconds, or after up to a minute while a goroutine that a task started is busy.
func Run(ctx context.Context, main func(context.Context) error, opts ...Option) (err error) {
	misuse.Check("flow.Run", ctx, main == nil)
	c, err := newConfig(opts)
	if err != nil {
		return err
	}
	f, err := newFlow(&c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.writeGraph(), f.monitor.Close(err)) }()
	f.store.init(c.dir, c.dryRun != nil, func() (*journal.Journal, error) { return f.openJournal(ctx, &c) })
	c.Manifest, c.AttemptsDir = f.store.ownPath("shipped"), c.dir
	defer func() { err = errors.Join(err, f.store.close()) }()
	where := userCallSite(ctx)
	if c.dryRun != nil {
		return f.runDry(ctx, main, where, c.dryRun)
	}
	// Open the journal first, so that a second run on it is refused before it can replace the first run on
	// the cluster.
	if c.Pool != nil {
		if _, err := f.store.open(); err != nil {
			return err
		}
	}
	f.store.usage.flow = flowAt(where)
	return executor.With(ctx, c.Config, f.store.scratch(), func(ctx context.Context, ex *executor.Executor) error {
		f.executor = ex
		err := f.runTasks(ctx, main, where)
		if err == nil {
			err = f.store.checkRemakes()
		}
		err = f.withFailures(err)
		if unsaved := f.saveTimes(err == nil); err != nil || unsaved != nil {
			return cmp.Or(err, unsaved)
		}
		if err := f.store.removeStaleMembers(f.patterns); err != nil {
			return err
		}
		return f.store.finishRun()
	})
}

// newFlow returns a flow whose monitor the caller must close, and points c's executor at that monitor.
func newFlow(c *config) (f *flow, err error) {
	f = &flow{
		keepGoing: c.keepGoing, onCluster: c.Pool != nil, graphPath: c.graph,
		tasks: map[*task]struct{}{}, waits: map[*wait]struct{}{}, patterns: map[filePattern]struct{}{},
	}
	f.times = sync.OnceValue(func() *estimate.Times { return estimate.New(f.store.opened, "flow") })
	if f.reportPaths, err = c.reportPaths(); err != nil {
		return nil, err
	}
	if c.graph != "" {
		if err := checkGraphPath(c.graph); err != nil {
			return nil, err
		}
	}
	if c.dryRun != nil {
		f.plan, f.keepGoing = &plan{successes: sync.OnceValues(f.store.indexSuccesses), whyUnfit: c.WhyUnfit}, true
		return f, nil
	}
	f.monitor, err = monitor.New(monitor.Options{Title: filepath.Base(os.Args[0]), Unit: "app", Progress: c.progress, Timeline: c.timeline})
	c.Monitor, c.NoWorker = f.monitor, func() { f.monitor.Warnf("apps are waiting, and the run has no worker") }
	return f, err
}

// openJournal opens the journal for writing. With WaitForJournal, it waits until that is free or the run ends.
func (f *flow) openJournal(ctx context.Context, c *config) (*journal.Journal, error) {
	for warned := false; ; warned = true {
		j, err := journal.Open(c.dir, false) // it waits for a second itself
		switch {
		case !c.waitForJournal || !errors.Is(err, journal.ErrBusy) || f.failed.Load():
			return j, err
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !warned:
			f.monitor.Warnf("waiting for another run to finish with the journal in %s", c.dir)
		}
	}
}

// runTasks runs main and all the tasks that follow from it, and returns the error that ended them, if any.
func (f *flow) runTasks(ctx context.Context, main func(context.Context) error, where callSite) error {
	return f.runWatched(ctx, func(ctx context.Context) (struct{}, error) {
		var end *future.Future[*future.Future[struct{}]]
		f.ctx = ctx
		end, f.finish = future.NewPromise[*future.Future[struct{}]]()
		// The graph and the timeline are outputs of the run, so no app may use their paths.
		for _, path := range f.reportPaths {
			if err := f.reserve(path, false, where); err != nil {
				return struct{}{}, err
			}
		}
		f.start(&task{flow: f, name: "main", where: where}, main)
		crashed, err := end.Read(core.ExpectedPromise{Context: ctx})
		if crashed != nil {
			// Reading the task's future repeats its panic or Goexit here.
			return crashed.Read(context.WithoutCancel(ctx))
		}
		return struct{}{}, err
	})
}

func (f *flow) fail(err error) {
	f.finish(nil, err)
	f.failed.Store(true)
}

// isFailing reports whether the flow has failed or been cancelled. A task may then have ended with its work
// half done.
func (f *flow) isFailing() bool { return f.failed.Load() || core.Ended(f.ctx) }
