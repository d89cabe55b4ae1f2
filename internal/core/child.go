package core

import (
	"context"

	"github.com/tarai/tarai/internal/goid"
)

// Most futures are made, read and so run by the goroutine that is running their parent. This
// file is the short path for those. It takes two locked instructions, one to claim the job
// and one to close it, since any goroutine may read or abort it at any time. The allocation
// aside, what is left is mostly calls, so each half is written out as one function.

// Queue is Spawn for a kind that includes Queued.
func (j *Job) Queue(ctx context.Context, kind Kind) {
	me := GoroutineID()
	t, ok := ctx.(*Task)
	if !ok || t.worker == nil || t.worker.owner.Load() != me || !t.canReserveRefs() {
		j.Spawn(ctx, kind)
		return
	}
	w := t.worker
	// Any later abort of t sees the hold, so what t has cached is as true of j.
	if t.addRefAsOwner(); t.state.Load()&aborted == 0 {
		j.checkedEpoch.Init(t.checkedEpoch.Load())
	}
	j.state.Init(uint64(kind))
	j.depth = max(t.depth, t.depth+1)
	j.env, j.bounded = t.env, t.bounded
	j.parent.Init(t)
	w.enqueue(j)
}

// RunAsChild runs c here if ctx is its parent, which this goroutine is running, and nothing else has
// happened to c since it was queued. It reports whether c has succeeded; if not, Await must follow.
// A joined job that succeeds here is kept.
func (c *Call[T]) RunAsChild(ctx context.Context) (succeeded bool) {
	me, j := GoroutineID(), c.Job
	t, ok := ctx.(*Task)
	if !ok || j.parent.Load() != t || j.env != t.env || j.details.Load() != nil { // a recorded job has an extra
		return false
	}
	w, waiting, inUse := t.worker, j.state.Load(), goid.StackInUse(me)
	if waiting&^joined != queued || w == nil || w.owner.Load() != me || j.needsNewStack(inUse) || w.gauge.isStale(inUse) || !j.KnownLive() {
		return false
	}
	running := waiting | claimed | needed
	if w.futures.endsWith(j) {
		running |= dequeued
	}
	// The same step takes the holds that j's own children will need.
	if !j.state.CompareAndSwap(waiting, running+refBlock*oneRef) {
		return false
	}
	if running&dequeued != 0 {
		w.futures.pop()
	}
	fn := c.fn
	c.fn, j.worker, j.reservedRefs = nil, w, refBlock
	returned := false
	defer func() {
		if !returned {
			j.finish(nil, capture(recover()), true)
		}
	}()
	var err error
	c.value, err = fn(&j.Task)
	returned = true
	j.permit.Load().unlink()

	// The swap succeeds only if j has no children left, and nobody has aborted it or waits for it.
	if err != nil || w.scheduler.counters != nil || !j.state.CompareAndSwap(running+j.reservedBits(), running|closed|committed) {
		j.finish(err, nil, true)
		return false
	}
	j.body, j.reservedRefs = nil, 0
	t.dropRefAsOwner()
	return true
}
