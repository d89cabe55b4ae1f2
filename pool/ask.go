package pool

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/remote"
)

// An ask is a unit that has an answer, and the [core.Keeper] of its future.
type ask struct {
	boxed
	job      *core.Job
	asker    *handler
	question remote.Question // if the run spans processes
	to       address
	priority int
	ran      bool // it may be aborted between being taken and starting

	// These are guarded by run.mu.
	answerer *handler
	waits    []*wait
	settled  bool
}

func (a *ask) Keep(j *core.Job) {
	a.job = j
	switch {
	case a.question != nil:
		a.keepRemote()
	case a.enqueue(a.asker, a.to, a.priority) != nil:
		j.Cancel()
	case !j.SamePool(&a.run.scope.Task):
		// A sched.Run in a handler aborts its futures and waits for them, seat and all.
		context.AfterFunc(&j.Task, j.Cancel)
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

func (a *ask) Await(ctx context.Context) (err error) {
	if a.question != nil {
		a.question.Await()
	}
	r, h := a.run, handlerOf(ctx)
	for h != nil && h.seat.run != r { // a pool in a handler of this one
		h = handlerOf(&h.seat.run.scope.Task)
	}
	w := &wait{handler: r.ownHandlerOr(h), ask: a, ctx: ctx, over: make(chan struct{})}
	if w.handler == nil || !r.begin(w) {
		return nil
	}
	core.Blocking(ctx, func() {
		select {
		case <-w.over:
		case <-ctx.Done():
			if r.abandon(w) {
				err = context.Cause(ctx)
			}
		}
	})
	return err
}

func (a *ask) Watch() {
	if a.question != nil {
		a.question.Await()
	}
	a.run.begin(&wait{handler: a.run.ownHandlerOr(a.asker), ask: a})
}
