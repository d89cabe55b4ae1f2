package pool

import (
	"fmt"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/goruntime"
)

// The rules in suspend.go can leave a handler and a unit waiting for each other. This is called a stall. The pool
// cannot distinguish a stall from a long computation, so a timer decides. There are three cases:
//
//   - A unit that cannot be migrated has the worker or the permit that a handler needs, and the handler that
//     asked for the unit has stopped reading its answer. That handler cannot abort the unit until it is resumed,
//     so the pool aborts it. This is called eviction.
//   - As before, but the handler that asked is still reading the answer on another goroutine. From then on, the
//     handlers of its kind run without their workers while they have outstanding answers.
//   - A handler keeps a worker or a permit that its outstanding answer needs, and seems to be blocked in a way
//     that the scheduler does not see. From then on, the handlers of its kind give up that worker or permit too.
//
// Everything in this file needs run.mu, unless it takes the lock itself.
const (
	// stallTimeout is how long a handler waits before the pool takes it to be stalled.
	stallTimeout = 2 * time.Second
	// The timer first fires after firstStallCheck. Its later delays double, up to maxStallCheck.
	firstStallCheck = stallTimeout / 32
	maxStallCheck   = stallTimeout / 2
	// longStallTimeout applies where a mistake does more harm: in giving up a permit, and in evicting a unit whose
	// answer was never read.
	longStallTimeout = 5 * stallTimeout
	// A handler seems blocked only while the process is idle, or else after busyStallTimeout.
	busyStallTimeout = 30 * stallTimeout
)

// An evictionHistory says what has happened after evicting the asks of one kind's handlers.
type evictionHistory uint8

const (
	noEvictionsYet evictionHistory = iota
	// evictionsHarmless means that a handler has finished without reading its evicted ask. Later asks are evicted
	// after only firstStallCheck.
	evictionsHarmless
	// evictionsHarmful means that a handler has read an evicted ask.
	evictionsHarmful
)

var errEvicted = fmt.Errorf("pool: the unit was aborted because it kept a handler from its worker or its limit, "+
	"after its asker had stopped waiting for it: %w", core.ErrAborted)

// mayStall reports whether h is in a state that only the timer may be able to end.
func (h *handler) mayStall() bool {
	switch {
	case !h.suspended:
		return len(h.waits) > 0
	case h.isHeld() && (len(h.waits) > 0 || len(h.abandoned) > 0 || h.gaveUp):
		return true
	}
	return h.keepsNeededPermit() || !h.lacksPermit && h.wantsWorker() && h.kind().limited
}

// keepsNeededPermit reports whether h has a permit that its outstanding answers may need.
func (h *handler) keepsNeededPermit() bool {
	k := h.kind()
	return !h.lacksPermit && len(h.waits) > 0 && k.limited && h.run.backend.mayBeRecursive(k)
}

// watchForStall starts or stops h's timer, so that it runs for as long as h may be stalled.
func (h *handler) watchForStall() {
	if !h.mayStall() {
		h.stopStallTimer()
		return
	}
	if h.timer != nil {
		return
	}
	var timer *time.Timer
	delay := min(max(h.stalledFor, firstStallCheck), maxStallCheck)
	timer = time.AfterFunc(delay, func() {
		r := h.run
		r.mu.Lock()
		var evicted []*ask
		if h.timer == timer {
			h.timer = nil
			h.stalledFor += delay
			evicted = r.checkStall(h)
		}
		r.mu.Unlock()
		for _, a := range evicted {
			a.job.AbortFuture() // takes the lock
		}
	})
	h.timer = timer
}

func (h *handler) stopStallTimer() {
	if h.timer != nil {
		h.timer.Stop()
	}
	h.timer, h.stalledFor = nil, 0
}

// checkStall is called each time h's timer fires. It applies the remedies that are due, and returns the evicted
// asks, which the caller must abort.
func (r *run) checkStall(h *handler) (evicted []*ask) {
	k := h.kind()
	if h.suspended && h.isHeld() {
		r.requestMigration(h.worker)
	}
	blocked := !h.isHeld() && h.seemsBlocked()
	if blocked && h.stalledFor >= longStallTimeout && h.keepsNeededPermit() {
		k.recursive, k.sharesPermit = true, k.sharesPermit || h.untrackedWaits == 0
		r.updateSuspended(k)
	}
	if h.suspended {
		evicted = r.backend.resolveStall(h)
	} else if blocked || h.mainSleeps.Load() || k.sharesWorker {
		k.sharesWorker = k.sharesWorker || !h.mainSleeps.Load()
		r.suspend(h)
		return nil
	}
	for _, a := range evicted {
		a.evicted.Store(true)
		a.asker.hasEvicted = true
	}
	r.update(h)
	return evicted
}

// seemsBlocked reports whether h has long been waiting for a unit that is not running, while h does not appear to
// be computing either.
func (h *handler) seemsBlocked() bool {
	isNotRunning := func(w *wait) bool { return w.ask.answerer == nil || w.ask.answerer.suspended }
	return h.stalledFor >= stallTimeout && slices.ContainsFunc(h.waits, isNotRunning) &&
		(goruntime.ProcessIsIdle() || h.stalledFor >= busyStallTimeout)
}

// shareWorkerIfDue sets sharesWorker for h's kind, if h's main goroutine has been held for stallTimeout while
// another of h's answers is outstanding.
func (r *run) shareWorkerIfDue(h *handler) {
	if h.mainHeld != nil && len(h.waits) > 0 && h.stalledFor >= stallTimeout {
		h.kind().sharesWorker = true
		r.update(h)
	}
}

func (a *ask) isAwaited() bool { return !a.settled && len(a.waits) > 0 }

// hasGivenUpOn reports whether h's ask a, for which no goroutine is waiting, is due to be evicted.
func (h *handler) hasGivenUpOn(a *ask) bool {
	if _, abandoned := h.abandoned[a]; !abandoned {
		return h.gaveUp && h.stalledFor >= longStallTimeout
	}
	return h.stalledFor >= stallTimeout || h.stalledFor >= firstStallCheck && h.kind().evictions == evictionsHarmless
}

func (r *run) noteEvictedAskWasRead(a *ask) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a.asker.kind().evictions = evictionsHarmful
}
