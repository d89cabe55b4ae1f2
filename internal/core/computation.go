package core

import (
	"context"
	"errors"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/lockfree"
)

// Computation is one attempt to compute a key of a memo table. It runs on the goroutine of the task that asked
// first, its asker, and is that task's child. Tasks that ask later are its waiters (see keywait.go).
//
// It must outlive its asker's context while a waiter wants it. So it is in another tree than its asker, where no
// abort reaches it directly. Instead, whoever ends the asker tells the computations in the asker's computationList.
//
// Invariant: a running computation whose asker has ended, and that no waiter wants, is aborted. The asker lists
// it and then checks its own context; whoever ends that context does so first, and then reads the list. So one of them
// sets callerEnded. That bit and the count of waiters are in one word, so whoever changes either sees the other.
type Computation struct {
	Task
	status  atom.Word // the bits below, and the number of waiters that want it
	nested  computationList
	older   *Computation // the next in its asker's list; constant
	waiters lockfree.Set[keyWaiter]
	key     Key
}

// Key is the key of a computation, which only the error of a cycle shows.
type Key interface{ Key() any }

const (
	callerEnded     uint64 = 1 << iota
	finished               // the table no longer has it
	onSerialPath           // see speculativeAbove
	rolledBack             // see Task.retreat
	onOptionalCycle        // its cycle passes through an optional task, and so may not be the key's
	oneWaiter
)

// asComputation returns the computation that t is, or nil.
func (t *Task) asComputation() *Computation {
	if t.state.Load()&isComputation == 0 {
		return nil
	}
	return (*Computation)(unsafe.Pointer(t))
}

// RunningTask returns ctx if it is an open task that this goroutine is running, and otherwise nil: the caller must then Enter.
func RunningTask(ctx context.Context) *Task {
	if t, ok := ctx.(*Task); ok && t.ownedWorker() != nil && t.canReserveRefs() {
		return t
	}
	return nil
}

// Begin starts c under asker. The caller must defer End. A recursion may go through keys, so it waits as a fork does.
func (c *Computation) Begin(asker *Task, key Key) {
	w := asker.worker
	if depth := w.stackInUse(); w.gauge.isStale(depth) {
		w.measureStack(asker, depth)
	}
	c.env, c.worker, c.key = asker.env.forComputations(), w, key
	c.state.Init(claimed | isComputation)
	c.open(asker)
	list := asker.computationList()
	c.older = list.newest.Load()
	if list.newest.Store(c); !asker.KnownLive() && asker.Ended() {
		abortUnwanted([]*computationList{list})
	}
}

// End wakes c's waiters, and aborts the futures that it has left: no asker's context could do so later.
// If c has retreated from a cycle, End then waits until its asker may ask again.
//
// A waiter registers and then reads finished; End sets finished and then reads the waiters. So none sleeps for ever.
func (c *Computation) End() {
	asker := c.parent.Load()
	asker.computationList().newest.Store(c.older)
	c.status.Or(finished)
	c.wakeWaiters()
	if referenced(c.state.Load() - c.reservedBits()) {
		c.Abort()
	}
	c.close(committed)
	if c.RolledBack() {
		asker.awaitDemanded()
	}
}

func (c *Computation) wakeWaiters() {
	for w := range c.waiters.All {
		wakeUp(w.wake)
	}
}

// RolledBack reports whether c was aborted because speculation has met a cycle, and so perhaps although its asker has not ended.
func (c *Computation) RolledBack() bool { return c.status.Load()&rolledBack != 0 }

// IsSpecificToCaller reports whether the function's error says more about the first asker than about the key. That is so if it is the
// cause of that asker's context, or of a cycle that the key would not have if it were asked for later.
func (c *Computation) IsSpecificToCaller(err error) bool {
	if c.status.Load()&onOptionalCycle != 0 {
		return true
	}
	cause := Check(c.env.values)
	return cause != nil && errors.Is(err, cause)
}

func (c *Computation) isFinished() bool { return c.status.Load()&finished != 0 }

// forComputations returns the env of the computations that e's tasks ask for. It differs from e in its tree alone.
// A computation's tree need only differ from its asker's, so nested computations alternate between two envs.
func (e *env) forComputations() *env {
	if inner := e.computations.Load(); inner != nil {
		return inner
	}
	var pair [2]*env
	for i := range pair {
		pair[i] = newEnv(context.Background(), e.scheduler)
		pair[i].values, pair[i].guard, pair[i].tree.inComputation = e.values, e.guard, true
	}
	pair[0].computations.Store(pair[1])
	pair[1].computations.Store(pair[0])
	e.computations.CompareAndSwap(nil, pair[0])
	return e.computations.Load()
}

// computationList is the running computations whose asker is one task. Only that task's goroutine changes it.
// It has more than one only if a key's function uses a context that it has captured.
type computationList struct{ newest atom.Link[Computation] }

// computationList returns that of the open task t, which this goroutine is running.
func (t *Task) computationList() *computationList {
	if c := t.asComputation(); c != nil {
		return &c.nested
	}
	e := t.ensureDetails()
	if e.computations == nil {
		e.computations = new(computationList)
		t.watchComputations(e.computations)
	}
	return e.computations
}

// abortUnwanted is called when the tasks that have these lists have ended. It aborts their computations that no waiter
// wants, and in turn those that they have asked for. It does not recurse, as there may be millions.
func abortUnwanted(lists []*computationList) {
	for len(lists) > 0 {
		list := lists[len(lists)-1]
		lists = lists[:len(lists)-1]
		for c := list.newest.Load(); c != nil; c = c.older {
			if c.status.Or(callerEnded) < oneWaiter {
				lists = append(append(lists, c.abortInTree(0, closed)...), &c.nested)
			} else {
				c.wakeWaiters()
			}
		}
	}
}

// abort aborts c, whoever wants it.
func (c *Computation) abort() { abortUnwanted(append(c.abortInTree(0, closed), &c.nested)) }

// dropWaiter counts one waiter fewer.
func (c *Computation) dropWaiter() {
	if status := c.status.Sub(oneWaiter); status < oneWaiter && status&(callerEnded|finished) == callerEnded {
		c.abort()
	}
}
