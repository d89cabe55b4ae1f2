package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// A worker whose work is speculative yields at the end of a time slice, if other work is likelier to be needed and
// nobody is free to take it. It lends its place, lists itself as waiting work, and parks. The worker that claims it
// retires in its favour. Like all waiting work it is announced, so it never waits while a place is free (see pool).

// yielder is a worker that has yielded.
type yielder struct {
	task    *Task
	handoff *slotHandoff
	token   releasedToken
	resumed chan struct{}
}

// yielders is those of one pool.
type yielders struct {
	waitList[yielder]
	count atom.Int32
}

// yieldersPerSlot bounds the goroutines, and so the memory, that speculation may leave parked.
const yieldersPerSlot = 32

// shouldYield also has speculative work yield to bring a pool back within its limit, and to an
// urgent yielder: the place that its joiner lent may have gone to that, or to other work just before.
func (w *worker) shouldYield(t *Task) bool {
	p := w.scheduler
	if w.position.isNonSpeculative() || !p.allBusy() || p.stalls.isInGrace(w.clock) || p.yielders.count.Load()/yieldersPerSlot >= p.limiting().slots() {
		return false
	}
	return (p.oversubscribed() || !p.isUnwinding() && w.hasWorkBefore(t) || p.yielders.firstUrgent() != nil) && !t.Ended() && !t.isWaitedFor()
}

// yield parks w, whose time slice under t has lasted so long, until it is resumed.
func (w *worker) yield(t *Task, slice time.Duration) {
	p := w.scheduler
	w.parkDuring(t, func() {
		token := t.releaseToken()
		defer token.end()
		p.yielders.count.Inc()
		defer p.yielders.count.Dec()
		e := &waitEntry[yielder]{Key: w.position, Value: yielder{task: t, handoff: t.releaseSlot(), token: token, resumed: make(chan struct{})}}
		p.yielders.Insert(e)
		p.startSearcher(t.env)
		p.awaitResume(e, slice)
		e.Claim()
		e.Value.handoff.end()
	})
}

// parkDuring calls wait, in which w gives way in the middle of its work under t. To a Guard it stays awake.
func (w *worker) parkDuring(t *Task, wait func()) {
	if timeline := timelineOf(t); timeline != nil {
		timeline.Pause()
		defer timeline.Resume()
	}
	if permit := w.permit.Load(); permit != nil { // or the wait would count as a wrong guess
		w.countElided(permit)
		w.revoke(permit)
	}
	w.deque.MakePublic()
	began := now()
	wait()
	w.discountWait(now() - began)
}

// discountWait keeps a wait from counting as the time of a fork.
func (w *worker) discountWait(length time.Duration) {
	if permit := w.permit.Load(); permit != nil {
		permit.sampledAt += length
	}
}

// isUrgent reports whether a yielder's work has become certain, has been aborted and is to unwind, or has a key that
// is needed. In each case somebody is waiting for it, or soon will be, and lends a place.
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

// resume takes the claimed y's place back for it, and wakes it.
func (y *yielder) resume() {
	y.handoff.end()
	y.token.reserve()
	atom.Write(y)
	close(y.resumed)
}
