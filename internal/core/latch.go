package core

import "github.com/tarai/tarai/internal/atom"

// A waiter makes the latch, sets the latched bit and reads closed in one step.
// The closer sets closed and reads latched in one step. Whichever comes second
// sees the other: either the waiter does not wait, or the closer closes the latch.

var alreadyClosed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (t *Task) latch() chan struct{} {
	e := t.more()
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
		case state&latched != 0:
			return j.latch()
		case state&closed != 0:
			return alreadyClosed
		}
		latch := j.latch()
		if j.state.CompareAndSwap(state, state|latched) {
			return latch
		}
	}
}

// closesSoon spins for less than it would cost to park and be woken.
func (j *Job) closesSoon() bool {
	const looks = 8
	for range looks {
		if j.Closed() {
			return true
		}
		if atom.Exploring {
			break
		}
		pause()
	}
	return false
}

// Wait returns once j has closed, lending the waiter's place meanwhile. It runs
// nothing else on this stack, so that a lock held across it is safe.
func (j *Job) Wait(waiter *Task) {
	if !j.closesSoon() {
		done := j.whenClosed()
		waiter.lend(func() { <-done })
	}
}

// pause burns about a tenth of a microsecond without touching shared memory.
//
//go:noinline
func pause() (sum int) {
	for i := range 200 {
		sum ^= i
	}
	return sum
}
