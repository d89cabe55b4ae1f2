package specmv

import (
	"context"
	"unsafe"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/profhook"
)

// Until calls fn on the elements of xs, perhaps in parallel, until a result satisfies stop. It returns the
// results in order, up to and including that one. If fn fails first, Until returns the results to the left of
// the failure, with the error. A prover can use it to try subgoals until one cannot be proved.
//
// stop is called once on each of the returned results, in order and never concurrently, so it may print or
// tighten a bound. It may be called on any goroutine, while fn is running on later items.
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
			results, err = publishUntil("specmv.Until", ctx, core.FuncIDOf(fn), xs[len(results):], untilItems[struct{}, X, R]{plain: fn, stop: stop}, results)
		}
		if len(results) == 0 {
			results = nil
		}
	})
	return results, err
}

// UntilOn is [Until] for fn(ctx, env, x). If neither fn nor stop is a closure, and no other worker takes any
// items, UntilOn allocates at most its results, even if xs is a slice literal. A few small results stay on the
// caller's stack, unless the caller keeps them.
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
			results, err = publishUntil("specmv.UntilOn", ctx, core.FuncIDOf(fn), xs[len(results):], untilItems[E, X, R]{on: fn, env: env, stop: stop}, results)
		}
		if len(results) == 0 {
			results = nil
		}
	})
	return results, err
}

// roomFor returns an empty slice for the results of n items. It is inlined into the user's function, and a
// constant capacity lets the compiler put the array on that function's stack.
func roomFor[R any](n int) []R {
	const few, small = 16, 2 * unsafe.Sizeof(uintptr(0))
	if n <= few && unsafe.Sizeof(*new(R)) <= small {
		return make([]R, 0, few)
	}
	return make([]R, 0, min(n, 64))
}

// publishUntil runs the items that were not elided, and appends their results to results.
//
//go:noinline
func publishUntil[E, X, R any](call string, ctx context.Context, id core.FuncID, //nolint:revive // the same order as misuse.Check
	rest []X, items untilItems[E, X, R], results []R,
) ([]R, error) {
	misuse.Check(call, ctx, false)
	_, _, err := core.Loop(ctx, id, core.Speculative, rest, items, func(r R) { results = append(results, r) })
	if profhook.Active() {
		profhook.Hold(core.OffStack(results))
	}
	return results, err
}

// untilItems is the core.Items of Until, which sets plain, and of UntilOn, which sets on and env.
type untilItems[E, X, R any] struct {
	plain func(context.Context, X) (R, error)
	on    func(context.Context, E, X) (R, error)
	env   E
	stop  func(R) bool
}

func (s untilItems[E, X, R]) Run(ctx context.Context, _ int, x X) (r R, last bool, err error) {
	if s.plain != nil {
		r, err = s.plain(ctx, x)
	} else {
		r, err = s.on(ctx, s.env, x)
	}
	return r, false, err
}

func (s untilItems[E, X, R]) NewStep() core.Step[X, R] { return s.Run }
func (s untilItems[E, X, R]) Stop() func(R) bool       { return s.stop }

func (s untilItems[E, X, R]) Function() any {
	if s.plain != nil {
		return s.plain
	}
	return s.on
}
