// Package par has parallel loops, reductions and sorts. There is no grain size to choose: work is divided as
// processors become free. One iteration of a loop is called an item.
//
//   - [For], [Map] and [Filter] loop over indexes or a slice, and [MapSeq] over an iterator.
//   - [Reduce] and [Scan] combine the elements of a slice.
//   - [Sort], [SortFunc] and [SortStableFunc] sort a slice.
//
// # Errors and panics
//
// Every function gives the serial loop's answer at any number of workers. The error or panic is that of the
// leftmost item that has one. A failure aborts the items to its right and lets those to its left finish, and no
// function returns until every item that it started has stopped. Items to the right of a failure may have run,
// so they must be safe to run.
//
// # Rules for items
//
// Items may run one after the other, so none may wait for another. Each must use the context that it is given.
// Loops may be nested, in each other and in any other task.
//
// Items may block. By default, at most 64 items of one call are in flight, or four for each processor, or the
// number given to sched.Workers, whichever is greatest. sched.Limit sets the number for one call.
package par

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// For calls fn on each i from 0 up to n, perhaps in parallel. Any item that has not started can be taken by a
// free worker, so even a few long items spread over the processors. In a long loop, an item costs little more
// than the call of fn on linux/amd64, and one memory barrier more on other platforms.
func For(ctx context.Context, n int, fn func(ctx context.Context, i int) error) (err error) {
	inlineFor(func() {
		if fn == nil {
			misuse.NilFunc("par.For")
		}
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			for t := core.UsePermitForLoop(ctx, n); i < n && t.KeepsPermit(); i++ {
				if err = fn(ctx, i); err != nil {
					return
				}
			}
			if i == n {
				return
			}
		}
		err = publishFor(ctx, i, n, fn)
	})
	return err
}

//go:noinline
func publishFor(ctx context.Context, lo, hi int, fn func(context.Context, int) error) error {
	misuse.Check("par.For", ctx, false)
	return core.For(ctx, lo, hi, fn)
}

// Map calls fn on each element of xs, perhaps in parallel, and returns the results in order. With an error, it
// returns the results to the left of the item that failed.
func Map[X, R any](ctx context.Context, xs []X, fn func(context.Context, X) (R, error)) (results []R, err error) {
	inlineMap(func() {
		if fn == nil {
			misuse.NilFunc("par.Map")
		}
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(fn)) {
			if t := core.UsePermitForLoop(ctx, len(xs)); t.KeepsPermit() {
				// The published path copies this slice, so the slice can stay on the stack.
				for results = make([]R, len(xs)); i < len(xs) && t.KeepsPermit(); i++ {
					var r R
					if r, err = fn(ctx, xs[i]); err != nil {
						results = results[:i:i]
						return
					}
					results[i] = r
				}
				if i == len(xs) {
					return
				}
			}
		}
		results, err = publishMap(ctx, results[:i], xs[i:], fn)
	})
	return results, err
}

// publishMap runs the items that were not elided. It returns a new slice of the results before them, followed
// by theirs.
//
//go:noinline
func publishMap[X, R any](ctx context.Context, before []R, rest []X, fn func(context.Context, X) (R, error)) ([]R, error) {
	misuse.Check("par.Map", ctx, false)
	results := make([]R, len(before)+len(rest))
	done, err := core.Map(ctx, rest, results[copy(results, before):], fn)
	done += len(before)
	clear(results[done:])
	return results[:done:done], err
}
