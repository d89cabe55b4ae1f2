package sched

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Limit returns a context under which a call has at most n items in flight, as with errgroup's SetLimit:
//
//	pages, err := par.Map(sched.Limit(ctx, 8), urls, fetch)
//
// An item is in flight from the call of its function until that function ends, however it blocks. Items start
// in order, and with n = 1 the call is the serial loop. The answer is the same as without a limit. Limit
// panics if n < 1.
//
// The limit applies to par.For, Map, Filter and MapSeq, plet.Fold, the loops of specmv, and future.All and
// Any. It also bounds the leaves of par.Reduce, but does not make them start any sooner. Each call that is
// given the context, or one derived from it, has its own n. The contexts that Tarai passes to items, operands
// and futures have no limit, so calls nested in those are not bound.
//
// The items need no slot. Up to n run at once, as goroutines would, so items that block reach n promptly.
// There are two exceptions:
//
//   - Under [Workers], each item needs a slot too, and so should block inside [Blocking].
//   - Under a [SharedLimit], each item needs one of the limit's processors until some item has been found
//     blocked for 2 ms. Items need processors again if more goroutines then compute than the shared limit
//     allows.
func Limit(ctx context.Context, n int) context.Context {
	misuse.Check("sched.Limit", ctx, false)
	if n < 1 {
		panic(fmt.Sprintf("tarai: sched.Limit(%d): need at least one item in flight", n))
	}
	return core.WithLimit(ctx, n)
}
