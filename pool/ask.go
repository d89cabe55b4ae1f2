package pool

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tarai/tarai/internal/core"
)

// An ask is an answer that handlers can wait for. It is the part that [localAsk] and [remoteAsk] have in common.
// Each of those is the [core.Executor] of the future that Ask returns, so the pool decides when that future runs
// and how its readers wait.
type ask struct {
	run     *run
	kind    *kind // of the unit; nil if it has no handler
	job     *core.Job
	asker   *handler
	evicted atomic.Bool // the pool has aborted it to end a stall

	// These are guarded by run.mu.
	settled  bool     // the job has closed, and the waits for it have been ended
	answerer *handler // nil until a worker in this process takes the unit
	waits    []*wait  // the outstanding waits for it, and held waits that began after it was settled

	keyIsFinished func() bool // nil unless the ask stands for a key of a memo table; see AwaitKey
}

// setJob records the job of a's future. It reports whether a was made under a sched.Run in the handler.
func (a *ask) setJob(j *core.Job) (nested bool) {
	a.job = j
	if nested = !j.SameScheduler(&a.run.scope.Task); nested {
		a.run.noteNestedAsk(a)
	}
	return nested
}

func (a *ask) lockAndSettle() {
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	a.run.settle(a)
}

// Await implements [core.Executor]. If the reader is part of a handler, Await returns when the answer has come or
// ctx has ended, and the handler has what the reader needs in order to continue.
func (a *ask) Await(ctx context.Context) error {
	r := a.run
	if w := r.beginRead(ctx, handlerOf(ctx).within(r), a); w != nil && !w.isReleased() {
		var unanswered bool
		core.Blocking(ctx, func() {
			select {
			case <-w.released:
			case <-ctx.Done():
				unanswered = r.abandon(w, context.Cause(ctx))
				<-w.released
			}
		})
		if unanswered {
			return context.Cause(ctx)
		}
	}
	if a.evicted.Load() && a.job.Closed() && a.job.Failed() {
		r.noteEvictedAskWasRead(a)
		return errEvicted
	}
	return nil
}

// Watch implements [core.Executor]. Taking the Done channel counts as the start of a wait.
func (a *ask) Watch() <-chan struct{} { return a.run.beginDone(a) }

// Aborted implements [core.Executor]. If a suspended handler has just aborted the last answer whose Done channel it
// took, Aborted waits until that handler is resumed.
func (a *ask) Aborted() {
	r := a.run
	r.mu.Lock()
	h := r.suspended[core.GoroutineID()]
	resume := h != nil && h.awaitsOnlyAbortedUnits()
	if resume {
		h.gaveUp = true
	}
	r.mu.Unlock()
	if resume {
		h.Enter(h.task)
	}
}

func (h *handler) awaitsOnlyAbortedUnits() bool {
	for _, w := range slices.Backward(h.waits) {
		if !w.ask.job.Ended() {
			return false
		}
	}
	return true
}
