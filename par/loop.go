// Package par is parallel loops, reductions and sorts, with no grain size to choose.
//
// Every function gives the serial loop's answer at any number of workers. The error or
// panic is that of the leftmost item that has one. A failure aborts the items to its
// right and lets those to its left finish, and no function returns until every item
// that it started has stopped. Items to the right of a failure may have run, so they
// must be safe to run.
//
// Items may run one after the other, so none may wait for another. Each must use the
// context it is handed. Loops may be nested, in each other and in any other task.
//
// Items may block. At most 64 of one call are in flight, or four for each processor if
// that is more, or as many as sched.Workers allows.
package par

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/seam"
)

// For calls fn on each i from 0 up to n. Items that have not started can always be stolen,
// so a few long ones spread too. A long loop adds about 2 ns to each item on linux/amd64,
// and a memory barrier more elsewhere.
func For(ctx context.Context, n int, fn func(ctx context.Context, i int) error) error {
	misuse.Check("par.For", ctx, fn == nil)
	_, err := core.Each(ctx, n, fn)
	return err
}

// Map returns the results of fn on xs, in order. With an error, it returns those to
// the left of the item that failed.
func Map[X, R any](ctx context.Context, xs []X, fn func(context.Context, X) (R, error)) ([]R, error) {
	misuse.Check("par.Map", ctx, fn == nil)
	results := make([]R, len(xs))
	done, err := core.Map(ctx, xs, results, fn)
	clear(results[done:])
	return results[:done:done], err
}

// Filter returns the xs for which keep is true, in order, in a new slice. With an error,
// it returns those to the left of the item that failed.
func Filter[X any](ctx context.Context, xs []X, keep func(context.Context, X) (bool, error)) ([]X, error) {
	misuse.Check("par.Filter", ctx, keep == nil)
	kept, err := Map(ctx, xs, keep)

	var results []X
	if len(kept) < filterBlock {
		results = make([]X, count(kept))
		pack(results, xs, kept)
	} else {
		results = packBlocks(ctx, xs, kept)
	}
	seam.Hold(results)
	return results, err
}

const filterBlock = 1 << 14

// packBlocks packs blocks side by side, each at the count of all before it.
func packBlocks[X any](ctx context.Context, xs []X, kept []bool) []X {
	starts := make([]int, len(kept)/filterBlock+2)
	block := func(b int) []bool { return kept[b*filterBlock : min((b+1)*filterBlock, len(kept))] }
	regardless(ctx, len(starts)-1, func(b int) { starts[b+1] = count(block(b)) })
	for b := 1; b < len(starts); b++ {
		starts[b] += starts[b-1]
	}
	results := make([]X, starts[len(starts)-1])
	regardless(ctx, len(starts)-1, func(b int) { pack(results[starts[b]:starts[b+1]], xs[b*filterBlock:], block(b)) })
	return results
}

// pack fills to with the xs that are kept. Every item is written, and the next overwrites
// it unless it is kept, so there is no branch to mispredict.
func pack[X any](to, xs []X, kept []bool) {
	for i, n := 0, 0; n < len(to); i++ {
		to[n] = xs[i]
		n += bit(kept[i])
	}
}

func count(flags []bool) (n int) {
	for _, flag := range flags {
		n += bit(flag)
	}
	return n
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// regardless calls fn on each i below n even if ctx ends, and then perhaps twice.
func regardless(ctx context.Context, n int, fn func(i int)) {
	done, _ := core.Each(ctx, n, func(_ context.Context, i int) error { fn(i); return nil })
	for i := done; i < n; i++ {
		fn(i)
	}
}
