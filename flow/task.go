package flow

import (
	"context"

	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// A task is one function that the flow runs: main, or one that Go, ForEach, Start or the like has started.
type task struct {
	flow     *flow
	name     string
	where    callSite       // the call that started it
	element  *streamElement // the element of a stream that it holds until it ends, or nil
	inStream bool           // it or one of its ancestors handles an element of a stream
	isApp    bool
	assigns  []abandonable // the variables that it is known to assign: the result of Compute, or an app's outputs

	// These are guarded by flow.mu.
	writes  *grant     // the collections that it may write
	opened  []*writers // the collections that it has given their first writer since it last waited
	ended   bool
	blocked bool // it needs a value that will never be assigned; see blocked.go

	// These serve to identify and order the apps that it starts. They are guarded by flow.mu too, except that
	// lineage is constant once the task runs.
	lineage   lineage
	lastChild string         // the name of the task that it last started
	repeats   uint64         // how many tasks of that name it started just before that one
	appIDs    map[string]int // how many of its apps have each description; see identify
	lastRead  *execution     // the maker of the file that it, or failing that an ancestor, last read
	pause     chan struct{}  // see nextPause
}

type taskKey struct{}

// taskOf returns the task that ctx belongs to. If there is none, it panics with a message that names call.
func taskOf(ctx context.Context, call string) *task {
	misuse.Check(call, ctx, false)
	t, _ := ctx.Value(taskKey{}).(*task)
	if t == nil {
		panic("tarai: " + call + " needs the context of a task of flow.Run")
	}
	return t
}

// Go starts a task that calls fn. The name appears in error messages.
//
// The task may write the collections in writes, and all those that the calling task may write. A collection
// closes when all the tasks that may write it have ended. So the new task cannot wait for one of those
// collections to close: use [Compute] for that.
//
// One task must start all of a collection's first writers, before that task next waits for a value. After
// that, only a task that may write the collection can name it in writes.
func Go(ctx context.Context, name string, fn func(context.Context) error, writes ...Writable) {
	misuse.Check("flow.Go", ctx, fn == nil)
	taskOf(ctx, "flow.Go").spawn(name, userCallSite(ctx), fn, writes)
}

// spawn starts a child of t that may write the collections in writes, and those that t may write. If t is not
// allowed to name one of them, the flow fails.
func (t *task) spawn(name string, where callSite, fn func(context.Context) error, writes []Writable) {
	t.launch(&task{flow: t.flow, name: name, where: where}, true, fn, writes)
}

// spawnWithOnly is like spawn, but the child may write only the collections in writes. It can therefore wait
// for any other collection to close.
func (t *task) spawnWithOnly(name string, where callSite, fn func(context.Context) error, writes []Writable) {
	t.launch(&task{flow: t.flow, name: name, where: where}, false, fn, writes)
}

func (t *task) launch(child *task, inherit bool, fn func(context.Context) error, writes []Writable) {
	if err := t.grantWrites(child, inherit, writes); err != nil {
		t.flow.fail(err)
		return
	}
	child.inStream = t.inStream
	t.flow.start(child, fn)
}

// passOn gives a new task what it takes from the task that starts it. The caller must hold flow.mu.
func (t *task) passOn(child *task) {
	child.blocked, child.lastRead = t.blocked, t.lastRead
	if child.lineage == 0 && !child.isApp {
		child.lineage = t.nextLineage(child.name)
	}
}

// start runs fn as the task t, in a future.
func (f *flow) start(t *task, fn func(context.Context) error) {
	f.mu.Lock()
	f.tasks[t] = struct{}{}
	blocked := t.blocked
	f.mu.Unlock()
	// The future's context derives from the flow's, and not from the starting task's. Otherwise an endless
	// recursion of tasks would keep all their contexts in memory.
	self, setSelf := future.NewPromise[*future.Future[struct{}]]()
	parent := t.where.passOn(f.ctx)
	setSelf(future.New(context.WithValue(parent, taskKey{}, t), func(ctx context.Context) (struct{}, error) {
		returned := false
		defer func() {
			if !returned { // fn panicked or called Goexit
				me, _ := self.Read(context.Background())
				if !f.finish(me, nil) {
					me.Abort() // the run is already ending, and aborting drops the panic
				}
			}
		}()
		var err error
		if !blocked {
			err = fn(ctx)
		}
		if returned = true; err == nil || core.Check(f.ctx) == nil {
			t.end(err)
		}
		return struct{}{}, nil
	}), nil)
}

// end releases the collections of a task that has returned err, and ends the run if it was the last.
func (t *task) end(err error) {
	f := t.flow
	if err != nil {
		t.noteError(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.isApp && t.blocked {
		f.monitor.Count(monitor.Blocked)
	}
	if t.ended = true; f.isFailing() {
		return // its collections may be incomplete, so they must not close
	}
	if err != nil || t.blocked {
		t.abandon()
	}
	t.element.release()
	t.releaseOpened()
	t.writes.release()
	t.writes = nil
	if delete(f.tasks, t); len(f.tasks) == 0 {
		f.finish(nil, nil)
	}
}
