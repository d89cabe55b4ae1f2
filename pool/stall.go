package pool

import (
	"fmt"
	"time"

	"github.com/tarai/tarai/internal/core"
)

// The rules of resume.go can leave a handler and a unit waiting for each other, where the unit
// cannot be moved. The pool cannot tell that from a long computation, so a timer decides:
//
//   - A unit has the seat or the slot that a handler needs, and the handler that asked for it has
//     stopped reading it. That handler cannot abort it before it is resumed, so the pool does.
//   - A handler's own goroutine needs the seat while another answer is still outstanding, and that
//     answer needs the seat too. From then on, the handlers of its kind go on with the slot alone
//     in this situation, which is what kind.lendsSeat records.
//
// All of this needs run.mu, which the timer's function takes.
const (
	// grace is how long the loser of a race may keep a handler waiting.
	grace = patience / 16
	// patience is the same for all other cases.
	patience = time.Second
)

var errEvicted = fmt.Errorf("pool: the unit was aborted because it kept a handler from its worker or its limit, "+
	"after its asker had stopped waiting for it: %w", core.ErrAborted)

func (h *handler) isHeld() bool { return h.ownHeld != nil || len(h.held) > 0 }

// mayStall reports whether h is in one of the situations that the timer decides.
func (h *handler) mayStall() bool {
	if !h.away {
		return len(h.waits) > 0 && (h.asleep.Load() || h.unseen > 0)
	}
	if h.isHeld() && (len(h.waits) > 0 || len(h.abandoned) > 0 || h.timedOut) {
		return true
	}
	return !h.slotless && h.wantsSeat() && h.countedAs().limited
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
	delay := min(max(h.stalledFor, grace), patience)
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
			a.job.Cancel()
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
	switch {
	case !h.away && h.asleep.Load():
		r.stepAside(h)
		return nil
	case !h.away && h.stalledFor >= patience && h.awaitsUnseatedUnit():
		h.countedAs().lendsSeat = true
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
	}
	r.update(h)
	return evicted
}

func (h *handler) awaitsUnseatedUnit() bool {
	for _, w := range h.waits {
		if answerer := w.ask.answerer; w.role == unseen && (answerer == nil || answerer.away) {
			return true
		}
	}
	return false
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
			r.lendSeatIfDue(asker)
		case asker.hasGivenUpOn(a):
			return []*ask{a}
		}
	}
	return nil
}

// endRemoteStall is the same in a run that spans processes. There it is not known whom a unit works
// for, so any unit that has an answer is taken to work for h.
func (r *run) endRemoteStall(h *handler) (evicted []*ask) {
	if h.stalledFor < patience {
		return nil
	}
	o := h.seat.current.Load()
	if o != nil && o.countedAs().answer != nil || h.slotless && h.countedAs().answer != nil {
		r.lendSeatIfDue(h)
		for a := range h.abandoned {
			if !a.isAwaited() {
				evicted = append(evicted, a)
			}
		}
	}
	if !h.slotless && h.away && h.asleep.Load() && h.operands.Load() == 0 {
		r.releaseSlot(h) // and ask again, behind the handlers that the seat's occupant may be waiting for
	}
	return evicted
}

func (r *run) lendSeatIfDue(h *handler) {
	if h.ownHeld != nil && len(h.waits) > 0 && h.stalledFor >= patience {
		h.countedAs().lendsSeat = true
		r.update(h)
	}
}

func (a *ask) isAwaited() bool { return !a.settled && len(a.waits) > 0 }

func (h *handler) hasGivenUpOn(a *ask) bool {
	lostRace, abandoned := h.abandoned[a]
	return lostRace && h.stalledFor >= grace || (abandoned || h.timedOut) && h.stalledFor >= patience
}
