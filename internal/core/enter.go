package core

import (
	"context"
	"runtime"

	"github.com/tarai/tarai/internal/iface"
)

// Owned returns ctx if it is a task whose worker the calling goroutine owns, so that the goroutine may fork on it.
// Otherwise it returns nil, and the caller must call Enter. It always returns nil while the profiler is recording
// the goroutine.
func Owned(ctx context.Context) *Task {
	if t, ok := ctx.(*Task); ok && t.worker != nil && t.worker.owner.Load() == GoroutineID() {
		return t
	}
	return nil
}

// An Entry is a task that a combinator makes when its context is not one that it can fork on: a plain context, a
// wrapped task, or a task that another goroutine is running.
type Entry struct {
	Task
	ownsWorker bool // it attached a worker, which Leave must detach
}

// Enter makes a task under ctx that the calling goroutine owns. The caller must defer Leave.
func Enter(ctx context.Context) *Entry { return enter(ctx, nil) }

// enter is Enter for a goroutine that may already own a worker, w. It reuses w where it can, so that a recursion
// which passes one captured context to every fork stays on the scheduler of its first fork.
func enter(ctx context.Context, w *worker) *Entry {
	parent, env, behind := locate(ctx)
	e := new(Entry)
	switch {
	case w != nil && w.guard == nil && iface.Identical(ctx, w.scheduler.origin): // the context of this top-level call
		e.worker, env = w, w.scheduler.env
	case env == nil || env.scheduler == nil: // a top-level call
		env = newRoot(ctx, env, behind)
		env.scheduler.origin, env.scheduler.env = ctx, env
		env.scheduler.state.Init(oneRunning)
		e.worker, e.ownsWorker = &env.scheduler.first, true
		e.worker.attach(behind, true)
	case parent.ownedWorker() != nil: // a wrapped context
		e.worker = parent.worker
	case w != nil && w.scheduler == env.scheduler: // the context of another worker's task
		e.worker = w
	default: // a goroutine of the user's
		e.worker, e.ownsWorker = env.scheduler.getWorker(), true
		e.worker.attach(parent, false)
	}
	if e.env = env; e.ownsWorker && e.worker.shadowed == nil {
		e.state.Init(optional)
	}
	e.open(parent)
	return e
}

// Slots returns how many tasks may run at once under t, not counting extra workers.
func (t *Task) Slots() int {
	s := t.env.scheduler.limiting()
	if !s.fixed && s.recorded == 0 {
		return runtime.GOMAXPROCS(0)
	}
	if s.isElastic() {
		return s.client.limit.size
	}
	return int(s.slots())
}

// Leave ends the entry. Futures that were made under it go on.
func (e *Entry) Leave() {
	e.close(committed)
	if e.ownsWorker {
		e.worker.detach(e.env)
	}
}
