package core

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/profhook"
)

// publishedFork is the state of one fork that was not elided. It lives on its caller's stack.
//
// While the profiler records, nothing is offered to thieves: operands run in serial order, so
// that each is timed alone and the graph always comes out the same.
type publishedFork struct {
	task     *Task           // which this goroutine owns
	entry    *Entry          // nil unless task had to be made
	recorder profhook.Thread // nil unless the profiler records
	level    int32           // the recorder's
	depth    uint32          // of the fork's cell
	record   forkRecord

	beganSearch  bool // it is the outermost speculative fork
	breadthFirst bool // it waits its turn before it begins and after it ends
}

// begin starts a fork under any context. The caller must defer end. input returns what the operands are made
// from, for the profiler. It is nil unless the fork is a loop.
func (f *publishedFork) begin(ctx context.Context, site FuncID, input func() any) {
	if f.task = Owned(ctx); f.task == nil || profhook.Active() {
		if f.enter(ctx, input); f.recorder != nil {
			f.describe(f.recorder, site, input != nil)
		}
	}
	if q := f.task.worker.scheduler.ready; q != nil {
		f.breadthFirst = true
		q.waitAtBack(f.task)
	}
	f.beginOn(f.task, site)
	if f.task.bounded && f.recorder == nil {
		f.beganSearch = f.task.worker.beginSearch()
	}
}

// beginOn is begin under a task that this goroutine owns.
func (f *publishedFork) beginOn(t *Task, site FuncID) {
	f.task, f.depth = t, t.worker.deque.Depth()
	w := t.worker
	w.tickAt = max(w.tickAt, 1) - 1 // on the way down a recursion, no operand ends
	w.tick(t)
	w.beginFork(&f.record, t, site)
}

// eligibleAt returns the Cell.eligibleAt of f's operands.
func (f *publishedFork) eligibleAt(speculative bool) time.Duration {
	if !speculative {
		return f.task.eligibleAt()
	}
	w := f.task.worker
	if w.beginSearch() {
		f.beganSearch = true
	}
	return w.eligibleAt(true)
}

// eligibleAt returns the Cell.eligibleAt of an operand of t that only a failure would discard.
func (t *Task) eligibleAt() time.Duration {
	if t.bounded {
		return t.worker.boundedEligibleAt()
	}
	return t.worker.eligibleAt(false)
}

// boundedEligibleAt returns the Cell.eligibleAt of an operand of a branch and bound, which is later the fewer the workers.
// The delay saves most of the steals that keep workers on the leftmost operands. Its cost is that workers stay
// further right, on nodes that a solution to their left might prune. With few workers that cost is small,
// since the leftmost worker does a large share of the work and soon finds that solution.
func (w *worker) boundedEligibleAt() time.Duration {
	const manyWorkers = 16
	at := w.eligibleAt(true)
	if w.scheduler.schedule == Default {
		at += w.sliceLength * time.Duration((manyWorkers-1)/w.scheduler.limiting().slots())
	}
	return at
}

func (f *publishedFork) enter(ctx context.Context, input func() any) {
	if f.recorder = profhook.Current(); f.recorder != nil {
		var value any
		if input != nil {
			value = input()
		}
		f.level = int32(f.recorder.Fork(value))
	}
	if t, ok := ctx.(*Task); ok && t.ownedWorker() != nil {
		f.task = t
		return
	}
	f.entry = enter(ctx, workerOf(GoroutineID()))
	f.task = &f.entry.Task
	f.task.worker.register(GoroutineID()) // in case it was evicted
}

// end discards what is still on offer, so that no error, panic or Goexit can leave an operand running.
func (f *publishedFork) end() {
	w := f.task.worker
	w.discardUnjoined(f.depth)
	w.endFork(&f.record, f.task)
	if f.beganSearch {
		w.endSearch()
	}
	if f.breadthFirst {
		w.scheduler.ready.waitAtBack(f.task)
	}
	if f.entry != nil {
		f.entry.Leave()
	}
	if f.recorder != nil {
		f.recorder.Join(int(f.level), nil)
	}
}
