package plet

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/seam"
)

// Args2 is [Let2] for fn(x) and fn(y). It is the cheapest fork: once warm, it
// allocates only when an operand is stolen.
func Args2[X, R any](ctx context.Context, fn func(context.Context, X) (R, error), x, y X) (a, b R, err error) {
	// This is slowArgs2 for the usual case, shaped by its disassembly. Whatever is rare
	// returns at once, so that the compiler moves it out of the way.
	me := core.Me()
	t, ok := ctx.(*core.Task)
	if !ok || fn == nil {
		return slowArgs2(ctx, fn, x, y)
	}
	w := t.Worker()
	if w == nil {
		return slowArgs2(ctx, fn, x, y)
	}
	if w.Doubts(me, t) != 0 {
		return slowArgs2(ctx, fn, x, y)
	}
	i := w.Depth()
	c, ok := w.Spare(i).(*core.ArgCell[X, R])
	if !ok {
		return slowArgs2(ctx, fn, x, y)
	}
	c.Parent, c.Fn, c.Arg = t, fn, y
	if !w.Push(i) {
		w.Share(t)
	}
	defer c.Unwind()

	left, failed := fn(ctx, x)
	if failed != nil {
		return a, b, failed
	}
	a = left
	if !w.Pop(i) {
		b, err = c.Finish(w.Contest(i))
		return a, b, err
	}
	if !t.Clean() {
		b, err = c.Finish(nil)
		return a, b, err
	}
	c.Parent, c.Fn, c.Arg = nil, nil, *new(X)
	right, failed := fn(ctx, y)
	if failed != nil {
		return a, b, failed
	}
	return a, right, err
}

func slowArgs2[X, R any](ctx context.Context, fn func(context.Context, X) (R, error), x, y X) (a, b R, err error) {
	misuse.Check("plet.Args2", ctx, fn == nil)
	t := core.Owned(ctx)
	if t == nil {
		if th := seam.Current(); th != nil {
			return recordArgs2(ctx, th, fn, x, y)
		}
		entry := core.Enter(ctx)
		defer entry.Leave()
		t = &entry.Task
	}
	if err = t.Check(); err != nil {
		return a, b, err
	}
	if t.StackIsDeep() {
		return args2OnNewStack(t, fn, x, y)
	}
	w := t.Worker()
	i := w.Depth()
	c := core.Install[core.ArgCell[X, R]](w, i)
	c.Parent, c.Fn, c.Arg = t, fn, y
	if !w.Push(i) {
		w.Share(t)
	}
	defer c.Unwind()
	left, err := fn(t, x)
	if err != nil {
		return a, b, err
	}
	b, err = c.Finish(w.TakeBack(i))
	return left, b, err
}

//go:noinline
func args2OnNewStack[X, R any](t *core.Task, fn func(context.Context, X) (R, error), x, y X) (a, b R, err error) {
	t.OnNewStack(func() { a, b, err = Args2(t, fn, x, y) })
	return a, b, err
}
