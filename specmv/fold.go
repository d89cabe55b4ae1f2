package specmv

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// BacktrackFold is plet.Fold for a search that changes s in place. Use it to count or collect all the
// solutions. Serially it is
//
//	m := s.Mark()
//	for i, x := range xs {
//		r, err := fn(ctx, s, x)
//		s.Undo(m)
//		if err != nil {
//			return total, err
//		}
//		if i > 0 {
//			r = merge(total, r)
//		}
//		total = r
//	}
//	return total, nil
//
// If xs is empty, the result is zero. merge is called on the caller's goroutine, and need not be associative.
//
// The state is copied at most once each time that another worker takes some items. As in [Backtrack], a result
// must not point into the state. The state is undone after an error, but not after a panic.
//
// Unless fn is a closure, BacktrackFold allocates only when another worker takes some items, even if xs is a
// slice literal.
func BacktrackFold[S State[M], M Mark[S], X, R any](ctx context.Context,
	s S, xs []X, fn func(context.Context, S, X) (R, error), merge func(R, R) R,
) (total R, err error) {
	inlineBacktrackFold(func() {
		if fn == nil || merge == nil {
			misuse.NilFunc("specmv.BacktrackFold")
		}
		mark := s.Mark()
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := core.UsePermitForLoop(ctx, len(xs)); i < len(xs) && t.KeepsPermit(); i++ {
				var r R
				r, err = fn(ctx, s, xs[i])
				if s.Undo(mark); err != nil {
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
		total, err = publishFold(ctx, foldChoice[S, M, X, R]{s, mark, fn}, xs[i:], merge, total, i > 0)
	})
	return total, err
}

//go:noinline
func publishFold[S State[M], M Mark[S], X, R any](ctx context.Context,
	items foldChoice[S, M, X, R], rest []X, merge func(R, R) R, total R, started bool,
) (R, error) {
	misuse.Check("specmv.BacktrackFold", ctx, false)
	sum := core.Total[R]{Value: total, Started: started, Merge: merge}
	_, _, err := core.Loop(ctx, core.FuncIDOf(items.fn), core.NeededInPlace, rest, items, sum.Add)
	return sum.Value, err
}

// foldChoice is the core.Items of BacktrackFold.
type foldChoice[S State[M], M Mark[S], X, R any] struct {
	state S
	mark  M
	fn    func(context.Context, S, X) (R, error)
}

func (c foldChoice[S, M, X, R]) Run(ctx context.Context, _ int, x X) (R, bool, error) {
	r, err := c.fn(ctx, c.state, x)
	c.state.Undo(c.mark)
	return r, false, err
}

func (c foldChoice[S, M, X, R]) NewStep() core.Step[X, R] {
	return choice[S, M, X, R]{mark: c.mark, fn: func(ctx context.Context, s S, x X) (R, bool, error) {
		r, err := c.fn(ctx, s, x)
		return r, false, err
	}}.NewStep()
}

func (c foldChoice[S, M, X, R]) Stop() func(R) bool { return nil }
func (c foldChoice[S, M, X, R]) Function() any      { return c.fn }
