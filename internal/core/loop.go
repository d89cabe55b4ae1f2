package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/seam"
)

// Step runs item i of a loop, which is x. With last, the loop ends at this item.
type Step[X, R any] func(ctx context.Context, i int, x X) (value R, last bool, err error)

// Items is the work of a loop that serially runs its items in order, up to the
// first that is last or fails.
type Items[X, R any] interface {
	// Own is the Step of the loop's caller, who runs an item only once all to its
	// left have ended without ending the loop.
	Own(ctx context.Context, i int, x X) (value R, last bool, err error)
	// Stolen returns a Step for thieves. In a speculative loop, each thief asks for its own.
	Stolen() Step[X, R]
	// Function returns the user's function that best names the loop.
	Function() any
}

// LoopKind says how likely a loop's items are to be needed, and so how thieves share them.
type LoopKind bool

const (
	// Speculative items are taken in order, one at a time, since any of them may end the loop.
	Speculative LoopKind = true
	// Needed items are shared as those of Each are. Only a failure ends the loop.
	Needed LoopKind = false
)

// loopCell is the operand "the items from next on".
type loopCell[X, R any, I Items[X, R]] struct {
	Cell
	items   I
	xs      []X
	copied  []X // of a slice that is on its caller's stack, where no thief may read it; kept for the next loop
	next    int
	kind    LoopKind
	accepts bool
	_       atom.CacheLine
}

func (c *loopCell[X, R, I]) promote() *Job {
	if c.kind == Needed {
		return newBatch(c.items.Stolen(), c.xs, c.next).Job
	}
	return newCrew[X, R](c.items, c.xs, c.next, c.accepts).Job
}

func (c *loopCell[X, R, I]) function() any { return c.items.Function() }

func (c *loopCell[X, R, I]) Clear() {
	if j := c.job.Load(); j != nil && c.kind == Speculative {
		j.body.(*crew[X, R]).dropPanics()
	}
	var zero I
	clear(c.copied)
	c.Parent, c.items, c.xs, c.copied = nil, zero, nil, c.copied[:0]
}

// prepareLoop readies the next cell of t's worker, to be pushed before each item but the last.
func prepareLoop[X, R any, I Items[X, R]](t *Task, kind LoopKind, xs []X, items *I, accepts bool) *loopCell[X, R, I] {
	w := t.worker
	c, ok := w.Spare(w.Depth()).(*loopCell[X, R, I])
	if !ok {
		c = install[loopCell[X, R, I]](w, w.Depth())
	}
	c.Parent, c.items, c.kind, c.accepts = t, *items, kind, accepts
	if c.xs, ok = goid.OffStack(xs); !ok {
		c.copied = append(c.copied, xs...)
		c.xs = c.copied
	}
	return c
}

