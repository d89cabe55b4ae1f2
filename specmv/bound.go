package specmv

import (
	"cmp"
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// A Bound is the best solution so far of a branch and bound, with its cost. [Minimize] and [Maximize] make one.
// Serially it is a pair of variables, which Cost reads and Offer improves.
//
// In parallel, work sees a solution only if the serial program would have been offered it before reaching that
// work. So discarded work leaves no trace in the bound, and among equal solutions the one that the serial
// program finds wins, at any number of workers. Work may see a worse cost than the serial program would, and so
// may visit nodes that the serial program prunes. To get the serial answer, follow these rules:
//
//   - Prune a node only if nothing under it can beat Cost. Which solutions are offered, and in what order, must
//     not otherwise depend on Cost. Visiting a node that could have been pruned must not fail or end the
//     search.
//   - Call the methods from an operand (a function given to plet, specmv or par), with that operand's context
//     or one derived from it. Do not call them from a merge function, or from the function of a future.Memo,
//     whose result is shared.
//
// # Which offers count
//
//   - The offers of a future, or of a binding of plet.Plus, count for each task that reads its result, from the
//     read on. If it is never read, or gives abort.ErrAborted, they never count.
//   - Where timing decides which operands run, as in plet.Or, timing also decides which offers count.
//   - Goroutines that share a context count as one operand, whose offers are ordered by time.
//   - An offer under a context that belongs to no task counts at once.
//   - If a merge of plet.Fold panics, the offers of later items may have counted already.
type Bound[C cmp.Ordered, S any] struct{ core core.Bound[C, S] }

// Minimize calls search with a new [Bound] whose cost is limit, and returns the cheapest solution that is
// offered to the bound. Among equals it returns the first. If no solution costs less than limit, found is false
// and cost is limit. Minimize panics if limit is NaN.
//
// If search fails, or ctx has ended by the time search returns, Minimize returns the error or the cause,
// together with the best of the offers that have counted so far. That need not be the optimum. It need not even
// be the best that was offered, because an operand's offers are lost if an operand to its left fails.
//
// search may use any function of plet, specmv and par. Every operand counts as speculative, because a solution
// to its left might prune it, so workers take the leftmost operands first.
func Minimize[C cmp.Ordered, S any](ctx context.Context,
	limit C, search func(context.Context, *Bound[C, S]) error,
) (best S, cost C, found bool, err error) {
	return optimize("specmv.Minimize", ctx, limit, false, search)
}

// Maximize is [Minimize] for the greatest cost, which must be more than limit.
func Maximize[C cmp.Ordered, S any](ctx context.Context,
	limit C, search func(context.Context, *Bound[C, S]) error,
) (best S, cost C, found bool, err error) {
	return optimize("specmv.Maximize", ctx, limit, true, search)
}

func optimize[C cmp.Ordered, S any](call string, ctx context.Context, //nolint:revive // the same order as misuse.Check
	limit C, maximize bool, search func(context.Context, *Bound[C, S]) error,
) (S, C, bool, error) {
	misuse.Check(call, ctx, search == nil)
	if limit != limit { //nolint:gocritic // only a NaN differs from itself
		panic("tarai: " + call + " called with a limit that is NaN")
	}
	b := new(Bound[C, S])
	return b.core.Search(ctx, limit, maximize, func(ctx context.Context) error { return search(ctx, b) })
}

// Cost returns the cost to beat: that of the best solution that work under ctx sees, or else the limit.
//
// Cost is inlined, and usually only loads a pointer and the cost. While a running operand has a better solution
// that not all work may see yet, Cost calls a function that looks in the task's cache.
func (b *Bound[C, S]) Cost(ctx context.Context) (cost C) {
	inlineCost(func() {
		if common := b.core.Common(); common != nil && ctx != nil {
			cost = *common
		} else {
			cost = b.costUnder(ctx)
		}
	})
	return cost
}

// inlineCost works as the functions in inline.go do.
func inlineCost(body func()) { body() }

//go:noinline
func (b *Bound[C, S]) costUnder(ctx context.Context) C {
	b.check("Bound.Cost", ctx)
	return b.core.Cost(ctx)
}

// Offer makes solution the best so far if its cost is strictly better than [Bound.Cost]. A NaN is never better.
// Offer does nothing once ctx has been aborted, but it still counts after a deadline or a cancel.
//
// The bound keeps the solution, so the solution must not point into state that will change. Test Cost first,
// and then offer a copy. An offer that improves the bound takes a lock.
func (b *Bound[C, S]) Offer(ctx context.Context, cost C, solution S) {
	b.check("Bound.Offer", ctx)
	b.core.Offer(ctx, cost, solution)
}

func (b *Bound[C, S]) check(call string, ctx context.Context) { //nolint:revive // the same order as misuse.Check
	if b == nil || !b.core.Valid() || ctx == nil {
		misuse.Check(call, ctx, false)
		panic("tarai: " + call + " called on a Bound that was not made by specmv.Minimize or Maximize")
	}
}
