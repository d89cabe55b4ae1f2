package main

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

const (
	backtrackAny = "specmv.BacktrackAny"
	withFlag     = "a flag and an atomic pointer"
)

// An anySearch looks for any model of a formula, on the given number of workers.
type anySearch func(ctx context.Context, s *sat.Solver, workers int) (sat.Model, bool, error)

// anySearches returns the searches by the names of their variants.
func anySearches(cuts []int) map[string]anySearch {
	searches := map[string]anySearch{
		tarai:     func(ctx context.Context, s *sat.Solver, _ int) (sat.Model, bool, error) { return s.Any(ctx) },
		backtrack: func(ctx context.Context, s *sat.Solver, _ int) (sat.Model, bool, error) { return s.Leftmost(ctx) },
		withFlag:  anyByFlag,
	}
	for _, depth := range cuts {
		searches[cutAt(depth)] = func(_ context.Context, s *sat.Solver, workers int) (sat.Model, bool, error) {
			model, found := anyByErrgroup(s, depth, workers)
			return model, found, nil
		}
	}
	return searches
}

// anyModelLoad looks for any model by DPLL. The size is the number of variables, and the grain is the formula's
// seed.
var anyModelLoad = &workload{name: "any-model", tiny: 50, grain: 1, variants: anyModelVariants()}

func anyModelVariants() []variant {
	variantOf := func(name string, search anySearch) variant {
		return variant{name: name, setUp: func(variables, seed int) job {
			f := sat.Random(variables, uint64(seed))
			return func(ctx context.Context, _ *meter) (int, error) {
				model, found, err := search(ctx, sat.NewSolver(f, nil), runtime.GOMAXPROCS(0))
				return gradeModel(f, model, found), err
			}
		}}
	}
	variants := []variant{variantOf(plain, func(_ context.Context, s *sat.Solver, _ int) (sat.Model, bool, error) {
		model, found := s.Serial()
		return model, found, nil
	})}
	for name, search := range anySearches(satCuts) {
		variants = append(variants, variantOf(name, search))
	}
	return variants
}

// These are the answers of anyModelLoad. Contenders may find different models, so a model is graded, not
// compared.
const wrongModel, noModel, rightModel = 0, 1, 2

func gradeModel(f *sat.Formula, model sat.Model, found bool) int {
	switch {
	case !found:
		return noModel
	case f.SatisfiedBy(model):
		return rightModel
	}
	return wrongModel
}

// anyByFlag is the fastest way to find any model with Backtrack alone. The branch that finds a model stores it,
// and raises a flag that aborts the whole search.
func anyByFlag(ctx context.Context, s *sat.Solver, _ int) (sat.Model, bool, error) {
	var model atomic.Pointer[sat.Model]
	ctx, flag := abort.WithFlag(ctx)
	var assume func(context.Context, *sat.Solver, sat.Literal) (struct{}, bool, error)
	choose := func(ctx context.Context, s *sat.Solver) (struct{}, bool, error) {
		first, open := s.Choose()
		if !open {
			model.CompareAndSwap(nil, new(s.Model()))
			flag.Raise()
			return struct{}{}, true, nil
		}
		return specmv.Backtrack(ctx, s, []sat.Literal{first, first.Not()}, assume)
	}
	assume = func(ctx context.Context, s *sat.Solver, l sat.Literal) (_ struct{}, found bool, _ error) {
		if !s.Assume(l) {
			return struct{}{}, false, nil
		}
		return choose(ctx, s)
	}
	_, err := sched.Run(ctx, func(ctx context.Context) (bool, error) {
		_, found, err := choose(ctx, s)
		return found, err
	}, sched.WithSchedule(sched.WorkStealing))
	if m := model.Load(); m != nil {
		return *m, true, nil
	}
	return nil, false, err
}

// anyByErrgroup searches the subproblems at a depth, from the left, until one has a model.
func anyByErrgroup(s *sat.Solver, depth, workers int) (sat.Model, bool) {
	var model atomic.Pointer[sat.Model]
	var g errgroup.Group
	g.SetLimit(workers)
	cutFormula(s, depth, func(own *sat.Solver) bool {
		g.Go(func() error { satUntilFound(own, &model); return nil })
		return model.Load() == nil
	})
	_ = g.Wait() // nothing fails
	if m := model.Load(); m != nil {
		return *m, true
	}
	return nil, false
}

func satUntilFound(s *sat.Solver, model *atomic.Pointer[sat.Model]) {
	first, open := s.Choose()
	if !open {
		model.CompareAndSwap(nil, new(s.Model()))
		return
	}
	mark := s.Mark()
	for _, l := range [...]sat.Literal{first, first.Not()} {
		if model.Load() == nil && s.Assume(l) {
			satUntilFound(s, model)
		}
		s.Undo(mark)
	}
}

// formulasOfKind returns the first count satisfiable or unsatisfiable formulas, counting seeds from b.seed.
func (b *bench) formulasOfKind(satisfiable bool, variables, count int) (formulas []sat.Instance, kind string) {
	if satisfiable {
		return b.formulas(variables, count), "satisfiable"
	}
	if b.tiny {
		variables, count = satLoad.tiny, 1
	}
	return sat.Unsatisfiable(variables, count, b.seed), "unsatisfiable"
}

// onSimulatedCores limits a search to the simulated cores, whether it uses Tarai or goroutines of its own.
func onSimulatedCores(search func(ctx context.Context, visit func()) (int, error)) simulatedSearch {
	return func(ctx context.Context, cores int, visit func()) (int, error) {
		return sched.Run(ctx, func(ctx context.Context) (int, error) { return search(ctx, limitToCores(cores, visit)) }, sched.Workers(cores))
	}
}

func lastByBacktrackAny(ctx context.Context, c *cursor, turn int) (int, bool, error) {
	if c.node = 2*c.node + turn; c.node >= c.leaves {
		return c.node, c.node == 2*c.leaves-1, nil
	}
	return specmv.BacktrackAny(ctx, c, []int{0, 1}, lastByBacktrackAny)
}

// anyLeafLoad is lastLeafLoad with a variant for BacktrackAny. The search does nothing but fork.
var anyLeafLoad = &workload{
	name: "any-leaf", unit: "fork", full: lastLeafLoad.full, tiny: lastLeafLoad.tiny, units: lastLeafLoad.units,
	variants: append([]variant{sizeVariant(backtrackAny, func(ctx context.Context, depth int) (int, error) {
		leaf, _, err := lastByBacktrackAny(ctx, &cursor{leaves: 1 << depth}, 1)
		return leaf, err
	})}, lastLeafLoad.variants...),
}
