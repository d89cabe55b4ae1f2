package specmv

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// First searches xs for the leftmost solution. It returns the result of the leftmost x for which fn reports
// true, unless fn fails further left. Serially it is
//
//	for _, x := range xs {
//		r, found, err := fn(ctx, x)
//		if err != nil {
//			return zero, false, err
//		}
//		if found {
//			return r, true, nil
//		}
//	}
//	return zero, false, nil
//
// Free workers take the items in order. A solution aborts all the items to its right at once. If fn is a
// closure, it is allocated on the heap; [FirstOn] avoids that.
func First[X, R any](ctx context.Context, xs []X, fn func(context.Context, X) (R, bool, error)) (r R, found bool, err error) {
	inlineFirst(func() {
		if fn == nil {
			misuse.NilFunc("specmv.First")
		}
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := ctx.(*core.Task); i < len(xs) && t.MayElideItem(); i++ {
				t.CountElidedItem()
				if value, ok, failure := fn(ctx, xs[i]); ok || failure != nil {
					r, found, err = outcome(value, failure)
					return
				}
			}
			if i == len(xs) {
				return
			}
		}
		r, found, err = publishSearch("specmv.First", ctx, core.FuncIDOf(fn), xs[i:], search[struct{}, X, R]{plain: fn})
	})
	return r, found, err
}

// FirstOn is [First] for fn(ctx, env, x). fn need not be a closure, so FirstOn allocates only when another
// worker takes some items, even if xs is a slice literal.
func FirstOn[E, X, R any](ctx context.Context,
	env E, xs []X, fn func(context.Context, E, X) (R, bool, error),
) (r R, found bool, err error) {
	inlineFirstOn(func() {
		if fn == nil {
			misuse.NilFunc("specmv.FirstOn")
		}
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := ctx.(*core.Task); i < len(xs) && t.MayElideItem(); i++ {
				t.CountElidedItem()
				if value, ok, failure := fn(ctx, env, xs[i]); ok || failure != nil {
					r, found, err = outcome(value, failure)
					return
				}
			}
			if i == len(xs) {
				return
			}
		}
		r, found, err = publishSearch("specmv.FirstOn", ctx, core.FuncIDOf(fn), xs[i:], search[E, X, R]{on: fn, env: env})
	})
	return r, found, err
}

// outcome is the result of a search whose last item found value, or else failed.
func outcome[R any](value R, err error) (zero R, found bool, _ error) {
	if err != nil {
		return zero, false, err
	}
	return value, true, nil
}

//go:noinline
func publishSearch[X, R any, I core.Items[X, R]](call string, ctx context.Context, id core.FuncID, rest []X, items I) (R, bool, error) { //nolint:revive // the same order as misuse.Check
	misuse.Check(call, ctx, false)
	return core.Loop(ctx, id, core.Speculative, rest, items, nil)
}

// search is the core.Items of First and Any, which set plain, and of FirstOn and AnyOn, which set on and env.
type search[E, X, R any] struct {
	plain func(context.Context, X) (R, bool, error)
	on    func(context.Context, E, X) (R, bool, error)
	env   E
}

func (s search[E, X, R]) Run(ctx context.Context, _ int, x X) (R, bool, error) {
	if s.plain != nil {
		return s.plain(ctx, x)
	}
	return s.on(ctx, s.env, x)
}

func (s search[E, X, R]) NewStep() core.Step[X, R] { return s.Run }
func (s search[E, X, R]) Stop() func(R) bool       { return nil }

func (s search[E, X, R]) Function() any {
	if s.plain != nil {
		return s.plain
	}
	return s.on
}
