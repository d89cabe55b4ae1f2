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
	"github.com/tarai/tarai/internal/seam"
)

// Let2 evaluates a and b, perhaps in parallel. If b is a closure, it is allocated;
// [Args2] avoids that.
func Let2[A, B any](ctx context.Context, a func(context.Context) (A, error), b func(context.Context) (B, error)) (x A, y B, err error) {
	// This is slowLet2 for the usual case, shaped as Args2 is.
	me := core.Me()
	t, ok := ctx.(*core.Task)
	if !ok || a == nil || b == nil || t.Worker() == nil {
		return slowLet2(ctx, a, b)
	}
	w := t.Worker()
	if w.Doubts(me, t) != 0 {
		return slowLet2(ctx, a, b)
	}
	i := w.Depth()
	c, ok := w.Spare(i).(*core.FuncCell[B])
	if !ok {
		return slowLet2(ctx, a, b)
	}
	c.Parent, c.Fn = t, b
	if !w.Push(i) {
		w.Share(t)
	}
	defer c.Unwind()

	left, failed := a(ctx)
	if failed != nil {
		return x, y, failed
	}
	x = left
	if !w.Pop(i) {
		y, err = c.Finish(w.Contest(i))
		return x, y, err
	}
	if !t.Clean() {
		y, err = c.Finish(nil)
		return x, y, err
	}
	c.Parent, c.Fn = nil, nil
	right, failed := b(ctx)
	if failed != nil {
		return x, y, failed
	}
	return x, right, err
}

func slowLet2[A, B any](ctx context.Context, a func(context.Context) (A, error), b func(context.Context) (B, error)) (x A, y B, err error) {
	misuse.Check("plet.Let2", ctx, a == nil || b == nil)
	t := core.Owned(ctx)
	if t == nil {
		if th := seam.Current(); th != nil {
			return recordLet2(ctx, th, a, b, nil, nil)
		}
		entry := core.Enter(ctx)
		defer entry.Leave()
		t = &entry.Task
	}
	if err = t.Check(); err != nil {
		return x, y, err
	}
	fork := core.Offer(t, b)
	defer fork.Unwind()
	left, err := a(t)
	if err != nil {
		return x, y, err
	}
	y, err = fork.Join()
	return left, y, err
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
	// Going through Let2 would add a frame to each level of a deep recursion.
	x, r, err := slowLet2(ctx, a, func(ctx context.Context) (r rest, _ error) {
		r.y, r.z, r.err = Let2(ctx, b, c)
		return r, nil
	})
	if err == nil {
		err = r.err
	}
	return x, r.y, r.z, err
}
