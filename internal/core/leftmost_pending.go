package core

import "time"

// Pending operands.
//
// A deque gives a thief only its oldest cell, which is its rightmost. To reach a cell further left, the thief
// steals the older cells too, but does not run them. It puts them on the scheduler's list of pending
// operands, where any worker may claim them. Their owner may also claim one when it reaches the join. It then
// runs the operand itself, as if the cell had never been stolen.
//
// Invariant: the owner leaves a stolen cell alone until it has claimed the cell's list entry, or the cell's
// job has closed. So the thief may read the cell until it attaches the entry to the cell, and from then on
// only the worker that claims the entry may. An owner that finds no entry attached attaches tooLate. The cell
// is then stolen for good: if the thief was making an entry, another worker will claim it.

// A pendingOperand is a stolen cell that no worker is running yet.
type pendingOperand struct {
	operand    cell
	position   *position     // the position at which it will run
	eligibleAt time.Duration // a copy of cellHeader.eligibleAt
}

// tooLate is an entry that has been claimed already.
var tooLate = func() *waitEntry[pendingOperand] {
	e := new(waitEntry[pendingOperand])
	e.Claim()
	return e
}()

// newPendingOperand describes c, which the caller has just stolen from victim.
func newPendingOperand(c cell, victim *worker) pendingOperand {
	header := c.header()
	o := pendingOperand{operand: c, eligibleAt: header.eligibleAt}
	if !o.isOrdered() {
		o.position = victim.position
	} else if helper, ok := c.(*helperCell); ok {
		o.position = helper.loopPosition.child(afterAllItems, helper.loopPosition.searchBegan)
	} else {
		o.position = victim.position.child(keyOfCell(header.index), victim.searchBegan)
	}
	return o
}

// isOrdered reports whether o is taken leftmost first, and so has a position of its own.
func (o pendingOperand) isOrdered() bool { return isLeftmostFirst(o.eligibleAt) }

// isNonSpeculative reports whether the serial program is sure to run o.
func (o pendingOperand) isNonSpeculative() bool {
	return !o.isOrdered() && o.position.isNonSpeculative()
}

// addPending lists o as waiting work. The caller must then notify the scheduler.
func (s *scheduler) addPending(o pendingOperand) {
	e := &waitEntry[pendingOperand]{Value: o}
	nonSpeculative := o.isNonSpeculative()
	// In two cases the entry keeps the nil position, and so goes first. Either o is non-speculative, or its
	// owner has reached the join, and waits for an operand that it has marked as needed or has aborted.
	if o.operand.header().pending.CompareAndSwap(nil, e) && !nonSpeculative {
		e.Key = o.position
	}
	s.pending.Insert(e)
}

// reclaimPending takes back the stolen cell i if it is pending and unclaimed, and reports whether it did.
// Only w's owner may call it.
func (w *worker) reclaimPending(i uint32) bool {
	attached := &w.cells[i].header().pending
	if attached.CompareAndSwap(nil, tooLate) || !attached.Load().Claim() {
		return false
	}
	attached.Store(nil)
	w.deque.Drop(i)
	return true
}

// beginStolen prepares w to run o, which it has stolen or claimed, and returns o's job.
func (w *worker) beginStolen(o pendingOperand) *Job {
	j := jobOf(o.operand)
	if o.isOrdered() {
		o.position.job = j
	}
	w.stolenOperand = o.operand
	w.beginAt(o.position)
	w.scheduler.counters.add(stolen)
	w.scheduler.ready.noteStart()
	return j
}
