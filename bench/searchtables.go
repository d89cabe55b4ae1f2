package main

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/tarai/tarai/examples/dpll/sat"
)

// This file has the tables of searches. What a search gains depends on where its solution lies, so most
// experiments here run a series of instances.

func leftmostTable() table {
	return table{
		"The leftmost solution, on two real cores: speed against plain Go, and Rayon's against plain Rust.",
		seriesHead("search", tarai, "`WorkStealing`", errGroup, "Rayon", "ceiling"),
		[]experiment{leftmostSATExperiment(175), leftmostSATExperiment(125), leftmostQueensExperiment()},
	}
}

func leftmostSATExperiment(variables int) experiment {
	return experiment{fmt.Sprint("leftmost/dpll-", variables), func(b *bench) ([]row, error) {
		loads := formulaLoads(satLoad, b.formulas(variables, 12))
		return b.measureLeftmost(fmt.Sprintf("DPLL, %d variables", variables), loads, satCuts)
	}}
}

// Rayon's find_first does not stop a branch that has begun, so it takes seconds on boards larger than this.
const rayonsLargestBoard = 24

func leftmostQueensExperiment() experiment {
	return experiment{"leftmost/queens", func(b *bench) ([]row, error) {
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
		return b.measureLeftmost("n-queens, 16 to 31 queens", loads, queensCuts)
	}}
}

// measureLeftmost measures a series of searches for the leftmost solution on two real cores.
func (b *bench) measureLeftmost(title string, loads []*workload, cuts []int) ([]row, error) {
	stealing, rust, rayon2 := contender{workStealing, 2}, contender{rayon, 0}, contender{rayon, 2}
	s, err := b.measureSeries(loads, slices.Concat([]contender{ceiling, tarai2, plain1, stealing}, cutContenders(cuts), []contender{rust, rayon2}))
	if err != nil {
		return nil, err
	}
	rayonColumn := func(r results) string { return r.ratioCell(rust, rayon2) }
	return b.seriesRows(title, s, tarai2, speedOf(stealing), s.bestCutColumn(cuts, 2), rayonColumn, results.ceilingCell), nil
}

func leftmostSimulationTable() table {
	return table{
		"The leftmost solution, in a simulation: speed against plain Go.",
		seriesHead("simulation", tarai, "`WorkStealing`", errGroup, "Tarai's nodes at once, mean / peak"),
		[]experiment{leftmostSimulation(16, 175, 12, []int{8, 9, 10}), leftmostSimulation(64, 250, 8, []int{11, 12, 13})},
	}
}

// leftmostSimulation also shows that Tarai stays within its cores. The last column has the highest mean and the
// highest peak, over the formulas, of the number of nodes that Tarai ran at once.
func leftmostSimulation(cores, variables, count int, cuts []int) experiment {
	return experiment{fmt.Sprint("leftmost/simulated-", cores), func(b *bench) ([]row, error) {
		var s series
		var busiest float64
		var peak int
		for _, f := range b.formulas(variables, count) {
			want := func(string) int { return checksum(f.Model, true) }
			r, runs, err := simulateAll(simulatedSATSearches(f.Formula, cuts), cores, f.Nodes, want)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", formulaTitle(f), err)
			}
			busiest, peak = max(busiest, runs[tarai].busy()), max(peak, runs[tarai].peak)
			s = append(s, instance{formulaTitle(f), r})
		}
		rows := b.seriesRows(fmt.Sprintf("DPLL, %d variables, %d cores", variables, cores), s, contender{tarai, cores},
			speedOf(contender{workStealing, cores}), s.bestCutColumn(cuts, cores), func(results) string { return none })
		rows[0][len(rows[0])-1] = fmt.Sprint(number(busiest), " / ", peak)
		return rows, nil
	}}
}

func anyTable() table {
	return table{
		"Any solution, on two real cores: speed against plain Go.",
		seriesHead("DPLL", "`BacktrackAny`", "`Backtrack`", "with a flag", errGroup, "ceiling"),
		[]experiment{anyExperiment("any/sat", true, 175, 6), anyExperiment("any/unsat", false, 150, 3)},
	}
}

