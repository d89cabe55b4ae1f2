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
func Let2[A, B any](ctx context.Context, a func(context.Context) (A, error), b func(context.Context) (B, error)) (A, B, error) {
	misuse.Check("plet.Let2", ctx, a == nil || b == nil)
	var zeroA A
	var zeroB B
	t := core.Owned(ctx)
	if t == nil {
		entry := core.Enter(ctx)
		defer entry.Leave()
		t = &entry.Task
	}
	if err := t.Check(); err != nil {
		return zeroA, zeroB, err
	}
	fork := core.Offer(t, b)
	defer fork.Unwind()
	x, err := a(t)
	if err != nil {
		return zeroA, zeroB, err
	}
	y, err := fork.Join()
	if err != nil {
		return x, zeroB, err
	}
	return x, y, nil
}

// Let3 evaluates a, b and c, perhaps in parallel.
func Let3[A, B, C any](ctx context.Context,
	a func(context.Context) (A, error), b func(context.Context) (B, error), c func(context.Context) (C, error),
) (A, B, C, error) {
	misuse.Check("plet.Let3", ctx, a == nil || b == nil || c == nil)
	// The error travels as a value, so that b's result survives c's failure.
	type rest struct {
		y   B
		z   C
		err error
	}
	x, r, err := Let2(ctx, a, func(ctx context.Context) (r rest, _ error) {
		r.y, r.z, r.err = Let2(ctx, b, c)
		return r, nil
	})
	if err == nil {
		err = r.err
	}
	return x, r.y, r.z, err
}