// Loop is the published path of every loop whose items count in order. It returns the outcome of the
// item that ended the loop, if any did. Unless accept is nil, it is given the value of each item that
// succeeds, in order and on this goroutine, and reports whether that item is the last.
//
// The caller runs each item itself, with the rest of the loop on offer. Once that is
// stolen it runs no more: they might be discarded, and a Goexit cannot be.
func Loop[X, R any, I Items[X, R]](ctx context.Context, site Site, kind LoopKind, xs []X, items I, accept func(R) bool) (value R, last bool, err error) {
	for site != 0 && UseWorkersPermit(ctx, site) {
		if len(xs) > 0 {
			if value, last, err = items.Own(ctx, 0, xs[0]); err == nil && accept != nil {
				last = accept(value)
			}
			xs = xs[1:]
		}
		if last || err != nil || len(xs) == 0 {
			return outcome(value, last, err)
		}
	}
	var f publishedFork
	f.begin(ctx, site, func() any { return seam.Value(OffStack(xs)) })
	defer f.end()
	t, w := f.task, f.task.worker
	if err = t.Check(); err != nil {
		return value, false, err
	}
	var cell *loopCell[X, R, I]
	if len(xs) > 1 && f.recorder == nil {
		cell = prepareLoop(t, kind, xs, &items, accept != nil)
	}
	deep := t.StackIsDeep()
	for i := range xs {
		offered := cell != nil && i+1 < len(xs)
		switch {
		case offered:
			if cell.next = i + 1; !w.Push(f.depth) {
				w.Share(t)
			}
		case cell != nil:
			cell.Clear()
		case f.recorder != nil:
			beginRecordedItem(f.recorder, kind, i)
		}
		if deep {
			value, last, err = itemOnNewStack(t, &items, i, xs[i])
		} else {
			value, last, err = items.Own(t, i, xs[i])
		}
		if f.recorder != nil {
			last = endRecordedItem(&f, xs, i, &items, accept, &value, last, err)
		} else if err == nil && accept != nil {
			last = accept(value)
		}
		if last || err != nil || i+1 == len(xs) {
			break
		}
		if offered && !w.Pop(f.depth) {
			if j := w.Contest(f.depth); j != nil {
				return joinLoop[X](t, f.depth, j, accept)
			}
		}
		if !t.Clean() {
			if err = t.Check(); err != nil {
				if offered {
					cell.Clear()
				}
				break
			}
		}
		w.nextItem(&f.record, t)
	}
	return outcome(value, last, err)
}

// outcome has a zero value unless an item has ended the loop without failing.
func outcome[R any](value R, last bool, err error) (R, bool, error) {
	if !last || err != nil {
		return *new(R), false, err
	}
	return value, true, nil
}

// joinLoop waits for the job j, which has the stolen rest of t's loop.
func joinLoop[X, R any](t *Task, depth uint32, j *Job, accept func(R) bool) (value R, last bool, err error) {
	if c, ok := j.body.(*crew[X, R]); ok {
		return c.join(t, depth, accept)
	}
	return value, false, j.body.(*batch[X, R]).join(t, depth, accept)
}

// itemOnNewStack is apart from Loop, and takes a pointer, so that Loop allocates nothing and its frame stays small.
//
//go:noinline
func itemOnNewStack[X, R any, I Items[X, R]](t *Task, items *I, i int, x X) (value R, last bool, err error) {
	copied := *items
	t.OnNewStack(func() { value, last, err = copied.Own(t, i, x) })
	return value, last, err
}

// OffStack returns xs, or a copy of it if it is on this goroutine's stack, where no other may read it.
func OffStack[X any](xs []X) []X {
	if same, ok := goid.OffStack(xs); ok {
		return same
	}
	return append([]X(nil), xs...)
}

func beginRecordedItem(recorder seam.Thread, kind LoopKind, i int) {
	speculative := kind == Speculative && i > 0
	if speculative {
		recorder.Advance()
	}
	recorder.Begin(speculative, nil)
}

// endRecordedItem calls accept, which is serial work, tells the recorder if item i has made the rest needless,
// and reports whether it is the last.
func endRecordedItem[X, R any, I Items[X, R]](f *publishedFork, xs []X, i int, items *I, accept func(R) bool, value *R, last bool, err error) bool {
	if recordEnd(f, value); err == nil && accept != nil {
		f.recorder.BeginGather()
		last = accept(*value)
		f.recorder.End(nil)
	}
	switch {
	case i+1 == len(xs):
	case err != nil:
		f.recorder.Discard(nil)
	case last:
		// This is what one thief would do with the rest.
		step, all := (*items).Stolen(), OffStack(xs)
		f.recorder.Discard(sampler(f.task, func(ctx context.Context) (_ struct{}, err error) {
			for next, found := i+1, false; next < len(all) && !found && err == nil; next++ {
				if _, found, err = step(ctx, next, all[next]); err == nil {
					err = Check(ctx)
				}
			}
			return struct{}{}, err
		}))
	}
	return last
}
