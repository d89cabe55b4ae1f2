package main

import (
	"fmt"
	"slices"
)

func targets() []target {
	return slices.Concat(
		grouped("Against plain Go, with no cut-off.", plainGoTargets()...),
		grouped("Leftmost search: speed against plain Go.", leftmostTargets()...),
		grouped("The price of one fork, on one processor.", forkTargets()...),
		grouped("Contexts: fib with `plet.Args2` on one processor, cost against the same recursion without Tarai.", contextTargets()...),
		grouped("Shapes: speed on two processors against one.", shapeTargets()...),
		grouped("Abort.", abortTargets()...),
		grouped("Small calls, reductions and sorts.", slices.Concat(callTargets(), sortTargets())...),
		grouped("Memory.", memoryTarget()),
		grouped("Searches for any solution, and for all.", searchTargets()...),
		grouped("Branch and bound with `specmv.Minimize`.", boundTargets()...),
		grouped("Memo tables, against a serial program with a plain map.", memoTargets()...),
		grouped("A limit on items in flight.", inFlightTargets()...),
		grouped("A limit on processors that requests share.", sharedLimitTargets()...),
		grouped("A run-time error in a future, recovered by its reader.", panicTarget()),
	)
}

// bounds are the least speed on two processors and the most cost on one.
type bounds struct{ speed, cost float64 }

func plainGoTargets() []target {
	stretch := bounds{1.8, 1.1}
	return []target{
		plainGoTarget(fibLoad, bounds{1.6, 1.25}, stretch),
		plainGoTarget(treeLoad, bounds{1.6, 1.25}, stretch),
		plainGoTarget(queensLoad, bounds{1.6, 1.25}, stretch),
		plainGoTarget(firstQueensLoad, bounds{1.3, 1.5}, bounds{}),
		plainGoTarget(takeuchiLoad, bounds{0.6, 2}, bounds{}),
		plainGoTarget(salesmanLoad, bounds{1.4, 1.4}, bounds{}),
		plainGoTarget(connectFourLoad, bounds{1.5, 1.2}, bounds{}),
		plainGoTarget(tiniestLoop, bounds{1.85, 1.05}, bounds{}),
		plainGoTarget(tinyLoop, bounds{1.85, 1.05}, bounds{}),
	}
}

func plainGoTarget(w *workload, must, push bounds) target {
	entrants, calling := []entrant{tarai1, plain1, tarai2, ceiling}, entrant{viaFunc, 1}
	_, isLoop := w.form(viaFunc)
	if isLoop {
		entrants = slices.Insert(entrants, 0, calling)
	}
	return target{name: "target/" + w.name, load: w, entrants: entrants, lines: func(r results) []line {
		lines := []line{
			r.judge(w.title+": speed on two processors", plain1, tarai2, atLeast(must.speed), atLeast(push.speed)),
			r.judge(w.title+": cost on one", tarai1, plain1, atMost(must.cost), atMost(push.cost)),
		}
		if isLoop {
			lines = append(lines, r.judge("the same, against a loop that calls the item as a func value", tarai1, calling, goal{}, goal{}))
		}
		return lines
	}}
}

func forkTargets() []target {
	let, spec, fut, wg := entrant{let2, 1}, entrant{specLet, 1}, entrant{futureNew, 1}, entrant{waitGroup, 1}
	join := pairTarget(fibLoad, "`plet.Args2`, speed against Rayon's `join`", entrant{rayon, 1}, tarai1, atLeast(2), goal{})
	join.name = "target/join"
	closures := target{name: "target/forks", load: fibLoad, entrants: []entrant{spec, let, wg, fut}, lines: func(r results) []line {
		const rest = ", speed against a goroutine and `WaitGroup`"
		return []line{
			r.judge("`plet.Let2`"+rest, wg, let, atLeast(25), goal{}),
			r.judge("`specmv.Let`"+rest, wg, spec, atLeast(10), atLeast(25)),
			r.judge("`future.New` and `Read`"+rest, wg, fut, atLeast(8), atLeast(15)),
		}
	}}
	return []target{
		join, closures,
		allocationTarget(fibLoad, tarai, foldOver, letOn), allocationTarget(lastLeafProbe, firstOn, untilOn, backtrack),
	}
}

func allocationTarget(w *workload, forms ...string) target {
	var entrants []entrant
	for _, name := range forms {
		entrants = append(entrants, entrant{allocsOf + name, 1})
	}
	// The top-level call allocates its worker and stack; a fork that did would show as 1.
	free := goal{"none but set-up", func(x float64) bool { return x < 0.001 }}
	return target{name: "target/allocations-" + w.name, load: w, long: true, entrants: entrants, lines: func(r results) (lines []line) {
		for i, name := range forms {
			if name == tarai {
				name = args2
			}
			perFork := median(r[entrants[i]])
			lines = append(lines, line{measure: "`" + name + "`, allocations per fork", measured: number(perFork), must: free.verdict(perFork)})
		}
		return lines
	}}
}

func contextTargets() (all []target) {
	for _, w := range contextProbes {
		all = append(all, pairTarget(w, w.title, tarai1, plain1, atMost(3), goal{}))
	}
	return all
}

