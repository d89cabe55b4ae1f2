package core

import (
	"context"
	"errors"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/lockfree"
)

// A Computation is one attempt to compute a key of a memo table. It runs on the goroutine of its caller, the task
// that first asked for the key, and is that task's child. Tasks that ask for the key later are its waiters (see
// keywait.go).
//
// A computation must go on after its caller has been aborted, for as long as a waiter wants it. So it is in a
// different abort tree from its caller, where the abort does not reach it. Instead, whoever ends the caller's
// context passes the caller's computationList to abortUnwanted.
//
// Invariant: a running computation is aborted if its caller has ended and no waiter wants it.
//
// The caller adds the computation to its list and then checks its own context. Whoever ends that context does so
// first, and then reads the list. So at least one of the two sets callerEnded. That bit and the count of waiters
// are in one word, so whoever changes either sees the other.
type Computation struct {
	Task
	status  atom.Word       // the bits below, and the number of waiters that want it
	nested  computationList // the computations whose caller is this one
	older   *Computation    // the next in its caller's list; constant
	waiters lockfree.Set[keyWaiter]
	key     Key
}

// A Key gives the key of a computation, which is needed only for the error message of a cycle.
type Key interface{ Key() any }

const (
	callerEnded     uint64 = 1 << iota // its caller's context has ended
	finished                           // the table has its result, or has forgotten it
	onSerialPath                       // the serial program is sure to begin it; see cycle.go
	rolledBack                         // it was aborted to break a cycle; see cycle.go
	onOptionalCycle                    // its cycle passes through an optional task, so the key itself may have none
	oneWaiter                          // the unit of the count of waiters
)

// asComputation returns the computation that t is, or nil.
func (t *Task) asComputation() *Computation {
	if t.state.Load()&isComputation == 0 {
		return nil
	}
	return (*Computation)(unsafe.Pointer(t))
}

// RunningTask returns ctx if it is an open task that the calling goroutine is running. Otherwise it returns nil,
// and the caller must call Enter.
func RunningTask(ctx context.Context) *Task {
	if t, ok := ctx.(*Task); ok && t.ownedWorker() != nil && t.canReserveRefs() {
		return t
	}
	return nil
}

// Begin starts c under caller, which this goroutine is running. End must be deferred. A recursion may go through
// keys, so deep speculative work waits here, as it would at a fork.
func (c *Computation) Begin(caller *Task, key Key) {
	w := caller.worker
	if depth := w.stackInUse(); w.gauge.isStale(depth) {
		w.measureStack(caller, depth)
	}
	c.env, c.worker, c.key = caller.env.forComputations(), w, key
	c.state.Init(claimed | isComputation)
	c.open(caller)
	list := caller.computationList()
	c.older = list.newest.Load()
	if list.newest.Store(c); !caller.KnownLive() && caller.Ended() {
		abortUnwanted([]*computationList{list})
	}
}

// End wakes c's waiters. It also aborts the futures that c has left running, since no caller's context could abort
// them later. If c was rolled back, End then waits until its caller may ask for the key again.
//
// A waiter registers and then reads finished. End sets finished and then reads the waiters. So no waiter sleeps for
// ever.
func (c *Computation) End() {
	caller := c.parent.Load()
	caller.computationList().newest.Store(c.older)
	c.status.Or(finished)
	c.wakeWaiters()
	if referenced(c.state.Load() - c.reservedBits()) {
		c.Abort()
	}
	c.close(committed)
	if c.RolledBack() {
		caller.awaitDemanded()
	}
}

func (c *Computation) wakeWaiters() {
	for w := range c.waiters.All {
		wakeUp(w.wake)
	}
}

// RolledBack reports whether c was aborted because speculative work met a cycle. Its caller may not have ended.
func (c *Computation) RolledBack() bool { return c.status.Load()&rolledBack != 0 }

// IsSpecificToCaller reports whether err, which c's function has returned, depends on who asked for the key, and so
// must not be remembered. That is so if err is the cause of the caller's context, or comes from a cycle that the
// key would not have if it were asked for later.
func (c *Computation) IsSpecificToCaller(err error) bool {
	if c.status.Load()&onOptionalCycle != 0 {
		return true
	}
	cause := Check(c.env.values)
	return cause != nil && errors.Is(err, cause)
}

func (c *Computation) isFinished() bool { return c.status.Load()&finished != 0 }

// forComputations returns the env for the computations that e's tasks begin, which differs from e only in its abort
// tree. A computation's tree need only differ from its caller's, so nested computations alternate between two envs.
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

// abort aborts c, even if waiters want it.
func (c *Computation) abort() { abortUnwanted(append(c.abortInTree(0, closed), &c.nested)) }

// dropWaiter records that a waiter no longer wants c, and aborts c if nobody does.
func (c *Computation) dropWaiter() {
	if status := c.status.Sub(oneWaiter); status < oneWaiter && status&(callerEnded|finished) == callerEnded {
		c.abort()
	}
}
