package main

import (
	"context"
	"runtime"
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/sourcegraph/conc/iter"
	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/par"
)

// These numbers of steps make an item take about 20 ns, and a few nanoseconds.
const tinySteps, tiniestSteps = 12, 4

var (
	tinyLoop = &workload{
		name: "loop-tiny", title: "flat loop, tiny items", unit: "item", grain: tinySteps,
		full: 2_000_000, small: 15_000, tiny: 500, natives: allNatives, variants: loopVariants(false),
	}
	tiniestLoop = &workload{
		name: "loop-tiniest", title: "flat loop, items of a few nanoseconds", unit: "item", grain: tiniestSteps,
		full: 2_000_000, tiny: 500, variants: loopVariants(false),
	}
	unevenLoop = &workload{
		name: "loop-uneven", title: "flat loop, uneven items", unit: "item", grain: 200,
		full: 10_000, small: 10_000, tiny: 200, natives: allNatives, variants: loopVariants(true),
	}
	reduceLoad = &workload{
		name: "reduce", unit: "item", grain: tinySteps, full: 2_000_000, tiny: 500,
		variants: []variant{
			reduceVariant(plain, func(ctx context.Context, xs []uint64, leaf leafFunc) (int, error) { return leaf(ctx, xs) }),
			reduceVariant(tarai, func(ctx context.Context, xs []uint64, leaf leafFunc) (int, error) {
				return par.Reduce(ctx, xs, leaf, func(a, b int) int { return a + b })
			}),
		},
	}
)

// items says what a loop computes. If the items are uneven, one in 64 is 256 times as long as the others.
type items struct {
	uneven bool
	steps  int
}

func (it items) at(i int) int {
	steps := it.steps
	if it.uneven && hash(uint64(i))%64 == 0 {
		steps *= 256
	}
	return spin(uint64(i), steps)
}

// A loop fills out with the items.
type loop func(ctx context.Context, it items, out []int) error

func loopVariants(uneven bool) []variant {
	with := func(name string, fill loop) variant {
		return variant{name: name, setUp: func(n, grain int) job {
			out := make([]int, n)
			return func(ctx context.Context, m *meter) (int, error) {
				clear(out)
				m.start()
				err := fill(ctx, items{uneven, grain}, out)
				m.stop()
				var sum uint64
				for _, x := range out {
					sum = fold(sum, uint64(x))
				}
				return int(sum >> 33), err
			}
		}}
	}
	return []variant{
		with(plain, loopPlain), with(viaFunc, loopViaFunc), with(tarai, loopTarai), with(waitGroup, loopWaitGroup),
		slow(with(errGroup, loopErrgroup)), with(concLib, loopConc), slow(with(pondLib, loopPond)),
	}
}

func loopPlain(_ context.Context, it items, out []int) error {
	for i := range out {
		out[i] = it.at(i)
	}
	return nil
}

const viaFunc = "plain Go, through a func"

// loopViaFunc is a serial loop into which the compiler cannot inline the item. No library that takes the item
// as a func can be faster on one processor.
func loopViaFunc(ctx context.Context, it items, out []int) error {
	return serialFor(ctx, len(out), func(_ context.Context, i int) error {
		out[i] = it.at(i)
		return nil
	})
}

//go:noinline
func serialFor(ctx context.Context, n int, fn func(context.Context, int) error) error {
	for i := range n {
		if err := fn(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func loopTarai(ctx context.Context, it items, out []int) error {
	return par.For(ctx, len(out), func(_ context.Context, i int) error {
		out[i] = it.at(i)
		return nil
	})
}

// loopWaitGroup gives each processor an equal share, as such loops are written by hand.
func loopWaitGroup(_ context.Context, it items, out []int) error {
	var wg sync.WaitGroup
	procs := runtime.GOMAXPROCS(0)
	for p := range procs {
		wg.Go(func() {
			for i, end := p*len(out)/procs, (p+1)*len(out)/procs; i < end; i++ {
				out[i] = it.at(i)
			}
		})
	}
	wg.Wait()
	return nil
}

func loopErrgroup(_ context.Context, it items, out []int) error {
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i := range out {
		g.Go(func() error {
			out[i] = it.at(i)
			return nil
		})
	}
	return g.Wait()
}

func loopConc(_ context.Context, it items, out []int) error {
	iter.ForEachIdx(out, func(i int, x *int) { *x = it.at(i) })
	return nil
}

func loopPond(_ context.Context, it items, out []int) error {
	pool := pond.NewPool(runtime.GOMAXPROCS(0))
	defer pool.StopAndWait()
	for i := range out {
		if err := pool.Go(func() { out[i] = it.at(i) }); err != nil {
			return err
		}
	}
	return nil
}

type leafFunc func(context.Context, []uint64) (int, error)

func reduceVariant(name string, reduce func(context.Context, []uint64, leafFunc) (int, error)) variant {
	return variant{name: name, setUp: func(n, grain int) job {
		xs := make([]uint64, n)
		for i := range xs {
			xs[i] = uint64(i)
		}
		var leaf leafFunc = func(_ context.Context, xs []uint64) (int, error) { return sumSpins(xs, grain), nil }
		return func(ctx context.Context, _ *meter) (int, error) { return reduce(ctx, xs, leaf) }
	}}
}

// sumSpins is not inlined, so that both variants run the very same instructions.
//
//go:noinline
func sumSpins(xs []uint64, steps int) (sum int) {
	for _, x := range xs {
		sum += spin(x, steps)
	}
	return sum
}
