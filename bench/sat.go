package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/tarai/tarai/examples/dpll/sat"
)

// satLoad solves one satisfiable formula of random 3-SAT by DPLL. The size is the number of variables, the
// grain is the formula's seed, and the answer is a checksum of the leftmost model.
var satLoad = &workload{
	name: "dpll", tiny: 50, grain: 1, natives: []string{rayon},
	variants: append([]variant{
		satVariant(plain, func(_ context.Context, s *sat.Solver) (int, error) { return checksum(s.Serial()), nil }),
		satVariant(tarai, satTarai),
		withWorkStealing(satVariant(tarai, satTarai)),
	}, satErrgroupVariants()...),
}

// satCuts are the depths at which errgroup is tried on two cores.
var satCuts = []int{5, 7, 9}

func satErrgroupVariants() (variants []variant) {
	for _, depth := range satCuts {
		variants = append(variants, satVariant(cutAt(depth), func(_ context.Context, s *sat.Solver) (int, error) {
			return satErrgroup(s, depth, runtime.GOMAXPROCS(0)), nil
		}))
	}
	return variants
}

func satVariant(name string, solve func(context.Context, *sat.Solver) (int, error)) variant {
	return variant{name: name, setUp: func(variables, seed int) job {
		f := sat.Random(variables, uint64(seed))
		return func(ctx context.Context, _ *meter) (int, error) { return solve(ctx, sat.NewSolver(f, nil)) }
	}}
}

// formulas returns the first count satisfiable formulas, counting seeds from b.seed.
func (b *bench) formulas(variables, count int) []sat.Instance {
	if b.tiny {
		variables, count = satLoad.tiny, 1
	}
	return sat.Satisfiable(variables, count, b.seed)
}

// formulaLoads returns an instance of w for each formula.
func formulaLoads(w *workload, formulas []sat.Instance) (loads []*workload) {
	for _, f := range formulas {
		loads = append(loads, w.instance(formulaTitle(f), f.Variables(), int(f.Seed)))
	}
	return loads
}

func formulaTitle(f sat.Instance) string { return fmt.Sprintf("seed %d, %d nodes", f.Seed, f.Nodes) }

// checksum returns a checksum of the model, which is 0 only if no model was found.
func checksum(model sat.Model, found bool) int {
	if !found {
		return 0
	}
	var sum uint64
	for _, l := range model {
		sum = fold(sum, uint64(l))
	}
	return int(sum>>34) + 1
}

func satTarai(ctx context.Context, s *sat.Solver) (int, error) {
	model, found, err := s.Leftmost(ctx)
	return checksum(model, found), err
}

func satErrgroup(s *sat.Solver, depth, workers int) int {
	return firstInOrder(workers, func(yield func(subproblem) bool) {
		cutFormula(s, depth, func(own *sat.Solver) bool { return yield(func(r rank) int { return satUntilBeaten(own, r) }) })
	})
}

// cutFormula yields a solver for each assignment that is depth choices below s.
func cutFormula(s *sat.Solver, depth int, yield func(*sat.Solver) bool) bool {
	var first sat.Literal
	open := depth > 0
	if open {
		first, open = s.Choose()
	}
	mark := s.Mark()
	if !open {
		return yield(mark.Clone())
	}
	for _, l := range [...]sat.Literal{first, first.Not()} {
		if s.Assume(l) && !cutFormula(s, depth-1, yield) {
			return false
		}
		s.Undo(mark)
	}
	return true
}

// satUntilBeaten is the serial search, with a test for a model further left.
func satUntilBeaten(s *sat.Solver, r rank) int {
	first, open := s.Choose()
	if !open {
		return checksum(s.Model(), true)
	}
	mark := s.Mark()
	for _, l := range [...]sat.Literal{first, first.Not()} {
		if !r.beaten() && s.Assume(l) {
			if answer := satUntilBeaten(s, r); answer != 0 {
				return answer
			}
		}
		s.Undo(mark)
	}
	return 0
}
