package core

import (
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/lockfree"
	"github.com/tarai/tarai/internal/profhook"
)

// A Task is the context that is handed to a user's function, and a node of the abort tree. doc.go has a diagram of
// its states.
//
// Any goroutine may keep a task and use it as a context for as long as it likes. So a task is never reused, except
// that specmv.Any may reopen a branch under the same parent (see branchstack.go).
type Task struct {
	state        atom.Word                 // the bits below, and the number of references from children
	checkedEpoch atom.Word                 // the epoch at which no ancestor was last seen aborted; see abortTree
	parent       atom.Link[Task]           // changed only by close, before the closed bit is set
	env          *env                      // constant
	worker       *worker                   // the worker that runs it; set before its function is called
	details      atom.Pointer[taskDetails] // nil until one of the details is needed
	permit       atom.Link[permit]         // the permit that lets its forks be elided; usually nil
	depth        uint32                    // at least its parent's depth; constant
	isFlag       bool                      // it is an abort.Flag (see flag.go); constant

	bounded      bool   // it is part of a branch and bound, which may prune any operand; constant
	reservedRefs uint16 // see refs.go
}

// The bits of Task.state. No bit is cleared while the task is in use.
const (
	// How the task has ended, or can still end.

	aborted     uint64 = 1 << iota // its context has ended, by an abort of this task or of an ancestor
	expired                        // its context has ended because the task retired
	closed                         // its function has ended, or will never start
	committed                      // nobody can abort this task itself any more
	abortedSelf                    // this task itself, rather than an ancestor, was aborted or has failed

	// What kind of job it is, and how far the job has got.

	claimed         // somebody has won the right to run or skip it, and so to close it
	dequeued        // the owner of its queue removed it from the queue while claiming it
	failed          // it closed with an error, a panic or a Goexit
	queued          // it was put in a queue, rather than on a goroutine of its own; it waits there until claimed
	topLevel        // it would be queued, but it is the first task of a new scheduler
	abortedAsFuture // it was aborted as a future is, which does not count as discarding it
	joined          // the task that made it will wait for it, and then commit or discard it
	needed          // it is joined, and its joiner has finished everything to its left; see need
	fromCell        // it was made from a stolen cell, whose owner takes the result from its body
	internalJob     // it is the library's own work, which statistics do not count
	hasExecutor     // an Executor runs it, rather than a worker

	// Who must be told when the task changes.

	hasWaiter       // somebody waits on its latch
	hasRetireWaiter // its latch is to be closed when it retires, rather than when it closes
	hasDoneNode     // it may have a node in the doneTree
	expiresOnRetire // it has a Done channel, which must be detached from the outer context when it retires
	hasFlagBelow    // a descendant that may not reference it (a flag, or a revived task) may have cached the epoch

	// What other mechanisms know about the task.

	demanded      // the serial program is sure to run it; see deepwork_demand.go
	hasDeepWaiter // deep work may be waiting for it to be needed, committed or read
	inOrder       // its offers to a Bound count as its parent's
	hasView       // it has, or had, a view of a Bound
	isComputation // it is the first field of a Computation
	optional      // its parent may go on without it: a function of All or Any, or a call on a user's goroutine

	oneRef // the unit of the reference count, which fills the rest of the word
)

// taskDetails has the fields that few tasks need. They are allocated separately so that a future stays small.
type taskDetails struct {
	latch        atom.Pointer[chan struct{}]   // see latch.go
	handoff      atom.Pointer[slotHandoff]     // the slot that the latest sleeper on the latch has released
	done         atom.Pointer[doneChan]        // nil until Done is called
	failure      atom.Pointer[failure]         // a job's panic or Goexit
	abortRecord  atom.Pointer[abortRecord]     // see unread.go
	future       atom.Pointer[profhook.Future] // the profiler's record of a job, if there is one
	err          error                         // a job's error, written before the job closes
	executor     Executor                      // constant
	refTarget    *Task                         // for a flag under a flag, the nearest ancestor that is not one
	doneNode     *doneNode                     // guarded by the tree's lock
	computations *computationList              // used only by the goroutine that is running the task

	readers        lockfree.Set[Task] // the tasks that wait for a job; see addReader
	guestAllowance atomic.Int64       // the stack allowed to goroutines that use the task and do not own its worker

	views      atom.Pointer[sync.Map]   // for a job, an anyView for each Bound
	boundCache atom.Pointer[boundCache] // what the task has read from Bounds, the latest first
}

func (t *Task) ensureDetails() *taskDetails {
	if d := t.details.Load(); d != nil {
		return d
	}
	t.details.CompareAndSwap(nil, new(taskDetails))
	return t.details.Load()
}

// bypassable reports whether a task can no longer affect its descendants: it has not been aborted, and never will
// be.
func bypassable(state uint64) bool { return state&(committed|aborted|abortedSelf) == committed }

// open starts t's life as a child of parent, which may be nil.
func (t *Task) open(parent *Task) {
	if parent != nil && parent.state.Load()&(closed|hasFlagBelow) == closed {
		parent.markFlagBelow() // another goroutine may be reviving it, and not yet reference its ancestors
	}
	t.bounded = parent != nil && parent.bounded
	parent.addRef()
	t.inherit(parent)
}

// close records that t's function has ended, and sets bits in the same step. It is called once for each task. If
// bits includes committed, nobody will abort t later.
func (t *Task) close(bits uint64) {
	t.permit.Load().unlink()
	reserved := t.reservedBits()
	t.reservedRefs = 0
	if referenced(t.state.Load() - reserved) {
		t.skipFinishedAncestors()
	}
	state := t.state.Add((closed | bits) - reserved)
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

// Committed reports whether nobody can abort t itself any more.
func (t *Task) Committed() bool { return t.state.Load()&committed != 0 }

// Commit records that the closed task t will not be discarded.
func (t *Task) Commit() {
	if state := t.state.Load(); !referenced(state) && state&(hasDoneNode|joined) == 0 {
		return // nothing depends on the bit
	}
	if t.putInOrder(committed)&hasDoneNode != 0 {
		t.updateNode()
	}
}

// skipFinishedAncestors moves t up the tree past bypassable ancestors, so that a chain in which each future makes
// the next does not keep its finished links alive. It references the new parent before it drops the old one, so no
// ancestor retires too early.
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

// Valid reports whether t was made by this package, rather than being a zero value.
func (t *Task) Valid() bool { return t.env != nil }
