package core

import (
	"cmp"

	"github.com/tarai/tarai/internal/atom"
)

// A race is a loop of kind Racing. The item that finds a solution first in time wins, and aborts all the others.
// An item reports a solution by returning last as true, with no error.
//
// The loop's caller runs its items under a Branch (see branchstack.go), which a thief can abort without aborting
// the caller. Stolen items are not under that branch, so the winner's futures keep running.
//
// An item wins by lowering the loop's cutoff to zero, provided that the cutoff does not exclude the item itself.
// So at most one item wins, no item wins after a panic to its left has aborted it, and no later panic aborts the
// winner. The winner then aborts all the other items, by the protocol of [loopCutoff]. If the rest of the loop has
// been stolen, the caller's own item competes in the same way.

// race is the part of an orderedLoop that only a race uses.
type race struct {
	passed atom.Link[loopItem] // the last item that was delivered and did not end the race; the winner aborts those after it
	winner *loopItem           // nil if none or the caller's own item won; read once the loop's job has closed
	err    error               // the leftmost that was delivered; only the goroutine that has the turn may use it
}

// runRace is runPublished for a race of several items.
func runRace[X, R any, I Items[X, R]](f *publishedFork, style loopStyle, xs []X, items *I, end *loopEnd[R]) []X {
	t, w := f.task, f.task.worker
	branch := w.branches.open(t)
	defer func() {
		w.discardUnjoined(f.depth) // first, because a thief may abort the branch until that thief has stopped
		// A solution or an error may refer to the branch as a context. A later race must not abort that.
		w.branches.close(f.entry == nil && !end.last && end.setAside == nil)
	}()
	style.caller = &branch.Task
	xs = runPublished(f, style.caller, style, xs, items, nil, end)
	if restIsPushed := w.deque.Depth() > f.depth; end.last && restIsPushed {
		if l := t.claimOwnWin(f.depth); l != nil {
			joinOrderedLoop[X](l, t, f.depth, nil, end)
		}
	}
	return xs
}

// claimOwnWin is called when an item that the loop's caller t ran has found a solution. It returns nil if that
// item has won. If a stolen item won sooner, it returns the stolen rest of the loop, which t must join.
func (t *Task) claimOwnWin(depth uint32) *orderedLoop {
	w := t.worker
	j := w.takeBack(depth)
	if j == nil {
		w.cells[depth].reset()
		w.scheduler.counters.add(abortedBeforeStart)
		return nil
	}
	// The caller's items are to the left of all stolen ones, so they may all count as index zero.
	if l := j.body.(*orderedLoop); l.cutoff.lowerUnlessExcluded(0, 0).isEmpty() {
		return l
	}
	return nil
}

// raceItemClosed is called by the helper that ran item, and acts on the item's outcome.
func (l *orderedLoop) raceItemClosed(item *loopItem) {
	if item.found() {
		l.tryToWin(item)
		return
	}
	if item.job.failure() != nil {
		l.endAt(item)
	}
	// Errors do not end a race, so this is what ends one whose context has ended.
	if item.job.Failed() && l.job.Ended() {
		l.givenUp.Store(true)
	}
}

// tryToWin is called for a stolen item that has found a solution.
func (l *orderedLoop) tryToWin(item *loopItem) {
	if excluded := l.cutoff.lowerUnlessExcluded(0, item.index); !excluded.isEmpty() {
		l.race.winner = item
		l.style.caller.Abort()
		l.race.passed.Load().next.Load().abortInRange(excluded, item)
	}
}

// deliverToRace delivers a closed item. A solution or a panic ends the delivery, and an error is set aside.
func (l *orderedLoop) deliverToRace(item *loopItem) {
	if item.found() || item.job.Failed() && item.job.failure() != nil {
		l.outcome = item.job
	} else if l.race.passed.Store(item); l.race.err == nil {
		l.race.err = item.job.err()
	}
}

// finishRace is called by the loop's caller t once the loop's job has closed. If a stolen item has won, or t has
// ended, it sets status and reports true. It then drops any item's panic. An item further left was stopped early
// and might have found a solution, in which case the serial program would never have reached that panic.
func (l *orderedLoop) finishRace(t *Task, status *loopStatus) bool {
	status.setAside = cmp.Or(status.setAside, l.race.err)
	if winner := l.race.winner; winner != nil {
		winner.job.Commit()
		status.last = true
	} else if status.err = t.Check(); status.err == nil {
		return false
	}
	if l.outcome != nil {
		l.outcome.dropPanic(l.outcome.failure())
	}
	return true
}