func shapeTargets() (all []target) {
	for _, w := range []*workload{unbalancedLoad, leftFine, leftCoarse, rightFine, rightCoarse} {
		t := pairTarget(w, w.title, tarai1, tarai2, atLeast(1.8), atLeast(1.95))
		t.entrants = append(t.entrants, ceiling, plain1)
		all = append(all, t)
	}
	for _, w := range mixedProbes {
		one, two := entrant{interpreted, 1}, entrant{interpreted, 2}
		t := target{name: "target/" + w.name, load: w, long: true, entrants: []entrant{tarai2, tarai1, one, two}, lines: func(r results) []line {
			return []line{
				r.judge(w.title, tarai1, tarai2, atLeast(1.7), goal{}),
				r.judge("the same, with one function for both", one, two, atLeast(1.7), goal{}),
			}
		}}
		all = append(all, explained(t, mixedMethod))
	}
	return all
}

func abortTargets() []target {
	latency := pairTarget(latencyProbe, "from `Abort` until a search of a million forks has stopped, in goroutine wake-ups",
		tarai2, plain2, atMost(10), atMost(3))
	return []target{
		abortTarget(abortEachProbe, "each aborted at once"),
		abortTarget(abortAllProbe, "then all aborted"),
		requestedTarget(),
		explained(latency, latencyMethod),
	}
}

func abortTarget(w *workload, when string) target {
	t := pairTarget(w, "100,000 futures made in a `Run` and "+when+", speed against goroutines with `WithCancel`",
		plain2, tarai2, atLeast(2), atLeast(5))
	t.long = true
	return t
}

func requestedTarget() target {
	places := []entrant{{shallow, 2}, {deep, 2}, {shallowCancelled, 2}, {deepCancelled, 2}}
	entrants := slices.Insert(slices.Clone(places), 2, plain2)
	return target{name: "target/requested", load: requestedProbe, entrants: entrants, lines: func(r results) (lines []line) {
		for _, e := range places {
			lines = append(lines, r.judge("`abort.Requested` at "+e.name+", cost against `ctx.Err()`", e, plain2, atMost(2), atMost(1)))
		}
		return lines
	}}
}

func callTargets() []target {
	reduce := pairTarget(reduceProbe, "`par.Reduce` with about 20 ns an item, speed against a loop", plain1, tarai2, atLeast(1.8), atLeast(1.95))
	reduce.entrants = []entrant{tarai2, plain1, ceiling}
	return []target{
		pairTarget(oneFutureProbe, "one future made and read from `context.Background()`, cost against a goroutine and channel",
			tarai2, plain2, atMost(2), atMost(1)),
		smallMapTarget(),
		reduce,
	}
}

func smallMapTarget() target {
	group, conc := entrant{errGroup, 2}, entrant{concLib, 2}
	return target{name: "target/small-map", load: smallMapProbe, entrants: []entrant{group, tarai2, conc}, lines: func(r results) []line {
		const measure = "`par.Map` over 10 items from `context.Background()`, speed against "
		return []line{
			r.judge(measure+errGroup, group, tarai2, atLeast(1), atLeast(5)),
			r.judge(measure+concLib, conc, tarai2, atLeast(1), atLeast(5)),
		}
	}}
}

func sortTargets() []target {
	all := []target{bigSortTarget()}
	add := func(w *workload, measure string) {
		t := pairTarget(w, measure, plain1, tarai2, atLeast(0.9), goal{})
		t.name, t.long = "target/sort-"+w.name, slices.Contains(sortProbes, w)
		all = append(all, t)
	}
	for _, w := range slices.Concat(sortProbes, smallSortProbes) {
		add(w, "`par.Sort` of "+w.title+", speed against `slices.Sort`")
	}
	for _, w := range funcSortProbes {
		add(w, fmt.Sprintf("`par.%s` of %d random floats, speed against `slices.%[1]s`", w.title, w.grain))
	}
	return all
}

func bigSortTarget() target {
	peer := entrant{rayon, 2}
	return target{name: "target/sort-random", load: bigSort, long: true, entrants: []entrant{plain1, tarai2, peer}, lines: func(r results) []line {
		return []line{
			r.judge("`par.Sort` of "+bigSort.title+", speed against `slices.Sort`", plain1, tarai2, atLeast(1.7), goal{}),
			r.judge("the same, against Rayon's `par_sort_unstable_by`", peer, tarai2, goal{}, atLeast(1)),
		}
	}}
}

func memoryTarget() target {
	const constant = 256 << 10
	workers := []int{1, 2, 8}
	entrants := []entrant{plain2}
	for _, p := range workers {
		entrants = append(entrants, entrant{workersName(p), 2})
	}
	t := target{name: "target/memory", load: memoryProbe, long: true, entrants: entrants, lines: func(r results) (lines []line) {
		serial := median(r[plain2])
		for _, p := range workers {
			peak := slices.Max(r[entrant{workersName(p), 2}])
			must := goal{fmt.Sprintf("≤ %dx + %d KiB", p, constant>>10), func(x float64) bool { return x <= float64(p)*serial+constant }}
			lines = append(lines, line{
				measure:  "peak memory under `" + workersName(p) + "`, against the serial run",
				measured: times(peak / serial), must: must.verdict(peak),
				from: fmt.Sprintf("%.0f KiB / %.0f KiB", peak/1024, serial/1024),
			})
		}
		return lines
	}}
	return explained(t, fmt.Sprintf("Memory is stacks plus live heap, after a collection at every leaf of a binary recursion "+
		"that holds %d KiB of heap and %d KiB of stack at each of %d levels. Tarai's figure is its worst round.",
		heapPerLevel>>10, stackPerLevel>>10, memoryProbe.full))
}
