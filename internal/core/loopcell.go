package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
)

// loopCell is the cell for the rest of a Loop: the items from next on.
type loopCell[X, R any, I Items[X, R]] struct {
	cellHeader
	items  I
	xs     []X
	copied []X // holds xs if the user's slice is on a stack, where no thief may read it; reused by the next loop
	next   int
	style  loopStyle
	_      atom.CacheLine
}

// loopStyle is what thieves must know about a loop besides its items.
type loopStyle struct {
	kind       LoopKind
	sample     int           // how many items to time before judging them tiny; zero if the loop is never elided
	eligibleAt time.Duration // see cellHeader
	caller     *Task         // in a race, the context of the items that the loop's caller runs
}

func (c *loopCell[X, R, I]) newJob() *Job {
	if c.style.kind.isSpeculative() {
		return newOrderedLoop[X, R](c.items, c.xs, c.next, c.style)
	}
	return newNeededLoop[X, R](c.items, c.xs, c.next, c.style.kind)
}

func (c *loopCell[X, R, I]) function() any { return c.items.Function() }

func (c *loopCell[X, R, I]) reset() {
	if j := c.job.Load(); j != nil && c.style.kind.isSpeculative() {
		j.body.(*orderedLoop).dropPanics()
	}
	var zero I
	clear(c.copied)
	c.parent, c.items, c.xs, c.copied, c.style.caller = nil, zero, nil, c.copied[:0], nil
}

// prepareLoop fills in the next cell of t's worker. The caller pushes that cell before each item but the last.
func prepareLoop[X, R any, I Items[X, R]](t *Task, style loopStyle, xs []X, items *I) *loopCell[X, R, I] {
	w := t.worker
	c, ok := w.cells[w.deque.Depth()].(*loopCell[X, R, I])
	if !ok {
		c = installCell[loopCell[X, R, I]](w, w.deque.Depth())
	}
	c.parent, c.eligibleAt, c.items, c.style = t, style.eligibleAt, *items, style
	if c.xs, ok = goid.OffStack(xs); !ok {
		c.copied = append(c.copied, xs...)
		c.xs = c.copied
	}
	return c
}

// OffStack returns xs, or a copy if xs is on this goroutine's stack, where no other goroutine may read it. It
// lets xs reach the heap without escape analysis moving every caller's slice there.
func OffStack[X any](xs []X) []X {
	if same, ok := goid.OffStack(xs); ok {
		return same
	}
	return append(make([]X, 0, len(xs)), xs...)
}
