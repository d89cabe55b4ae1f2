package core

import (
	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
)

// A waiter makes the latch, sets the latched bit and reads closed in one step.
// The closer sets closed and reads latched in one step. Whichever comes second
// sees the other: either the waiter does not wait, or the closer closes the latch.

var alreadyClosed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (t *Task) latch() chan struct{} {
	e := t.ensureDetails()
	if e.latch.Load() == nil {
		c := make(chan struct{})
		e.latch.CompareAndSwap(nil, &c)
	}
	return *e.latch.Load()
}

// whenClosed returns a channel that is closed once j is.
func (j *Job) whenClosed() <-chan struct{} {
	for {
		state := j.state.Load()
		switch {
		case state&hasWaiter != 0:
			return j.latch()
		case state&closed != 0:
			return alreadyClosed
		}
		latch := j.latch()
		if j.state.CompareAndSwap(state, state|hasWaiter) {
			return latch
		}
	}
}

// spinUntilClosed spins for less than it would cost to park and be woken, and only until there
// is work that the waiter's place could go to.
func (j *Job) spinUntilClosed() bool {
	looks := joinLooks
	switch state := j.state.Load(); {
	case state&claimed == 0:
		return false // its goroutine is most likely queued behind this one
	case state&fromCell == 0:
		looks /= 8 // it may be waiting for I/O, or for this processor
	}
	for look := range looks {
		if j.Closed() {
			return true
		}
		if p := j.env.scheduler; p == nil || look > 0 && p.hasWork() {
			break
		}
		spinBriefly()
	}
	return false
}

// Wait returns once j has closed, lending the waiter's place meanwhile. It runs
// nothing else on this stack, so that a lock held across it is safe.
func (j *Job) Wait(waiter *Task) {
	if th := j.recorder(); th != nil {
		j.recordWait(th, func() { j.Wait(waiter) })
	} else if !j.spinUntilClosed() {
		j.sleep(waiter, j.whenClosed(), nil, j.blockedWaitFor(nil, waiter, false)) //nolint:staticcheck // a join has no reader
	}
}

// sleep lends the waiter's place until t's latch, or the other channel, is closed.
func (t *Task) sleep(waiter *Task, latch, other <-chan struct{}, n *blockedWait) {
	atom.Read(t)
	if isClosed(latch) {
		return
	}
	waiter.waitWithoutSlot(func(loan *slotHandoff) {
		slot := &t.ensureDetails().handoff
		slot.Store(loan)
		atom.Read(t)
		n.begin()
		select {
		case <-latch:
		case <-other:
		}
		n.end()
		slot.CompareAndSwap(loan, nil)
	})
}

// waitWithoutSlot calls wait, which runs none of the user's code, and lends t's place meanwhile. t may be nil.
func (t *Task) waitWithoutSlot(wait func(*slotHandoff)) { t.waitReleasing(t, wait) }

// waitReleasing is waitWithoutSlot, except that it lends the place of lender, which is t or nil.
func (t *Task) waitReleasing(lender *Task, wait func(*slotHandoff)) {
	if timeline := timelineOf(t); timeline != nil {
		timeline.Pause()
		defer timeline.Resume()
	}
	defer t.releaseToken().end() // after the guard, which may wait too
	if guard := t.guard(); guard != nil {
		guard.Leave()
		defer guard.Enter(t)
	}
	loan := lender.releaseSlot()
	wait(loan)
	loan.end()
}

// wake closes t's latch. It first takes back the sleeper's place for it, so that a
// thief who wakes its joiner retires, rather than start one task too many.
func (t *Task) wake() {
	latch := t.latch()
	t.ensureDetails().handoff.Load().end()
	atom.Write(t)
	close(latch)
}

// wakeUp wakes the receiver of c, which has room for one value, or else keeps it from sleeping next time.
func wakeUp(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// spinBriefly burns about a tenth of a microsecond without touching shared memory.
//
//go:noinline
func spinBriefly() {
	var local atomic.Int32
	for range 256 {
		local.Load()
	}
}
