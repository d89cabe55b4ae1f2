// Package flow is dataflow: tasks that start at once and wait for single-assignment values,
// so that the order of work follows from the data and the result does not depend on it. A
// value may be a file, and a task a Unix program, with retries, restart and provenance.
//
// It follows the Swift scripting language and Concurrent Collections. Everything here is
// made and used within one call of [Run], with the context that a task is handed.
package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// Option configures how a [Run] runs its apps.
type Option func(*config)

type config struct {
	executor.Config
	dir string
}

// Dir sets the folder for the journal, for files with made-up names, and for apps to run in.
// The default is ".tarai". It is made when the first app starts, or at once with [On].
func Dir(path string) Option { return func(c *config) { c.dir = path } }

// Jobs sets how many apps run at once. The default is GOMAXPROCS, or 256 on a pool.
func Jobs(n int) Option { return func(c *config) { c.Jobs = n } }

// Retries sets how often a failed app is tried again, at all sites together. The default is 2.
func Retries(n int) Option { return func(c *config) { c.Retries = n } }

// Output sets where what apps print goes. By default their standard output is this
// process's, and of their standard error only the end is kept, to explain a failure.
func Output(stdout, stderr io.Writer) Option {
	return func(c *config) { c.Stdout, c.Stderr = stdout, stderr }
}

// On has apps run by the processes that call [Work], such as "tarai worker". They need no
// shared file system. The option is from package cluster, usually with SubmitOnly. While
// there is no worker the run waits, and says so through log/slog.
func On(cluster pool.Option) Option { return func(c *config) { c.Pool = cluster } }

func warnOfNoWorker() { slog.Warn("flow: apps are waiting, and the run has no worker") }

// Replicate has an app that no worker has started after a while queued on this machine too.
// The first to start wins, and the other is withdrawn.
func Replicate(after time.Duration) Option { return func(c *config) { c.Replicate = after } }

// Work runs the apps of one run that was given [On], as the site with this name, in a folder
// that it makes in dir. The options are one from package cluster, and perhaps pool.Workers.
func Work(ctx context.Context, name, dir string, opts ...pool.Option) error {
	return executor.Work(ctx, name, dir, opts...)
}

// A flow is one call of Run.
type flow struct {
	ctx   context.Context // above every task's
	ended func(*future.Future[struct{}], error) bool
	store store
	sites *executor.Dispatcher

	failed atomic.Bool // set a moment before ctx ends

	mu          sync.Mutex
	tasks       map[*task]struct{} // that have not ended
	waits       map[*wait]struct{}
	patterns    map[filePattern]struct{} // of the sets that have had a writer
	collections uint64                   // how many have had a writer
}

// Run calls main as the first task, and returns when every task has. The first in time to
// fail or panic aborts the others, and Run ends in the same way. If all that are left wait
// for each other, or for values that nobody sets, the error is a [*DeadlockError].
// That comes after two seconds, or up to a minute while a goroutine that a task started is busy.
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
	c.Manifest, c.Attempts = f.store.entry("shipped"), c.dir
	defer func() { err = errors.Join(err, f.store.close()) }()
	if c.Pool != nil { // a second run on this journal must be refused before it takes the first's place in the cluster
		if _, err := f.store.open(); err != nil {
			return err
		}
	}
	where := here()
	return executor.With(ctx, c.Config, f.store.scratch(), func(ctx context.Context, sites *executor.Dispatcher) error {
		err := f.runWatched(ctx, func(ctx context.Context) (struct{}, error) {
			var end *future.Future[*future.Future[struct{}]]
			f.ctx, f.sites = ctx, sites
			end, f.ended = future.NewPromise[*future.Future[struct{}]]()
			f.start(&task{flow: f, name: "main", where: where}, main)
			crashed, err := end.Read(core.ExpectedPromise{Context: ctx})
			if crashed != nil {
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

// A task is a function of the flow.
type task struct {
	flow    *flow
	name    string
	where   place
	element *streamed // the element of a stream that it handles, or nil
	passing bool      // it, or a task that it comes from, handles one

	// These are guarded by flow.mu.
	writes *grant     // the collections that it may write
	offers []*writers // those that it keeps open until it waits, in case it names more writers
	ended  bool
}

type taskKey struct{}

func taskOf(ctx context.Context, call string) *task {
	misuse.Check(call, ctx, false)
	t, _ := ctx.Value(taskKey{}).(*task)
	if t == nil {
		panic("tarai: " + call + " needs the context of a task of flow.Run")
	}
	return t
}

// Go starts a task. It may write the collections that are named here, and those that the
// caller may, and each closes when all that may write it have ended. So it cannot wait for
// one of those to close: use [Compute] for that.
//
// A collection's first writers must all be named by one task, before that waits for anything.
func Go(ctx context.Context, name string, fn func(context.Context) error, writes ...Writable) {
	misuse.Check("flow.Go", ctx, fn == nil)
	taskOf(ctx, "flow.Go").spawn(name, here(), fn, writes)
}

// spawn starts a child of t, unless that is a mistake, which fails the flow.
func (t *task) spawn(name string, where place, fn func(context.Context) error, writes []Writable) {
	t.launch(&task{flow: t.flow, name: name, where: where}, true, fn, writes)
}

// spawnOnly is spawn for a child that writes only what is named, and so may wait for the rest to close.
func (t *task) spawnOnly(name string, where place, fn func(context.Context) error, writes []Writable) {
	t.launch(&task{flow: t.flow, name: name, where: where}, false, fn, writes)
}

func (t *task) launch(child *task, inherit bool, fn func(context.Context) error, writes []Writable) {
	if err := t.bequeath(child, inherit, writes); err != nil {
		t.flow.fail(err)
		return
	}
	child.passing = t.passing
	t.flow.start(child, fn)
}

func (f *flow) fail(err error) {
	f.ended(nil, err)
	f.failed.Store(true)
}

// doomed means that a task may have ended with its work half done.
func (f *flow) doomed() bool { return f.failed.Load() || core.Ended(f.ctx) }

func (f *flow) start(t *task, fn func(context.Context) error) {
	f.mu.Lock()
	f.tasks[t] = struct{}{}
	f.mu.Unlock()
	// A task is no child of the one that starts it, or an endless recursion would keep its past.
	self, know := future.NewPromise[*future.Future[struct{}]]()
	know(future.New(context.WithValue(f.ctx, taskKey{}, t), func(ctx context.Context) (struct{}, error) {
		returned := false
		defer func() {
			if !returned {
				me, _ := self.Read(context.Background())
				if !f.ended(me, nil) {
					me.Abort() // which drops its panic
				}
			}
		}()
		err := fn(ctx)
		if returned = true; err != nil && core.Check(f.ctx) == nil {
			f.fail(fmt.Errorf("flow: %s: %w", t.name, err))
		} else if err == nil {
			t.end()
		}
		return struct{}{}, nil
	}), nil)
}

func (t *task) end() {
	f := t.flow
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.ended = true; f.doomed() {
		return // what it wrote must not pass for whole
	}
	t.withdrawOffers()
	t.writes.release()
	t.writes = nil
	if delete(f.tasks, t); len(f.tasks) == 0 {
		f.ended(nil, nil)
	}
}
