package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/sched"
)

// The searches for a leftmost solution. How much a schedule gains varies widely with where the
// solution lies, so each target has a series of instances, and shows them all.
func leftmostTargets() []target {
	return []target{
		virtualSATTarget(16, 175, 12, []int{8, 9, 10}, atLeast(11)),
		virtualSATTarget(64, 250, 8, []int{11, 12, 13}, atLeast(35)),
		satTarget(175, atLeast(1.8)),
		satTarget(125, goal{}),
		firstQueensTarget(),
	}
}

const workStealing = "Tarai under `WorkStealing`"

// stealing is f under the schedule in which thieves always take the outermost fork.
func stealing(f form) form {
	return form{name: workStealing, setUp: func(n, grain int) job {
		j := f.setUp(n, grain)
		return func(ctx context.Context, m *meter) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) { return j(ctx, m) }, sched.WithSchedule(sched.WorkStealing))
		}
	}}
}

func satTarget(variables int, must goal) target {
	return target{name: fmt.Sprint("target/leftmost-dpll-", variables), custom: func(b *bench) ([]line, error) {
		var loads []*workload
		for _, f := range b.formulas(variables, 12) {
			loads = append(loads, satLoad.instance(formulaTitle(f), f.Variables(), int(f.Seed)))
		}
		s, details, err := b.raceSeries(loads, satCuts)
		if err != nil {
			return nil, err
		}
		title := fmt.Sprintf("DPLL with %d variables, two real cores", variables)
		return seriesLines(title, s, tarai2, must, table(title+realCoresCaption, details)), nil
	}}
}

// Rayon's find_first does not stop a branch that has begun, so larger boards take it seconds.
const rayonsLargestBoard = 24

func firstQueensTarget() target {
	return target{name: "target/leftmost-queens", custom: func(b *bench) ([]line, error) {
		sizes := []int{16, 20, 22, 24, 26, 28, 29, 31}
		if b.tiny {
			sizes = []int{leftmostQueens.tiny}
		}
		var loads []*workload
		for _, n := range sizes {
			w := leftmostQueens.instance(fmt.Sprint(n, " queens"), n, 0)
			if n <= rayonsLargestBoard {
				w.natives = []string{rayon}
			}
			loads = append(loads, w)
		}
		s, details, err := b.raceSeries(loads, queensCuts)
		if err != nil {
			return nil, err
		}
		const title = "First-solution n-queens, two real cores"
		must := atLeast(1.3)
		lines := seriesLines(title, s, tarai2, must, table(title+realCoresCaption, details))
		// The total is mostly the largest board's, so each is judged by itself too.
		for _, in := range s.long() {
			lines = append(lines, in.judge(in.title, plain1, tarai2, must, goal{}))
		}
		return lines, nil
	}}
}

const realCoresCaption = ": speed against plain Go, and Rayon's against plain Rust."

// seriesLines judges e on the whole series, and on its worst instance.
func seriesLines(title string, s series, e entrant, must goal, details string) []line {
	total := s.total().judge(title+": in total", plain1, e, must, goal{})
	total.method, total.details = leftmostMethod, details
	return []line{total, s.judgeWorst(e)}
}

// raceSeries races each instance on two real cores, and returns the rows of a table too.
func (b *bench) raceSeries(loads []*workload, cuts []int) (s series, details [][]string, _ error) {
	oldest, rust, rayon2 := entrant{workStealing, 2}, entrant{rayon, 0}, entrant{rayon, 2}
	entrants := []entrant{ceiling, tarai2, plain1, oldest}
	for _, level := range cuts {
		entrants = append(entrants, entrant{cutAt(level), 2})
	}
	for _, w := range loads {
		field := entrants
		if slices.Contains(w.natives, rayon) {
			field = append(field, rust, rayon2)
		}
		r, err := b.race(w, b.rounds, field...)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", w.title, err)
		}
		s = append(s, instance{w.title, r})
	}
	group := s.bestCut(cuts, 2)
	return s, s.speeds(
		speedColumn{tarai, plain1, tarai2}, speedColumn{workStealing, plain1, oldest}, speedColumn{group.name, plain1, group},
		speedColumn{"Rayon's `find_first`", rust, rayon2}, speedColumn{"ceiling", plain1, ceiling},
	), nil
}

func virtualSATTarget(cores, variables, count int, cuts []int, must goal) target {
	return target{name: fmt.Sprint("target/leftmost-virtual-", cores), custom: func(b *bench) ([]line, error) {
		var s series
		var busiest float64
		var peak int
		ours := entrant{tarai, cores}
		for _, f := range b.formulas(variables, count) {
			r := results{plain1: {float64(f.Nodes) * float64(nodeTime)}}
			for name, search := range virtualSATSearches(f.Formula, cuts) {
				run, err := simulate(search, cores, checksum(f.Model, true))
				if err != nil {
					return nil, fmt.Errorf("%s on %d virtual cores, %s: %w", name, cores, formulaTitle(f), err)
				}
				r[entrant{name, cores}] = []float64{float64(run.elapsed)}
				if name == tarai {
					busiest, peak = max(busiest, run.busy()), max(peak, run.peak)
				}
			}
			s = append(s, instance{formulaTitle(f), r})
		}
		title := fmt.Sprintf("DPLL with %d variables, a simulation of %d cores", variables, cores)
		group := s.bestCut(cuts, cores)
		details := table(fmt.Sprintf("%s: speed against plain Go. Tarai ran at most %s nodes at once on average over a formula, and %d at the peak.",
			title, number(busiest), peak), s.speeds(
			speedColumn{tarai, plain1, ours}, speedColumn{workStealing, plain1, entrant{workStealing, cores}}, speedColumn{group.name, plain1, group},
		))
		return seriesLines(title, s, ours, must, details), nil
	}}
}

// virtualSATSearches returns the contenders by name.
func virtualSATSearches(f *sat.Formula, cuts []int) map[string]virtualSearch {
	under := func(opts ...sched.Option) virtualSearch {
		return func(ctx context.Context, cores int, visit func()) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) {
				return satTarai(ctx, sat.NewSolver(f, visit))
			}, slices.Concat(opts, []sched.Option{sched.Workers(cores)})...)
		}
	}
	searches := map[string]virtualSearch{tarai: under(), workStealing: under(sched.WithSchedule(sched.WorkStealing))}
	for _, depth := range cuts {
		searches[cutAt(depth)] = func(_ context.Context, cores int, visit func()) (int, error) {
			return satErrgroup(sat.NewSolver(f, multiplexed(cores, visit)), depth, cores), nil
		}
	}
	return searches
}

const leftmostMethod = "A simulation runs the real scheduler once for each formula, under `sched.Workers`, in a `synctest` bubble. " +
	"Each node sleeps 10 µs and all else takes no time, so it shows neither the scheduler's cost nor contention. It fails if more nodes " +
	"sleep at once, on average, than there are cores. errgroup takes subproblems from the left, and stops those to the right of a solution. " +
	"Its tree is cut by hand, at so many choices from the root or rows from the end; several cuts are run, and the best in total is shown. " +
	"Rayon's `find_first` is used at every choice, as Tarai is. It does not stop a branch that has begun, and is not run on the boards that take it seconds."
