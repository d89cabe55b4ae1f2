package core

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/profhook"
)

// publishedFork is the state of one fork that was not elided. It lives on its caller's stack.
//
// Every published fork has the same outline. It calls begin and defers end. It pushes a cell that describes the
// work to the right (see cell.go), and runs the work to the left. It then takes the cell back and runs that
// work too, or, if the cell was stolen, waits for the thief's job.
//
// While the profiler records, no cell is pushed. Operands then run in serial order, so that each is timed alone
// and the recorded graph is always the same.
type publishedFork struct {
	task     *Task           // owned by this goroutine
	entry    *Entry          // nil unless the fork had to make task
	recorder profhook.Thread // nil unless the profiler records
	level    int32           // what recorder.Fork returned
	depth    uint32          // the index of the fork's cell in the deque
	record   forkRecord

	beganSearch  bool // this is the outermost speculative fork
	breadthFirst bool // the fork waits in the breadth-first queue before it begins and after it ends
}

// begin starts a fork under any context. The caller must defer end. For a loop, input returns the items, for
// the profiler. For other forks it is nil.
func (f *publishedFork) begin(ctx context.Context, id FuncID, input func() any) {
	if f.task = Owned(ctx); f.task == nil || profhook.Active() {
		if f.enter(ctx, input); f.recorder != nil {
			f.describe(f.recorder, id, input != nil)
		}
	}
	if q := f.task.worker.scheduler.ready; q != nil {
		f.breadthFirst = true
		q.waitAtBack(f.task)
	}
	f.beginOn(f.task, id)
	if f.task.bounded && f.recorder == nil {
		f.beganSearch = f.task.worker.beginSearch()
	}
}

// beginOn is begin under a task that this goroutine owns.
func (f *publishedFork) beginOn(t *Task, id FuncID) {
	f.task, f.depth = t, t.worker.deque.Depth()
	w := t.worker
	w.tickAt = max(w.tickAt, 1) - 1 // on the way down a recursion no operand ends, so count the fork itself
	w.tick(t)
	w.beginFork(&f.record, t, id)
}

// eligibleAt returns the cellHeader.eligibleAt of f's operands.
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

// eligibleAt returns the cellHeader.eligibleAt of an operand under t that only a failure would discard.
func (t *Task) eligibleAt() time.Duration {
	if t.bounded {
		return t.worker.boundedEligibleAt()
	}
	return t.worker.eligibleAt(false)
}

// boundedEligibleAt returns the cellHeader.eligibleAt of an operand of a branch and bound. The fewer workers
// there are, the later it is.
//
// The delay saves most of the steals that it would take to keep workers on the leftmost operands. In exchange,
// workers stay further right, on nodes that a solution to their left might prune. With few workers that costs
// little, because the leftmost worker does a large share of the work and soon finds that solution.
func (w *worker) boundedEligibleAt() time.Duration {
	const manyWorkers = 16
	at := w.eligibleAt(true)
	if w.scheduler.schedule == Default {
		at += w.sliceLength * time.Duration((manyWorkers-1)/w.scheduler.limiting().slots())
	}
	return at
}

// enter is the slow path of begin. It tells the profiler of the fork, and finds or makes a task that this
// goroutine owns.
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

// end discards the fork's cell unless it was joined, so that no error, panic or Goexit can leave an operand
// running.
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
