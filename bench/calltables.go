package main

import (
	"fmt"
	"slices"
)

// This file has the tables of what single calls cost.

func forkTable() table {
	const goroutine = "a goroutine and `WaitGroup`"
	let, spec, fut, wg := contender{let2, 1}, contender{specLet, 1}, contender{futureNew, 1}, contender{waitGroup, 1}
	return table{"A fork of fib against its nearest peer, on one processor.", comparisonHead, []experiment{
		pairExperiment("forks/join", fibLoad, comparison{"`plet.Args2`", tarai1, "Rayon's `join`", contender{rayon, 1}, asSpeed}),
		compareExperiment("forks/closures", fibLoad, []contender{spec, let, wg, fut},
			comparison{"`plet.Let2`", let, goroutine, wg, asSpeed},
			comparison{"`specmv.Let`", spec, goroutine, wg, asSpeed},
			comparison{"`future.New` and `Read`", fut, goroutine, wg, asSpeed}),
	}}
}

func allocationTable() table {
	return table{"Allocations, on one processor.", []string{"call", "allocations per fork"}, []experiment{
		allocationExperiment(fibLoad, tarai, pletFold, letOn),
		allocationExperiment(lastLeafLoad, firstOn, untilOn, backtrack),
	}}
}

// allocationExperiment counts the allocations of some of w's variants. The count is never quite zero, because
// the top-level call allocates its scheduler. A fork that allocated would show as 1 or more.
func allocationExperiment(w *workload, variants ...string) experiment {
	var contenders []contender
	for _, name := range variants {
		contenders = append(contenders, contender{allocsOf + name, 1})
	}
	return newExperiment("allocations/"+w.name, withLongTurns(w), contenders, func(r results) (rows []row) {
		for i, name := range variants {
			if name == tarai {
				name = args2
			}
			rows = append(rows, row{"`" + name + "`", number(median(r[contenders[i]]))})
		}
		return rows
	})
}

func contextTable() table {
	return table{
		"Contexts: fib with `plet.Args2`, on one processor.", []string{"context", tarai, plain, "cost"},
		costExperiments(contextLoads, tarai1, plain1),
	}
}

func callTable() table {
	const smallMap = "`par.Map` of 10 items"
	group, conc := contender{errGroup, 2}, contender{concLib, 2}
	return table{"Top-level calls.", comparisonHead, []experiment{
		pairExperiment("calls/one-future", oneFutureLoad,
			comparison{"`future.New` and `Read`", tarai2, "a goroutine and a channel", plain2, asCost}),
		compareExperiment("calls/small-map", smallMapLoad, []contender{group, tarai2, conc},
			comparison{smallMap, tarai2, errGroup, group, asSpeed},
			comparison{smallMap, tarai2, concLib, conc, asSpeed}),
		compareExperiment("calls/reduce", reduceLoad, []contender{tarai2, plain1, ceiling},
			comparison{"`par.Reduce`, for each of 2 million items", tarai2, "a loop", plain1, asSpeed}),
	}}
}

func sortTable() table {
	againstSlices := func(function, input string) comparison {
		return comparison{"`par." + function + "` of " + input, tarai2, "`slices." + function + "`", plain1, asSpeed}
	}
	big, peer := againstSlices("Sort", bigSort.title), contender{rayon, 2}
	all := []experiment{compareExperiment("sort/random", withLongTurns(bigSort), []contender{plain1, tarai2, peer},
		big, comparison{big.label, tarai2, "Rayon's `par_sort_unstable_by`", peer, asSpeed})}
	for _, w := range presortedLoads {
		all = append(all, pairExperiment("sort/"+w.name, withLongTurns(w), againstSlices("Sort", w.title)))
	}
	for _, w := range smallSortLoads {
		all = append(all, pairExperiment("sort/"+w.name, w, againstSlices("Sort", w.title)))
	}
	for _, w := range funcSortLoads {
		all = append(all, pairExperiment("sort/"+w.name, w, againstSlices(w.title, fmt.Sprint(w.grain, " random floats"))))
	}
	return table{"Sorting: times for each item.", comparisonHead, all}
}

func abortTable() table {
	const goroutine = "a goroutine and `WithCancel`"
	var checks []comparison
	var contenders []contender
	for _, name := range []string{shallow, deep, shallowCancellable, deepCancellable} {
		c := contender{name, 2}
		contenders = append(contenders, c)
		checks = append(checks, comparison{"`abort.Requested` at " + name, c, "`ctx.Err()`", plain2, asCost})
	}
	return table{"Abort.", comparisonHead, []experiment{
		pairExperiment("abort/each", withLongTurns(abortEachLoad),
			comparison{"a future that is aborted at once", tarai2, goroutine, plain2, asSpeed}),
		pairExperiment("abort/all", withLongTurns(abortAllLoad),
			comparison{"a future that is aborted after all are made", tarai2, goroutine, plain2, asSpeed}),
		compareExperiment("abort/requested", requestedLoad, slices.Insert(contenders, 2, plain2), checks...),
		pairExperiment("abort/latency", latencyLoad,
			comparison{"stopping a search of a million forks", tarai2, "waking a goroutine", plain2, asCost}),
	}}
}

func panicTable() table {
	const (
		withStack = "a future, with `sched.PanicStack`"
		goroutine = "a goroutine, with its `debug.Stack`"
	)
	one, both, without := contender{oneStack, 1}, contender{bothStacks, 1}, contender{noStack, 1}
	return table{"A recovered run-time error, on one processor.", comparisonHead, []experiment{
		compareExperiment("panic/recover", panicLoad, []contender{plain1, tarai1, both, one, without},
			comparison{withStack, tarai1, "a goroutine, with `debug.Stack` on both sides", both, asCost},
			comparison{withStack, tarai1, goroutine, one, asCost},
			comparison{withStack, tarai1, "a plain call, with `debug.Stack`", plain1, asCost},
			comparison{"a future, without the stack", without, goroutine, one, asCost}),
	}}
}

// memoryTable sets Tarai's worst round against the serial program's median one.
func memoryTable() table {
	contenders := []contender{plain2, {workersName(1), 2}, {workersName(2), 2}, {workersName(8), 2}}
	kib := func(bytes float64) string { return fmt.Sprintf("%.0f KiB", bytes/1024) }
	return table{"Peak memory.", []string{"option", tarai, plain, "ratio"}, []experiment{
		newExperiment("memory/peak", withLongTurns(memoryLoad), contenders, func(r results) (rows []row) {
			serial := median(r[plain2])
			for _, c := range contenders[1:] {
				peak := slices.Max(r[c])
				rows = append(rows, row{"`sched." + c.name + "`", kib(peak), kib(serial), times(peak / serial)})
			}
			return rows
		}),
	}}
}

func inFlightTable() table {
	return table{
		"A limit on items in flight: times for each item.", []string{"loop", "`sched.Limit`", "`errgroup.SetLimit`", "cost"},
		costExperiments(inFlightLoads, tarai2, contender{errGroup, 2}),
	}
}

func sharedLimitTable() table {
	return table{
		"A call that is alone under a shared limit.", []string{"workload", "shared limit", "no limit", "cost"},
		costExperiments(sharedLoads, contender{sharedLimit, 2}, tarai2),
	}
}
