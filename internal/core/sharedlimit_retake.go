package core

import (
	"slices"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// Retaking tokens.
//
// A holder may block without telling the scheduler, perhaps on a lock whose owner is waiting for a token.
// That would waste the token, or deadlock. So while any token is held, a timer inspects the holders. A holder
// that has reached no checkpoint for a while is a suspect, and may lose its token. Its scheduler then gets an
// extra slot. Nothing stops the holder from running on, but at its next checkpoint it waits for a token
// again.
//
// Go does not say whether a given goroutine is blocked or in a long computation. It only counts the active
// goroutines of the whole process: those that are running or ready to run. So the retaker compares that count
// with the number of holders:
//
//   - If the count is smaller, some holder is blocked, and the suspects lose their tokens at once.
//   - If it is equal, the holders are most likely all computing. A suspect keeps its token until
//     maxWithoutCheckpoint.
//   - If it is larger, other goroutines are active, and the count shows nothing. A suspect keeps its token
//     until slowPeriod.

// retaker is the part of a SharedLimit that retakes tokens. The limit's lock guards it.
type retaker struct {
	timer     *time.Timer   // nil while no token is held
	timers    int           // numbers the timers, so that one that was stopped too late does nothing
	retakenAt time.Duration // when a token was last retaken, outside a limited call; or zero
}

const (
	// retakePeriod is the time between two inspections.
	retakePeriod = time.Millisecond
	// A holder becomes a suspect when it has reached no checkpoint for slowSuspicion inspections in a row.
	// Counting inspections, and not time, means that a pause of the whole process makes no suspects.
	slowSuspicion = int(minFixedStall / retakePeriod)
	// quickSuspicion replaces slowSuspicion where blocking is likely: in an item of a limited call, and for
	// quickSuspicionPeriod after another holder has lost its token.
	quickSuspicion, quickSuspicionPeriod = 2, time.Second
	// After maxWithoutCheckpoint a holder loses its token in any case, because it may be spinning on a lock.
	maxWithoutCheckpoint = maxParked * minFixedStall
)

func (l *SharedLimit) startWatching() {
	if l.timer == nil {
		l.timers++
		id := l.timers
		l.timer = time.AfterFunc(retakePeriod, func() { l.inspectHolders(id) })
	}
}

func (l *SharedLimit) stopWatching() {
	l.timer.Stop()
	l.timer = nil
}

// inspectHolders retakes the tokens of holders that seem to be blocked. id is the number of the timer that
// calls it.
func (l *SharedLimit) inspectHolders(id int) {
	l.mu.Lock()
	suspects, holders := l.findSuspects(id), int32(len(l.holders))
	l.mu.Unlock()
	if len(suspects) == 0 {
		return
	}
	patience := maxWithoutCheckpoint
	if l.fewerAreBusy(holders) {
		patience = 0
	} else if !goruntime.FewerAreActive(holders + 1) {
		patience = slowPeriod
	}
	for _, h := range suspects {
		if l.retake(h, patience) && h.client.scheduler.hasWork() {
			h.client.scheduler.startSearcher(nil)
		}
	}
}

// fewerAreBusy is goruntime.FewerAreActive, except that a holder which pauses for the network meanwhile
// counts as active.
func (l *SharedLimit) fewerAreBusy(n int32) bool {
	ended := l.pausesEnded.Load()
	if !goruntime.FewerAreActive(n) {
		return false
	}
	paused := l.pausesBegun.Load() - ended
	return paused == 0 || goruntime.FewerAreActive(n-paused)
}

// findSuspects returns the suspects, and sets the timer again. It requests a checkpoint from each holder that
// has not reached one since the last inspection. If such a holder does not need its token, it loses the token
// at once, since it would release it at its next checkpoint anyway. l.mu must be held.
func (l *SharedLimit) findSuspects(id int) (suspects []*tokenHolder) {
	if l.timer == nil || l.timers != id {
		return nil
	}
	l.timer.Reset(retakePeriod)
	at, usual := now(), slowSuspicion
	if l.retakenAt != 0 && at-l.retakenAt < quickSuspicionPeriod {
		usual = quickSuspicion
	}
	for _, h := range slices.Backward(l.holders) { // takeFrom moves only holders that have been visited
		if h.paused.Load() || h.checkedIn.Swap(false) {
			h.seenAt, h.missed = at, 0
			continue
		}
		h.worker.Load().requestCheckpoint()
		h.missed++
		if h.optional && at-h.seenAt >= retakePeriod {
			l.takeFrom(h)
		} else if h.missed%usual == 0 || h.missed == quickSuspicion && h.blocking.Load() != nil {
			suspects = append(suspects, h)
		}
	}
	return suspects
}

// requestCheckpoint makes w's next fork or item read the clock, even if w is eliding them because its work
// used to be fine-grained. Any goroutine may call it.
func (w *worker) requestCheckpoint() {
	w.checkpointRequested.Store(true)
	w.permit.Load().interrupt()
	w.deque.Ask() // takes a loop of par off its fast path
}

// retake takes h's token if h has still reached no checkpoint, and has gone without one for at least
// patience. It reports whether it did.
func (l *SharedLimit) retake(h *tokenHolder, patience time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := now()
	if !h.held.Load() || h.missed == 0 || h.paused.Load() || h.checkedIn.Load() || at-h.seenAt < patience {
		return false
	}
	if d := h.blocking.Load(); d != nil {
		d.reviewsLeft.Store(maxBusyReviews)
	} else {
		l.retakenAt = at
	}
	if s := h.client.scheduler; s.isElastic() && int(s.slots()) < l.size+maxExtraSlots &&
		!goruntime.ThreadsAreScarce() {
		h.hasExtraSlot = true
		s.limit.Inc()
	}
	l.takeFrom(h)
	return true
}

// returnExtraSlot removes the slot that retake added for h, if any. The limit's lock must be held.
func (h *tokenHolder) returnExtraSlot() {
	if h.hasExtraSlot {
		h.hasExtraSlot = false
		h.client.scheduler.limit.Dec()
	}
}
