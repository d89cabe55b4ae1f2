package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
)

// ArgCell is the operand Fn(Arg).
type ArgCell[X, R any] struct {
	Cell
	Fn  func(context.Context, X) (R, error)
	Arg X
	_   atom.CacheLine
}

func (c *ArgCell[X, R]) promote() *Job {
	fn, arg := c.Fn, c.Arg
	return NewCall(func(ctx context.Context) (R, error) { return fn(ctx, arg) }).Job
}

func (c *ArgCell[X, R]) function() any { return c.Fn }

// Clear drops all that the cell refers to.
func (c *ArgCell[X, R]) Clear() {
	var zero X
	c.Parent, c.Fn, c.Arg = nil, nil, zero
}

// Finish returns the outcome of the cell, which was either stolen or has been taken back.
func (c *ArgCell[X, R]) Finish(stolen *Job) (value R, err error) {
	t, fn, arg := c.Parent, c.Fn, c.Arg
	if stolen != nil {
		return zeroIfFailed(Collect[R](t, c.index, stolen))
	}
	c.Parent, c.Fn, c.Arg = nil, nil, *new(X)
	if err = t.Check(); err != nil {
		return value, err
	}
	return zeroIfFailed(fn(t, arg))
}

// FuncCell is the operand Fn().
type FuncCell[R any] struct {
	Cell
	Fn func(context.Context) (R, error)
	_  atom.CacheLine
}

func (c *FuncCell[R]) promote() *Job { return NewCall(c.Fn).Job }
func (c *FuncCell[R]) function() any { return c.Fn }

// Clear drops all that the cell refers to.
func (c *FuncCell[R]) Clear() { c.Parent, c.Fn = nil, nil }

// Offer makes fn stealable, as a child of t, which this goroutine must own. The caller
// must defer the cell's Unwind.
func Offer[R any](t *Task, fn func(context.Context) (R, error)) *FuncCell[R] {
	w := t.worker
	i := w.Depth()
	c, ok := w.Spare(i).(*FuncCell[R])
	if !ok {
		c = Install[FuncCell[R]](w, i)
	}
	c.Parent, c.Fn = t, fn
	if !w.Push(i) {
		w.Share(t)
	}
	return c
}

// Join returns the cell's outcome, running it now unless it was stolen.
func (c *FuncCell[R]) Join() (R, error) { return c.Finish(c.Parent.worker.TakeBack(c.index)) }

// Finish returns the outcome of the cell, which was either stolen or has been taken back.
func (c *FuncCell[R]) Finish(stolen *Job) (value R, err error) {
	t, fn := c.Parent, c.Fn
	if stolen != nil {
		return zeroIfFailed(Collect[R](t, c.index, stolen))
	}
	c.Parent, c.Fn = nil, nil
	if !t.Clean() {
		if err = t.Check(); err != nil {
			return value, err
		}
	}
	if t.StackIsDeep() {
		fn = withNewStack(fn)
	}
	return zeroIfFailed(fn(t))
}

func zeroIfFailed[R any](value R, err error) (zero R, _ error) {
	if err != nil {
		return zero, err
	}
	return value, nil
}
