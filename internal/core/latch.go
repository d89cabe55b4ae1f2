package core

import (
	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
)

// A latch is a channel that is closed when its job closes. It is made only if somebody has to wait.
//
// A waiter makes the latch, and then sets hasWaiter and reads closed in one atomic step. The job's runner sets
// closed and reads hasWaiter in one atomic step. Whichever comes second sees the other's bit, so either the waiter
// does not wait, or the runner closes the latch.

var alreadyClosed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (t *Task) latch() chan struct{} {
	d := t.ensureDetails()
	if d.latch.Load() == nil {
		c := make(chan struct{})
		d.latch.CompareAndSwap(nil, &c)
	}
	return *d.latch.Load()
}

// whenClosed returns a channel that is closed when j closes.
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

// spinUntilClosed spins, and reports whether j has closed meanwhile. It spins for less time than it would cost to
// park and be woken, and it stops early if there is other work that could use the waiter's slot.
func (j *Job) spinUntilClosed() bool {
	looks := joinLooks
	switch state := j.state.Load(); {
	case state&claimed == 0:
		return false // the goroutine that will run j is most likely queued behind this one
	case state&fromCell == 0:
		looks /= 8 // a future may be waiting for I/O, or for this processor
	}
	for look := range looks {
		if j.Closed() {
			return true
		}
		if s := j.env.scheduler; s == nil || look > 0 && s.hasWork() {
			break
		}
		spinBriefly()
	}
	return false
}

// Wait returns once j has closed, and releases the waiter's slot meanwhile. It runs no other work on this
// goroutine, so the waiter may safely hold a lock.
func (j *Job) Wait(waiter *Task) {
	if th := j.recorder(); th != nil {
		j.recordWait(th, func() { j.Wait(waiter) })
	} else if !j.spinUntilClosed() {
		j.sleep(waiter, j.whenClosed(), nil, j.blockedWaitFor(nil, waiter, false)) //nolint:staticcheck // a join has no reader
	}
}

// sleep releases the waiter's slot and blocks until t's latch or the other channel is closed. blocked is nil unless
// a deadlock detector must know of the wait.
func (t *Task) sleep(waiter *Task, latch, other <-chan struct{}, blocked *blockedWait) {
	atom.Read(t)
	if isClosed(latch) {
		return
	}
	waiter.waitWithoutSlot(func(handoff *slotHandoff) {
		latest := &t.ensureDetails().handoff
		latest.Store(handoff)
		atom.Read(t)
		blocked.begin()
		select {
		case <-latch:
		case <-other:
		}
		blocked.end()
		latest.CompareAndSwap(handoff, nil)
	})
}

// waitWithoutSlot calls wait, which must run none of the user's code, and releases t's slot meanwhile. t may be
// nil.
func (t *Task) waitWithoutSlot(wait func(*slotHandoff)) { t.waitReleasing(t, wait) }

// waitReleasing calls wait, having told t's timeline, shared limit and guard that its goroutine is not running. It
// releases the slot of slotOwner, which is either t or nil.
func (t *Task) waitReleasing(slotOwner *Task, wait func(*slotHandoff)) {
	if timeline := timelineOf(t); timeline != nil {
		timeline.Pause()
		defer timeline.Resume()
	}
	defer t.releaseToken().end() // the token is taken back after the guard is entered, since that may wait too
	if guard := t.guard(); guard != nil {
		guard.Leave()
		defer guard.Enter(t)
	}
	handoff := slotOwner.releaseSlot()
	wait(handoff)
	handoff.end()
}

// wake closes t's latch. It first takes back the slot that the sleeper has released. A thief that wakes its joiner
// then finds no free slot and exits, rather than starting one task too many.
func (t *Task) wake() {
	latch := t.latch()
	t.ensureDetails().handoff.Load().end()
	atom.Write(t)
	close(latch)
}

// wakeUp wakes the goroutine that is receiving from c, which has a buffer of one. If none is, the next receive does
// not block.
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

// spinBriefly spends about a tenth of a microsecond without touching shared memory.
//
//go:noinline
func spinBriefly() {
	var local atomic.Int32
	for range 256 {
		local.Load()
	}
}
