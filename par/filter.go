package par

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/profhook"
)

// Filter calls keep on each element of xs, perhaps in parallel, and returns a new slice of the elements for
// which it is true, in order. With an error, it returns those to the left of the item that failed.
func Filter[X any](ctx context.Context, xs []X, keep func(context.Context, X) (bool, error)) (results []X, err error) {
	inlineFilter(func() {
		if keep == nil {
			misuse.NilFunc("par.Filter")
		}
		i := 0
		if core.HasPermit(ctx, core.FuncIDOf(keep)) {
			results = []X{}
			for t := core.UsePermitForLoop(ctx, len(xs)); i < len(xs) && t.KeepsPermit(); i++ {
				var kept bool
				if kept, err = keep(ctx, xs[i]); err != nil {
					return
				}
				if kept {
					results = append(results, xs[i])
				}
			}
			if i == len(xs) {
				return
			}
		}
		results, err = publishFilter(ctx, results, xs[i:], keep)
	})
	return results, err
}

// publishFilter returns a new slice of before, followed by the elements of xs that are kept.
//
//go:noinline
func publishFilter[X any](ctx context.Context, before, xs []X, keep func(context.Context, X) (bool, error)) (results []X, err error) {
	misuse.Check("par.Filter", ctx, false)
	kept, err := publishMap(ctx, nil, xs, keep)
	if len(kept) < filterBlock {
		results = make([]X, len(before)+count(kept))
		pack(results[len(before):], xs, kept)
	} else {
		results = packBlocks(ctx, len(before), xs, kept)
	}
	copy(results, before)
	profhook.Hold(results)
	return results, err
}

const filterBlock = 1 << 14

// packBlocks is pack for a long slice, in parallel blocks. It returns a new slice in which the kept elements
// follow start unused ones.
func packBlocks[X any](ctx context.Context, start int, xs []X, kept []bool) []X {
	starts := make([]int, len(kept)/filterBlock+2)
	starts[0] = start
	block := func(b int) []bool { return kept[b*filterBlock : min((b+1)*filterBlock, len(kept))] }
	eachEvenIfEnded(ctx, len(starts)-1, func(b int) { starts[b+1] = count(block(b)) })
	for b := 1; b < len(starts); b++ {
		starts[b] += starts[b-1]
	}
	results := make([]X, starts[len(starts)-1])
	eachEvenIfEnded(ctx, len(starts)-1, func(b int) { pack(results[starts[b]:starts[b+1]], xs[b*filterBlock:], block(b)) })
	return results
}

// pack fills to with the xs that are kept. It writes every element, and overwrites those that are not kept, so
// there is no branch to mispredict.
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

// eachEvenIfEnded calls fn on each i below n. If ctx ends, it finishes the loop serially, and may then call fn
// twice on some i.
func eachEvenIfEnded(ctx context.Context, n int, fn func(i int)) {
	done, _ := core.Each(ctx, n, func(_ context.Context, i int) error { fn(i); return nil })
	for i := done; i < n; i++ {
		fn(i)
	}
}
