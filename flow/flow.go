package flow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/pool"
)

// A guide to the implementation, which has two layers.
//
// The dataflow layer keeps all its state under flow.mu. Each task is a future (task.go). Variables and
// collections make tasks wait through task.await (wait.go), which records each wait for the deadlock report
// (deadlock.go). A collection closes when no task holds a grant to write it (writers.go, grant.go).
//
// The workflow layer is built on it. An app's task waits for its inputs (app.go), and then becomes an execution,
// which takes its outputs from the journal or has package executor run the command (execution.go). The app that
// produced a file is called its maker. The store knows every file of the run (store.go). After a successful
// run, it removes the outputs and records that have been superseded (stale.go, obsolete.go).

// Option configures how a [Run] runs its apps.
type Option func(*config)

type config struct {
	executor.Config
	dir string
}

// Dir sets the folder that holds the journal, the intermediate files, and the folders in which apps run. The
// default is ".tarai". The folder is created when the first app starts, or at the start of the run with [On].
func Dir(path string) Option { return func(c *config) { c.dir = path } }

// Jobs sets how many apps run at once. The default is GOMAXPROCS, or 256 on a pool.
func Jobs(n int) Option { return func(c *config) { c.Jobs = n } }

// Retries sets how many more attempts a failed app gets, on whichever machines they run. The default is 2.
func Retries(n int) Option { return func(c *config) { c.Retries = n } }

// Output sets the writers that receive what apps print. By default, their standard output goes to this
// process's. Their standard error is discarded, except that its end is kept to explain a failure.
func Output(stdout, stderr io.Writer) Option {
	return func(c *config) { c.Stdout, c.Stderr = stdout, stderr }
}

// On sends apps to a cluster, to be run by processes that call [Work], such as "tarai worker". The workers
// need no shared file system. The argument comes from package cluster, usually with SubmitOnly. While there
// is no worker, the run waits, and logs a warning through log/slog.
func On(cluster pool.Option) Option { return func(c *config) { c.Pool = cluster } }

func warnOfNoWorker() { slog.Warn("flow: apps are waiting, and the run has no worker") }

// Replicate queues an app on this machine too, if no worker has started it after the given time. The copy
// that starts first runs, and the other is withdrawn.
func Replicate(after time.Duration) Option { return func(c *config) { c.Replicate = after } }

// Work runs the apps of one run that was given [On], in a folder that it creates in dir. The journal records
// name as the site of those apps. opts must include an option from package cluster, and may include
// pool.Workers.
func Work(ctx context.Context, name, dir string, opts ...pool.Option) error {
	return executor.Work(ctx, name, dir, opts...)
}

// A flow is the state of one call of Run.
type flow struct {
	ctx context.Context // the parent of every task's context
	// finish ends the run, with the future of a task that panicked or called Goexit, with an error, or with
	// neither. Only the first call has an effect, and only that call returns true.
	finish   func(*future.Future[struct{}], error) bool
	store    store
	executor *executor.Executor

	failed atomic.Bool // set by fail, shortly before ctx ends

	// mu guards the fields below, and the state of all the flow's variables and collections.
	mu          sync.Mutex
	tasks       map[*task]struct{}       // the tasks that have not ended
	waits       map[*wait]struct{}       // the waits in progress
	patterns    map[filePattern]struct{} // the patterns of the sets that have had a writer
	collections uint64                   // how many collections have had a writer
}

// Run calls main as the first task, and returns when every task has returned.
//
// The first task to return an error, panic or call runtime.Goexit aborts the others, and Run then ends in the
// same way. If all remaining tasks wait for each other, or for values that nobody sets, Run returns a
// [*DeadlockError]. It does so after two seconds, or after up to a minute while a goroutine that a task
// started is busy.
func Run(ctx context.Context, main func(context.Context) error, opts ...Option) (err error) {
	misuse.Check("flow.Run", ctx, main == nil)
	c := config{Config: executor.Config{Retries: 2, Stdout: os.Stdout, NoWorker: warnOfNoWorker}, dir: naming.DefaultDir}
	for _, opt := range opts {
		opt(&c)
	}
	if c.dir, err = naming.CanonicalPath(cmp.Or(c.dir, ".") + "/"); err != nil {
		return err
	}
	f := &flow{tasks: map[*task]struct{}{}, waits: map[*wait]struct{}{}, patterns: map[filePattern]struct{}{}}
	f.store.init(c.dir)
	c.Manifest, c.AttemptsDir = f.store.ownPath("shipped"), c.dir
	defer func() { err = errors.Join(err, f.store.close()) }()
	// Open the journal first, so that a second run on it is refused before it can replace the first run on
	// the cluster.
	if c.Pool != nil {
		if _, err := f.store.open(); err != nil {
			return err
		}
	}
	where := userCallSite()
	return executor.With(ctx, c.Config, f.store.scratch(), func(ctx context.Context, ex *executor.Executor) error {
		err := f.runWatched(ctx, func(ctx context.Context) (struct{}, error) {
			var end *future.Future[*future.Future[struct{}]]
			f.ctx, f.executor = ctx, ex
			end, f.finish = future.NewPromise[*future.Future[struct{}]]()
			f.start(&task{flow: f, name: "main", where: where}, main)
			crashed, err := end.Read(core.ExpectedPromise{Context: ctx})
			if crashed != nil {
				// Reading the task's future repeats its panic or Goexit here.
				return crashed.Read(context.WithoutCancel(ctx))
			}
			return struct{}{}, err
		})
		if err == nil {
			err = f.store.checkRemakes()
		}
		if err == nil {
			err = f.store.removeStaleMembers(f.patterns)
		}
		if err == nil {
			err = f.store.removeObsolete()
		}
		return err
	})
}

func (f *flow) fail(err error) {
	f.finish(nil, err)
	f.failed.Store(true)
}

// isFailing reports whether the flow has failed or been cancelled. A task may then have ended with its work
// half done.
func (f *flow) isFailing() bool { return f.failed.Load() || core.Ended(f.ctx) }
