package core

import "time"

// A stack gives thieves only its oldest cell, which is its rightmost. To reach those further left, a thief
// steals the older ones too, and lists them as offers, which any worker may claim. So may their owner, when it
// comes to the join: it then runs the operand itself, as if it had never been stolen.
//
// Invariant: the owner leaves a stolen cell alone until it has claimed the cell's offer, or the cell's job has
// closed. So the thief may read the cell until it has attached the offer, and the claimer from then on. An owner
// who finds no offer attached attaches tooLate. The cell is then stolen for good, and its offer, if the thief was
// making one, is left to the others.

// pendingOperand is a stolen cell that waits for a worker.
type pendingOperand struct {
	operand    cell
	position   *position     // at which it runs
	eligibleAt time.Duration // see Cell.eligibleAt
}

// tooLate is an offer that has been claimed already.
var tooLate = func() *waitEntry[pendingOperand] {
	e := new(waitEntry[pendingOperand])
	e.Claim()
	return e
}()

// newPendingOperand describes op, which the caller has just stolen from victim.
func newPendingOperand(op cell, victim *worker) pendingOperand {
	c := op.header()
	o := pendingOperand{operand: op, eligibleAt: c.eligibleAt}
	if !o.isOrdered() {
		o.position = victim.position
	} else if recruit, ok := op.(*helperCell); ok {
		o.position = recruit.loopPosition.child(afterAllItems, recruit.loopPosition.searchBegan)
	} else {
		o.position = victim.position.child(keyOfCell(c.index), victim.searchBegan)
	}
	return o
}

// isOrdered reports whether o is taken leftmost first, and so has a position of its own.
func (o pendingOperand) isOrdered() bool { return o.eligibleAt != 0 }

// isNonSpeculative reports whether the serial program is sure to run o.
func (o pendingOperand) isNonSpeculative() bool {
	return !o.isOrdered() && o.position.isNonSpeculative()
}

// addPending makes o waiting work. The caller must then see to it that somebody comes for it.
func (p *scheduler) addPending(o pendingOperand) {
	e := &waitEntry[pendingOperand]{Value: o}
	certain := o.isNonSpeculative()
	if o.operand.header().offer.CompareAndSwap(nil, e) && !certain {
		e.Key = o.position
	} // Otherwise it goes first: if its owner is waiting, that has either needed it or aborted it.
	p.pending.Insert(e)
}

// reclaimPending takes back the stolen cell i, if nobody has claimed it. Owner only.
func (w *worker) reclaimPending(i uint32) bool {
	attached := &w.cells[i].header().offer
	if attached.CompareAndSwap(nil, tooLate) || !attached.Load().Claim() {
		return false
	}
	attached.Store(nil)
	w.deque.Drop(i)
	return true
}

// beginStolen returns the job of o, which w has stolen or claimed and is about to run.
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
