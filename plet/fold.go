package plet

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Fold evaluates fn(env, x) for each of xs, perhaps in parallel, and merges the results from left to
// right: merge(merge(r0, r1), r2) for three. With no xs the result is zero. If fn fails, Fold returns
// the merged results to the left of that, with the error.
//
// It is the fork for the children of a node. fn needs no closure, since env brings what the
// operands share. So Fold allocates only when work is stolen, even if xs is a slice literal, of
// which thieves get a copy. For a long slice of cheap items, par.Reduce is quicker.
//
// merge is called on the caller's goroutine, and need not be associative. A result is kept until
// those to its left have been merged. If merge panics, the futures of all stolen operands are aborted.
func Fold[E, X, R any](ctx context.Context,
	env E, xs []X, fn func(context.Context, E, X) (R, error), merge func(R, R) R,
) (total R, err error) {
	inlineFold(func() {
		if fn == nil || merge == nil {
			misuse.NilFunc("plet.Fold")
		}
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := core.UsePermitForLoop(ctx, len(xs)); i < len(xs) && t.KeepsPermit(); i++ {
				var r R
				if r, err = fn(ctx, env, xs[i]); err != nil {
					return
				}
				if i > 0 {
					r = merge(total, r)
				}
				total = r
			}
			if i == len(xs) {
				return
			}
		}
		total, err = publishFold(ctx, foldItems[E, X, R]{env, fn}, xs[i:], merge, total, i > 0)
	})
	return total, err
}

// publishFold folds the rest of the items.
//
//go:noinline
func publishFold[E, X, R any](ctx context.Context, items foldItems[E, X, R], rest []X, merge func(R, R) R, total R, started bool) (R, error) {
	misuse.Check("plet.Fold", ctx, false)
	sum := core.Total[R]{Value: total, Started: started, Merge: merge}
	_, _, err := core.Loop(ctx, core.FuncIDOf(items.fn), core.Needed, rest, items, sum.Add)
	return sum.Value, err
}

type foldItems[E, X, R any] struct {
	env E
	fn  func(context.Context, E, X) (R, error)
}

func (f foldItems[E, X, R]) Run(ctx context.Context, _ int, x X) (R, bool, error) {
	r, err := f.fn(ctx, f.env, x)
	return r, false, err
}

func (f foldItems[E, X, R]) NewStep() core.Step[X, R] { return f.Run }
func (f foldItems[E, X, R]) Stop() func(R) bool       { return nil }
func (f foldItems[E, X, R]) Function() any            { return f.fn }