func anyExperiment(name string, satisfiable bool, variables, count int) experiment {
	return experiment{name, func(b *bench) ([]row, error) {
		leftmost, flag := contender{backtrack, 2}, contender{withFlag, 2}
		formulas, kind := b.formulasOfKind(satisfiable, variables, count)
		s, err := b.measureSeries(formulaLoads(anyModelLoad, formulas), append([]contender{ceiling, tarai2, plain1, leftmost, flag}, cutContenders(satCuts)...))
		if err != nil {
			return nil, err
		}
		return b.seriesRows(fmt.Sprintf("%s, %d variables", kind, variables), s, tarai2,
			speedOf(leftmost), speedOf(flag), s.bestCutColumn(satCuts, 2), results.ceilingCell), nil
	}}
}

func anySimulationTable() table {
	return table{
		"Any solution, in a simulation: speed against plain Go.",
		seriesHead("simulation of DPLL", "`BacktrackAny`", "`Backtrack`", "with a flag", errGroup),
		[]experiment{anySimulation("any/simulated-sat", true, 175, 12), anySimulation("any/simulated-unsat", false, 150, 4)},
	}
}

func anySimulation(name string, satisfiable bool, variables, count int) experiment {
	const cores = 16
	cuts := []int{6, 8, 10}
	return experiment{name, func(b *bench) ([]row, error) {
		var s series
		formulas, kind := b.formulasOfKind(satisfiable, variables, count)
		for _, f := range formulas {
			searches := map[string]simulatedSearch{}
			for name, search := range anySearches(cuts) {
				searches[name] = onSimulatedCores(func(ctx context.Context, visit func()) (int, error) {
					model, found, err := search(ctx, sat.NewSolver(f.Formula, visit), cores)
					return gradeModel(f.Formula, model, found), err
				})
			}
			r, _, err := simulateAll(searches, cores, f.Nodes, func(string) int { return gradeModel(f.Formula, f.Model, satisfiable) })
			if err != nil {
				return nil, fmt.Errorf("%s: %w", formulaTitle(f), err)
			}
			s = append(s, instance{formulaTitle(f), r})
		}
		return b.seriesRows(fmt.Sprintf("%s, %d variables, %d cores", kind, variables, cores), s, contender{tarai, cores},
			speedOf(contender{backtrack, cores}), speedOf(contender{withFlag, cores}), s.bestCutColumn(cuts, cores)), nil
	}}
}

func countTable() table {
	const foldOnOne, foldOnTwo = "`BacktrackFold`, on one processor", "`BacktrackFold`, on two"
	unshared, onCopies, registry := contender{foldInPlace, 1}, contender{foldOnCopies, 2}, contender{withRegistry, 2}
	contenders := append([]contender{ceiling, plain1, tarai1, tarai2, unshared, onCopies, registry}, cutContenders(countCuts)...)
	return table{"Counting the solutions of n-queens: times for each node.", comparisonHead, []experiment{
		newExperiment("count/queens", allQueensLoad, contenders, func(r results) []row {
			return r.comparisonRows(
				comparison{foldOnOne, tarai1, plain, plain1, asCost},
				comparison{foldOnOne, tarai1, "`plet.Fold` with the same state", unshared, asCost},
				comparison{foldOnTwo, tarai2, plain, plain1, asSpeed},
				comparison{foldOnTwo, tarai2, "`plet.Fold` with a small state, passed by value", onCopies, asCost},
				comparison{"`Backtrack` with " + withRegistry + ", on two", registry, plain, plain1, asSpeed},
				comparison{tunedErrgroup + ", on two", r.bestCut(countCuts, 2), plain, plain1, asSpeed})
		}),
	}}
}

func countSimulationTable() table {
	return table{"Counting the models of formulas, in a simulation.", comparisonHead, []experiment{{"count/simulated", simulateCounting}}}
}

