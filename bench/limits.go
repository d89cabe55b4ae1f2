package main

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

var (
	inFlightLoads = []*workload{
		limitedLoad("limits-sleep-8", "items that sleep 2 ms, 8 in flight", 80, 8, sleepingItem),
		limitedLoad("limits-sleep-2000", "items that sleep 2 ms, 2,000 in flight", 6000, 2000, sleepingItem),
		limitedLoad("limits-tiny-1", "tiny items, 1 in flight", 20_000, 1, tinyItem),
		limitedLoad("limits-tiny-8", "tiny items, 8 in flight", 20_000, 8, tinyItem),
		limitedLoad("limits-tiny-1000", "tiny items, 1,000 in flight", 20_000, 1000, tinyItem),
	}
	sharedLoads = []*workload{
		sharedLoad(fibLoad), sharedLoad(firstQueensLoad), sharedLoad(tiniestLoop), sharedLoad(unevenLoop),
	}
)

func tinyItem(i int) int { return spin(uint64(i), 20) }

func sleepingItem(i int) int {
	time.Sleep(2 * time.Millisecond)
	return tinyItem(i)
}

// limitedLoad returns a workload that sums n items, with at most limit in flight.
func limitedLoad(name, title string, n, limit int, item func(int) int) *workload {
	return &workload{name: name, title: title, unit: "item", full: n, tiny: 10, variants: []variant{
		plainVariant(plain, func(n, _ int) (sum int) {
			for i := range n {
				sum += item(i)
			}
			return sum
		}),
		sizeVariant(tarai, func(ctx context.Context, n int) (int, error) {
			var sum atomic.Int64
			err := par.For(sched.Limit(ctx, limit), n, func(_ context.Context, i int) error { sum.Add(int64(item(i))); return nil })
			return int(sum.Load()), err
		}),
		sizeVariant(errGroup, func(_ context.Context, n int) (int, error) {
			var sum atomic.Int64
			var group errgroup.Group
			group.SetLimit(limit)
			for i := range n {
				group.Go(func() error { sum.Add(int64(item(i))); return nil })
			}
			err := group.Wait()
			return int(sum.Load()), err
		}),
	}}
}

// sharedLoad returns a workload with w's plain and Tarai variants, and a third that runs Tarai's as the only
// call under a shared limit.
func sharedLoad(w *workload) *workload {
	usual, _ := w.variant(tarai)
	shared := *w
	shared.name, shared.natives = "limits-alone-"+w.name, nil
	shared.variants = []variant{w.variants[0], usual, {name: sharedLimit, setUp: func(n, grain int) job {
		limit, run := sched.NewSharedLimit(runtime.GOMAXPROCS(0)), usual.setUp(n, grain)
		return func(ctx context.Context, m *meter) (int, error) { return run(limit.Context(ctx), m) }
	}}}
	return &shared
}
