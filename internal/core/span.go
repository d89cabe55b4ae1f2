package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/profhook"
)

// spanWork is a loop over indexes that is forked in halves: an eachLoop or a reduction. A span is a range of
// its indexes.
type spanWork[R any] interface {
	// runSpan runs the indexes from lo up to hi, for a thief or on a new stack.
	runSpan(t *Task, lo, hi int) (R, error)
	base() *spanLoop
	function() any
}

func middle(lo, hi int) int { return lo + (hi-lo)/2 }

// beginSpan is begin for a span of a loop. The fork has no FuncID, because a span's size says nothing about the
// loop's.
func (f *publishedFork) beginSpan(t *Task) { f.beginOn(t, NoFuncID) }

// spanCell is the cell for the indexes from lo up to hi. Its owner may claim them one by one from the left,
// while thieves can still steal the rest.
//
// The owner raises claimed and then reads the deque's gate, just as a pop lowers the size (see package deque).
// If the cell was not stolen by then, any thief will see the claim. If it was stolen, the thief may have read
// either value. So the first of the two to call stolenFrom records where the stolen part starts, and both use
// that.
type spanCell[R any] struct {
	cellHeader
	work    spanWork[R]
	lo, hi  int
	claimed fence.Index // the low bits of the last index that the owner has claimed
	start   atom.Int32  // one more than the agreed number of claims; zero until stolen
	_       atom.CacheLine
}

// stolenFrom returns the first index that belongs to the thief of the stolen cell c.
func (c *spanCell[R]) stolenFrom() int {
	c.start.CompareAndSwap(0, int32(c.claimed.Load()-uint32(c.lo-1))+1)
	return c.lo + int(c.start.Load()) - 1
}

func (c *spanCell[R]) newJob() *Job {
	work, lo, hi := c.work, c.stolenFrom(), c.hi
	return NewCall(func(ctx context.Context) (value R, err error) {
		t, loop := ctx.(*Task), work.base()
		if !loop.admit(t) {
			return value, t.Check()
		}
		defer loop.leave()
		loop.addSpan(t, lo)
		return work.runSpan(t, lo, hi)
	}).Job
}

func (c *spanCell[R]) function() any { return c.work.function() }

func (c *spanCell[R]) reset() {
	c.parent, c.work = nil, nil
	if c.start.Load() != 0 {
		c.start.Store(0)
	}
}

// pushSpan lets thieves steal a span, as a child of t. The caller must defer discardUnjoined.
func pushSpan[R any](t *Task, work spanWork[R], lo, hi int) *spanCell[R] {
	w := t.worker
	depth := w.deque.Depth()
	c, ok := w.cells[depth].(*spanCell[R])
	if !ok {
		c = installCell[spanCell[R]](w, depth)
	}
	c.parent, c.eligibleAt, c.work, c.lo, c.hi = t, t.eligibleAt(), work, lo, hi
	c.claimed.Set(uint32(lo - 1))
	if !w.deque.Push(depth) {
		w.finishPush(t)
	}
	return c
}

// takeBack pops c. It returns nil if the owner t is to run the span, and otherwise the thief's job, which has
// closed. c is nil in a recorded loop, which pushes no cells.
func (c *spanCell[R]) takeBack(t *Task, loop *spanLoop) *Job {
	if c == nil {
		return nil
	}
	if w := t.worker; !w.deque.Pop(c.index) {
		if j := w.finishPop(c.index); j != nil {
			if loop.join(t, c.index, j) {
				return nil
			}
			return j
		}
	}
	c.reset()
	return nil
}

// spanLoop is the state that all the spans of one loop share.
//
// It lists the stolen spans, so that a failure can abort all the work to its right at once, by the protocol of
// [loopCutoff], without waiting for the joins above it. Thieves take the oldest cell of a deque, so any work that
// is running to the right of an index is in a stolen span that starts to the right of that index.
type spanLoop struct {
	throttle
	cutoff loopCutoff
	newest atom.Pointer[stolenSpan]

	recorder profhook.Thread // nil unless the loop is being recorded, in which case its spans run in order
}

// stolenSpan is an entry in a spanLoop's list.
type stolenSpan struct {
	task  *Task
	lo    int
	older *stolenSpan
}

// recordDiscard tells the profiler that a left half has failed, so that the right half will not run.
func (loop *spanLoop) recordDiscard() {
	if loop.recorder != nil {
		loop.recorder.Discard(1, nil)
	}
}

// addSpan lists the stolen span that starts at lo and runs under t. It aborts t if an index to the left has
// failed.
func (loop *spanLoop) addSpan(t *Task, lo int) {
	span := &stolenSpan{task: t, lo: lo}
	for span.older = loop.newest.Load(); !loop.newest.CompareAndSwap(span.older, span); {
		span.older = loop.newest.Load()
	}
	if loop.cutoff.excludes(lo) {
		t.Abort()
	}
}

// failAt aborts the stolen spans that start after index i.
func (loop *spanLoop) failAt(i int) {
	excluded := loop.cutoff.lower(i + 1)
	if excluded.isEmpty() {
		return
	}
	for span := loop.newest.Load(); span != nil; span = span.older {
		if excluded.contains(span.lo) {
			span.task.Abort()
		}
	}
}
