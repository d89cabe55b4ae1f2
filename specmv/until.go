package specmv

import (
	"context"
	"unsafe"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/profhook"
)

// Until is the subgoal loop. It returns the results of fn on xs in order, up to and
// including the first for which stop is true. If fn fails first, it returns the
// results to the left, with the error.
//
// stop sees each of the returned results once, in order and never concurrently, so
// it may print or tighten a bound. It may be called on any goroutine, while fn runs
// on later items.
func Until[X, R any](ctx context.Context, xs []X, fn func(context.Context, X) (R, error), stop func(R) bool) (results []R, err error) {
	inlineUntil(func() {
		if fn == nil || stop == nil {
			misuse.NilFunc("specmv.Until")
		}
		results = roomFor[R](len(xs))
		ended := false
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			ended = len(xs) == 0
			for t := ctx.(*core.Task); !ended && t.MayElideItem(); {
				t.CountElidedItem()
				var r R
				if r, err = fn(ctx, xs[len(results)]); err == nil {
					results = append(results, r)
				}
				ended = err != nil || stop(r) || len(results) == len(xs)
			}
		}
		if !ended {
			results, err = publishUntil("specmv.Until", ctx, core.FuncIDOf(fn), xs[len(results):], subgoals[struct{}, X, R]{plain: fn, stop: stop}, results)
		}
		if len(results) == 0 {
			results = nil
		}
	})
	return results, err
}

// UntilOn is [Until] for fn(env, x). If neither fn nor stop is a closure, UntilOn allocates at most its
// results unless work is stolen, even if xs is a slice literal. A few small results that the caller does
// not keep stay on its stack.
func UntilOn[E, X, R any](ctx context.Context,
	env E, xs []X, fn func(context.Context, E, X) (R, error), stop func(R) bool,
) (results []R, err error) {
	inlineUntilOn(func() {
		if fn == nil || stop == nil {
			misuse.NilFunc("specmv.UntilOn")
		}
		results = roomFor[R](len(xs))
		ended := false
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			ended = len(xs) == 0
			for t := ctx.(*core.Task); !ended && t.MayElideItem(); {
				t.CountElidedItem()
				var r R
				if r, err = fn(ctx, env, xs[len(results)]); err == nil {
					results = append(results, r)
				}
				ended = err != nil || stop(r) || len(results) == len(xs)
			}
		}
		if !ended {
			results, err = publishUntil("specmv.UntilOn", ctx, core.FuncIDOf(fn), xs[len(results):], subgoals[E, X, R]{on: fn, env: env, stop: stop}, results)
		}
		if len(results) == 0 {
			results = nil
		}
	})
	return results, err
}

// roomFor returns an empty slice for up to n results. A capacity that is a constant lets the compiler
// put the array on the stack of the user's function, into which this is inlined.
func roomFor[R any](n int) []R {
	const few, small = 16, 2 * unsafe.Sizeof(uintptr(0))
	if n <= few && unsafe.Sizeof(*new(R)) <= small {
		return make([]R, 0, few)
	}
	return make([]R, 0, min(n, 64))
}

// publishUntil appends the results of the rest of the items to those before them.
//
//go:noinline
func publishUntil[E, X, R any](call string, ctx context.Context, site core.FuncID, //nolint:revive // as misuse.Check
	rest []X, items subgoals[E, X, R], results []R,
) ([]R, error) {
	misuse.Check(call, ctx, false)
	_, _, err := core.Loop(ctx, site, core.Speculative, rest, items, func(r R) { results = append(results, r) })
	if profhook.Active() {
		profhook.Hold(core.OffStack(results))
	}
	return results, err
}

// subgoals is the items of Until, which has plain, or of UntilOn.
type subgoals[E, X, R any] struct {
	plain func(context.Context, X) (R, error)
	on    func(context.Context, E, X) (R, error)
	env   E
	stop  func(R) bool
}

func (s subgoals[E, X, R]) Run(ctx context.Context, _ int, x X) (r R, last bool, err error) {
	if s.plain != nil {
		r, err = s.plain(ctx, x)
	} else {
		r, err = s.on(ctx, s.env, x)
	}
	return r, false, err
}

func (s subgoals[E, X, R]) NewStep() core.Step[X, R] { return s.Run }
func (s subgoals[E, X, R]) Stop() func(R) bool       { return s.stop }

func (s subgoals[E, X, R]) Function() any {
	if s.plain != nil {
		return s.plain
	}
	return s.on
}
