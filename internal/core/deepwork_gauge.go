package core

import (
	"context"
	"sync/atomic"

	"github.com/tarai/tarai/internal/goid"
)

const (
	// gaugeStep is how far a stack may grow or shrink before a fork measures it again.
	gaugeStep = 8 << 10
	// goroutineCost is what a goroutine counts for, besides the stack that it was measured to use.
	goroutineCost = 8 << 10
	// firstAllowance is how far any work may go before it asks whether it is required.
	firstAllowance = 1 << 20
)

// stackGauge tells a worker, cheaply, when to ask whether its work has gone too deep (see runaway.go).
//
// That is when its stack passes its allowance. A recursion may spread over many goroutines, so a job
// starts with what is left of the allowance of the goroutine that made it. All of this is an estimate:
// an allowance that is too small only has the question asked sooner. The zero gauge has firstAllowance.
type stackGauge struct {
	// The owner writes these, and anyone may read them.
	checkedAt atomic.Uintptr // the address of the last check that looked at the stack
	inUse     atomic.Int64   // the bytes that were last measured, with earlier
	granted   atomic.Int64   // the allowance, less firstAllowance

	// The owner's alone.
	measuredAt  uintptr // the depth of this goroutine's stack at that measurement
	earlier     int64   // the bytes in use by goroutines that wait in OnNewStack
	provisional bool    // the allowance comes from the job's parent, and may give way to its reader's
}

func (g *stackGauge) allowance() int64 { return firstAllowance + g.granted.Load() }
func (g *stackGauge) footprint() int64 { return g.inUse.Load() + goroutineCost }

func (g *stackGauge) setAllowance(bytes int64) {
	if bytes != g.allowance() {
		g.granted.Store(bytes - firstAllowance)
	}
}

// isStale reports whether a fork at this depth should call measureStack.
func (g *stackGauge) isStale(depth uintptr) bool { return depth-g.measuredAt+gaugeStep >= 2*gaugeStep }

// measureStack records the depth of w's stack, and may wait if that is past the allowance. Owner only.
func (w *worker) measureStack(ctx context.Context, depth uintptr) {
	g := &w.gauge
	inUse := g.earlier + int64(depth)
	g.measuredAt = depth
	g.inUse.Store(inUse)
	if allowance := g.allowance(); inUse > allowance {
		g.provisional = false
		g.setAllowance(inUse + awaitRoom(ctx, inUse))
	} else {
		g.setAllowance(min(allowance, inUse+freeStack)) // or what follows a deep recursion could go as deep
	}
}

// inheritAllowance gives w what is left to the goroutine that is running from, which may be nil. Owner only.
func (w *worker) inheritAllowance(from *Task) {
	g, allowance := &w.gauge, int64(firstAllowance)
	switch {
	case !from.running() || from.worker == nil || from.worker == w:
	case from.worker.isOwner(): // a nested Run
		allowance, g.earlier = from.worker.gauge.allowance(), from.worker.gauge.earlier
	default:
		allowance = from.worker.gauge.allowance() - from.worker.gauge.footprint()
	}
	if g.setAllowance(allowance); allowance < gaugeStep {
		g.measuredAt = ^uintptr(0) / 2 // far from any depth
	}
}

// resetGauge readies w for work that was made under parent, which may be nil. Owner only.
func (w *worker) resetGauge(parent *Task) {
	g := &w.gauge
	if g.measuredAt, g.earlier, g.provisional = 0, 0, true; g.inUse.Load() != 0 {
		g.inUse.Store(0)
	}
	w.inheritAllowance(parent)
}

// awaitRoomToStart readies w for j, the first job on its goroutine's stack. If j is a future and no allowance is left,
// it may wait: making a future never does, so each level of a recursion starts the next before it waits in Read.
func (w *worker) awaitRoomToStart(j *Job) {
	j.worker = w
	w.resetGauge(j.parent.Load())
	if w.followReader(&j.Task); w.gauge.allowance() < gaugeStep && j.state.Load()&fromCell == 0 {
		w.measureStack(&j.Task, w.stackInUse())
	}
}

// followReader gives w, which is running t, what is left to t's reader, if it has one by now.
// Futures that read each other, as in a memo table, make a chain although they have one parent.
func (w *worker) followReader(t *Task) {
	if w.gauge.provisional {
		for reader := range t.readers {
			w.gauge.provisional = false
			w.inheritAllowance(reader)
			break
		}
	}
}

// limitStack may wait, if this goroutine has gone past its allowance. t is the task behind ctx.
func (t *Task) limitStack(ctx context.Context) {
	depth := goid.StackInUse(GoroutineID())
	if w := t.ownedWorker(); w != nil {
		if w.gauge.isStale(depth) {
			w.measureStack(ctx, depth)
		}
	} else if inUse := int64(depth); inUse > firstAllowance {
		if allowance := &t.ensureDetails().guestAllowance; inUse > allowance.Load() {
			allowance.Store(inUse + awaitRoom(ctx, inUse))
		}
	}
}
