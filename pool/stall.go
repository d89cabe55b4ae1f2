package pool

import (
	"fmt"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/goruntime"
)

// The rules of resume.go can leave a handler and a unit waiting for each other. The pool cannot
// tell that from a long computation, so a timer decides, in these cases:
//
//   - A unit that cannot be moved has the seat or the slot that a handler needs, and the handler that asked
//     for it has stopped reading it. That handler cannot abort it before it is resumed, so the pool
//     does. This is called eviction.
//   - The same, but the handler that asked is still reading it on another goroutine. From then
//     on, the handlers of its kind share their seats with their outstanding answers.
//   - A handler keeps a seat or a slot that its outstanding answer needs, and seems blocked in a way that
//     the scheduler does not see. From then on, the handlers of its kind share that too.
//
// All of this needs run.mu, which the timer's function takes.
const (
	patience = 2 * time.Second
	// The timer's first delay is grace, and its later ones double up to longestDelay.
	grace        = patience / 32
	longestDelay = patience / 2
	// It is worse to be wrong in sharing a slot, or in evicting a unit that was never read.
	longPatience = 5 * patience
	// In a process that is never idle, a handler is at last taken to be blocked all the same.
	patienceWhileBusy = 30 * patience
)

// evictions is what has come of evicting the units of a kind's handlers.
type evictions uint8

const (
	untried  evictions = iota
	harmless           // a handler has finished without reading one, so the next are evicted after grace
	harmful            // a handler has read one
)

var errEvicted = fmt.Errorf("pool: the unit was aborted because it kept a handler from its worker or its limit, "+
	"after its asker had stopped waiting for it: %w", core.ErrAborted)

func (h *handler) isHeld() bool { return h.ownHeld != nil || len(h.held) > 0 }

// mayStall reports whether h is in one of the situations that the timer decides.
func (h *handler) mayStall() bool {
	switch {
	case !h.away:
		return len(h.waits) > 0
	case h.isHeld() && (len(h.waits) > 0 || len(h.abandoned) > 0 || h.givesUp):
		return true
	}
	return h.keepsNeededSlot() || !h.slotless && h.wantsSeat() && h.countedAs().limited
}

// keepsNeededSlot reports whether h has a slot that its outstanding answers may need. In a run that spans
// processes, no process knows all the kinds that wait for each other, so any query may be recursive.
func (h *handler) keepsNeededSlot() bool {
	k := h.countedAs()
	return !h.slotless && len(h.waits) > 0 && k.limited && (k.recursive || h.attempt != nil && k.answer != nil)
}

// watchForStall keeps h's timer running for as long as h may be stalled.
func (h *handler) watchForStall() {
	if !h.mayStall() {
		h.stopTimer()
		return
	}
	if h.timer != nil {
		return
	}
	var timer *time.Timer
	delay := min(max(h.stalledFor, grace), longestDelay)
	timer = time.AfterFunc(delay, func() {
		r := h.run
		r.mu.Lock()
		var evicted []*ask
		if h.timer == timer {
			h.timer = nil
			h.stalledFor += delay
			evicted = r.endStall(h)
		}
		r.mu.Unlock()
		for _, a := range evicted { // which calls back for the lock
			a.job.AbortFuture()
		}
	})
	h.timer = timer
}

func (h *handler) stopTimer() {
	if h.timer != nil {
		h.timer.Stop()
	}
	h.timer, h.stalledFor = nil, 0
}

// endStall does what is due for h, and returns the units that must be aborted.
func (r *run) endStall(h *handler) (evicted []*ask) {
	k := h.countedAs()
	if h.away && h.isHeld() {
		r.askToMove(h.seat)
	}
	blocked := !h.isHeld() && h.seemsBlocked()
	if blocked && h.stalledFor >= longPatience && h.keepsNeededSlot() {
		k.recursive, k.sharesSlot = true, k.sharesSlot || h.unseen == 0
		r.updateAll(k)
	}
	switch {
	case !h.away && (blocked || h.asleep.Load() || k.sharesSeat):
		k.sharesSeat = k.sharesSeat || !h.asleep.Load()
		r.stepAside(h)
		return nil
	case h.away && h.attempt != nil:
		evicted = r.endRemoteStall(h)
	case h.away:
		for i := range r.seats {
			if o := r.seats[i].current.Load(); o != nil && o.obstructs(h) {
				evicted = append(evicted, r.endObstruction(o)...)
			}
		}
	}
	for _, a := range evicted {
		a.evicted.Store(true)
		a.asker.hasEvicted = true
	}
	r.update(h)
	return evicted
}

// seemsBlocked reports whether h has long waited for a unit that is not running, and is not computing itself.
func (h *handler) seemsBlocked() bool {
	isNotRunning := func(w *wait) bool { return w.ask.answerer == nil || w.ask.answerer.away }
	return h.stalledFor >= patience && slices.ContainsFunc(h.waits, isNotRunning) &&
		(goruntime.ProcessIsIdle() || h.stalledFor >= patienceWhileBusy)
}

// obstructs reports whether h, which has a seat, has something that other needs.
func (h *handler) obstructs(other *handler) bool {
	return h.seat == other.seat || other.slotless && other.kind != nil && h.kind == other.kind && h.kind.full()
}

// endObstruction looks at the units that o is working for, directly or not, whose askers are held.
// It returns the first that its asker has given up on.
func (r *run) endObstruction(o *handler) []*ask {
	for a := o.ask; a != nil; a = a.asker.ask {
		switch asker := a.asker; {
		case !asker.isHeld():
		case a.isAwaited():
			r.shareSeatIfDue(asker)
		case asker.hasGivenUpOn(a):
			return []*ask{a}
		}
	}
	return nil
}

// endRemoteStall is the same in a run that spans processes. There it is not known whom a unit works
// for, so any unit that has an answer is taken to work for h.
func (r *run) endRemoteStall(h *handler) (evicted []*ask) {
	o := h.seat.current.Load()
	if h.isHeld() && (o != nil && o.countedAs().answer != nil || h.slotless && h.countedAs().answer != nil) {
		r.shareSeatIfDue(h)
		for a := range h.abandoned {
			if !a.isAwaited() && h.hasGivenUpOn(a) {
				evicted = append(evicted, a)
			}
		}
	}
	if h.stalledFor >= patience && !h.slotless && h.asleep.Load() && h.operands.Load() == 0 {
		r.releaseSlot(h) // and ask again, behind the handlers that the seat's occupant may be waiting for
	}
	return evicted
}

func (r *run) shareSeatIfDue(h *handler) {
	if h.ownHeld != nil && len(h.waits) > 0 && h.stalledFor >= patience {
		h.countedAs().sharesSeat = true
		r.update(h)
	}
}

func (a *ask) isAwaited() bool { return !a.settled && len(a.waits) > 0 }

// hasGivenUpOn reports whether a, which h asked for and nobody is waiting for, is due to be evicted.
func (h *handler) hasGivenUpOn(a *ask) bool {
	if _, abandoned := h.abandoned[a]; !abandoned {
		return h.givesUp && h.stalledFor >= longPatience
	}
	return h.stalledFor >= patience || h.stalledFor >= grace && h.countedAs().evictions == harmless
}

// noteHarm is called, without the lock, when the evicted unit a is read.
func (r *run) noteHarm(a *ask) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a.asker.countedAs().evictions = harmful
}
