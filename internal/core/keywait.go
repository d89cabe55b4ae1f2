package core

import (
	"sync"
	"sync/atomic"
	"time"
)

// A keyWaiter is a task that waits for a computation which another task has begun.
type keyWaiter struct {
	task        *Task
	computation *Computation
	wake        chan struct{} // receives when the computation finishes, its caller ends, or the waiter is on a cycle

	// Only the waiter's goroutine uses these.
	cyclic              *atomic.Bool  // whether the table has had a cycle
	wants               bool          // it is counted in the computation's status
	blockingCallerSince time.Duration // when it saw that the caller had ended; zero until then
	mustRollBack        bool
	cycleErr            error
}

// maxCallerDelay is how long waiters that are not demanded may keep a computation going after its caller has ended.
const maxCallerDelay = time.Second

// Await waits for c on behalf of t. It returns nil when t should look up c's key again, or the error of a cycle.
// cyclic records whether c's table has ever had a cycle.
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

// spinUntilFinished spins for less time than it would cost to park and be woken, and reports whether c has
// finished.
func (c *Computation) spinUntilFinished() bool {
	for range joinLooks {
		if c.isFinished() {
			return true
		}
		spinBriefly()
	}
	return false
}

// wait returns when the computation has finished, the waiter's task has ended, or the waiter is on a cycle.
// onOwnStack says that the computation is running on the waiter's own goroutine.
func (w *keyWaiter) wait(onOwnStack bool) {
	t, c := w.task, w.computation
	defer w.stopWanting()
	defer c.waiters.Add(w).Remove()
	if entry := c.addReader(t); entry != nil {
		defer entry.Remove()
	}
	// A search for a cycle takes time in proportion to t's depth, and most waits are short. So it is put off unless
	// a cycle is likely.
	if c.isFinished() || onOwnStack && w.isOnCycle() || w.cyclic.Load() && t.keyWaits().try(w.isOnCycle) {
		return
	}
	guard, owner := GuardOf(t), GuardOf(&c.Task)
	if guard == nil || owner == nil || owner == guard {
		t.sleepForKey(w.wake, w.isOver)
		return
	}
	over := false
	t.sleepForKey(w.wake, func(woken bool) bool { // a pool's handler keeps its worker during a short wait
		over = w.isOver(woken)
		return true
	})
	if !over && !t.Ended() {
		guard.AwaitKey(t, owner, c.isFinished, func() { t.recheckUntil(w.wake, w.isOver) })
	}
}

// isOver reports whether the wait should end. It is called when the waiter has been woken, or its timer has fired.
func (w *keyWaiter) isOver(woken bool) bool {
	t, c := w.task, w.computation
	if c.isFinished() {
		return true
	}
	// A caller that has ended cannot return while c goes on, and so its join cannot either. If this waiter is not
	// demanded, that very join may be what will discard it, and c may never finish. So it stops wanting c after a
	// while. A waiter that is itself under c stops at once.
	if w.wants && c.status.Load()&callerEnded != 0 {
		if w.blockingCallerSince == 0 {
			if w.blockingCallerSince = now(); t.isAtOrUnder(&c.Task) {
				w.stopWanting()
			}
		} else if now()-w.blockingCallerSince >= maxCallerDelay && !demandFor(t, nil).isDemanded {
			w.stopWanting()
		}
	}
	if woken {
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

// isOnCycle searches for a cycle, and reports whether the waiter must therefore fail or roll back.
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

// A searchLimiter keeps the searches for cycles in one top-level call to a small share of one processor. There may
// be thousands of waiters, and the search of each may visit all the others.
type searchLimiter struct {
	mu    sync.Mutex
	ended atomicTime    // the end of the last search that found nothing
	pause time.Duration // how long after that the next search may begin
}

// try calls search and returns its result, or returns false if it is too soon for another search.
func (l *searchLimiter) try(search func() bool) bool {
	const pauseFactor = 8
	l.mu.Lock()
	defer l.mu.Unlock()
	began := now()
	if l.ended.ageAt(began) < l.pause {
		return false
	}
	if search() {
		return true
	}
	ended := now()
	l.ended.set(ended)
	l.pause = pauseFactor * (ended - began)
	return false
}

// isWaitedFor reports whether t is part of a computation for which demanded work may be waiting. Such a task does
// not yield, however speculative its caller is.
func (t *Task) isWaitedFor() bool {
	return t.env.tree.inComputation && keySleepers.Load() > 0 && demandFor(t, nil).isDemanded
}
