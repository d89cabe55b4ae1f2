package core

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/profhook"
)

// A task that waits should not keep a processor idle. So a worker's slot is released while any goroutine
// waits on the context of a task that the worker is running. That goroutine is the worker's owner, or one
// that the user started from the task. Each such wait is a handoff, and worker.slotState counts them.
//
// The first handoff frees the slot in the scheduler, and the last one to end takes it back. Taking it back
// never waits: the scheduler is oversubscribed for a moment, and the next worker to finish a job exits.
//
// Another goroutine's wait can outlast the job. So at the end of each job the worker cancels all handoffs, by
// advancing the generation in slotState. Ending a handoff of an older generation does nothing.
const (
	hasSlot       uint64 = 1
	oneHandoff    uint64 = 2
	oneGeneration uint64 = 1 << 32
	handoffMask          = oneGeneration - oneHandoff
)

// A slotHandoff is a slot that was released for one wait. It also links the handoffs of the worker's hosts.
type slotHandoff struct {
	worker    *worker
	slotState uint64 // the worker's, just before the handoff
	host      *slotHandoff
	ended     atom.Bool
}

// Blocking runs fn. If there is a task behind ctx, its slot and token are released meanwhile.
func Blocking(ctx context.Context, fn func()) {
	if thread := profhook.Current(); thread != nil {
		thread.Pause(true)
		defer thread.Resume(nil, false)
		profhook.With(nil, func() { Blocking(ctx, fn) })
		return
	}
	t := nearestTask(ctx)
	if timeline := timelineOf(t); timeline != nil {
		timeline.Pause()
		defer timeline.Resume()
	}
	t.countWaiter(1)
	defer t.countWaiter(-1)
	defer t.releaseToken().end()
	defer t.releaseSlot().end()
	fn()
}

// blockingCalls counts the calls of UserBlocking that are in progress.
var blockingCalls atomic.Int32

// UserBlocking is Blocking for a function that may make a system call. It keeps the slot if threads are
// scarce, because the task that got the slot might well block a thread too.
func UserBlocking(ctx context.Context, fn func()) {
	defer blockingCalls.Dec()
	if blockingCalls.Inc() > goruntime.MaxBlockedThreads && goruntime.ThreadsAreScarce() {
		fn()
	} else {
		Blocking(ctx, fn)
	}
}

// releaseSlot releases the slot of t's worker and those of its hosts, until end is called on the result. Any
// goroutine may call it, and t may be nil.
func (t *Task) releaseSlot() (first *slotHandoff) {
	for link := &first; t != nil && t.worker != nil; {
		w := t.worker
		// If t is still running after this load, the generation that was loaded is that of t's job.
		state := w.slotState.Load()
		host := w.host.Load()
		if w.isOwner() {
			w.deque.MakePublic()     // saves a thief the heavy barrier
			w.permit.Load().unlink() // otherwise each abort would visit every waiting worker
		} else if !t.running() {
			break
		}
		if !w.slotState.CompareAndSwap(state, state+oneHandoff) {
			continue
		}
		if state&(handoffMask|hasSlot) == hasSlot {
			w.scheduler.releaseSlot(t.env)
		}
		*link = &slotHandoff{worker: w, slotState: state}
		link, t = &(*link).host, host
	}
	return first
}

// releaseSlot frees one of s's slots.
//
// A nested Run that has yielders passes the slot straight to a new searcher of its own. If the slot went back
// to the host, another Run might keep it for good, while this Run waits for its yielders.
func (s *scheduler) releaseSlot(from *env) {
	if s.host == nil || s.yielders.count.Load() == 0 {
		s.release(oneRunning, from)
		return
	}
	s.state.Add(oneSearching)
	s.detector.addActive()
	s.host.launch(s.newHostedWorker(nil, claimed))
}

// end takes the slots back. Any goroutine may call it, any number of times, and h may be nil.
func (h *slotHandoff) end() {
	if h != nil && h.ended.CompareAndSwap(false, true) {
		for ; h != nil; h = h.host {
			h.worker.reclaimSlot(h.slotState)
		}
	}
}

// running reports whether t's function is running. For a flag, that is the function of the task that it was
// made in.
func (t *Task) running() bool {
	t = t.skipFlags()
	return t != nil && t.state.Load()&closed == 0
}

// reclaimSlot ends a handoff that began when w.slotState was releasedAt.
func (w *worker) reclaimSlot(releasedAt uint64) {
	for {
		state := w.slotState.Load()
		if state/oneGeneration != releasedAt/oneGeneration {
			return
		}
		if w.slotState.CompareAndSwap(state, state-oneHandoff) {
			if state&(handoffMask|hasSlot) == oneHandoff|hasSlot {
				w.scheduler.state.Add(oneRunning)
			}
			return
		}
	}
}

// cancelHandoffs ends all of w's handoffs, and clears the given bits of slotState. The owner calls it when a
// job has ended.
func (w *worker) cancelHandoffs(bits uint64) {
	for {
		state := w.slotState.Load()
		if w.slotState.CompareAndSwap(state, state&^(handoffMask|bits)+oneGeneration) {
			if state&handoffMask != 0 && state&hasSlot != 0 {
				w.scheduler.state.Add(oneRunning)
			}
			return
		}
	}
}
