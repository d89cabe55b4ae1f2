package core

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// A holder may block without saying so, perhaps on a lock of a goroutine that waits for a token. So while tokens are held, a timer
// looks at the holders. One that has not reached a checkpoint for long loses its token, and its pool gets a spare place.
// Nothing stops it from going on, but at its next checkpoint it waits for a token again.
//
// Go does not say whether a given goroutine is blocked or in a long computation. It only counts the goroutines of the whole
// process that are active, which is running or ready to run. So the retaker compares that count with the number of holders:
//   - If it is smaller, some holder is blocked, and the suspects lose their tokens at once.
//   - If it is equal, the holders are most likely all computing, and a suspect keeps its token until maxWithoutCheckpoint.
//   - If it is larger, other goroutines are active and the count tells nothing. A suspect keeps its token until slowPeriod.

// retaker is a SharedLimit's. Its lock guards it.
type retaker struct {
	timer     *time.Timer   // nil while no token is held
	timers    int           // how many there have been
	retakenAt time.Duration // zero if no token has been
}

const (
	retakePeriod = time.Millisecond
	// A holder becomes a suspect when it has reached no checkpoint for slowSuspicion looks in a row. Looks are counted
	// rather than time, so that a pause of the whole process makes no suspects.
	slowSuspicion = int(minFixedStall / retakePeriod)
	// quickSuspicion replaces slowSuspicion where blocking is likely: in an item of a limited call, and for
	// quickSuspicionPeriod after another holder was found blocked.
	quickSuspicion, quickSuspicionPeriod = 2, time.Second
	// maxWithoutCheckpoint is when a holder loses its token in any case, since it may be spinning on a lock.
	maxWithoutCheckpoint = maxParked * minFixedStall
)

func (s *SharedLimit) startWatching() {
	if s.timer == nil {
		s.timers++
		id := s.timers
		s.timer = time.AfterFunc(retakePeriod, func() { s.inspectHolders(id) })
	}
}

func (s *SharedLimit) stopWatching() {
	s.timer.Stop()
	s.timer = nil
}

// inspectHolders is the function of the timer id.
func (s *SharedLimit) inspectHolders(id int) {
	s.mu.Lock()
	suspects, holders := s.findSuspects(id), int32(len(s.holders))
	s.mu.Unlock()
	if len(suspects) == 0 {
		return
	}
	patience := maxWithoutCheckpoint
	if s.fewerAreBusy(holders) {
		patience = 0
	} else if !goruntime.FewerAreActive(holders + 1) {
		patience = slowPeriod
	}
	for _, h := range suspects {
		if s.retake(h, patience) && h.client.scheduler.hasWork() {
			h.client.scheduler.startSearcher(nil)
		}
	}
}

// fewerAreBusy is fewerAreActive, except that a goroutine which pauses for the network meanwhile counts as active.
func (s *SharedLimit) fewerAreBusy(n int32) bool {
	ended := s.pausesEnded.Load()
	if !goruntime.FewerAreActive(n) {
		return false
	}
	paused := s.pausesBegun.Load() - ended
	return paused == 0 || goruntime.FewerAreActive(n-paused)
}

// findSuspects also summons each holder that is slow to reach a checkpoint, and sets the timer again.
// A slow holder that does not need its token loses it at once, as it would drop it at its next checkpoint anyway.
func (s *SharedLimit) findSuspects(id int) (suspects []*tokenHolder) {
	if s.timer == nil || s.timers != id {
		return nil
	}
	s.timer.Reset(retakePeriod)
	at, usual := now(), slowSuspicion
	if s.retakenAt != 0 && at-s.retakenAt < quickSuspicionPeriod {
		usual = quickSuspicion
	}
	for _, h := range slices.Backward(s.holders) { // takeFrom moves only holders that have been visited
		if h.paused.Load() || h.checkedIn.Swap(false) {
			h.seenAt, h.missed = at, 0
			continue
		}
		h.worker.Load().requestCheckpoint()
		if h.missed++; h.optional && at-h.seenAt >= retakePeriod {
			s.takeFrom(h)
		} else if h.missed%usual == 0 || h.missed == quickSuspicion && h.blocking.Load() != nil {
			suspects = append(suspects, h)
		}
	}
	return suspects
}

// requestCheckpoint has w's next fork or item read the clock, though its work was dense and is now elided. Any goroutine may call it.
func (w *worker) requestCheckpoint() {
	w.checkpointRequested.Store(true)
	w.permit.Load().interrupt()
	w.deque.Ask() // which ends a sprint
}

// retake takes the token of h, if that has still not reached a checkpoint, for at least patience.
func (s *SharedLimit) retake(h *tokenHolder, patience time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := now()
	if !h.held.Load() || h.missed == 0 || h.paused.Load() || h.checkedIn.Load() || at-h.seenAt < patience {
		return false
	}
	if d := h.blocking.Load(); d != nil {
		d.reviewsLeft.Store(maxBusyReviews)
	} else {
		s.retakenAt = at
	}
	if p := h.client.scheduler; p.isElastic() && int(p.slots()) < s.size+maxExtraSlots && !goruntime.ThreadsAreScarce() {
		h.hasExtraSlot = true
		p.limit.Inc()
	}
	s.takeFrom(h)
	return true
}

func (h *tokenHolder) returnExtraSlot() {
	if h.hasExtraSlot {
		h.hasExtraSlot = false
		h.client.scheduler.limit.Dec()
	}
}

// A BlockDetector runs the items of one limited call. People set a limit for I/O, which must not hold the tokens of
// a SharedLimit. So once one item has been found blocked, the next ones give up their places and need no tokens.
// That ends if they turn out to compute, which shows as more active goroutines than the limit allows. The zero value is ready.
type BlockDetector struct {
	reviewsLeft atomic.Int32 // while it is positive, the items are taken to block
	reviewAt    atomic.Int64
}

// Items need tokens again once maxBusyReviews reviews in a row, at least reviewPeriod apart, have found too many goroutines
// active. One would not do, since items that block often wake together.
const maxBusyReviews, reviewPeriod = 4, 2 * retakePeriod

// Run calls item, which runs under t on the goroutine that owns t.
func (d *BlockDetector) Run(t *Task, item func()) {
	switch h := t.worker.holder; {
	case h == nil || !t.env.scheduler.limiting().isElastic():
		item()
	case d.itemsBlock(h.client.limit):
		UserBlocking(t, func() {
			h.waiting = false // the user did not say that it blocks, so it takes a token if it goes on to compute
			item()
		})
	default:
		defer h.blocking.Store(h.blocking.Swap(d))
		item()
	}
}

// itemsBlock reports whether the next item is taken to block, after a review if one is due.
func (d *BlockDetector) itemsBlock(s *SharedLimit) bool {
	if d.reviewsLeft.Load() <= 0 {
		return false
	}
	if at, due := int64(now()), d.reviewAt.Load(); at >= due && d.reviewAt.CompareAndSwap(due, at+int64(reviewPeriod)) {
		if !goruntime.FewerAreActive(int32(s.size) + 1) { // one may be a helper that the loop has just started
			return d.reviewsLeft.Add(-1) > 0
		}
		d.reviewsLeft.Store(maxBusyReviews)
	}
	return true
}
