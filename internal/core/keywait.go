package core

import (
	"sync/atomic"
	"time"
)

// keyWaiter is a task that waits for a computation that another has begun.
type keyWaiter struct {
	task *Task
	wake chan struct{} // nudged when the computation has finished, or the waiter is on a cycle
}

const (
	// A waiter first reconsiders its wait after firstLook, and then after twice as long each time.
	firstLook = time.Millisecond
	// patience is about how long a waiter keeps its place at most, or holds up another's asker without being required.
	patience = time.Second
	// lendersPerPlace is how many of a call's waiters lend their places at once.
	lendersPerPlace = 4
)

// Await returns when t is to look for c's key again, or else the error of a cycle. cyclic says whether c's table has had one.
func (c *Computation) Await(t *Task, cyclic *atomic.Bool) error {
	speculativeCycle, err := c.waitUnlessCycle(t, cyclic)
	if speculativeCycle {
		t.retreat()
	}
	return err
}

// waitUnlessCycle returns when c has finished or t has ended, unless it finds that c is waiting for t.
func (c *Computation) waitUnlessCycle(t *Task, cyclic *atomic.Bool) (speculativeCycle bool, err error) {
	c.status.Add(oneWaiter)
	wants := true
	defer func() {
		if wants {
			c.dropWaiter()
		}
	}()
	onOwnStack := c.worker.Mine()
	if !onOwnStack && c.finishesSoon() {
		return false, nil
	}
	w := &keyWaiter{task: t, wake: make(chan struct{}, 1)}
	defer c.waiters.add(w).remove()
	if entry := c.addReader(t); entry != nil {
		defer entry.remove()
	}
	isOnCycle := func() bool {
		if speculativeCycle, err = c.judgeCycle(t); speculativeCycle || err != nil {
			cyclic.Store(true)
			return true
		}
		return false
	}
	// A search takes time in proportion to t's depth, and most waits are short. So it is put off if no cycle is likely.
	if c.isFinished() || (onOwnStack || cyclic.Load()) && isOnCycle() {
		return speculativeCycle, err
	}
	heldUp := false
	t.sleepForKey(w.wake, func(slept time.Duration) bool {
		// An asker that has ended is held up while c goes on, and so is its join. A waiter that is not
		// required may be waiting for that very join to discard it, and c might never finish.
		if wants && heldUp && slept >= patience && !demandFor(t, nil).required {
			wants = false
			c.dropWaiter()
		}
		heldUp = c.status.Load()&askerEnded != 0
		return c.isFinished() || isOnCycle()
	})
	return speculativeCycle, err
}

// finishesSoon spins for less than it would cost to park and be woken.
func (c *Computation) finishesSoon() bool {
	for range joinLooks {
		if c.isFinished() {
			return true
		}
		pause()
	}
	return false
}

// awaitRequired returns once t, which this goroutine is running, is required or has ended.
func (t *Task) awaitRequired() {
	waiter := newDeepWaiter()
	defer waiter.unregister()
	isRequired := func(time.Duration) bool { return demandFor(t, waiter).required }
	if !t.Ended() && !isRequired(0) {
		t.sleepForKey(waiter.wake, isRequired)
	}
}

// keyWaits counts the goroutines in sleepForKey of one call, and of those nested in it.
type keyWaits struct{ lending, keeping atomic.Int32 }

// keySleepers counts those of the process.
var keySleepers atomic.Int32

// sleepForKey returns when t has ended, or over reports true. It calls over after each nudge, with zero,
// and at ever longer intervals, with the length of the last.
//
// A waiter that lends its place brings another thief. Where keys depend on their neighbours, as in a table of edit
// distances, that thief soon waits too, and so on until each key has a goroutine. So only a few waiters lend at once.
// The others keep their places, and keep spares away, unless parked work needs a place or nothing at all is running.
func (t *Task) sleepForKey(wake <-chan struct{}, over func(slept time.Duration) bool) {
	p := t.env.pool
	for p.host != nil {
		p = p.host
	}
	keySleepers.Add(1)
	defer keySleepers.Add(-1)
	t.countWaiter(1)
	defer t.countWaiter(-1)
	t.pauseAndLend(nil, func(*loan) {
		waits := &p.keyWaits
		count, lent := &waits.keeping, (*loan)(nil)
		count.Add(1)
		defer func() {
			lent.end()
			count.Add(-1)
		}()
		lend := waits.lending.Load()/lendersPerPlace < p.places()
		interval := firstLook
		timer := time.NewTimer(interval)
		defer timer.Stop()
		for {
			if count == &waits.keeping && (lend || t.env.pool.yielders.count.Load() > 0 || t.env.pool.ready.inUse()) {
				count.Add(-1)
				count = &waits.lending
				count.Add(1)
				lent = t.lend()
			}
			select {
			case <-t.Done():
				return
			case <-wake:
				if over(0) {
					return
				}
			case <-timer.C:
				if over(interval) {
					return
				}
				lend = count == &waits.keeping && (interval >= patience/2 || ProcessIsIdle())
				interval = min(2*interval, maxPause)
				timer.Reset(interval)
			}
		}
	})
}

// isWaitedFor reports whether t is part of a computation for which required work may be waiting.
// Such work does not yield, however speculative its asker is.
func (t *Task) isWaitedFor() bool {
	return t.env.tree.inComputation && keySleepers.Load() > 0 && demandFor(t, nil).required
}
