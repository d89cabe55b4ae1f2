package core

import "math"

// Most futures are made, run and finished by the goroutine that is running their parent, and a
// locked instruction to take each hold and another to release it would be much of their cost. So
// the owner of an open task takes holds on it in blocks, and keeps those that no child has as spares.
//
// Invariant: the count in a task's state is the number of children that hold it, plus
// reservedRefs. Only the owner of the task's worker uses reservedRefs, and only while the task is
// open; closing gives them back in the same step. So the count of a closed task is exact.
// That of an open task may be too high, which only makes its abort advance the epoch.
const refBlock = 1 << 8

// addRefAsOwner is hold, for the goroutine that is running t.
func (t *Task) addRefAsOwner() {
	if t.reservedRefs == 0 {
		t.state.Add(refBlock * oneRef)
		t.reservedRefs = refBlock
	}
	t.reservedRefs--
}

// dropRefAsOwner is release, for the owner of t's worker.
func (t *Task) dropRefAsOwner() {
	if t.canReserveRefs() && t.reservedRefs < math.MaxUint16 {
		t.reservedRefs++
	} else {
		t.dropRef()
	}
}

// canReserveRefs reports whether t is an open task, rather than a closed one or a flag.
func (t *Task) canReserveRefs() bool { return !t.isFlag && t.state.Load()&closed == 0 }

// reservedBits returns the part of t's state that is spare holds. Owner only.
func (t *Task) reservedBits() uint64 { return uint64(t.reservedRefs) * oneRef }

// returnReservedRefs makes the count of the open task t exact. Owner only.
func (t *Task) returnReservedRefs() {
	if t.reservedRefs != 0 {
		t.state.Sub(t.reservedBits())
		t.reservedRefs = 0
	}
}
