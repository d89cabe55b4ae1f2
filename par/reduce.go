package par

import (
	"context"
	"math"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Reduce splits xs into runs of adjacent elements, calls leaf on each run, perhaps in parallel, and combines
// adjacent results with merge, which should be associative. If xs is empty, it returns the result of leaf on an
// empty run. With an error the result is zero.
//
// The splits depend only on len(xs), so a floating-point result is the same every time, at any number of
// workers. Up to 255 elements, a run is one element. Beyond that, a run's length is about an eighth of the
// square root of len(xs).
func Reduce[X, R any](ctx context.Context, xs []X, leaf func(context.Context, []X) (R, error), merge func(R, R) R) (R, error) {
	misuse.Check("par.Reduce", ctx, leaf == nil || merge == nil)
	// Both the runs' length and their number grow with len(xs): forks become rare, and there is work for more
	// processors.
	return reduce(ctx, xs, max(root(len(xs))/8, 1), leaf, merge)
}

// reduce is the elided path. Any subtree may be published instead, and is split in the same way if it is.
func reduce[X, R any](ctx context.Context, xs []X, run int, leaf func(context.Context, []X) (R, error), merge func(R, R) R) (zero R, _ error) {
	if id := core.FuncIDOf(leaf); core.HasPermit(ctx, id) {
		core.UsePermit(ctx)
	} else if !core.UseWorkersPermit(ctx, id) {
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

// root returns the square root of n, rounded down. It is the same on every machine, because IEEE 754 fixes the
// result.
func root(n int) int { return int(math.Sqrt(float64(n))) }
