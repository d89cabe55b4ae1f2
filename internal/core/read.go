package core

import (
	"context"
	"reflect"

	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/lockfree"
	"github.com/tarai/tarai/internal/profhook"
)

// Await returns nil once j has closed, or the cause of ctx if that ends first. If j has not started, Await runs it
// on the calling goroutine where that is safe, and otherwise starts it.
func (j *Job) Await(ctx context.Context) error {
	if profhook.Active() {
		if th := j.recorder(); th != nil {
			return j.recordAwait(ctx, th)
		}
	}
	if !j.Closed() {
		if entry := j.beginRead(ctx); entry != nil {
			defer entry.Remove()
		}
	}
	if w := j.claimForReader(ctx); w != nil {
		j.run(w, true)
	} else if j.state.Load()&(topLevel|claimed) == topLevel {
		j.runTopLevel(ctx)
	}
	if j.state.Load()&(closed|hasWaiter|hasExecutor) == closed {
		return nil
	}
	return j.park(ctx)
}

// beginRead registers the task behind ctx as a reader of j. A recursion may go through reads, so a deep speculative
// reader waits here, as it would at a fork.
func (j *Job) beginRead(ctx context.Context) *lockfree.SetEntry[Task] {
	reader := nearestTask(ctx)
	if reader == nil {
		return j.addReader(nil)
	}
	if w := reader.ownedWorker(); w != nil {
		w.followReader(reader)
	}
	entry := j.addReader(reader)
	reader.limitStack(ctx)
	return entry
}

// park is the slow path of Await, for a job that runs elsewhere.
func (j *Job) park(ctx context.Context) error {
	wrapper, expected := ctx.(ExpectedPromise)
	if expected {
		ctx = wrapper.Context
	}
	if !j.Closed() && profhook.Active() {
		j.endSampleOutside()
	}
	if executor := j.executor(); executor != nil {
		if err := executor.Await(ctx); err != nil {
			return err
		}
	}
	if !j.Closed() {
		if err := Check(ctx); err != nil && !j.Closed() {
			return err
		}
	}
	// A goroutine that start has just made is queued behind this one, so spinning would only delay it.
	if j.start() || !j.spinUntilClosed() {
		waiter := nearestTask(ctx)
		waiter.countWaiter(1)
		j.sleep(waiter, j.whenClosed(), ctx.Done(), j.blockedWaitFor(ctx, waiter, expected))
		waiter.countWaiter(-1)
		if !j.Closed() {
			return context.Cause(ctx)
		}
	}
	<-j.whenClosed() // so that Done is never seen open after a Read
	return nil
}

// claimForReader claims the queued job j for the goroutine of its reader, and returns that goroutine's worker. It
// returns nil if running j there could keep the reader busy after ctx has ended, or could overflow a stack that the
// serial program would not.
func (j *Job) claimForReader(ctx context.Context) *worker {
	if j.state.Load()&(queued|claimed) != queued {
		return nil
	}
	reader, ok := ctx.(*Task)
	if !ok || j.parent.Load() != reader || j.env != reader.env {
		if reader = j.distantReader(ctx); reader == nil {
			return nil
		}
	}
	w := reader.worker
	if w == nil || !w.isOwner() || w.scheduler != j.env.scheduler || j.needsNewStack(w.stackInUse()) || !w.futures.claim(j) {
		return nil
	}
	return w
}

// needsNewStack reports whether a goroutine with inUse bytes of stack should leave j to a new goroutine, so that
// nested futures never overflow a stack.
//
// The test of depth comes first because many small stacks are faster than one that is copied as it grows. The test
// of size is needed too, since a recursion that also makes other tasks may miss every multiple of maxInlineDepth.
func (j *Job) needsNewStack(inUse uintptr) bool {
	return j.depth%maxInlineDepth == 0 || inUse > deepStack
}

// distantReader handles a reader whose context is not exactly j's parent. It returns the task behind ctx if j is
// aborted whenever ctx ends, and otherwise nil.
func (j *Job) distantReader(ctx context.Context) *Task {
	reader, ok := ctx.(*Task)
	if !ok {
		if reader = nearestTask(ctx); reader == nil || !sameContext(ctx, j.env.values) {
			return nil
		}
	} else if j.env != reader.env && j.env.hasLabels() {
		return nil // it would run under the reader's pprof labels
	}
	if !j.isUnder(reader) {
		return nil
	}
	return reader
}

// runTopLevel runs the top-level job j on the calling goroutine, if this goroutine made j and claims it before the
// goroutine that was started for it does.
func (j *Job) runTopLevel(ctx context.Context) {
	if j.env.scheduler.maker == goid.Get() && j.endsWith(ctx) && j.claim() {
		j.runHere(true, nil)
	}
}

// endsWith reports whether the top-level job j is aborted whenever ctx ends.
func (j *Job) endsWith(ctx context.Context) bool {
	if t, ok := ctx.(*Task); ok {
		return j.isUnder(t)
	}
	return sameContext(ctx, j.env.values) || ctx.Done() == nil && nearestTask(ctx) == nil && !j.env.hasLabels()
}

// isUnder reports whether t is one of j's near ancestors.
func (j *Job) isUnder(t *Task) bool {
	const near = 8
	p := j.parent.Load()
	for range near {
		if p == t || p == nil {
			break
		}
		p = p.parent.Load()
	}
	return p == t
}

// sameContext reports whether a and b are the same pointer. Unlike a == b, it never panics.
func sameContext(a, b context.Context) bool {
	return reflect.ValueOf(a).Kind() == reflect.Pointer && a == b
}