func simulateCounting(b *bench) ([]row, error) {
	const cores, variables, prime = 16, 150, 1_000_003
	cuts := []int{20, 22, 24, 26}
	digest := func(n *big.Int) int { return int(n.Mod(n, big.NewInt(prime)).Int64()) }
	var s series
	for _, f := range b.formulas(variables, 3) {
		nodes := 0
		want := digest(sat.NewSolver(f.Formula, func() { nodes++ }).CountSerial())
		searches := map[string]simulatedSearch{tarai: onSimulatedCores(func(ctx context.Context, visit func()) (int, error) {
			models, err := sat.NewSolver(f.Formula, visit).Count(ctx)
			if err != nil {
				return 0, err
			}
			return digest(models), nil
		})}
		for _, depth := range cuts {
			searches[cutAt(depth)] = onSimulatedCores(func(_ context.Context, visit func()) (int, error) {
				return digest(countByErrgroup(sat.NewSolver(f.Formula, visit), depth, cores)), nil
			})
		}
		r, _, err := simulateAll(searches, cores, nodes, func(string) int { return want })
		if err != nil {
			return nil, fmt.Errorf("seed %d: %w", f.Seed, err)
		}
		s = append(s, instance{results: r})
	}
	total, where := s.total(), fmt.Sprintf(", on %d simulated cores", cores)
	return total.comparisonRows(
		comparison{"`BacktrackFold`" + where, contender{tarai, cores}, plain, plain1, asSpeed},
		comparison{tunedErrgroup + where, total.bestCut(cuts, cores), plain, plain1, asSpeed}), nil
}

func minimizeTable() table {
	contenders := []contender{tarai1, {withCutOff, 1}, plain1, tarai2, {withCutOff, 2}, {tunedErrgroup, 2}, ceiling}
	return table{"Branch and bound, on real cores.", speedUpHead("travelling salesman"), []experiment{
		newExperiment("minimize/salesman", minimizeLoad, contenders, func(r results) []row {
			return []row{
				r.speedUpRow("`Minimize`, with a fork at every node", tarai),
				r.speedUpRow(fmt.Sprintf("`Minimize`, with no fork for the last %d cities", serialCities), withCutOff),
				r.speedUpRow(tunedErrgroup+" and an atomic bound", tunedErrgroup),
			}
		}),
	}}
}

func minimizeSimulationTable() table {
	return table{
		"Branch and bound, in a simulation: speed against plain Go.",
		seriesHead("simulation", "`Minimize`", "`WorkStealing`", errGroup),
		[]experiment{minimizeSimulation("minimize/simulated", 1), minimizeSimulation("minimize/simulated-ties", 1000)},
	}
}

// minimizeSimulation rounds distances down to whole units. A large unit makes many tours equally long.
func minimizeSimulation(name string, unit int32) experiment {
	const cores = 16
	return experiment{name, func(b *bench) ([]row, error) {
		cities, count, cuts := 11, uint64(salesmanInstances), []int{2, 3, 4}
		if b.tiny {
			cities, count = salesmanLoad.tiny, 1
		}
		var s series
		for seed := b.seed; seed < b.seed+count; seed++ {
			r, nodes, err := simulateSalesman(newRoadMap(cities, seed).inUnitsOf(unit), cores, cuts)
			if err != nil {
				return nil, fmt.Errorf("the salesman of seed %d: %w", seed, err)
			}
			s = append(s, instance{fmt.Sprintf("seed %d, %d nodes", seed, nodes), r})
		}
		return b.seriesRows(fmt.Sprintf("%d cities on a map %d wide, %d cores", cities, mapWidth/unit, cores), s, contender{tarai, cores},
			speedOf(contender{workStealing, cores}), s.bestCutColumn(cuts, cores)), nil
	}}
}

func searchCallTable() table {
	const load = "an atomic load"
	pending := contender{costWhilePending, 1}
	return table{"Single calls in a search, on one processor.", comparisonHead, []experiment{
		pairExperiment("any/fork", anyLeafLoad,
			comparison{"a fork of `BacktrackAny`", contender{backtrackAny, 1}, "a fork of `Backtrack`", contender{backtrack, 1}, asCost}),
		compareExperiment("minimize/cost", costLoad, []contender{tarai1, plain1, pending},
			comparison{"`Bound.Cost`", tarai1, load, plain1, asCost},
			comparison{"`Bound.Cost`, while a running operand holds a better solution", pending, load, plain1, asCost}),
	}}
}
