package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// comparison is the outcome of one workload.
type comparison struct {
	load *workload
	results
}

func (b *bench) compare(loads []*workload) (all []comparison, _ error) {
	for _, w := range loads {
		note(b.log, "%s", w.name)
		entrants := []entrant{{twice, 2}, {plain, 1}}
		for _, f := range w.forms[1:] {
			entrants = append(entrants, entrant{f.name, 1}, entrant{f.name, b.procs})
		}
		for _, name := range w.natives {
			entrants = append(entrants, entrant{name, 0}, entrant{name, 1}, entrant{name, b.procs})
		}
		r, err := b.race(w, b.rounds, append(entrants, entrant{steals, b.procs})...)
		if err != nil {
			return nil, err
		}
		all = append(all, comparison{w, r})
	}
	return all, nil
}

// cell gives a contender's median times on each number of processors.
func (c comparison) cell(name string, procs ...int) string {
	var times []string
	for _, p := range procs {
		rounds := c.results[entrant{name, p}]
		if rounds == nil {
			return none
		}
		times = append(times, number(median(rounds)))
	}
	return strings.Join(times, " / ")
}

func (b *bench) comparisonTables(all []comparison) string {
	if len(all) == 0 {
		return ""
	}
	goPeers := []string{tarai, waitGroup, errGroup, concLib, pondLib}
	goRows := [][]string{append([]string{"workload", "ns per", plain}, goPeers...)}
	nativeRows := [][]string{{"workload", "ns per", tarai}}
	for _, peer := range b.natives {
		nativeRows[0] = append(nativeRows[0], "plain "+peer.language, peer.name)
	}
	scaleRows := [][]string{{"workload", "against plain Go", "against one processor", "ceiling for two", "steals"}}
	for _, c := range all {
		row := []string{c.load.title, c.load.unit, c.cell(plain, 1)}
		for _, name := range goPeers {
			row = append(row, c.cell(name, 1, b.procs))
		}
		goRows = append(goRows, row)

		row = []string{c.load.title, c.load.unit, c.cell(tarai, 1, b.procs)}
		for _, peer := range b.natives {
			row = append(row, c.cell(peer.name, 0), c.cell(peer.name, 1, b.procs))
		}
		nativeRows = append(nativeRows, row)

		serial, parallel := entrant{plain, 1}, entrant{tarai, b.procs}
		scaleRows = append(scaleRows, []string{
			c.load.title, times(c.ratio(serial, parallel)), times(c.ratio(entrant{tarai, 1}, parallel)),
			times(c.ratio(serial, entrant{twice, 2})), c.cell(steals, b.procs) + " per " + c.load.unit,
		})
	}

	s := table(fmt.Sprintf("Go peers, on 1 / %d processors. A dash means that there is no natural way.", b.procs), goRows)
	if len(b.natives) > 0 {
		s += table(fmt.Sprintf("Native peers, on 1 / %d threads, in the same rounds.", b.procs), nativeRows)
	}
	s += table(fmt.Sprintf("Tarai's speed-up on %d processors. %s", b.procs, ceilingMethod), scaleRows)
	if costs := b.forkCosts(all); costs != nil {
		rows := [][]string{{"fork", "ns on 1", fmt.Sprint("ns on ", b.procs), "on 1, against plain recursion"}}
		for _, c := range costs {
			rows = append(rows, []string{c.label, number(c.one), c.all, times(c.overPlain)})
		}
		s += table("The cost of a fork: fib with a fork at every call.", rows)
	}
	return s
}

const ceilingMethod = "The ceiling is the machine's own: the joint rate of two independent plain runs at once against that of one, in the same rounds."

// forkCost is what one contender takes for a fork of fib.
type forkCost struct {
	label          string
	ours           bool
	one, overPlain float64
	all            string
}

// forkCosts lists the cheapest first, by the ratio, which is steadier than the time. It is nil if fib was not run.
func (b *bench) forkCosts(all []comparison) (costs []forkCost) {
	i := slices.IndexFunc(all, func(c comparison) bool { return c.load == fibLoad })
	if i < 0 {
		return nil
	}
	c := all[i]
	for name, label := range map[string]string{
		plain: "plain Go recursion", tarai: "Tarai plet.Args2", let2: "Tarai " + let2, specLet: "Tarai " + specLet,
		futureNew: "Tarai " + futureNew, waitGroup: "goroutine and WaitGroup", errGroup: errGroup, concLib: concLib,
		rayon: "Rayon join", oneTBB: "oneTBB parallel_invoke", forkJoin: "Java ForkJoinPool",
	} {
		if e := (entrant{name, 1}); c.results[e] != nil {
			costs = append(costs, forkCost{
				label, strings.HasPrefix(label, tarai), median(c.results[e]), c.ratio(e, entrant{plain, 1}), c.cell(name, b.procs),
			})
		}
	}
	slices.SortFunc(costs, func(a, b forkCost) int { return cmp.Compare(a.overPlain, b.overPlain) })
	return costs
}
