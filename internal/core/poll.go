package core

import (
	"context"
	"unsafe"

	"github.com/tarai/tarai/internal/goid"
)

// These are the checks for abort that may wait. Ended and Check never do, so they may be called under a lock.

// checkStep is how far a stack may grow or shrink before a check looks at it again.
const checkStep = 64 << 10

// BeforeFork is Check for a fork that is neither elided nor published. Like a published one, it
// first waits if the work under ctx has gone too deep and may yet be discarded.
func BeforeFork(ctx context.Context) error {
	if t := taskBehind(ctx); t != nil {
		t.limitStack(ctx)
	}
	return Check(ctx)
}

// Poll is Ended for the user's code. It first waits if the work under ctx has gone too deep and may yet be discarded.
func Poll(ctx context.Context) bool {
	if t, ok := ctx.(*Task); ok && t.Clean() && t.nearLastCheck() {
		return false
	}
	return pollStack(ctx)
}

// PollCause is Check for the user's code, and waits as Poll does.
func PollCause(ctx context.Context) error {
	if t, ok := ctx.(*Task); ok && t.Clean() && t.nearLastCheck() || !pollStack(ctx) {
		return nil
	}
	return Check(ctx)
}

// nearLastCheck reports whether the caller's frame is close to the last check that looked at the stack of t's worker.
// Comparing addresses saves finding the goroutine. A match may be by chance, but a stack that grows soon leaves it.
func (t *Task) nearLastCheck() bool {
	return t.worker == nil || frameAddress()-t.worker.gauge.checkedAt.Load()+checkStep < 2*checkStep
}

func frameAddress() uintptr {
	var here byte
	return uintptr(unsafe.Pointer(&here))
}

func pollStack(ctx context.Context) bool {
	me := Me()
	t, isTask := ctx.(*Task)
	if isTask && !t.nearLastCheck() && t.worker.owner.Load()&^recordedOwner == me {
		t.worker.gauge.checkedAt.Store(frameAddress())
	}
	// Only a fork can pass stack on to another goroutine, so a check need not measure a shallow one.
	if goid.StackInUse(me) > firstAllowance {
		if t = taskBehind(ctx); t != nil {
			t.limitStack(ctx)
		}
	}
	return Ended(ctx)
}
