package core

import (
	"sync"
	"sync/atomic"
	"time"
)

// keyWaiter is a task that waits for a computation that another has begun.
type keyWaiter struct {
	task        *Task
	computation *Computation
	wake        chan struct{} // nudged when the computation finishes or loses its asker, or the waiter is on a cycle

	// The waiter's alone.
	cyclic              *atomic.Bool  // whether the table has had a cycle
	wants               bool          // it is counted in the computation's status
	blockingCallerSince time.Duration // when it saw that the asker had ended; zero until then
	mustRollBack        bool
	cycleErr            error
}

// maxCallerDelay is how long waiters that are not required may keep an asker that has ended from returning.
const maxCallerDelay = time.Second

// Await returns when t is to look for c's key again, or else the error of a cycle. cyclic says whether c's table has had one.
func (c *Computation) Await(t *Task, cyclic *atomic.Bool) error {
	c.status.Add(oneWaiter)
	onOwnStack := c.worker.isOwner()
	if !onOwnStack && c.spinUntilFinished() {
		return nil // the count of a finished computation no longer matters
	}
	w := &keyWaiter{task: t, computation: c, wake: make(chan struct{}, 1), cyclic: cyclic, wants: true}
	if w.wait(onOwnStack); w.mustRollBack {
		t.rollBack()
	}
	return w.cycleErr
}

// spinUntilFinished spins for less than it would cost to park and be woken.
func (c *Computation) spinUntilFinished() bool {
	for range joinLooks {
		if c.isFinished() {
			return true
		}
		spinBriefly()
	}
	return false
}

// wait returns when the computation has finished, the task has ended, or it has found itself on a cycle.
func (w *keyWaiter) wait(onOwnStack bool) {
	t, c := w.task, w.computation
	defer w.stopWanting()
	defer c.waiters.Add(w).Remove()
	if entry := c.addReader(t); entry != nil {
		defer entry.Remove()
	}
	// A search takes time in proportion to t's depth, and most waits are short. So it is put off unless a cycle is likely.
	if c.isFinished() || onOwnStack && w.isOnCycle() || w.cyclic.Load() && t.keyWaits().try(w.isOnCycle) {
		return
	}
	guard, owner := GuardOf(t), GuardOf(&c.Task)
	if guard == nil || owner == nil || owner == guard {
		t.sleepForKey(w.wake, w.isOver)
		return
	}
	over := false
	t.sleepForKey(w.wake, func(nudged bool) bool { // for a short wait, a handler does not give up its worker
		over = w.isOver(nudged)
		return true
	})
	if !over && !t.Ended() {
		guard.AwaitKey(t, owner, c.isFinished, func() { t.recheckUntil(w.wake, w.isOver) })
	}
}

// isOver reconsiders the wait, after a nudge or when the timer has fired.
func (w *keyWaiter) isOver(nudged bool) bool {
	t, c := w.task, w.computation
	if c.isFinished() {
		return true
	}
	// An asker that has ended is held up while c goes on, and so is its join. A waiter that is not required may be
	// waiting for that very join to discard it, and c might never finish. Nor does c go on for work of its own.
	if w.wants && c.status.Load()&callerEnded != 0 {
		if w.blockingCallerSince == 0 {
			if w.blockingCallerSince = now(); t.isAtOrUnder(&c.Task) {
				w.stopWanting()
			}
		} else if now()-w.blockingCallerSince >= maxCallerDelay && !demandFor(t, nil).isDemanded {
			w.stopWanting()
		}
	}
	if nudged {
		return w.isOnCycle()
	}
	return t.keyWaits().try(w.isOnCycle)
}

func (w *keyWaiter) stopWanting() {
	if w.wants {
		w.wants = false
		w.computation.dropWaiter()
	}
}

func (w *keyWaiter) isOnCycle() bool {
	if w.mustRollBack, w.cycleErr = w.computation.resolveCycle(w.task); w.mustRollBack || w.cycleErr != nil {
		w.cyclic.Store(true)
		return true
	}
	return false
}

func (t *Task) isAtOrUnder(top *Task) bool {
	for t != nil && t != top {
		t = t.above()
	}
	return t != nil
}

// searchLimiter keeps the searches of one call's waiters to a small share of one processor. There may be
// thousands of waiters, and the search of each may pass all the others.
type searchLimiter struct {
	mu    sync.Mutex
	ended atomicTime    // the last search that found nothing
	pause time.Duration // how long after that the next must wait
}

// try calls search and reports what that does, or reports false if it is too soon.
func (r *searchLimiter) try(search func() bool) bool {
	const restFactor = 8
	r.mu.Lock()
	defer r.mu.Unlock()
	began := now()
	if r.ended.ageAt(began) < r.pause {
		return false
	}
	if search() {
		return true
	}
	ended := now()
	r.ended.set(ended)
	r.pause = restFactor * (ended - began)
	return false
}

// isWaitedFor reports whether t is part of a computation for which required work may be waiting.
// Such work does not yield, however speculative its asker is.
func (t *Task) isWaitedFor() bool {
	return t.env.tree.inComputation && keySleepers.Load() > 0 && demandFor(t, nil).isDemanded
}
