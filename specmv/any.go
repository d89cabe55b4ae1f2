package specmv

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Any is [First] for a search in which any solution will do. The solution that is found first in time wins, and
// aborts the other items, to its left as well as to its right. Serially it is
//
//	var leftmost error
//	for _, x := range xs {
//		r, found, err := fn(ctx, x)
//		if found && err == nil {
//			return r, true, nil
//		}
//		leftmost = cmp.Or(leftmost, err)
//	}
//	return zero, false, leftmost
//
// So an error aborts nothing, and is ignored if there is a solution, as in plet.Or. Which solution is returned
// depends on timing. Whether there is one does not, and neither does the error if there is none.
//
// A panic aborts the items to its right, and is raised unless another item wins. The exception is an item that
// runs on the caller's goroutine, as any item may. Its panic is always raised, as in plet.Or, because it may
// have left the caller's state half changed. That holds even if the panic was caused by the winner's abort, so
// an item must not use a result that came with an error.
//
// Use Any at every choice of a recursive search. Idle workers take the outermost choice. A solution stops each
// level as it returns through that level, so a search inside another search stops only itself. Items may run
// one after the other, so a solution to the right of an item that never ends is found only if a worker is free
// to take it.
//
// If fn is a closure, it is allocated on the heap; [AnyOn] avoids that.
func Any[X, R any](ctx context.Context, xs []X, fn func(context.Context, X) (R, bool, error)) (r R, found bool, err error) {
	inlineAny(func() {
		if fn == nil {
			misuse.NilFunc("specmv.Any")
		}
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := ctx.(*core.Task); err == nil && i < len(xs) && t.MayElideItem(); i++ {
				t.CountElidedItem()
				if value, ok, failure := fn(ctx, xs[i]); failure != nil {
					err = failure
				} else if ok {
					r, found = value, true
					return
				}
			}
			if i == len(xs) {
				return
			}
		}
		r, found, err = publishRace("specmv.Any", ctx, core.FuncIDOf(fn), xs[i:], search[struct{}, X, R]{plain: fn}, err)
	})
	return r, found, err
}

// AnyOn is [Any] for fn(ctx, env, x). fn need not be a closure, and xs may be a slice literal. AnyOn then
// allocates only when another worker takes some items, the first time that a task reaches each depth, and again
// after a solution or an error.
func AnyOn[E, X, R any](ctx context.Context,
	env E, xs []X, fn func(context.Context, E, X) (R, bool, error),
) (r R, found bool, err error) {
	inlineAnyOn(func() {
		if fn == nil {
			misuse.NilFunc("specmv.AnyOn")
		}
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := ctx.(*core.Task); err == nil && i < len(xs) && t.MayElideItem(); i++ {
				t.CountElidedItem()
				if value, ok, failure := fn(ctx, env, xs[i]); failure != nil {
					err = failure
				} else if ok {
					r, found = value, true
					return
				}
			}
			if i == len(xs) {
				return
			}
		}
		r, found, err = publishRace("specmv.AnyOn", ctx, core.FuncIDOf(fn), xs[i:], search[E, X, R]{on: fn, env: env}, err)
	})
	return r, found, err
}

// BacktrackAny is [Any] for a search that changes s in place. It marks, undoes and clones
// the state as [Backtrack] does, and allocates as [AnyOn] does.
func BacktrackAny[S State[M], M Mark[S], X, R any](ctx context.Context,
	s S, xs []X, fn func(context.Context, S, X) (R, bool, error),
) (r R, found bool, err error) {
	inlineBacktrackAny(func() {
		if fn == nil {
			misuse.NilFunc("specmv.BacktrackAny")
		}
		mark := s.Mark()
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := ctx.(*core.Task); err == nil && i < len(xs) && t.MayElideItem(); i++ {
				t.CountElidedItem()
				value, ok, failure := fn(ctx, s, xs[i])
				if s.Undo(mark); failure != nil {
					err = failure
				} else if ok {
					r, found = value, true
					return
				}
			}
			if i == len(xs) {
				return
			}
		}
		r, found, err = publishRace("specmv.BacktrackAny", ctx, core.FuncIDOf(fn), xs[i:], choice[S, M, X, R]{s, mark, fn}, err)
	})
	return r, found, err
}

// publishRace searches the items that were not elided. earlier is the error of an item before them, if any.
//
//go:noinline
func publishRace[X, R any, I core.Items[X, R]](call string, ctx context.Context, id core.FuncID, //nolint:revive // the same order as misuse.Check
	rest []X, items I, earlier error,
) (R, bool, error) {
	misuse.Check(call, ctx, false)
	r, found, err := core.Loop(ctx, id, core.Racing, rest, items, nil)
	if !found && earlier != nil {
		err = earlier
	}
	return r, found, err
}
