package core

import (
	"context"
	"math/bits"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/lockfree"
)

// Deep work.
//
// Work that the serial program might not run may recurse without end, and Go ends the whole process when a
// stack overflows. A correct serial program must not crash because Tarai ran such work early. So work that is
// not demanded, and that holds more than freeStack, waits at a fork or a check until it is demanded or
// aborted.
//
// The waiter may be just what the rest of the call is waiting for: it may hold a mutex, or be the operand
// that would decide an Or. The scheduler cannot see that. So after a pause the waiter goes one step deeper
// all the same, for as long as that is safe.
//
// A waiter that releases its slot brings another thief, which may well recurse without end too. So only a few
// waiters release their slots, and the monitor adds none while many hold theirs (see waiterCounts).
//
// This file has the wait. The other parts of the mechanism are:
//
//	deepwork_gauge.go   noticing, cheaply, that a stack has grown
//	deepwork_demand.go  finding out whether the serial program is sure to run a task
//	deepwork_poll.go    the checks for abort at which deep work waits

const (
	// freeStack is how much stack any work may hold, and also the size of a step. It is a little less than a
	// power of two, which is what stacks grow to.
	freeStack = deepStack / 8
	// pausePerStep is how long a waiter pauses for each freeStack that it holds. The pause doubles, up to
	// maxPause, while memory allows no step.
	pausePerStep = 30 * time.Millisecond
	maxPause     = 24 * time.Hour
	// No waiter takes a step while excessStack is maxExcess or more, or while all the stacks of the process
	// take maxAllStacks. The second bound also covers work that is between two steps, and so is not waiting.
	maxExcess    = 256 << 20
	maxAllStacks = bits.UintSize / 32 << 30
	// maxReleasingWaiters is how many waiters of one call release their slots.
	maxReleasingWaiters = 8
	// maxHoldingWaiters is how many more may wait before the call gets no extra slots.
	maxHoldingWaiters = 48
)

// excessStack is the sum, over all the waiters of the process, of the stack that each holds beyond freeStack.
var excessStack atomic.Int64

// deepWork is what a scheduler knows about work that waits because it has gone too deep.
type deepWork struct {
	waiters      lockfree.Set[deepWaiter] // those that wait for a change to a job of this scheduler
	waiterCounts                          // used only in the outermost scheduler
}

// A deepWaiter is a goroutine that waits for its task to become demanded.
type deepWaiter struct {
	wake    chan struct{}
	entries map[*scheduler]*lockfree.SetEntry[deepWaiter] // one for each scheduler that it has registered with
}

func newDeepWaiter() *deepWaiter {
	return &deepWaiter{wake: make(chan struct{}, 1), entries: map[*scheduler]*lockfree.SetEntry[deepWaiter]{}}
}

// register makes s wake w whenever one of its jobs that has the hasDeepWaiter bit is needed, committed or
// read.
func (w *deepWaiter) register(s *scheduler) {
	if w.entries[s] == nil {
		w.entries[s] = s.deep.waiters.Add(w)
	}
}

func (w *deepWaiter) unregister() {
	for _, entry := range w.entries {
		entry.Remove()
	}
}

// awaitRoom waits until the work under ctx may grow its stack, and returns by how many bytes. It returns zero
// if ctx has ended. inUse is the stack that the calling goroutine has filled.
func awaitRoom(ctx context.Context, inUse int64) (room int64) {
	if Ended(ctx) {
		return 0
	}
	t := TaskOf(ctx)
	d := demandFor(t, nil)
	if d.isDemanded {
		return firstAllowance
	}
	ceiling := stackCeiling()
	room = min(freeStack, ceiling) - d.stack(inUse)
	if room > 0 {
		return room
	}

	counted := t.env.scheduler.outermost().deep.add()
	var releasing *Task
	if counted.tryRelease(maxReleasingWaiters) {
		releasing = t
	}
	t.waitReleasing(releasing, func(*slotHandoff) {
		defer counted.remove()
		room = waitWhileDeep(ctx, t, inUse, d.stack(inUse), ceiling)
	})
	return room
}

// waitWhileDeep is the wait of awaitRoom. stack is what the work holds over its whole chain of goroutines.
func waitWhileDeep(ctx context.Context, t *Task, inUse, stack, ceiling int64) (room int64) {
	excess := max(stack-freeStack, 0)
	excessStack.Add(excess)
	defer excessStack.Add(-excess)
	waiter := newDeepWaiter()
	defer waiter.unregister()
	pause := pausePerStep * time.Duration(1+excess/freeStack)
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for {
		d := demandFor(t, waiter)
		if d.isDemanded {
			return firstAllowance
		}
		stack = d.stack(inUse)
		room = min(freeStack, ceiling) - stack
		if room > 0 { // the start of the chain has become demanded
			return room
		}
		var paused <-chan time.Time
		if stack < ceiling {
			paused = timer.C
		}
		select {
		case <-ctx.Done():
			return 0
		case <-waiter.wake:
		case <-paused:
			if memoryAllowsStep() {
				return min(freeStack, ceiling-stack)
			}
			pause = min(2*pause, maxPause)
			timer.Reset(pause)
		}
	}
}

// stackCeiling returns the most stack that work may hold while it is not demanded. That is a little under
// half of the largest stack that Go allows, which leaves as much again for the code that runs between two
// checks.
func stackCeiling() int64 {
	largest := int64(1) << (bits.Len(uint(goruntime.MaxStack())|1) - 1)
	return min(largest/2, maxExcess) / 16 * 15
}

// memoryAllowsStep reports whether a waiter may go deeper. Waiters whose chains share goroutines count those
// goroutines more than once in excessStack, so the runtime's own count of all stacks caps it.
func memoryAllowsStep() bool {
	allStacks := goruntime.AllStacks()
	return min(excessStack.Load(), allStacks) < maxExcess && allStacks < maxAllStacks
}
