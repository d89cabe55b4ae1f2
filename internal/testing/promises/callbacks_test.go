package promises

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// These tests are about the callbacks that see the results of a loop in order: the stop function of
// specmv.Until and the merge function of plet.Fold.

// orderedLoops each run the items, and pass their values to see from the stop or merge callback. Fold does not
// pass the first value.
var orderedLoops = map[string]func(ctx ctxT, items []fnT, see func(int)){
	"Until": func(ctx ctxT, items []fnT, see func(int)) {
		_, _ = specmv.Until(ctx, items, call, func(v int) bool { see(v); return false })
	},
	"UntilOn": func(ctx ctxT, items []fnT, see func(int)) {
		_, _ = specmv.UntilOn(ctx, 0, items, callOn, func(v int) bool { see(v); return false })
	},
	"Fold": func(ctx ctxT, items []fnT, see func(int)) {
		_, _ = plet.Fold(ctx, 0, items, callOn, func(_, v int) int { see(v); return v })
	},
}

// unevenItems returns n items that return their indexes. Items before the index long sleep for different
// times, so they finish out of order. The others take no time.
func unevenItems(p *probe, long, n int) []fnT {
	items := make([]fnT, n)
	for i := range items {
		items[i] = value(i)
		if i < long {
			items[i] = after(time.Duration(1+i*7%5)*tick, items[i])
		}
		items[i] = watch(p, items[i])
	}
	return items
}

func TestStopAndMergeSeeTheValuesInOrder(t *testing.T) {
	for name, loop := range orderedLoops {
		atEveryWorkerCount(t, name, func(t *testing.T, ctx ctxT) {
			const n = 1000
			caller, seen := goid.Get(), []int{}
			loop(ctx, unevenItems(new(probe), 30, n), func(v int) {
				if name == "Fold" {
					assert.Equal(t, caller, goid.Get())
				}
				if v > 0 {
					seen = append(seen, v)
				}
			})
			assert.Equal(t, indexes(n)[1:], seen)
		})
	}
}

func TestPromise03NothingRunsAfterStopOrMergeEndsAbruptly(t *testing.T) {
	for name, loop := range orderedLoops {
		for _, at := range []int{1, 2, 12, 29, 500} {
			atEveryWorkerCount(t, fmt.Sprint(name, " at ", at), func(t *testing.T, ctx ctxT) {
				endBy := func(end func()) {
					var p probe
					defer func() { assert.Equal(t, p.starts.Load(), p.stops.Load()) }()
					loop(ctx, unevenItems(&p, 30, 600), func(v int) {
						if assert.LessOrEqual(t, v, at); v == at {
							end()
						}
					})
				}
				assert.PanicsWithValue(t, "boom", func() { endBy(func() { panic("boom") }) })
				assert.True(t, endsGoroutine(func() { endBy(runtime.Goexit) }))
			})
		}
	}
}
