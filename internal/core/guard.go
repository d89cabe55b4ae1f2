package core

import (
	"context"

	"github.com/tarai/tarai/internal/profhook"
	"github.com/tarai/tarai/internal/stdctx"
)

// A Guard is told when the goroutines of a piece of work stop and start running its code, and
// may keep them from starting. Package pool uses it to keep a handler's code under its limit.
//
// It covers the goroutine that called [EnterOn], and every joined job that is forked from there:
// stolen operands, the bindings of Plus, and the functions of All and Any. Futures may
// outlive the work, so it does not cover them unless their reader runs them.
type Guard interface {
	// Enter is called when a joined job is about to start under t, and when a goroutine that
	// slept in t is about to go on. It returns once the goroutine may.
	Enter(t *Task)
	// Leave is called when a joined job has ended, and when a goroutine is about to sleep.
	Leave()
	// EndRun is called by a Run under the work, whose root is aborted, before it waits for what is left.
	EndRun(root *Task)
	// AwaitKey calls wait, which waits under ctx for a key of a memo table that the work of another guard is computing.
	AwaitKey(ctx context.Context, owner Guard, isFinished func() bool, wait func())
}

// GuardedEntry is an entry whose work is covered by a Guard.
type GuardedEntry struct {
	Entry
	outer Guard
}

// EnterOn is Enter under a parent of host's pool, by the goroutine that is running host.
// Under the entry, Local returns guard.
func EnterOn(parent, host *Task, guard Guard) *GuardedEntry {
	e, values := new(GuardedEntry), parent.env.values
	if parent.env.guard != nil {
		values = stdctx.Unwrap(values) // or a chain of entries would be a chain of values too
	}
	e.env = &env{values: context.WithValue(values, localKey{}, guard), tree: parent.env.tree, scheduler: parent.env.scheduler, guard: guard}
	e.worker = host.worker
	e.outer, e.worker.guard = e.worker.guard, guard
	e.open(parent)
	return e
}

// Leave ends the entry.
func (e *GuardedEntry) Leave() {
	e.worker.guard = e.outer
	e.Entry.Leave()
}

type localKey struct{}

// GuardOf returns the guard of the nearest EnterOn above ctx, or nil.
func GuardOf(ctx context.Context) Guard {
	if t, ok := ctx.(*Task); ok && t.env.guard != nil {
		return t.env.guard
	}
	guard, _ := ctx.Value(localKey{}).(Guard)
	return guard
}

// guard returns the one that covers this goroutine, if it is running t.
func (t *Task) guard() Guard {
	if t == nil || t.ownedWorker() == nil {
		return nil
	}
	return t.worker.guard
}

// inheritedGuard returns the guard of the task that will join j. That task's worker cannot
// change its guard before the join, so this goroutine may read it.
func (j *Job) inheritedGuard() Guard {
	// A sample runs in its caller's stead, which stays awake and keeps its place.
	if j.state.Load()&joined == 0 || profhook.Active() && j == currentSample() {
		return nil
	}
	if parent := j.parent.Load(); parent != nil && parent.worker != nil {
		return parent.worker.guard
	}
	return nil
}
