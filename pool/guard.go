package pool

import (
	"context"
	"maps"
	"slices"

	"github.com/tarai/tarai/internal/core"
)

// A handler is the [core.Guard] of its own work. Through the methods in this file, the scheduler reports when each
// of the handler's goroutines starts and stops running the handler's code.

// Enter implements [core.Guard]. If h is suspended, Enter waits until h has what this goroutine needs.
func (h *handler) Enter(t *core.Task) {
	role := h.trackedRole()
	if role == operandGoroutine {
		h.operandTasks.Store(core.GoroutineID(), t)
	}
	if h.noteRunning(role, true); !h.waited.Load() {
		return
	}
	r := h.run
	r.mu.Lock()
	if !h.suspended {
		r.mu.Unlock()
		return
	}
	w := newWait(h, role)
	h.noteRunning(role, false)
	h.hold(w)
	r.update(h)
	r.mu.Unlock()
	if !w.isReleased() {
		defer t.ReleaseSlot()()
		<-w.released
	}
}

// Leave implements [core.Guard]. It may suspend h.
func (h *handler) Leave() {
	role := h.trackedRole()
	if role == operandGoroutine {
		h.operandTasks.Delete(core.GoroutineID())
	}
	if h.noteRunning(role, false); !h.waited.Load() {
		return
	}
	r := h.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(h.waits) > 0 || h.suspended {
		r.goroutinePaused(h)
	}
}

// operandTask returns the task of the operand that this goroutine is running for h. It returns nil on h's main
// goroutine, and on one that the scheduler does not track.
func (h *handler) operandTask() *core.Task {
	found, _ := h.operandTasks.Load(core.GoroutineID())
	t, _ := found.(*core.Task)
	return t
}

// trackedRole returns the role of this goroutine, which the scheduler tracks as one of h's.
func (h *handler) trackedRole() role {
	if h.goroutine == core.GoroutineID() {
		return mainGoroutine
	}
	return operandGoroutine
}

// noteRunning records that a goroutine with this role has started or stopped running h's code.
func (h *handler) noteRunning(role role, running bool) {
	switch {
	case role == mainGoroutine:
		h.mainSleeps.Store(!running)
	case role == operandGoroutine && running:
		h.runningOperands.Add(1)
	case role == operandGoroutine:
		h.runningOperands.Add(-1)
	}
}

// EndRun implements [core.Guard]. A sched.Run in the handler is about to wait for the asks that were made under
// it. Their handlers may need h's worker or permit in order to stop, so h waits for them as a reader does.
func (h *handler) EndRun(root *core.Task) {
	r := h.run
	r.mu.Lock()
	asks := slices.Collect(maps.Keys(r.nestedAsks[root]))
	r.mu.Unlock()
	for _, a := range asks {
		a.job.AbortFuture()
	}
	for _, a := range asks {
		_ = a.Await(context.WithoutCancel(root)) // the outcome is not wanted
	}
}

// noteNestedAsk records a, which was made under a sched.Run in a handler, until it is settled.
func (r *run) noteNestedAsk(a *ask) {
	r.mu.Lock()
	defer r.mu.Unlock()
	root := a.job.RunRoot()
	if root == nil || a.settled {
		return
	}
	if r.nestedAsks[root] == nil {
		r.nestedAsks[root] = map[*ask]struct{}{}
	}
	r.nestedAsks[root][a] = struct{}{}
}

// AwaitKey implements [core.Guard]. The handler that is computing the key may be waiting for an answer that needs
// h's worker or permit. So h waits as a reader does, for an ask that stands for the key.
func (h *handler) AwaitKey(ctx context.Context, owner core.Guard, isFinished func() bool, wait func()) {
	answerer := owner.(*handler)
	r := answerer.run
	if h = h.within(r); h == nil || h == answerer {
		core.Blocking(ctx, wait)
		return
	}
	promise := core.NewCall[struct{}](nil)
	promise.Job.MakePromise()
	a := &ask{run: r, kind: answerer.boxedKind, job: promise.Job, asker: h, answerer: answerer, keyIsFinished: isFinished}
	w := r.beginRead(ctx, h, a)
	core.Blocking(ctx, func() {
		wait()
		promise.Resolve(struct{}{}, nil)
		a.lockAndSettle()
		if w != nil {
			<-w.released
		}
	})
}
