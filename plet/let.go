// Package plet is parallel let: it evaluates operands side by side, and gives the
// answer that evaluating them from left to right would.
//
// The error or panic is that of the leftmost operand that has one, not of the
// earliest. A failure aborts the operands to its right and lets those to its left
// finish; their results are returned with the error, and the others are zero. No
// function here returns until every operand that it started has stopped.
//
// Operands may run one after the other, so none may wait for another; [Plus] is
// for those that do. Each must use the context it is handed: one that captures its
// caller's instead cannot be aborted.
package plet

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Let2 evaluates a and b, perhaps in parallel. If b is a closure, it is allocated;
// [Args2] avoids that.
func Let2[A, B any](ctx context.Context, a func(context.Context) (A, error), b func(context.Context) (B, error)) (x A, y B, err error) {
	inlineLet2(func() {
		if a == nil || b == nil {
			misuse.NilFunc("plet.Let2")
		}
		if site := core.FuncIDOf(b); !core.HasPermit(ctx, site) {
			misuse.Check("plet.Let2", ctx, false)
			x, y, _, err = core.Let(ctx, site, a, nil, nil, core.FuncOf(b))
			return
		}
		core.UsePermit(ctx)
		if x, err = a(ctx); err != nil {
			x = *new(A)
		} else if y, err = b(ctx); err != nil {
			y = *new(B)
		}
	})
	return x, y, err
}

// Let3 evaluates a, b and c, perhaps in parallel.
func Let3[A, B, C any](ctx context.Context,
	a func(context.Context) (A, error), b func(context.Context) (B, error), c func(context.Context) (C, error),
) (x A, y B, z C, err error) {
	inlineLet3(func() {
		if a == nil || b == nil || c == nil {
			misuse.NilFunc("plet.Let3")
		}
		if site := core.FuncIDOfBoth(core.FuncIDOf(b), core.FuncIDOf(c)); !core.HasPermit(ctx, site) {
			misuse.Check("plet.Let3", ctx, false)
			var rest lastTwo[B, C]
			if x, rest, _, err = core.Let(ctx, site, a, nil, nil, core.FuncOf(letLastTwo(b, c))); err == nil {
				y, z, err = rest.y, rest.z, rest.err
			}
			return
		}
		core.UsePermit(ctx)
		if x, err = a(ctx); err != nil {
			x = *new(A)
		} else if y, err = b(ctx); err != nil {
			y = *new(B)
		} else if z, err = c(ctx); err != nil {
			z = *new(C)
		}
	})
	return x, y, z, err
}

// lastTwo carries the error as a value, so that b's result survives c's failure.
type lastTwo[B, C any] struct {
	y   B
	z   C
	err error
}

//go:noinline
func letLastTwo[B, C any](b func(context.Context) (B, error), c func(context.Context) (C, error)) func(context.Context) (lastTwo[B, C], error) {
	return func(ctx context.Context) (r lastTwo[B, C], _ error) {
		r.y, r.z, r.err = Let2(ctx, b, c)
		return r, nil
	}
}
