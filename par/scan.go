package par

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/profhook"
)

// Scan returns the running totals of xs under op, which should be associative. Result i combines the elements
// from xs[0] through xs[i]. Scan fails only if ctx ends, and then returns nil.
//
// The grouping depends only on len(xs), so floating-point results are the same every time. Beyond 256 elements
// Scan calls op about twice for each, so it beats a plain loop only with three or more cores.
func Scan[X any](ctx context.Context, xs []X, op func(X, X) X) ([]X, error) {
	misuse.Check("par.Scan", ctx, op == nil)
	totals := make([]X, len(xs))
	if len(xs) <= minScanBlock && !profhook.Active() { // nothing to fork, and op needs no task
		if err := core.Check(ctx); err != nil {
			return nil, err
		}
		scan(totals, xs, op)
		return totals, nil
	}
	return scanBlocks(ctx, totals, xs, op)
}

const minScanBlock = 256

func scan[X any](totals, xs []X, op func(X, X) X) {
	var total X
	for i, x := range xs {
		if i > 0 {
			x = op(total, x)
		}
		totals[i], total = x, x
	}
}

func scanBlocks[X any](ctx context.Context, totals, xs []X, op func(X, X) X) ([]X, error) {
	profhook.Hold(xs)
	defer profhook.Hold(totals) // deferred until totals is filled
	size := max(4*root(len(xs)), minScanBlock)
	blocks := (len(xs) + size - 1) / size
	bounds := func(b int) (lo, hi int) { return b * size, min((b+1)*size, len(xs)) }

	if _, err := core.Each(ctx, blocks, func(_ context.Context, b int) error {
		lo, hi := bounds(b)
		scan(totals[lo:hi], xs[lo:hi], op)
		return nil
	}); err != nil {
		return nil, err
	}
	if blocks <= 1 {
		return totals, nil
	}
	// The last total of each block is completed first, because the next block builds on it.
	for b := 1; b < blocks; b++ {
		lo, hi := bounds(b)
		totals[hi-1] = op(totals[lo-1], totals[hi-1])
	}
	if _, err := core.Each(ctx, blocks-1, func(_ context.Context, b int) error {
		lo, hi := bounds(b + 1)
		before, block := totals[lo-1], totals[lo:hi-1]
		for i, total := range block {
			block[i] = op(before, total)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return totals, nil
}
