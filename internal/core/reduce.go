package core

import (
	"context"

	"github.com/tarai/tarai/internal/profhook"
)

// A reduction is a tree of merges whose shape depends only on the number of items.
type reduction[X, R any] struct {
	loop  spanLoop
	work  spanWork[R] // the reduction itself, converted to the interface once
	xs    []X
	run   int // the most items in a leaf
	leaf  func(context.Context, []X) (R, error)
	merge func(R, R) R
	forks []int // what recorder.Fork returned for the forks that have not been joined
}

// Reduce is the published path of a reduction. It halves xs until a part has at most run items,
// calls leaf on the parts and merges their results. With an error the result is zero.
func Reduce[X, R any](ctx context.Context, xs []X, run int, leaf func(context.Context, []X) (R, error), merge func(R, R) R) (R, error) {
	r := &reduction[X, R]{xs: xs, run: run, leaf: leaf, merge: merge}
	r.work, r.loop.limit = r, int32(LimitOf(ctx))
	var f publishedFork
	f.begin(ctx, FuncIDOf(leaf), func() any { return profhook.Value(xs) })
	defer f.end()
	r.loop.recorder = f.recorder
	if t := f.task; t.StackIsDeep() {
		return callOnNewStack(t, func() (R, error) { return r.runSpan(t, 0, len(r.xs)) })
	}
	return r.subtree(&f, 0, len(xs))
}

func (r *reduction[X, R]) base() *spanLoop { return &r.loop }
func (r *reduction[X, R]) function() any   { return r.leaf }

func (r *reduction[X, R]) runSpan(t *Task, lo, hi int) (R, error) {
	var f publishedFork
	f.beginSpan(t)
	defer f.end()
	return r.subtree(&f, lo, hi)
}

// subtree calls node, and cleans up after a failure. One deferred call serves all the nodes below, because
// those may be many and cheap.
func (r *reduction[X, R]) subtree(f *publishedFork, lo, hi int) (value R, err error) {
	w := f.task.worker
	reached, ok := lo, false
	defer func() {
		if !ok {
			r.loop.failAt(reached)
			for w.deque.Depth() > f.depth {
				w.discardUnjoined(w.deque.Depth() - 1)
			}
			for len(r.forks) > 0 {
				r.recordJoin()
			}
		}
	}()
	if value, err = r.node(f, lo, hi, &reached); err != nil {
		return *new(R), err
	}
	ok = true
	return value, nil
}

// node reduces the items from lo up to hi. It sets reached to the last index that has been given to the user's
// functions. If it fails, it leaves its cells on the deque.
func (r *reduction[X, R]) node(f *publishedFork, lo, hi int, reached *int) (value R, err error) {
	t := f.task
	if t.worker.tick(t); !t.KnownLive() {
		if err = t.Check(); err != nil {
			return value, err
		}
	}
	if r.loop.recorder != nil {
		if leaves := (hi - lo) / r.run; leaves > 1 && leaves <= r.loop.recorder.BatchSize(lo/r.run) {
			return r.runBatch(t, lo, hi, reached)
		}
		r.loop.recorder.Begin(false, nil)
	}
	if hi-lo <= r.run {
		*reached = max(hi-1, 0)
		t.worker.nextItem(&f.record, t)
		value, err = r.leaf(t, r.xs[lo:hi:hi])
	} else {
		value, err = r.mergeHalves(f, lo, hi, reached)
	}
	if r.loop.recorder != nil {
		value, _ = zeroIfFailed(value, err)
		r.loop.recorder.End(profhook.Value(value))
	}
	return value, err
}

func (r *reduction[X, R]) mergeHalves(f *publishedFork, lo, hi int, reached *int) (value R, err error) {
	t := f.task
	mid := middle(lo, hi)
	var c *spanCell[R]
	if r.loop.recorder == nil {
		c = pushSpan(t, r.work, mid, hi)
	} else {
		r.forks = append(r.forks, r.loop.recorder.Fork(nil))
		f.describe(r.loop.recorder, f.record.funcID, true)
	}
	var right R
	left, err := r.node(f, lo, mid, reached)
	if err != nil {
		r.loop.recordDiscard()
	} else if j := c.takeBack(t, &r.loop); j != nil {
		*reached = hi - 1
		right, err = joinStolen[R](t, c.index, j)
	} else {
		right, err = r.node(f, mid, hi, reached)
	}
	if r.loop.recorder != nil {
		r.recordJoin()
	}
	if err != nil {
		return value, err
	}
	*reached = hi - 1
	return r.merge(left, right), nil
}

func (r *reduction[X, R]) recordJoin() {
	last := len(r.forks) - 1
	r.loop.recorder.Join(r.forks[last], nil)
	r.forks = r.forks[:last]
}
