package core

import (
	"context"
	"math/bits"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/lockfree"
)

// Work that the serial program might not run may recurse without end, and Go ends the process when a stack
// overflows. So work that is not required (see demand.go), and holds more than freeStack, waits at a fork or a
// check until it is required or aborted. gauge.go decides when to look.
//
// The waiter may be what the rest of the call is waiting for: it may hold a mutex, or be the operand that
// would decide an Or. The scheduler cannot see that, so after a pause the waiter goes a step deeper all
// the same, for as long as that is safe.
//
// A waiter that lends its place brings another thief, which may well run away too. So only a few do. The
// others keep theirs, as they would if they were computing, and the monitor adds no spares while they are many.
const (
	// freeStack is also the size of a step. It is a little less than a power of two, which is what stacks grow to.
	freeStack = deepStack / 8
	// pausePerStep is how long a waiter pauses for each freeStack that it holds.
	pausePerStep = 30 * time.Millisecond
	maxPause     = 24 * time.Hour
	// No waiter takes a step while those of the process hold maxExcess beyond freeStack each,
	// or while all its stacks, which include those of work that is between two steps, take maxAllStacks.
	maxExcess    = 256 << 20
	maxAllStacks = bits.UintSize / 32 << 30
	// maxReleasingWaiters is how many waiters of one call lend their places.
	maxReleasingWaiters = 8
	// maxKeepingWaiters is how many more may wait before the call gets no spares.
	maxKeepingWaiters = 48
)

// excessStack is what the waiters of the process hold beyond freeStack each.
var excessStack atomic.Int64

// deepWork is what a pool knows of the work that waits because it has gone too deep.
type deepWork struct {
	waiters lockfree.Set[deepWaiter] // those that wait on a job of this pool

	// These count the waiters of nested pools too.
	lending, keeping atomic.Int32
}

// deepWaiter is a goroutine that waits for its task to become required.
type deepWaiter struct {
	wake    chan struct{}
	entries map[*scheduler]*lockfree.SetEntry[deepWaiter]
}

func newDeepWaiter() *deepWaiter {
	return &deepWaiter{wake: make(chan struct{}, 1), entries: map[*scheduler]*lockfree.SetEntry[deepWaiter]{}}
}

func (w *deepWaiter) register(p *scheduler) {
	if w.entries[p] == nil {
		w.entries[p] = p.deep.waiters.Add(w)
	}
}

func (w *deepWaiter) unregister() {
	for _, entry := range w.entries {
		entry.Remove()
	}
}

// awaitRoom returns by how many bytes the work under ctx may grow, once it may. It returns zero if
// ctx has ended. inUse is the stack of the calling goroutine.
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
	if room = min(freeStack, ceiling) - d.stack(inUse); room > 0 {
		return room
	}

	p := t.env.scheduler.outermost()
	lender, count := t, &p.deep.lending
	if count.Add(1) > maxReleasingWaiters {
		count.Add(-1)
		lender, count = nil, &p.deep.keeping
		count.Add(1)
	}
	t.waitReleasing(lender, func(*slotHandoff) {
		defer count.Add(-1)
		room = waitWhileDeep(ctx, t, inUse, d.stack(inUse), ceiling)
	})
	return room
}

// waitWhileDeep is the wait of awaitRoom, for work that holds so many bytes in all.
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
		if room = min(freeStack, ceiling) - stack; room > 0 { // the start of the chain has become required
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

// stackCeiling returns the most that work may hold while it is not required. That is under half of
// the largest stack that Go allows, which leaves as much again for what runs between two checks.
func stackCeiling() int64 {
	largest := int64(1) << (bits.Len(uint(goruntime.MaxStack())|1) - 1)
	return min(largest/2, maxExcess) / 16 * 15
}

// memoryAllowsStep reports whether a waiter may go deeper. Waiters whose chains share goroutines count
// those more than once, so excessStack is believed only as far as the runtime's own count bears it out.
func memoryAllowsStep() bool {
	allStacks := goruntime.AllStacks()
	return min(excessStack.Load(), allStacks) < maxExcess && allStacks < maxAllStacks
}
