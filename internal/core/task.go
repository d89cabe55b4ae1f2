package core

import (
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/lockfree"
	"github.com/tarai/tarai/internal/profhook"
)

// Task is the context handed to a user's function, and a node of the abort tree.
// Any goroutine may hold it. It is never reused, except that a race may reopen
// a branch under the same parent (see branchstack.go).
//
// A task is open until its function ends, then closed. It is held by each child
// that is open or is itself held. Closed and unheld, it is retired: nothing under
// it is left to run. So a task that is not retired holds its parent, and:
//
//   - Run has nothing left running exactly when its root retires;
//   - a Done channel is needed only until its task retires;
//   - aborting an unheld task concerns no other running task.
//
// A retired context may still be used. A new child then revives it, and with it
// the hold on its parent.
type Task struct {
	state        atom.Word       // the bits below, and the number of holds
	checkedEpoch atom.Word       // the tree's epoch when no ancestor was last seen stopped
	parent       atom.Link[Task] // changed only by close, before the task counts as closed
	env          *env            // constant
	worker       *worker         // set before the task is handed to its function
	details      atom.Pointer[taskDetails]
	permit       atom.Link[permit] // lets its forks be elided; usually nil
	depth        uint32            // at least its parent's; constant
	isFlag       bool              // an abort.Flag: it has no function, and holds pass through it

	bounded      bool   // it is part of a branch and bound, which might prune any of its operands; constant
	reservedRefs uint16 // see refs.go
}

const (
	aborted         uint64 = 1 << iota // the context ended by an abort, here or above
	expired                            // the context ended because the task retired
	closed                             // the function has ended, or will never start
	committed                          // nobody can abort this task itself any more
	abortedSelf                        // this task itself was aborted, or failed
	claimed                            // a job: somebody has won the right to close it
	dequeued                           // a job that the owner of its queue removed as it claimed it
	failed                             // a job that closed with an error, a panic or a Goexit
	queued                             // a job that waits for a place, rather than on a goroutine of its own
	topLevel                           // a job that would be queued, but is the first of its pool
	abortedAsFuture                    // a job that was aborted as a future is, not discarded
	joined                             // a job whose maker decides, later, to keep or discard it
	needed                             // a joined job whose joiner has finished all to its left, and wants its result; see Job.need
	fromCell                           // a job made from a cell, whose owner finds the result through it
	internalJob                        // a job that is no operand of the user's, and not counted as one
	hasExecutor                        // a job that has a Keeper
	hasWaiter                          // somebody waits for the task to close
	hasRetireWaiter                    // somebody waits for the task to retire
	hasDoneNode                        // the task has a node in the watch tree
	expiresOnRetire                    // its Done channel is released when it retires
	hasFlagBelow                       // there is or was a flag below, which takes no hold
	demanded                           // the serial program is known to run the task; see demand.go
	hasDeepWaiter                      // a job whose being needed, kept or read may end a wait in runaway.go
	inOrder                            // a job whose offers to a Bound count as its parent's
	hasView                            // a job that has, or had, a view of a Bound
	isComputation                      // the task is the first field of a Computation
	optional                           // its parent may go on without it: a function of All or Any, or a call on a goroutine of the user's
	oneRef                             // the unit of the count, which fills the rest of the word
)

// taskDetails is what few tasks need, kept out of line so that a future stays small.
type taskDetails struct {
	latch        atom.Pointer[chan struct{}]
	handoff      atom.Pointer[slotHandoff] // that of the latest to sleep on the latch
	done         atom.Pointer[doneChan]
	failure      atom.Pointer[failure]
	abortRecord  atom.Pointer[abortRecord]
	future       atom.Pointer[profhook.Future] // a job's record, if it has one
	err          error                         // a job's, written before it closes
	executor     Executor                      // a job's, if it has one; constant
	refTarget    *Task                         // of a flag under another: its nearest ancestor that is not one
	doneNode     *doneNode                     // guarded by the tree's lock
	computations *computationList              // only the goroutine that is running the task uses this field

	readers        lockfree.Set[Task] // a job's; see addReader
	guestAllowance atomic.Int64       // the stack allowed to goroutines that use the task and do not own its worker

	views    atom.Pointer[sync.Map]   // a job's: an anyView for each Bound
	readings atom.Pointer[boundCache] // the latest first
}

