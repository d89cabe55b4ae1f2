package plet

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Args2 is [Let2] for fn(x) and fn(y). It is the cheapest fork: once warm, it
// allocates only when an operand is stolen.
func Args2[X, R any](ctx context.Context, fn func(context.Context, X) (R, error), x, y X) (R, R, error) {
	// This is core.Offer and Fork.Join written out: at this size a call is a tenth of the cost.
	var zero R
	t := core.Owned(ctx)
	if t == nil || fn == nil {
		return enterArgs2(ctx, fn, x, y)
	}
	if !t.Clean() {
		if err := t.Check(); err != nil {
			return zero, zero, err
		}
	}
	w := t.Worker()
	i := w.Depth()
	c, ok := w.Spare(i).(*core.ArgCell[X, R])
	if !ok {
		c = core.Install[core.ArgCell[X, R]](w, i)
	}
	c.Parent, c.Fn, c.Arg = t, fn, y
	if !w.Push(i) {
		w.Share(t)
	}
	defer w.Unwind(i)

	a, err := fn(ctx, x)
	if err != nil {
		return zero, zero, err
	}

	var b R
	var stolen *core.Job
	if !w.Pop(i) {
		stolen = w.Contest(i)
	}
	if stolen != nil {
		b, err = core.Collect[R](t, i, stolen)
	} else {
		c.Clear()
		if !t.Clean() {
			err = t.Check()
		}
		if err == nil {
			b, err = fn(ctx, y)
		}
	}
	if err != nil {
		return a, zero, err
	}
	return a, b, nil
}

func enterArgs2[X, R any](ctx context.Context, fn func(context.Context, X) (R, error), x, y X) (R, R, error) {
	misuse.Check("plet.Args2", ctx, fn == nil)
	entry := core.Enter(ctx)
	defer entry.Leave()
	return Args2(&entry.Task, fn, x, y)
}
