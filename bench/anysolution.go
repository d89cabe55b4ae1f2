package main

import (
	"context"
	"fmt"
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

// An anySearch looks for any model on so many workers.
type anySearch func(ctx context.Context, s *sat.Solver, workers int) (sat.Model, bool, error)

// anySearches returns the contenders by name.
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

// This is DPLL for any model. The size is the number of variables, and the grain is the formula's seed.
var anyModelLoad = &workload{name: "any-model", tiny: 50, grain: 1, forms: anyModelForms()}

func anyModelForms() []form {
	formOf := func(name string, search anySearch) form {
		return form{name: name, setUp: func(variables, seed int) job {
			f := sat.Random(variables, uint64(seed))
			return func(ctx context.Context, _ *meter) (int, error) {
				model, found, err := search(ctx, sat.NewSolver(f, nil), runtime.GOMAXPROCS(0))
				return gradeModel(f, model, found), err
			}
		}}
	}
	forms := []form{formOf(plain, func(_ context.Context, s *sat.Solver, _ int) (sat.Model, bool, error) {
		model, found := s.Serial()
		return model, found, nil
	})}
	for name, search := range anySearches(satCuts) {
		forms = append(forms, formOf(name, search))
	}
	return forms
}

// The answers of a search that may find any model.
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

// anyByFlag is the best that can be done with Backtrack: a find stores its model and aborts the whole search.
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

// formulasOfKind returns the first count formulas from b.seed on that are satisfiable, or that are not.
func (b *bench) formulasOfKind(satisfiable bool, variables, count int) (formulas []sat.Instance, kind string) {
	if satisfiable {
		return b.formulas(variables, count), "satisfiable"
	}
	if b.tiny {
		variables, count = satLoad.tiny, 1
	}
	return sat.Unsatisfiable(variables, count, b.seed), "unsatisfiable"
}

// anyModelLines judges Tarai on the whole series, and shows each instance.
func anyModelLines(title string, s series, cuts []int, procs int, must goal) []line {
	ours, group := entrant{tarai, procs}, s.bestCut(cuts, procs)
	total := s.total().judge(title, plain1, ours, must, goal{})
	total.method, total.details = anyMethod, table(title+": speed against plain Go.", s.speeds(
		speedColumn{"`BacktrackAny`", plain1, ours}, speedColumn{"`Backtrack`", plain1, entrant{backtrack, procs}},
		speedColumn{withFlag, plain1, entrant{withFlag, procs}}, speedColumn{group.name, plain1, group},
	))
	return []line{total}
}

func anyModelTarget(name string, satisfiable bool, variables, count int, must goal) target {
	return target{name: name, custom: func(b *bench) ([]line, error) {
		entrants := []entrant{ceiling, tarai2, plain1, {backtrack, 2}, {withFlag, 2}}
		for _, depth := range satCuts {
			entrants = append(entrants, entrant{cutAt(depth), 2})
		}
		var s series
		formulas, kind := b.formulasOfKind(satisfiable, variables, count)
		for _, f := range formulas {
			r, err := b.race(anyModelLoad.instance(formulaTitle(f), f.Variables(), int(f.Seed)), b.rounds, entrants...)
			if err != nil {
				return nil, err
			}
			s = append(s, instance{formulaTitle(f), r})
		}
		return anyModelLines(fmt.Sprintf("Any model, %s formulas of %d variables, two real cores", kind, variables), s, satCuts, 2, must), nil
	}}
}

func virtualAnyModelTarget(name string, satisfiable bool, variables, count int, must goal) target {
	const cores = 16
	cuts := []int{6, 8, 10}
	return target{name: name, custom: func(b *bench) ([]line, error) {
		var s series
		formulas, kind := b.formulasOfKind(satisfiable, variables, count)
		for _, f := range formulas {
			r := results{plain1: {float64(f.Nodes) * float64(nodeTime)}}
			for name, search := range anySearches(cuts) {
				run, err := simulate(onVirtualCores(func(ctx context.Context, visit func()) (int, error) {
					model, found, err := search(ctx, sat.NewSolver(f.Formula, visit), cores)
					return gradeModel(f.Formula, model, found), err
				}), cores, gradeModel(f.Formula, f.Model, satisfiable))
				if err != nil {
					return nil, fmt.Errorf("%s on %d virtual cores, %s: %w", name, cores, formulaTitle(f), err)
				}
				r[entrant{name, cores}] = []float64{float64(run.elapsed)}
			}
			s = append(s, instance{formulaTitle(f), r})
		}
		title := fmt.Sprintf("Any model, %s formulas of %d variables, a simulation of %d cores", kind, variables, cores)
		return anyModelLines(title, s, cuts, cores, must), nil
	}}
}

// onVirtualCores holds a search to the cores, whether it uses Tarai or goroutines of its own.
func onVirtualCores(search func(ctx context.Context, visit func()) (int, error)) virtualSearch {
	return func(ctx context.Context, cores int, visit func()) (int, error) {
		return sched.Run(ctx, func(ctx context.Context) (int, error) { return search(ctx, multiplexed(cores, visit)) }, sched.Workers(cores))
	}
}

func lastByBacktrackAny(ctx context.Context, c *cursor, turn int) (int, bool, error) {
	if c.node = 2*c.node + turn; c.node >= c.leaves {
		return c.node, c.node == 2*c.leaves-1, nil
	}
	return specmv.BacktrackAny(ctx, c, []int{0, 1}, lastByBacktrackAny)
}

// This is lastLeafProbe's search, in which there is nothing to do but fork.
var anyLeafProbe = &workload{
	name: "any-leaf", unit: "fork", full: lastLeafProbe.full, tiny: lastLeafProbe.tiny, units: lastLeafProbe.units,
	forms: append([]form{sized(backtrackAny, func(ctx context.Context, depth int) (int, error) {
		leaf, _, err := lastByBacktrackAny(ctx, &cursor{leaves: 1 << depth}, 1)
		return leaf, err
	})}, lastLeafProbe.forms...),
}

func anyForkTarget() target {
	t := pairTarget(anyLeafProbe, "The cost of a fork of `BacktrackAny` against one of `Backtrack`, on one processor",
		entrant{backtrackAny, 1}, entrant{backtrack, 1}, atMost(1.2), goal{})
	t.name = "target/search-any-fork"
	return t
}

const anyMethod = "How soon any search finds a model is partly luck, and may beat the number of cores. An unsatisfiable formula gives every " +
	"contender the same work. The flag and atomic pointer are added to `Backtrack` under `WorkStealing`. errgroup takes subproblems " +
	"from the left, at the cut that is best in total."

func searchTargets() []target {
	return []target{
		anyModelTarget("target/search-any-sat", true, 175, 6, goal{}),
		anyModelTarget("target/search-any-unsat", false, 150, 3, atLeast(1.7)),
		virtualAnyModelTarget("target/search-any-virtual-sat", true, 175, 12, atLeast(11)),
		virtualAnyModelTarget("target/search-any-virtual-unsat", false, 150, 4, atLeast(13)),
		anyForkTarget(), allQueensTarget(), virtualCountTarget(),
	}
}