func (t *Task) ensureDetails() *taskDetails {
	if e := t.details.Load(); e != nil {
		return e
	}
	t.details.CompareAndSwap(nil, new(taskDetails))
	return t.details.Load()
}

func referenced(state uint64) bool { return state >= oneRef }
func retired(state uint64) bool    { return !referenced(state) && state&closed != 0 }

// bypassable reports whether a task has no say any more in its descendants' fate.
func bypassable(state uint64) bool { return state&(committed|aborted|abortedSelf) == committed }

// open starts t's life as a child of parent.
func (t *Task) open(parent *Task) {
	if parent != nil && parent.state.Load()&(closed|hasFlagBelow) == closed {
		parent.markFlagBelow() // another goroutine may be half way through reviving it
	}
	t.bounded = parent != nil && parent.bounded
	parent.addRef()
	t.inherit(parent)
}

// skipFlags returns t, or its nearest ancestor that is not a flag.
func (t *Task) skipFlags() *Task {
	if t == nil || !t.isFlag {
		return t
	}
	if parent := t.parent.Load(); parent == nil || !parent.isFlag {
		return parent
	}
	return t.details.Load().refTarget
}

func (t *Task) addRef() {
	for t = t.skipFlags(); t != nil; t = t.parent.Load().skipFlags() {
		if !retired(t.state.Add(oneRef) - oneRef) {
			return
		}
	}
}

func (t *Task) dropRef() {
	for t = t.skipFlags(); t != nil; t = t.parent.Load().skipFlags() {
		state := t.state.Sub(oneRef)
		if !retired(state) {
			return
		}
		t.retire(state)
	}
}

func (t *Task) retire(state uint64) {
	if state&expiresOnRetire != 0 {
		t.expire()
	}
	if state&hasRetireWaiter != 0 && t.state.Or(hasWaiter)&hasWaiter == 0 {
		t.wake()
	}
}

// close records, once, that t's function has ended. With settled among the bits,
// nobody will abort t later.
func (t *Task) close(bits uint64) {
	t.permit.Load().unlink()
	spare := t.reservedBits()
	t.reservedRefs = 0
	if referenced(t.state.Load() - spare) {
		t.skipFinishedAncestors()
	}
	state := t.state.Add((closed | bits) - spare)
	if state&(hasDoneNode|hasWaiter|hasRetireWaiter|hasView) == 0 && !referenced(state) {
		t.parent.Load().dropRef()
		return
	}
	if state&hasView != 0 {
		t.eachView(anyView.jobClosed)
	}
	if state&hasDoneNode != 0 {
		t.updateNode()
	}
	if state&(hasWaiter|hasRetireWaiter) == hasWaiter {
		t.wake()
	}
	if retired(state) {
		t.retire(state)
		t.parent.Load().dropRef()
	}
}

// Committed reports that nobody can abort t itself any more.
func (t *Task) Committed() bool { return t.state.Load()&committed != 0 }

// Commit says that the closed task t will not be discarded.
func (t *Task) Commit() {
	if state := t.state.Load(); !referenced(state) && state&(hasDoneNode|joined) == 0 {
		return // nobody would gain
	}
	if t.putInOrder(committed)&hasDoneNode != 0 {
		t.updateNode()
	}
}

// skipFinishedAncestors moves t up past transparent ancestors, so that a chain in
// which each future makes the next lets go of its finished links. The new parent
// is held before the old one is released, so nothing above retires by mistake.
func (t *Task) skipFinishedAncestors() {
	old := t.parent.Load()
	p := old
	for p != nil && p.env.tree == t.env.tree {
		if state := p.state.Load(); !bypassable(state) || state&expiresOnRetire != 0 {
			break
		}
		p = p.parent.Load()
	}
	if p != old {
		p.addRef()
		t.parent.Store(p)
		old.dropRef()
	}
}
