package plet

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Args2 is [Let2] for fn(ctx, x) and fn(ctx, y). It needs no closure, so it is the cheapest way to fork. Once a
// worker has warmed up, Args2 allocates only when another worker takes an operand.
func Args2[X, R any](ctx context.Context, fn func(context.Context, X) (R, error), x, y X) (a, b R, err error) {
	inlineArgs2(func() {
		if fn == nil {
			misuse.NilFunc("plet.Args2")
		}
		if !core.HasPermit(ctx, core.FuncIDOf(fn)) {
			a, b, err = publishArgs2(ctx, fn, x, y)
			return
		}
		core.UsePermit(ctx)
		a, b, err = callBoth(ctx, fn, x, y)
	})
	return a, b, err
}

// callBoth is the serial program of Args2.
func callBoth[X, R any](ctx context.Context, fn func(context.Context, X) (R, error), x, y X) (a, b R, err error) {
	if a, err = fn(ctx, x); err != nil {
		a = *new(R)
	} else if b, err = fn(ctx, y); err != nil {
		b = *new(R)
	}
	return a, b, err
}

//go:noinline
func publishArgs2[X, R any](ctx context.Context, fn func(context.Context, X) (R, error), x, y X) (a, b R, err error) {
	if core.UseWorkersPermit(ctx, core.FuncIDOf(fn)) { // core.Let makes this test too, but at twice the cost
		return callBoth(ctx, fn, x, y)
	}
	misuse.Check("plet.Args2", ctx, false)
	left, right := core.FuncOn(fn, x), core.FuncOn(fn, y)
	a, b, _, err = core.Let(ctx, core.FuncIDOf(fn), left.Call, left.Arg(), nil, right)
	return a, b, err
}
