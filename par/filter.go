package par

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/profhook"
)

// Filter returns the xs for which keep is true, in order, in a new slice. With an error,
// it returns those to the left of the item that failed.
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

// publishFilter returns a new slice of the items kept so far, and then those of xs that are kept.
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

// packBlocks packs blocks side by side, each at the count of all before it. The first is at start.
func packBlocks[X any](ctx context.Context, start int, xs []X, kept []bool) []X {
	starts := make([]int, len(kept)/filterBlock+2)
	starts[0] = start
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
