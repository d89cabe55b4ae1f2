package core

import (
	"context"

	"github.com/tarai/tarai/internal/profhook"
	"github.com/tarai/tarai/internal/stdctx"
)

// A Guard is told whenever a goroutine starts or stops running the code of some piece of work, and may make the
// goroutine wait before it starts. Package pool uses one to keep a handler's code within the handler's limit.
//
// A guard covers the goroutine that called [EnterOn], and every joined job that is forked from there: stolen
// operands, the bindings of Plus, and the functions of All and Any. A future may outlive the work, so it is covered
// only if a covered reader runs it.
type Guard interface {
	// Enter is called when a joined job is about to start under t, and when a goroutine that has waited in t is
	// about to continue. It returns once the goroutine may run.
	Enter(t *Task)
	// Leave is called when a joined job has ended, and when a goroutine is about to wait.
	Leave()
	// EndRun is called by a nested Run after it has aborted its root, and before it waits for the tasks that are
	// left.
	EndRun(root *Task)
	// AwaitKey must call wait, which blocks under ctx for a key of a memo table that is being computed under
	// another guard, owner.
	AwaitKey(ctx context.Context, owner Guard, isFinished func() bool, wait func())
}

// GuardedEntry is an entry whose work is covered by a Guard.
type GuardedEntry struct {
	Entry
	outer Guard
}

// EnterOn is like Enter, but it uses the worker of host, which the calling goroutine must be running. parent must
// have the same scheduler as host. Under the new task, GuardOf returns guard.
func EnterOn(parent, host *Task, guard Guard) *GuardedEntry {
	e, values := new(GuardedEntry), parent.env.values
	if parent.env.guard != nil {
		values = stdctx.Unwrap(values) // drop the parent's guard, or a chain of entries would build a chain of values
	}
	e.env = &env{values: context.WithValue(values, guardKey{}, guard), tree: parent.env.tree, scheduler: parent.env.scheduler, guard: guard}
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

type guardKey struct{}

// GuardOf returns the guard of the nearest EnterOn above ctx, or nil.
func GuardOf(ctx context.Context) Guard {
	if t, ok := ctx.(*Task); ok && t.env.guard != nil {
		return t.env.guard
	}
	guard, _ := ctx.Value(guardKey{}).(Guard)
	return guard
}

// guard returns the guard that covers the calling goroutine if that goroutine is running t, and otherwise nil.
func (t *Task) guard() Guard {
	if t == nil || t.ownedWorker() == nil {
		return nil
	}
	return t.worker.guard
}

// inheritedGuard returns the guard of the task that will join j. That task's worker cannot
// change its guard before the join, so this goroutine may read it.
func (j *Job) inheritedGuard() Guard {
	// While the profiler's sample runs, its caller does not count as waiting, and so the guard is not told.
	if j.state.Load()&joined == 0 || profhook.Active() && j == currentSample() {
		return nil
	}
	if parent := j.parent.Load(); parent != nil && parent.worker != nil {
		return parent.worker.guard
	}
	return nil
}
