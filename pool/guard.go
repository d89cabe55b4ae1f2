package pool

import (
	"context"
	"maps"
	"slices"

	"github.com/tarai/tarai/internal/core"
)

// Enter implements [core.Guard].
func (h *handler) Enter(t *core.Task) {
	role := h.joinedRole()
	if role == operand {
		h.tasks.Store(core.GoroutineID(), t)
	}
	if h.noteRunning(role, true); !h.waited.Load() {
		return
	}
	r := h.run
	r.mu.Lock()
	if !h.away {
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

// Leave implements [core.Guard].
func (h *handler) Leave() {
	role := h.joinedRole()
	if role == operand {
		h.tasks.Delete(core.GoroutineID())
	}
	if h.noteRunning(role, false); !h.waited.Load() {
		return
	}
	r := h.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(h.waits) > 0 || h.away {
		r.pause(h)
	}
}

// operandTask returns the task that this goroutine is running for h, or nil if it has none or is h's own.
func (h *handler) operandTask() *core.Task {
	found, _ := h.tasks.Load(core.GoroutineID())
	t, _ := found.(*core.Task)
	return t
}

// joinedRole returns the role of this goroutine, which h covers as a guard.
func (h *handler) joinedRole() role {
	if h.goroutine == core.GoroutineID() {
		return own
	}
	return operand
}

func (h *handler) noteRunning(role role, running bool) {
	switch {
	case role == own:
		h.asleep.Store(!running)
	case role == operand && running:
		h.operands.Add(1)
	case role == operand:
		h.operands.Add(-1)
	}
}

// EndRun implements [core.Guard]. The Run is about to wait for the units that were asked for under it.
// They may need the handler's seat or slot in order to stop, so it waits for them as a reader does.
func (h *handler) EndRun(root *core.Task) {
	r := h.run
	r.mu.Lock()
	asks := slices.Collect(maps.Keys(r.nested[root]))
	r.mu.Unlock()
	for _, a := range asks {
		a.job.AbortFuture()
	}
	for _, a := range asks {
		_ = a.Await(context.WithoutCancel(root)) // nobody wants the outcome
	}
}

// noteNested records a, which was asked for under a sched.Run in a handler, until it is settled.
func (r *run) noteNested(a *ask) {
	r.mu.Lock()
	defer r.mu.Unlock()
	root := a.job.RunRoot()
	if root == nil || a.settled {
		return
	}
	if r.nested[root] == nil {
		r.nested[root] = map[*ask]struct{}{}
	}
	r.nested[root][a] = struct{}{}
}
