package core

import "sync/atomic"

// waiterCounts counts the waiters of one kind, in a call and the Runs nested in it.
//
// A waiter that releases its slot brings another thief. For two kinds of wait, that thief is likely to end up
// in the same wait, and so on without bound: deep work (see deepwork.go), and waits for the keys of a memo
// table. So only a few such waiters release their slots. The others hold theirs, as if they were computing.
type waiterCounts struct {
	released atomic.Int32 // waiters that have released their slots
	holding  atomic.Int32 // waiters that hold on to their slots
}

// A countedWaiter is one waiter's part in a waiterCounts. Only that waiter uses it.
type countedWaiter struct {
	counts   *waiterCounts
	released bool
}

// add counts a waiter that holds its slot. The caller must call remove on the result.
func (c *waiterCounts) add() countedWaiter {
	c.holding.Add(1)
	return countedWaiter{counts: c}
}

// tryRelease reports whether w may release its slot, which it may if fewer than limit waiters have released
// theirs. If so, it counts w as released.
func (w *countedWaiter) tryRelease(limit int64) bool {
	if int64(w.counts.released.Add(1)) > limit {
		w.counts.released.Add(-1)
		return false
	}
	w.counts.holding.Add(-1)
	w.released = true
	return true
}

func (w *countedWaiter) remove() {
	if w.released {
		w.counts.released.Add(-1)
	} else {
		w.counts.holding.Add(-1)
	}
}

// waitersHoldSlots reports whether waiters are holding slots in order to keep thieves away. The monitor must
// then add no extra slots.
func (s *scheduler) waitersHoldSlots() bool {
	return s.deep.holding.Load() >= maxHoldingWaiters || s.keyWaits.holding.Load() > 0
}
