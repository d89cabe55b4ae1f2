package main

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/sched"
)

const workStealing = "Tarai under `WorkStealing`"

// withWorkStealing returns f under sched.WorkStealing, in which thieves always take the outermost fork.
func withWorkStealing(f variant) variant {
	return variant{name: workStealing, setUp: func(n, grain int) job {
		j := f.setUp(n, grain)
		return func(ctx context.Context, m *meter) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) { return j(ctx, m) }, sched.WithSchedule(sched.WorkStealing))
		}
	}}
}

// simulatedSATSearches returns the searches for f's leftmost model, by the names of their variants.
func simulatedSATSearches(f *sat.Formula, cuts []int) map[string]simulatedSearch {
	under := func(opts ...sched.Option) simulatedSearch {
		return func(ctx context.Context, cores int, visit func()) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) {
				return satTarai(ctx, sat.NewSolver(f, visit))
			}, slices.Concat(opts, []sched.Option{sched.Workers(cores)})...)
		}
	}
	searches := map[string]simulatedSearch{tarai: under(), workStealing: under(sched.WithSchedule(sched.WorkStealing))}
	for _, depth := range cuts {
		searches[cutAt(depth)] = func(_ context.Context, cores int, visit func()) (int, error) {
			return satErrgroup(sat.NewSolver(f, limitToCores(cores, visit)), depth, cores), nil
		}
	}
	return searches
}
