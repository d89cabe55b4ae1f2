package core

import (
	"context"
	"runtime"

	"github.com/tarai/tarai/internal/iface"
)

// Owned returns ctx if it is a task on which this goroutine may fork, and otherwise
// nil: the caller must then Enter. A goroutine that is being recorded owns no task in this sense.
func Owned(ctx context.Context) *Task {
	if t, ok := ctx.(*Task); ok && t.worker != nil && t.worker.owner.Load() == GoroutineID() {
		return t
	}
	return nil
}

// Entry is a task that was made so that a combinator has one to fork on.
type Entry struct {
	Task
	ownsWorker bool // its worker is its own
}

// Enter makes a task under ctx that this goroutine owns. The caller must defer Leave.
func Enter(ctx context.Context) *Entry { return enter(ctx, nil) }

// enter is Enter for a goroutine that may already own the worker w. A recursion that gives every fork
// one context, which it has kept, then stays on the workers of its first fork.
func enter(ctx context.Context, w *worker) *Entry {
	parent, env, behind := locate(ctx)
	e := new(Entry)
	switch {
	case w != nil && w.guard == nil && iface.Identical(ctx, w.scheduler.origin):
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

// Slots returns how many tasks may run at once under t, not counting spares.
func (t *Task) Slots() int {
	p := t.env.scheduler.limiting()
	if !p.fixed && p.recorded == 0 {
		return runtime.GOMAXPROCS(0)
	}
	if p.isElastic() {
		return p.client.limit.size
	}
	return int(p.slots())
}

// Leave ends the entry. Futures that were made under it go on.
func (e *Entry) Leave() {
	e.close(committed)
	if e.ownsWorker {
		e.worker.detach(e.env)
	}
}

// Branch is a context for an operand that may be aborted while it runs inline.
type Branch struct{ Task }

// Init readies b to be aborted, even before it is opened somewhere under t.
func (b *Branch) Init(t *Task) { b.env = t.env }

// Open starts b as a child of t, which this goroutine must own.
func (b *Branch) Open(t *Task) {
	b.worker = t.worker
	b.open(t)
}

// Close ends b. It can still be aborted, until Keep.
func (b *Branch) Close() {
	if b.state.Load()&abortedSelf != 0 {
		b.env.scheduler.counters.add(abortedWhileRunning)
	}
	b.close(0)
}
