// Package plet runs a few functions in parallel, and gives the answer that calling them from left to right
// would. The name is short for "parallel let". A function that is given to one of its calls is an operand.
//
//   - [Let2] and [Let3] run two or three operands.
//   - [Args2] runs one function on two arguments, and is the cheapest call for a recursion.
//   - [Fold] runs one function on each element of a slice, and merges the results.
//   - [And] and [Or] stop as soon as any operand decides the answer.
//   - [Plus] starts work whose results may not all be needed.
//
// Operands run in parallel only when a worker is free to take one. Small operands of Let2, Let3, Args2 and Fold
// cost little more than plain calls, so a recursion needs no size below which it switches to serial code.
//
// # Errors and panics
//
// The error or panic is that of the leftmost operand that has one, not of the earliest in time. A failure
// aborts the operands to its right, and lets those to its left finish. Their results are returned with the
// error, and the other results are zero. No function here returns until every operand that it started has
// stopped.
//
// # Rules for operands
//
// Operands may run one after the other, so none may wait for another. Use [Plus] for functions that do. Each
// operand must use the context that it is given. An operand that uses its caller's context instead cannot be
// aborted.
package plet

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Let2 calls a and b, perhaps in parallel, and returns their results. If b is a closure, it is allocated on the
// heap; [Args2] avoids that.
func Let2[A, B any](ctx context.Context, a func(context.Context) (A, error), b func(context.Context) (B, error)) (x A, y B, err error) {
	inlineLet2(func() {
		if a == nil || b == nil {
			misuse.NilFunc("plet.Let2")
		}
		if id := core.FuncIDOf(b); !core.HasPermit(ctx, id) {
			misuse.Check("plet.Let2", ctx, false)
			x, y, _, err = core.Let(ctx, id, a, nil, nil, core.FuncOf(b))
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

// Let3 calls a, b and c, perhaps in parallel, and returns their results.
func Let3[A, B, C any](ctx context.Context,
	a func(context.Context) (A, error), b func(context.Context) (B, error), c func(context.Context) (C, error),
) (x A, y B, z C, err error) {
	inlineLet3(func() {
		if a == nil || b == nil || c == nil {
			misuse.NilFunc("plet.Let3")
		}
		if id := core.FuncIDOfBoth(core.FuncIDOf(b), core.FuncIDOf(c)); !core.HasPermit(ctx, id) {
			misuse.Check("plet.Let3", ctx, false)
			var rest lastTwo[B, C]
			if x, rest, _, err = core.Let(ctx, id, a, nil, nil, core.FuncOf(letLastTwo(b, c))); err == nil {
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

// lastTwo is the outcome of the last two operands of Let3. It holds the error as a value, so that b's result is
// still returned if c fails.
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
