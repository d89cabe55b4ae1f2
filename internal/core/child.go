package core

import (
	"context"

	"github.com/tarai/tarai/internal/goid"
)

// Most futures are made, read and therefore run by the goroutine that is running their parent. This file is the
// fast path for those.
//
// It takes two locked instructions, one to claim the job and one to close it, since any goroutine may read or abort
// the job at any time. Apart from those and the allocation, most of the cost would be function calls, so Queue and
// RunAsChild are each written out as one function.

// Queue is a faster Spawn for a kind that includes Queued.
func (j *Job) Queue(ctx context.Context, kind Kind) {
	me := GoroutineID()
	t, ok := ctx.(*Task)
	if !ok || t.worker == nil || t.worker.owner.Load() != me || !t.canReserveRefs() {
		j.Spawn(ctx, kind)
		return
	}
	w := t.worker
	// Any later abort of t will see the reference and advance the epoch, so j may copy t's cache.
	if t.addRefAsOwner(); t.state.Load()&aborted == 0 {
		j.checkedEpoch.Init(t.checkedEpoch.Load())
	}
	j.state.Init(uint64(kind))
	j.depth = max(t.depth, t.depth+1)
	j.env, j.bounded = t.env, t.bounded
	j.parent.Init(t)
	w.enqueue(j)
}

// RunAsChild runs c on the calling goroutine if ctx is c's parent, this goroutine is running that parent, and
// nothing has happened to c since it was queued. It reports whether c has run and succeeded. If not, the caller
// must call Await. A joined job that succeeds here is committed.
func (c *Call[T]) RunAsChild(ctx context.Context) (succeeded bool) {
	me, j := GoroutineID(), c.Job
	t, ok := ctx.(*Task)
	if !ok || j.parent.Load() != t || j.env != t.env || j.details.Load() != nil { // a recorded job has details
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
	// The same step reserves the references that j's own children will need.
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
