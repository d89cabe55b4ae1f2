package plet

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/seam"
)

// recordLet2 is Let2 for the profiler. Each operand is charged with its argument, if it has one.
func recordLet2[A, B any](ctx context.Context, th seam.Thread,
	a func(context.Context) (A, error), b func(context.Context) (B, error), forA, forB any,
) (x A, y B, err error) {
	defer th.Join(th.Fork(nil), nil)
	if x, err = core.RecordOperand(ctx, th, false, forA, a); err != nil {
		th.Discard(nil)
		return x, y, err
	}
	y, err = core.RecordOperand(ctx, th, false, forB, b)
	return x, y, err
}

func recordArgs2[X, R any](ctx context.Context, th seam.Thread, fn func(context.Context, X) (R, error), x, y X) (R, R, error) {
	return recordLet2(ctx, th,
		func(ctx context.Context) (R, error) { return fn(ctx, x) },
		func(ctx context.Context) (R, error) { return fn(ctx, y) },
		seam.Value(x), seam.Value(y))
}
