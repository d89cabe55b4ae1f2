package core

import (
	"cmp"

	"github.com/tarai/tarai/internal/atom"
)

// A race is a loop of kind Racing: the first item in time to find a solution wins, and stops all the others.
// An item reports a find by returning last as true, with no error.
//
// The loop's caller runs its items under a branch (see branchstack.go), which a thief can abort without
// aborting the caller. Stolen items are not under that branch, so the winner's futures go on.
//
// An item wins by lowering the crew's cutoff to zero, from a value above its own index. So at most one wins, none
// wins that a panic to its left has aborted, and no later panic aborts the winner. The winner then aborts the items
// that are listed. A member appends an item and then reads cutoff, so each is aborted by one or the other.
// The caller competes in the same way, if the rest of its loop has been stolen.

// race is what a crew has besides if its loop is one.
type race[X, R any] struct {
	delivered atom.Pointer[item[X, R]] // the winner looks no further left than this
	winner    *item[X, R]              // read once the crew has closed; nil if the loop's caller won
	err       error                    // the leftmost that was delivered; it goes with the crew's turn
}

// deliver passes over an item that has not ended the race.
func (r *race[X, R]) deliver(it *item[X, R]) {
	if r.delivered.Store(it); r.err == nil {
		r.err = it.err()
	}
}

// runRace is runPublished for a race of several items.
func runRace[X, R any, I Items[X, R]](f *publishedFork, style loopStyle, xs []X, items *I, end *loopEnd[R]) []X {
	t, w := f.task, f.task.worker
	branch := w.branches.open(t)
	defer func() {
		w.discardUnjoined(f.depth) // first, since a thief may abort the branch until it has stopped
		// A find or an error may carry the branch out as a context, which no later race may then abort.
		w.branches.close(f.entry == nil && !end.last && end.setAside == nil)
	}()
	style.caller = &branch.Task
	xs = runPublished(f, style.caller, style, xs, items, nil, end)
	if stillOnOffer := w.deque.Depth() > f.depth; end.last && stillOnOffer {
		finishOwnFind[X](t, f.depth, end)
	}
	return xs
}

// finishOwnFind is called when an item of the loop's caller t has found a solution. A stolen item may have found one sooner.
func finishOwnFind[X, R any](t *Task, depth uint32, end *loopEnd[R]) {
	w := t.worker
	if j := w.takeBack(depth); j == nil {
		w.cells[depth].reset()
		w.scheduler.counters.add(abortedBeforeStart)
	} else if c := j.body.(*orderedLoop[X, R]); !c.claimWin(0) {
		c.join(t, depth, nil, end)
	}
}

// claimWin reports whether the item at index has won. The caller's own items may all count as index zero.
func (c *orderedLoop[X, R]) claimWin(index int) bool {
	for old := c.cutoff.Load(); uint64(index) < old; old = c.cutoff.Load() {
		if c.cutoff.CompareAndSwap(old, 0) {
			return true
		}
	}
	return false
}

// tryToWin is called for a stolen item that has found a solution.
func (c *orderedLoop[X, R]) tryToWin(it *item[X, R]) {
	if !c.claimWin(it.index) {
		return
	}
	c.race.winner = it
	c.style.caller.Abort()
	for other := c.race.delivered.Load().next.Load(); other != nil; other = other.next.Load() {
		if other != it {
			other.Abort()
		}
	}
}

// endRace is called by the loop's caller t once the crew has closed. If a stolen item has won, or t has ended,
// it sets the outcome and reports true. It then drops any item's panic: an item further left was stopped
// early and might have found a solution, in which case the serial program would never reach that panic.
func (c *orderedLoop[X, R]) endRace(t *Task, end *loopEnd[R]) bool {
	end.setAside = cmp.Or(end.setAside, c.race.err)
	if winner := c.race.winner; winner != nil {
		winner.Commit()
		end.value, end.last = winner.value, true
	} else if end.err = t.Check(); end.err == nil {
		return false
	}
	if c.outcome != nil {
		c.outcome.dropPanic(c.outcome.failure())
	}
	return true
}
