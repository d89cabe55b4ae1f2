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
	if t := nearestTask(ctx); t != nil {
		t.limitStack(ctx)
	}
	return Check(ctx)
}

// Poll is Ended for the user's code. It first waits if the work under ctx has gone too deep and may yet be discarded.
func Poll(ctx context.Context) bool {
	if t, ok := ctx.(*Task); ok {
		return (!t.KnownLive() || !t.nearLastCheck()) && t.poll()
	}
	if worthMeasuring(GoroutineID()) {
		return BeforeFork(ctx) != nil
	}
	return Ended(ctx)
}

// PollCause is Check for the user's code, and waits as Poll does.
func PollCause(ctx context.Context) error {
	if t, ok := ctx.(*Task); ok && t.KnownLive() && t.nearLastCheck() || !Poll(ctx) {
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

func (t *Task) poll() bool {
	if !t.nearLastCheck() {
		me := GoroutineID()
		switch w := t.worker; {
		case w.owner.Load()&^recordedOwner != me:
		case w.holder != nil: // every check comes here, since each is a checkpoint
			w.countCheckpoint(t)
		default:
			w.gauge.checkedAt.Store(frameAddress())
		}
		if worthMeasuring(me) {
			t.limitStack(t)
		}
	}
	return t.Ended()
}

// worthMeasuring reports whether a check on the goroutine me must measure its stack. A shallow one can
// wait until it forks or reads, since only then does it become part of a chain of goroutines.
func worthMeasuring(me uintptr) bool { return goid.StackInUse(me) > firstAllowance }
