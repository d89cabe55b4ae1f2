package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
)

// loopCell is the operand "the items from next on".
type loopCell[X, R any, I Items[X, R]] struct {
	cellHeader
	items  I
	xs     []X
	copied []X // of a slice that is on its caller's stack, where no thief may read it; kept for the next loop
	next   int
	style  loopStyle
	_      atom.CacheLine
}

// loopStyle is what thieves must know of a loop besides its items.
type loopStyle struct {
	kind       LoopKind
	sample     int           // how many items show whether they are tiny; zero if the loop is never elided
	eligibleAt time.Duration // see Cell.eligibleAt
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

// prepareLoop readies the next cell of t's worker, to be pushed before each item but the last.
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

// OffStack returns xs, or a copy of it if it is on this goroutine's stack, where no other may read it.
func OffStack[X any](xs []X) []X {
	if same, ok := goid.OffStack(xs); ok {
		return same
	}
	return append(make([]X, 0, len(xs)), xs...)
}
