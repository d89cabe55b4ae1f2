package pool

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/remote"
)

// An ask is a unit that has an answer, and the [core.Keeper] of its future.
type ask struct {
	boxed
	job      *core.Job
	asker    *handler
	question remote.Question // if the run spans processes
	to       address
	priority int
	ran      bool        // it may be aborted between being taken and starting
	evicted  atomic.Bool // the pool has aborted it, to end a stall

	keyIsFinished func() bool // nil unless it stands for a key of a memo table; see AwaitKey

	// These are guarded by run.mu.
	answerer *handler
	waits    []*wait // the outstanding ones, and held ones that began after it was settled
	settled  bool
}

func (a *ask) Submit(j *core.Job) {
	a.job = j
	nested := !j.SameScheduler(&a.run.scope.Task)
	if nested {
		a.run.noteNested(a)
	}
	switch {
	case a.question != nil:
		a.keepRemote()
	case a.enqueue(a.asker, a.to, a.priority) != nil:
		j.AbortFuture()
	case nested:
		// A sched.Run in a handler aborts its futures and waits for them.
		context.AfterFunc(&j.Task, j.AbortFuture)
	}
}

func (a *ask) Skipped() {
	if a.question != nil {
		a.question.Abort()
	}
	r := a.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.counts != nil {
		a.counts.Queued--
		a.counts.Dropped++
		a.counts = nil
		r.noteWithdrawal()
	}
	r.settle(a)
}

func (a *ask) Await(ctx context.Context) error {
	r, h := a.run, handlerOf(ctx)
	for h != nil && h.run != r { // a pool in a handler of this one
		h = handlerOf(&h.run.scope.Task)
	}
	if a.question != nil && !a.job.Closed() && !core.Ended(ctx) {
		a.question.MarkAwaited()
	}
	if w := r.beginRead(ctx, h, a); w != nil && !w.isReleased() {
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
		r.noteHarm(a)
		return errEvicted
	}
	return nil
}

func (a *ask) Watch() <-chan struct{} {
	if a.question != nil && !a.job.Closed() {
		a.question.MarkAwaited()
	}
	return a.run.beginDone(a)
}

// Aborted resumes a handler that has just aborted the last answer whose Done channel it holds.
func (a *ask) Aborted() {
	r := a.run
	r.mu.Lock()
	h := r.away[core.GoroutineID()]
	done := h != nil && h.awaitsOnlyAbortedUnits()
	if done {
		h.givesUp = true
	}
	r.mu.Unlock()
	if done {
		h.Enter(h.host)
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
