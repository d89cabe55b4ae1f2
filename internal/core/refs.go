package core

import "math"

// A task counts its references: the children that are open, or are themselves referenced. A task that is closed and
// has no references is retired, which means that nothing under it is left to run. Three things rely on the count:
//
//   - A Run has nothing left running exactly when its root task retires.
//   - A task's Done channel must follow the outer context only until the task retires.
//   - The abort of a task with no references concerns no other running task, and so can skip most of its work.
//
// The context of a retired task may still be used. A new child then revives the task.

func referenced(state uint64) bool { return state >= oneRef }

func retired(state uint64) bool { return !referenced(state) && state&closed != 0 }

// addRef adds a reference to t. If t was retired, that revives it, and so it references its parent again.
func (t *Task) addRef() {
	for t = t.skipFlags(); t != nil; t = t.parent.Load().skipFlags() {
		if !retired(t.state.Add(oneRef) - oneRef) {
			return
		}
	}
}

// dropRef removes a reference from t. If t then retires, it drops its own reference to its parent.
func (t *Task) dropRef() {
	for t = t.skipFlags(); t != nil; t = t.parent.Load().skipFlags() {
		state := t.state.Sub(oneRef)
		if !retired(state) {
			return
		}
		t.retire(state)
	}
}

// retire does what was waiting for t to retire.
func (t *Task) retire(state uint64) {
	if state&expiresOnRetire != 0 {
		t.expire()
	}
	if state&hasRetireWaiter != 0 && t.state.Or(hasWaiter)&hasWaiter == 0 {
		t.wake()
	}
}

// refBlock is how many references the owner of a task reserves at once.
//
// Most futures are made, run and finished by the goroutine that is running their parent. One locked instruction to
// add each reference and another to drop it would be much of their cost. So that goroutine, the task's owner, adds
// references in blocks, and counts in reservedRefs those that no child is using.
//
// Invariant: the count in a task's state is the number of children that reference it, plus reservedRefs. Only the
// owner uses reservedRefs, and only while the task is open. Closing returns the reserved references in the same
// step, so the count of a closed task is exact. The count of an open task may be too high, whose only effect is
// that an abort advances the epoch needlessly.
const refBlock = 1 << 8

// addRefAsOwner is addRef for the goroutine that is running t.
func (t *Task) addRefAsOwner() {
	if t.reservedRefs == 0 {
		t.state.Add(refBlock * oneRef)
		t.reservedRefs = refBlock
	}
	t.reservedRefs--
}

// dropRefAsOwner is dropRef for the goroutine that owns t's worker.
func (t *Task) dropRefAsOwner() {
	if t.canReserveRefs() && t.reservedRefs < math.MaxUint16 {
		t.reservedRefs++
	} else {
		t.dropRef()
	}
}

// canReserveRefs reports whether t is an open task, rather than a closed one or a flag.
func (t *Task) canReserveRefs() bool { return !t.isFlag && t.state.Load()&closed == 0 }

// reservedBits returns the amount that the reserved references add to t's state. Owner only.
func (t *Task) reservedBits() uint64 { return uint64(t.reservedRefs) * oneRef }

// returnReservedRefs makes the count of the open task t exact. Owner only.
func (t *Task) returnReservedRefs() {
	if t.reservedRefs != 0 {
		t.state.Sub(t.reservedBits())
		t.reservedRefs = 0
	}
}
