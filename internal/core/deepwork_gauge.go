package core

import (
	"context"
	"sync/atomic"

	"github.com/tarai/tarai/internal/goid"
)

const (
	// gaugeStep is how far a stack may grow or shrink before a fork measures it again.
	gaugeStep = 8 << 10
	// goroutineCost is added for each goroutine of a chain, besides the stack that it was measured to use.
	goroutineCost = 8 << 10
	// firstAllowance is how much stack any work may use before it asks whether it is demanded.
	firstAllowance = 1 << 20
)

// A stackGauge tells a worker when to ask whether its work has gone too deep (see deepwork.go).
//
// Finding the answer means walking the task's ancestors, which is too slow for every fork. So a worker has an
// allowance of stack, and asks only when its stack passes that. A recursion may spread over many goroutines,
// so a job starts with what is left of the allowance of the goroutine that made it. All this is an estimate:
// an allowance that is too small only makes the worker ask sooner. The zero gauge has firstAllowance.
type stackGauge struct {
	// The owner writes these, and any goroutine may read them.
	checkedAt atomic.Uintptr // the frame address of the last check that looked at the stack
	inUse     atomic.Int64   // the bytes in use at the last measurement, including earlier
	granted   atomic.Int64   // the allowance minus firstAllowance

	// Only the owner uses these.
	measuredAt  uintptr // the depth of this goroutine's stack at the last measurement
	earlier     int64   // the bytes in use by goroutines that wait in OnNewStack
	provisional bool    // the allowance came from the job's parent, and its reader's may replace it
}

func (g *stackGauge) allowance() int64 { return firstAllowance + g.granted.Load() }

// footprint returns the bytes that the worker's goroutine adds to a chain.
func (g *stackGauge) footprint() int64 { return g.inUse.Load() + goroutineCost }

func (g *stackGauge) setAllowance(bytes int64) {
	if bytes != g.allowance() {
		g.granted.Store(bytes - firstAllowance)
	}
}

// isStale reports whether depth is gaugeStep or more from the last measurement, in either direction. If so, a
// fork should call measureStack.
func (g *stackGauge) isStale(depth uintptr) bool { return depth-g.measuredAt+gaugeStep >= 2*gaugeStep }

// measureStack records the depth of w's stack, and may wait if that is past the allowance. Only w's owner may
// call it, and the same holds for the other methods of worker in this file.
func (w *worker) measureStack(ctx context.Context, depth uintptr) {
	g := &w.gauge
	inUse := g.earlier + int64(depth)
	g.measuredAt = depth
	g.inUse.Store(inUse)
	if allowance := g.allowance(); inUse > allowance {
		g.provisional = false
		g.setAllowance(inUse + awaitRoom(ctx, inUse))
	} else {
		// Shrink the allowance with the stack. Otherwise the work after a deep recursion could go as deep
		// unchecked.
		g.setAllowance(min(allowance, inUse+freeStack))
	}
}

// inheritAllowance gives w what is left of the allowance of the goroutine that is running from. from may be
// nil.
func (w *worker) inheritAllowance(from *Task) {
	g, allowance := &w.gauge, int64(firstAllowance)
	switch {
	case !from.running() || from.worker == nil || from.worker == w:
	case from.worker.isOwner(): // a nested Run
		allowance, g.earlier = from.worker.gauge.allowance(), from.worker.gauge.earlier
	default:
		allowance = from.worker.gauge.allowance() - from.worker.gauge.footprint()
	}
	g.setAllowance(allowance)
	if allowance < gaugeStep {
		g.measuredAt = ^uintptr(0) / 2 // far from any depth, so that the next fork measures the stack
	}
}

// resetGauge prepares w for work that was made under parent, which may be nil.
func (w *worker) resetGauge(parent *Task) {
	g := &w.gauge
	g.measuredAt, g.earlier, g.provisional = 0, 0, true
	if g.inUse.Load() != 0 {
		g.inUse.Store(0)
	}
	w.inheritAllowance(parent)
}

// awaitRoomToStart prepares w for j, the first job on its goroutine's stack. If j is a future and no
// allowance is left, it may wait. It has to wait here because making a future never waits: each level of a
// recursion through futures starts the next level before it reaches its own Read.
func (w *worker) awaitRoomToStart(j *Job) {
	j.worker = w
	w.resetGauge(j.parent.Load())
	w.followReader(&j.Task)
	if w.gauge.allowance() < gaugeStep && j.state.Load()&fromCell == 0 {
		w.measureStack(&j.Task, w.stackInUse())
	}
}

// followReader gives w, which is running t, what is left of the allowance of t's reader, if t has one by now.
// Futures that read each other, as in a memo table, form a chain although they all have one parent.
func (w *worker) followReader(t *Task) {
	if w.gauge.provisional {
		for reader := range t.readers {
			w.gauge.provisional = false
			w.inheritAllowance(reader)
			break
		}
	}
}

// limitStack may wait if this goroutine has gone past its allowance. t is the task behind ctx. A goroutine
// that does not own t's worker has no gauge, and uses an allowance that t keeps.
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
