package par

import (
	"context"
	"math"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Reduce cuts xs into runs, folds each with leaf, and joins neighbours with merge, which
// should be associative. If xs is empty, it returns leaf of an empty run. With an error
// the result is zero.
//
// The cuts depend only on len(xs), so a floating-point result is the same on every run,
// at any number of workers. Up to 255 items, a run is one item; beyond, it is about an eighth
// of the square root of the length.
func Reduce[X, R any](ctx context.Context, xs []X, leaf func(context.Context, []X) (R, error), merge func(R, R) R) (R, error) {
	misuse.Check("par.Reduce", ctx, leaf == nil || merge == nil)
	// Both the runs and their number grow with the length: forks become rare, and spread further.
	return reduce(ctx, xs, max(root(len(xs))/8, 1), leaf, merge)
}

// reduce is the elided path. Any subtree may be published instead, and has the same cuts if it is.
func reduce[X, R any](ctx context.Context, xs []X, run int, leaf func(context.Context, []X) (R, error), merge func(R, R) R) (zero R, _ error) {
	if site := core.FuncIDOf(leaf); core.HasPermit(ctx, site) {
		core.UsePermit(ctx)
	} else if !core.UseWorkersPermit(ctx, site) {
		return core.Reduce(ctx, xs, run, leaf, merge)
	}
	if len(xs) <= run {
		value, err := leaf(ctx, xs[:len(xs):len(xs)])
		if err != nil {
			return zero, err
		}
		return value, nil
	}
	left, err := reduce(ctx, xs[:len(xs)/2], run, leaf, merge)
	if err != nil {
		return zero, err
	}
	right, err := reduce(ctx, xs[len(xs)/2:], run, leaf, merge)
	if err != nil {
		return zero, err
	}
	return merge(left, right), nil
}

// root is the same on every machine: IEEE 754 fixes the result of a square root.
func root(n int) int { return int(math.Sqrt(float64(n))) }
