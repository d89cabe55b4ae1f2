package core

import "math"

// Most futures are made, run and finished by the goroutine that is running their parent, and a
// locked instruction to take each hold and another to release it would be much of their cost. So
// the owner of an open task takes holds on it in blocks, and keeps those that no child has as spares.
//
// Invariant: the count in a task's state is the number of children that hold it, plus
// spareHolds. Only the owner of the task's worker uses spareHolds, and only while the task is
// open; closing gives them back in the same step. So the count of a closed task is exact.
// That of an open task may be too high, which only makes its abort advance the epoch.
const holdBlock = 1 << 8

// holdAsOwner is hold, for the goroutine that is running t.
func (t *Task) holdAsOwner() {
	if t.spareHolds == 0 {
		t.state.Add(holdBlock * oneHold)
		t.spareHolds = holdBlock
	}
	t.spareHolds--
}

// releaseAsOwner is release, for the owner of t's worker.
func (t *Task) releaseAsOwner() {
	if t.keepsSpares() && t.spareHolds < math.MaxUint16 {
		t.spareHolds++
	} else {
		t.release()
	}
}

// keepsSpares reports whether t is an open task, rather than a closed one or a flag.
func (t *Task) keepsSpares() bool { return !t.isFlag && t.state.Load()&closed == 0 }

// spare returns the part of t's state that is spare holds. Owner only.
func (t *Task) spare() uint64 { return uint64(t.spareHolds) * oneHold }

// returnSpareHolds makes the count of the open task t exact. Owner only.
func (t *Task) returnSpareHolds() {
	if t.spareHolds != 0 {
		t.state.Sub(t.spare())
		t.spareHolds = 0
	}
}
