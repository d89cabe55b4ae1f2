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
// An item is in flight from the call of its function until that ends, however it blocks. Items start
// in order, and with n = 1 the call is the serial loop. The answer is the same as without a limit.
//
// The limit binds par.For, Map, Filter and MapSeq, plet.Fold, the loops of specmv, and future.All and Any.
// It bounds the leaves of par.Reduce too, but those start as they do without it. Each call that is given the
// context, or one derived from it, has n of its own. The contexts that Tarai hands to items, operands
// and futures have no limit, so the calls nested in those are not bound.
//
// Up to n items run at once, as goroutines would, so items that block reach n promptly. But under [Workers] each needs
// a place too, and so should block in [Blocking]. Under a [SharedLimit] each needs a processor, until one of
// them has been found blocked for 2 ms, and again if more goroutines then compute than that limit allows.
// Limit panics if n < 1.
func Limit(ctx context.Context, n int) context.Context {
	misuse.Check("sched.Limit", ctx, false)
	if n < 1 {
		panic(fmt.Sprintf("tarai: sched.Limit(%d): need at least one item in flight", n))
	}
	return core.WithLimit(ctx, n)
}
