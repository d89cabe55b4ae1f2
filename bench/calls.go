package main

import (
	"context"

	"github.com/sourcegraph/conc/iter"
	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
)

// These workloads measure one small call from outside any task. The size is the number of calls.
var (
	oneFutureLoad = &workload{
		name: "one-future", unit: "call", full: 2000, tiny: 10,
		variants: []variant{
			repeated(plain, func(_ context.Context, i int) (int, error) {
				c := make(chan int, 1)
				go func() { c <- 2 * i }()
				return <-c, nil
			}),
			repeated(tarai, func(ctx context.Context, i int) (int, error) {
				return future.New(ctx, func(context.Context) (int, error) { return 2 * i, nil }).Read(ctx)
			}),
		},
	}
	smallMapLoad = &workload{
		name: "small-map", unit: "call", full: 1000, tiny: 10,
		variants: []variant{
			mapVariant(plain, func(_ context.Context, xs []int) ([]int, error) {
				out := make([]int, len(xs))
				for i, x := range xs {
					out[i] = 2 * x
				}
				return out, nil
			}),
			mapVariant(tarai, func(ctx context.Context, xs []int) ([]int, error) {
				return par.Map(ctx, xs, func(_ context.Context, x int) (int, error) { return 2 * x, nil })
			}),
			mapVariant(errGroup, func(_ context.Context, xs []int) ([]int, error) {
				var g errgroup.Group
				out := make([]int, len(xs))
				for i, x := range xs {
					g.Go(func() error {
						out[i] = 2 * x
						return nil
					})
				}
				return out, g.Wait()
			}),
			mapVariant(concLib, func(_ context.Context, xs []int) ([]int, error) {
				return iter.Map(xs, func(x *int) int { return 2 * *x }), nil
			}),
		},
	}
)

// repeated returns a variant that makes n calls and adds up their results.
func repeated(name string, call func(ctx context.Context, i int) (int, error)) variant {
	return contextVariant(name, func(ctx context.Context, n, _ int) (sum int, _ error) {
		for i := range n {
			x, err := call(ctx, i)
			if err != nil {
				return 0, err
			}
			sum += x
		}
		return sum, nil
	})
}

func mapVariant(name string, double func(context.Context, []int) ([]int, error)) variant {
	xs := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	return repeated(name, func(ctx context.Context, _ int) (sum int, _ error) {
		out, err := double(ctx, xs)
		for i, x := range out {
			sum += (i + 1) * x
		}
		return sum, err
	})
}
