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
		if len(c.load.natives) > 0 {
			nativeRows = append(nativeRows, row)
		}

		serial, parallel := entrant{plain, 1}, entrant{tarai, b.procs}
		scaleRows = append(scaleRows, []string{
			c.load.title, times(c.ratio(serial, parallel)), times(c.ratio(entrant{tarai, 1}, parallel)),
			times(c.ratio(serial, entrant{twice, 2})), c.cell(steals, b.procs) + " per " + c.load.unit,
		})
	}

	s := b.forkTable(all) + "\n## Workloads\n"
	s += table(fmt.Sprintf("Go peers, on 1 / %d processors, with no cut-off. A dash means that there is no natural way, "+
		"or that it is in the next table.", b.procs), goRows)
	s += b.otherFormsTable(all, goPeers)
	if len(b.natives) > 0 && len(nativeRows) > 1 {
		s += table(fmt.Sprintf("Native peers, on 1 / %d threads, in the same rounds.", b.procs), nativeRows)
	}
	return s + table(fmt.Sprintf("Tarai's speed-up on %d processors. %s", b.procs, ceilingMethod), scaleRows)
}

// otherFormsTable has the forms that have no column among the peers, each with Tarai's
// beside it. Those of fib are in the table of forks.
func (b *bench) otherFormsTable(all []comparison, peers []string) string {
	rows := [][]string{{"workload", "form", "ns", "speed against plain Go", "Tarai's speed against plain Go"}}
	for _, c := range all {
		speeds := func(name string) string {
			return times(c.ratio(plain1, entrant{name, 1})) + " / " + times(c.ratio(plain1, entrant{name, b.procs}))
		}
		for _, f := range c.load.forms[1:] {
			if c.load != fibLoad && !slices.Contains(peers, f.name) {
				rows = append(rows, []string{c.load.title, f.name, c.cell(f.name, 1, b.procs), speeds(f.name), speeds(tarai)})
			}
		}
	}
	if len(rows) == 1 {
		return ""
	}
	return table(fmt.Sprintf("Other ways to write them, on 1 / %d processors, in the same rounds.", b.procs), rows)
}

func (b *bench) forkTable(all []comparison) string {
	costs := b.forkCosts(all)
	if costs == nil {
		return ""
	}
	rows := [][]string{{"fork", "ns on 1", fmt.Sprint("ns on ", b.procs), "on 1, against plain recursion"}}
	for _, c := range costs {
		rows = append(rows, []string{c.label, number(c.one), c.all, times(c.overPlain)})
	}
	return "\n## A fork\n" + table("The cost of a fork: fib with a fork at every call.", rows)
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
		plain: "plain Go recursion", tarai: "Tarai " + args2, let2: "Tarai " + let2, specLet: "Tarai " + specLet,
		foldOver: "Tarai " + foldOver, letOn: "Tarai " + letOn,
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
