package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// Yielding.
//
// Choosing well at a steal is not enough. A thief may take a large operand far to the right, and still be in
// it when better work appears on the left. So a worker whose work is speculative yields at the end of a time
// slice, if other work is likelier to be needed and no worker is free to take that work.
//
// To yield, the worker releases its slot, lists itself as waiting work at its position, and parks. The slot
// goes to a new worker, which takes the better work. Later some worker claims the yielder, hands its own slot
// to it, and exits. A yielder is announced like any other waiting work, so it never waits while a slot is
// free (see scheduler).

// A yielder is a worker that has yielded.
type yielder struct {
	task    *Task
	handoff *slotHandoff
	token   releasedToken
	resumed chan struct{}
}

// yielders is the list of a scheduler's yielders.
type yielders struct {
	waitList[yielder]
	count atom.Int32
}

// yieldersPerSlot bounds the goroutines, and so the memory, that speculation may leave parked.
const yieldersPerSlot = 32

// shouldYield reports whether w, which has just ended a time slice under t, should yield.
//
// Besides yielding to work on its left, speculative work yields to bring an oversubscribed scheduler back
// within its limit. It also yields to an urgent yielder, because the slot that the yielder's joiner released
// may have gone to this work, or to other work just before.
func (w *worker) shouldYield(t *Task) bool {
	s := w.scheduler
	if w.position.isNonSpeculative() || !s.allBusy() || s.stalls.isInGrace(w.clock) {
		return false
	}
	if s.yielders.count.Load()/yieldersPerSlot >= s.limiting().slots() {
		return false
	}
	slotIsWanted := s.oversubscribed() || !s.isUnwinding() && w.hasWorkBefore(t) || s.yielders.firstUrgent() != nil
	return slotIsWanted && !t.Ended() && !t.isWaitedFor()
}

// yield parks w until it is resumed. t is the task that w is running, and slice is how long its last time
// slice took.
func (w *worker) yield(t *Task, slice time.Duration) {
	s := w.scheduler
	w.parkDuring(t, func() {
		token := t.releaseToken()
		defer token.end()
		s.yielders.count.Inc()
		defer s.yielders.count.Dec()
		e := &waitEntry[yielder]{
			Key:   w.position,
			Value: yielder{task: t, handoff: t.releaseSlot(), token: token, resumed: make(chan struct{})},
		}
		s.yielders.Insert(e)
		s.startSearcher(t.env)
		s.awaitResume(e, slice)
		e.Claim() // in case w has resumed by itself
		e.Value.handoff.end()
	})
}

// parkDuring calls wait, which pauses w in the middle of its work under t. A Guard is not told of the pause.
func (w *worker) parkDuring(t *Task, wait func()) {
	if timeline := timelineOf(t); timeline != nil {
		timeline.Pause()
		defer timeline.Resume()
	}
	if permit := w.permit.Load(); permit != nil { // or the wait would count as a wrong prediction
		w.countElided(permit)
		w.revoke(permit)
	}
	w.deque.MakePublic()
	began := now()
	wait()
	w.discountWait(now() - began)
}

// discountWait keeps a wait from counting as time between two forks, which would make the work look coarse.
func (w *worker) discountWait(length time.Duration) {
	if permit := w.permit.Load(); permit != nil {
		permit.sampledAt += length
	}
}

// isUrgent reports whether a yielder should resume ahead of all other work. It should if its work has become
// non-speculative, has been aborted and has only to return, or computes a memo key for which demanded work
// may be waiting. In each case another goroutine is waiting for the yielder, or soon will be, and releases a
// slot.
func isUrgent(e *waitEntry[yielder]) bool {
	return e.Key.isNonSpeculative() || e.Value.task.Ended() || e.Value.task.isWaitedFor()
}

func (ys *yielders) firstUrgent() *waitEntry[yielder] {
	for e := range ys.All() {
		if isUrgent(e) {
			return e
		}
	}
	return nil
}

func (ys *yielders) claimUrgent() *yielder {
	for e := ys.firstUrgent(); e != nil; e = ys.firstUrgent() {
		if e.Claim() {
			return &e.Value
		}
	}
	return nil
}

// resume takes back the slot of y, which the caller has claimed, and wakes y's goroutine.
func (y *yielder) resume() {
	y.handoff.end()
	y.token.reserve()
	atom.Write(y)
	close(y.resumed)
}
