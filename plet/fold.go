package plet

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Fold calls fn(ctx, env, x) for each x in xs, perhaps in parallel, and merges the results from left to right.
// For three results it returns merge(merge(r0, r1), r2). If xs is empty, the result is zero. If a call of fn
// fails, Fold returns the merged results to the left of that call, with the error.
//
// Use it to recurse over the children of a node. Pass whatever the calls share as env, so that fn need not be a
// closure. Fold then allocates only when another worker takes some of the work, even if xs is a slice literal:
// such a worker gets a copy. For a long slice of cheap items, par.Reduce is faster.
//
// merge is called on the caller's goroutine, and need not be associative. Each result is kept until those to
// its left have been merged. If merge panics, the futures made by all the calls that other workers took are
// aborted.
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

// publishFold folds the items that were not elided. If started is set, total is the result of those before
// them.
//
//go:noinline
func publishFold[E, X, R any](ctx context.Context, items foldItems[E, X, R], rest []X, merge func(R, R) R, total R, started bool) (R, error) {
	misuse.Check("plet.Fold", ctx, false)
	sum := core.Total[R]{Value: total, Started: started, Merge: merge}
	_, _, err := core.Loop(ctx, core.FuncIDOf(items.fn), core.Needed, rest, items, sum.Add)
	return sum.Value, err
}

// foldItems is the core.Items of Fold.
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
