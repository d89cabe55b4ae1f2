package core

import (
	"context"
	"unsafe"

	"github.com/tarai/tarai/internal/goid"
)

// A runaway recursion may never fork, so the checks for abort in the user's code also wait if the work has
// gone too deep (see deepwork.go). This file has those checks. Ended and Check never wait, so they may be
// called under a lock.

// checkStep is how far a stack may grow or shrink before a check looks at it again.
const checkStep = 64 << 10

// BeforeFork is Check for a fork that is neither elided nor published, such as the start of a Run. Like a
// published fork, it first waits if the work under ctx has gone too deep and may yet be discarded.
func BeforeFork(ctx context.Context) error {
	if t := nearestTask(ctx); t != nil {
		t.limitStack(ctx)
	}
	return Check(ctx)
}

// Poll is Ended for the user's code. It first waits if the work under ctx has gone too deep and may yet be
// discarded. Under a shared limit it is also a checkpoint.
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

// nearLastCheck reports whether the caller's frame is within checkStep of the last check that looked at the
// stack of t's worker. Comparing addresses is cheaper than finding out which goroutine this is. Another
// goroutine's frame may be that close by chance, but a growing stack soon leaves the range.
func (t *Task) nearLastCheck() bool {
	return t.worker == nil || frameAddress()-t.worker.gauge.checkedAt.Load()+checkStep < 2*checkStep
}

func frameAddress() uintptr {
	var here byte
	return uintptr(unsafe.Pointer(&here))
}

// poll is the slow path of Poll.
func (t *Task) poll() bool {
	if !t.nearLastCheck() {
		me := GoroutineID()
		switch w := t.worker; {
		case w.owner.Load()&^recordedOwner != me:
		case w.holder != nil: // checkedAt is not updated, so that every check comes here and is counted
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

// worthMeasuring reports whether a check on the calling goroutine, me, must measure its stack. A shallow
// stack need not be measured until its goroutine forks or reads, because only then does it become part of a
// chain.
func worthMeasuring(me uintptr) bool { return goid.StackInUse(me) > firstAllowance }
