package specmv

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/seam"
)

// Until is the subgoal loop. It returns the results of fn on xs in order, up to and
// including the first for which stop is true. If fn fails first, it returns the
// results to the left, with the error.
//
// stop sees each of the returned results once, in order and never concurrently, so
// it may print or tighten a bound. It may be called on any goroutine, while fn runs
// on later items.
func Until[X, R any](ctx context.Context, xs []X, fn func(context.Context, X) (R, error), stop func(R) bool) ([]R, error) {
	misuse.Check("specmv.Until", ctx, fn == nil || stop == nil)
	u := &until[X, R]{xs: xs, fn: fn, stop: stop}
	_, _, err := loop(ctx, xs, u)
	seam.Hold(u.results)
	return u.results, err
}

type until[X, R any] struct {
	xs      []X
	fn      func(context.Context, X) (R, error)
	stop    func(R) bool
	results []R
}

func (u *until[X, R]) Own(t *core.Task, i int) (R, bool, error) {
	r, err := u.fn(t, u.xs[i])
	return r, err == nil && u.accept(r), err
}

func (u *until[X, R]) Stolen() core.Step[R] {
	return func(t *core.Task, i int) (R, bool, error) {
		r, err := u.fn(t, u.xs[i])
		return r, false, err
	}
}

func (u *until[X, R]) Accept() func(R) bool { return u.accept }
func (u *until[X, R]) Function() any        { return u.fn }

func (u *until[X, R]) accept(r R) bool {
	if u.results == nil {
		u.results = make([]R, 0, min(len(u.xs), 64))
	}
	u.results = append(u.results, r)
	return u.stop(r)
}

// First is the search loop. It returns the result of the leftmost x for which fn
// reports true, unless fn fails further left. A find aborts all to its right at once.
//
// Workers take the items in order. While none is stolen, First allocates nothing.
func First[X, R any](ctx context.Context, xs []X, fn func(context.Context, X) (R, bool, error)) (R, bool, error) {
	misuse.Check("specmv.First", ctx, fn == nil)
	if t := core.Owned(ctx); t != nil { // which keeps a frame out of each level of a deep search
		return zeroUnlessFound(core.Loop(t, len(xs), first[X, R]{xs, fn}))
	}
	return loop(ctx, xs, first[X, R]{xs, fn})
}

type first[X, R any] struct {
	xs []X
	fn func(context.Context, X) (R, bool, error)
}

func (f first[X, R]) Own(t *core.Task, i int) (R, bool, error) { return f.fn(t, f.xs[i]) }
func (f first[X, R]) Stolen() core.Step[R]                     { return f.Own }
func (f first[X, R]) Accept() func(R) bool                     { return nil }
func (f first[X, R]) Function() any                            { return f.fn }

// loop is core.Loop from any context, with a zero value unless an item ended it well.
func loop[R, X any, I core.Items[R]](ctx context.Context, xs []X, items I) (R, bool, error) {
	t := core.Owned(ctx)
	if t == nil {
		if th := seam.Current(); th != nil {
			return zeroUnlessFound(core.RecordLoop(ctx, th, seam.Value(xs), len(xs), items))
		}
		entry := core.Enter(ctx)
		defer entry.Leave()
		t = &entry.Task
	}
	return zeroUnlessFound(core.Loop(t, len(xs), items))
}

func zeroUnlessFound[R any](r R, found bool, err error) (R, bool, error) {
	if err != nil || !found {
		var zero R
		return zero, false, err
	}
	return r, true, nil
}
