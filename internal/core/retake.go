package core

import (
	"sync/atomic"
	"time"
)

// A holder may block without saying so, perhaps on a lock of a goroutine that waits for a token. So while tokens are held, a timer
// looks at the holders. One that has not reached a checkpoint for long loses its token, and its pool gets a spare place.
// Nothing stops it from going on, but at its next checkpoint it waits for a token again.
//
// Only the counts of the whole process tell a blocked holder from one in a long leaf. If fewer goroutines are active than there are
// holders, one is blocked. If more are, nothing is known, and if just as many, they are most likely in leaves.

// retaker is a SharedLimit's. Its lock guards it.
type retaker struct {
	timer     *time.Timer   // nil while no token is held
	timers    int           // how many there have been
	retakenAt time.Duration // zero if no token has been
}

const (
	lookPeriod = time.Millisecond
	// A holder is suspect once it has missed so many looks, which a pause of the whole process cannot bring about.
	// It takes fewer for a while after one was blocked, as others are likely to be, and in the item of a limited call.
	patientLooks, hastyLooks = int(minFixedStall / lookPeriod), 2
	hastyPeriod              = time.Second
	// maxLeaf is when a holder loses its token in any case, since it may be spinning on a lock.
	maxLeaf = maxParked * minFixedStall
)

func (s *SharedLimit) startWatching() {
	if s.timer == nil {
		s.timers++
		id := s.timers
		s.timer = time.AfterFunc(lookPeriod, func() { s.look(id) })
	}
}

func (s *SharedLimit) stopWatching() {
	s.timer.Stop()
	s.timer = nil
}

// look is the function of the timer id.
func (s *SharedLimit) look(id int) {
	s.mu.Lock()
	suspects, holders := s.findSuspects(id), int32(len(s.holders))
	s.mu.Unlock()
	if len(suspects) == 0 {
		return
	}
	patience := maxLeaf
	if fewerAreActive(holders) {
		patience = 0
	} else if !fewerAreActive(holders + 1) {
		patience = slowPeriod
	}
	for _, h := range suspects {
		if s.retake(h, patience) && h.client.pool.hasWork() {
			h.client.pool.startSearcher(nil)
		}
	}
}

// findSuspects also summons each holder that is slow to reach a checkpoint, and sets the timer again.
func (s *SharedLimit) findSuspects(id int) (suspects []*holder) {
	if s.timer == nil || s.timers != id {
		return nil
	}
	s.timer.Reset(lookPeriod)
	at, usual := now(), patientLooks
	if s.retakenAt != 0 && at-s.retakenAt < hastyPeriod {
		usual = hastyLooks
	}
	for _, h := range s.holders {
		if h.alive.Swap(false) {
			h.seenAt, h.missed = at, 0
			continue
		}
		h.worker.Load().summon()
		if h.missed++; h.missed%usual == 0 || h.missed == hastyLooks && h.blocking.Load() != nil {
			suspects = append(suspects, h)
		}
	}
	return suspects
}

// summon has w's next fork or item read the clock, though its work was dense and is now elided. Any goroutine may call it.
func (w *Worker) summon() {
	w.summoned.Store(true)
	w.permit.Load().interrupt()
	w.ask() // which ends a sprint
}

// retake takes the token of h, if that has still not reached a checkpoint, for at least patience.
func (s *SharedLimit) retake(h *holder, patience time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := now()
	if !h.held.Load() || h.missed == 0 || h.alive.Load() || at-h.seenAt < patience {
		return false
	}
	if d := h.blocking.Load(); d != nil {
		d.blocks.Store(true)
	} else {
		s.retakenAt = at
	}
	if p := h.client.pool; p.isElastic() && int(p.places()) < s.size+maxSpares && !threadsAreScarce() {
		h.hasSpare = true
		p.limit.Inc()
	}
	s.takeFrom(h)
	return true
}

func (h *holder) returnSpare() {
	if h.hasSpare {
		h.hasSpare = false
		h.client.pool.limit.Dec()
	}
}

// A BlockDetector runs the items of one limited call. People set a limit for I/O, which must not hold the tokens of
// a SharedLimit. So once one item has been found blocked, the rest run as if in Blocking. The zero value is ready.
type BlockDetector struct{ blocks atomic.Bool }

// Run calls item, which runs under t on the goroutine that owns t.
func (d *BlockDetector) Run(t *Task, item func()) {
	switch h := t.worker.holder; {
	case h == nil || !t.env.pool.limiting().isElastic():
		item()
	case d.blocks.Load():
		UserBlocking(t, item)
	default:
		defer h.blocking.Store(h.blocking.Swap(d))
		item()
	}
}
