package main

import (
	"fmt"
	"slices"
)

// target is a race of just the entrants that some lines need, so that their turns are
// close in time.
type target struct {
	name     string
	load     *workload
	long     bool // a turn takes far longer than usual, so there are fewer
	entrants []entrant
	lines    func(r results) []line
}

var (
	plain1, plain2 = entrant{plain, 1}, entrant{plain, 2}
	tarai1, tarai2 = entrant{tarai, 1}, entrant{tarai, 2}
	ceiling        = entrant{twice, 2}
)

func (b *bench) measure(goals []target) (lines []line, _ error) {
	for _, t := range goals {
		note(b.log, "%s", t.name)
		rounds := 3 * b.rounds
		if t.long {
			rounds = b.rounds/2 + 2
		}
		r, err := b.race(t.load, rounds, t.entrants...)
		if err != nil {
			return nil, err
		}
		lines = append(lines, t.lines(r)...)
	}
	return lines, nil
}

func targets() []target {
	all := []target{args2Target(), closureTarget()}
	for _, w := range []*workload{fibLoad, treeLoad, queensLoad} {
		all = append(all, scaleTarget(w, 1.85, 1.97))
	}
	for _, w := range []*workload{unbalancedLoad, leftFine, leftCoarse, rightFine, rightCoarse} {
		all = append(all, scaleTarget(w, 1.8, 1.95))
	}
	latency := pairTarget(latencyProbe, "from `Abort` until a search of a million forks has stopped, in goroutine wake-ups",
		tarai2, plain2, atMost(10), atMost(3))
	all = append(all,
		abortTarget(abortEachProbe, "each aborted at once"),
		abortTarget(abortAllProbe, "then all aborted"),
		requestedTarget(),
		explained(latency, latencyMethod),
		pairTarget(oneFutureProbe, "one future made and read from `context.Background()`, cost against a goroutine and channel",
			tarai2, plain2, atMost(2), atMost(1)),
		smallMapTarget(),
		bigSortTarget(),
	)
	for _, w := range slices.Concat(sortProbes, smallSortProbes) {
		t := pairTarget(w, "`par.Sort` of "+w.title+", speed against `slices.Sort`", plain1, tarai2, atLeast(0.9), goal{})
		t.name, t.long = "target/sort-"+w.name, slices.Contains(sortProbes, w)
		all = append(all, t)
	}
	return append(all, loopTarget(reduceProbe, "par.Reduce"), loopTarget(tinyLoop, "par.For"), memoryTarget())
}

// pairTarget has one line, for a's time over b's.
func pairTarget(w *workload, measure string, a, b entrant, must, push goal) target {
	return target{name: "target/" + w.name, load: w, entrants: []entrant{a, b}, lines: func(r results) []line {
		return []line{r.judge(measure, a, b, must, push)}
	}}
}

func explained(t target, method string) target {
	lines := t.lines
	t.lines = func(r results) []line {
		all := lines(r)
		all[0].method = method
		return all
	}
	return t
}

func args2Target() target {
	join, counted := entrant{rayon, 1}, entrant{allocs, 1}
	return target{name: "target/args2", load: fibLoad, entrants: []entrant{plain1, tarai1, join, counted}, lines: func(r results) []line {
		perFork := median(r[counted])
		// The top-level call allocates its worker and stack; a fork that did would show as 1.
		free := goal{"none but set-up", func(x float64) bool { return x < 0.001 }}
		return []line{
			r.judge("`plet.Args2` on one processor, cost against plain recursion", tarai1, plain1, atMost(5), goal{}),
			r.judge("the same, against Rayon's `join`", tarai1, join, goal{}, atMost(1)),
			{measure: "the same, allocations per fork", measured: number(perFork), must: free.verdict(perFork)},
		}
	}}
}

func closureTarget() target {
	let, spec, fut, wg := entrant{let2, 1}, entrant{specLet, 1}, entrant{futureNew, 1}, entrant{waitGroup, 1}
	return target{name: "target/forks", load: fibLoad, entrants: []entrant{spec, let, wg, fut}, lines: func(r results) []line {
		const rest = " on one processor, speed against a goroutine and `WaitGroup`"
		return []line{
			r.judge("`plet.Let2`"+rest, wg, let, atLeast(15), atLeast(25)),
			r.judge("`specmv.Let`"+rest, wg, spec, atLeast(10), atLeast(25)),
			r.judge("`future.New` and `Read`"+rest, wg, fut, atLeast(7), atLeast(15)),
		}
	}}
}

func scaleTarget(w *workload, must, push float64) target {
	t := pairTarget(w, "two processors against one: "+w.title, tarai1, tarai2, atLeast(must), atLeast(push))
	t.name, t.entrants = "target/scale-"+w.name, append(t.entrants, ceiling, plain1)
	return t
}

func loopTarget(w *workload, fn string) target {
	t := pairTarget(w, "`"+fn+"` with about 20 ns an item, speed against a loop", plain1, tarai2, atLeast(1.8), atLeast(1.95))
	t.entrants = []entrant{tarai2, plain1, ceiling}
	if _, ok := w.form(viaFunc); ok {
		calling, lines := entrant{viaFunc, 1}, t.lines
		t.entrants = append(t.entrants, calling)
		t.lines = func(r results) []line {
			return append(lines(r), r.judge("the same, against a loop that calls the item as a func value", calling, tarai2, goal{}, goal{}))
		}
	}
	return t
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
