package core

import (
	"context"

	"github.com/tarai/tarai/internal/seam"
)

// reduction is a tree of merges whose shape depends only on its length.
type reduction[X, R any] struct {
	pieces
	xs    []X
	run   int
	leaf  func(context.Context, []X) (R, error)
	merge func(R, R) R
}

// Reduce halves xs until a part has at most run items, calls leaf on the parts and merges
// their results, under any context. With an error the result is zero.
func Reduce[X, R any](ctx context.Context, xs []X, run int, leaf func(context.Context, []X) (R, error), merge func(R, R) R) (R, error) {
	r := &reduction[X, R]{xs: xs, run: run, leaf: leaf, merge: merge}
	t := Owned(ctx)
	if t == nil {
		if r.recorder = seam.Current(); r.recorder != nil {
			defer r.recorder.Join(r.recorder.Fork(seam.Value(xs)), nil)
		}
		entry := Enter(ctx)
		defer entry.Leave()
		t = &entry.Task
	}
	if t.StackIsDeep() {
		return halveOnNewStack[R](t, r, len(xs), run)
	}
	return r.halve(t, 0, len(xs), run)
}

func (r *reduction[X, R]) function() any     { return r.leaf }
func (r *reduction[X, R]) runLength(int) int { return r.run }

func (r *reduction[X, R]) halve(t *Task, lo, hi, run int) (value R, err error) {
	if !t.Clean() {
		if err = t.Check(); err != nil {
			return value, err
		}
	}
	var level int
	if r.recorder != nil {
		r.recorder.Begin(false, nil)
	}
	var left, right R
	if hi-lo > run {
		if r.recorder != nil {
			level = r.recorder.Fork(nil)
		}
		left, right, err = forkHalves[R](t, r, &r.pieces, lo, hi, run)
		if r.recorder != nil {
			r.recorder.Join(level, nil)
		}
	}
	if err == nil {
		value, err = r.finish(t, lo, hi, left, right)
	}
	if r.recorder != nil {
		r.recorder.End(seam.Value(value))
	}
	return value, err
}

// finish calls the user's function for a part: leaf if it is a run, and otherwise merge.
func (r *reduction[X, R]) finish(t *Task, lo, hi int, left, right R) (value R, err error) {
	ok := false
	defer func() {
		if !ok {
			r.failAt(max(hi-1, 0))
		}
	}()
	if hi-lo > r.run {
		value = r.merge(left, right)
	} else {
		value, err = r.leaf(t, r.xs[lo:hi:hi])
	}
	ok = err == nil
	return zeroIfFailed(value, err)
}
