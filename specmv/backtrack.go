package specmv

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// State is the state of a search that is changed in place and restored on backtracking, such as variable
// bindings with a trail.
type State[M any] interface {
	// Mark records the current state. It is called for every choice, so it should be cheap.
	Mark() M
	// Undo restores the state to what it was at the mark.
	Undo(M)
}

// A Mark is a point to which a [State] can be restored, and from which it can be copied.
type Mark[S any] interface {
	// Clone returns a new, independent state that equals the marked one.
	//
	// It is called on another worker's goroutine, while the goroutine that made the mark keeps changing the
	// state. So Clone may read only the parts that do not change until the search backtracks past the mark.
	// Usually the mark holds a slice of an append-only trail, and Clone replays that slice on a fresh state.
	Clone() S
}

// Backtrack is [First] for a search that changes s in place. Serially it is
//
//	m := s.Mark()
//	for _, x := range xs {
//		r, found, err := fn(ctx, s, x)
//		s.Undo(m)
//		if found || err != nil {
//			return r, found, err
//		}
//	}
//
// The state is copied only when other workers take some items. Each such worker calls Clone once, and passes
// its copy to fn in place of s. Every state is undone after each item, so a result must not point into the
// state.
//
// Unless fn is a closure, Backtrack allocates only when another worker takes some items, even if xs is a slice
// literal.
func Backtrack[S State[M], M Mark[S], X, R any](ctx context.Context,
	s S, xs []X, fn func(context.Context, S, X) (R, bool, error),
) (r R, found bool, err error) {
	inlineBacktrack(func() {
		if fn == nil {
			misuse.NilFunc("specmv.Backtrack")
		}
		mark := s.Mark()
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := ctx.(*core.Task); i < len(xs) && t.MayElideItem(); i++ {
				t.CountElidedItem()
				value, ok, failure := fn(ctx, s, xs[i])
				if s.Undo(mark); ok || failure != nil {
					r, found, err = outcome(value, failure)
					return
				}
			}
			if i == len(xs) {
				return
			}
		}
		r, found, err = publishSearch("specmv.Backtrack", ctx, core.FuncIDOf(fn), xs[i:], choice[S, M, X, R]{s, mark, fn})
	})
	return r, found, err
}

// choice is the core.Items of Backtrack and BacktrackAny.
type choice[S State[M], M Mark[S], X, R any] struct {
	state S
	mark  M
	fn    func(context.Context, S, X) (R, bool, error)
}

func (c choice[S, M, X, R]) Run(ctx context.Context, _ int, x X) (R, bool, error) {
	r, found, err := c.fn(ctx, c.state, x)
	c.state.Undo(c.mark)
	return r, found, err
}

func (c choice[S, M, X, R]) NewStep() core.Step[X, R] {
	cloned := false
	return func(ctx context.Context, i int, x X) (R, bool, error) {
		if !cloned { // inside the Step, so that a panic in Clone counts as the item's
			c.state = c.mark.Clone()
			c.mark, cloned = c.state.Mark(), true
		}
		return c.Run(ctx, i, x)
	}
}

func (c choice[S, M, X, R]) Stop() func(R) bool { return nil }
func (c choice[S, M, X, R]) Function() any      { return c.fn }
