package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// peersPrefix, before the name of one of peerLoads, is the name by which -match selects it.
const peersPrefix = "peers/"

// peerResults holds the results of Tarai and all its peers on one workload.
type peerResults struct {
	load *workload
	results
}

// compareWithPeers measures every variant and native peer of each workload in the same rounds, on one processor
// and on all.
func (b *bench) compareWithPeers(loads []*workload) (all []peerResults, _ error) {
	for _, w := range loads {
		logf(b.log, "%s", peersPrefix+w.name)
		contenders := []contender{plain1}
		for _, f := range w.variants[1:] {
			contenders = append(contenders, contender{f.name, 1}, contender{f.name, b.procs})
		}
		for _, name := range w.natives {
			contenders = append(contenders, contender{name, 0}, contender{name, 1}, contender{name, b.procs})
		}
		r, err := b.runRounds(w, b.rounds, append(contenders, contender{steals, b.procs})...)
		if err != nil {
			return nil, err
		}
		all = append(all, peerResults{w, r})
	}
	return all, nil
}

// cell returns a contender's median time on each number of processors, or a dash if it did not run.
func (c peerResults) cell(name string, procs ...int) string {
	var times []string
	for _, p := range procs {
		rounds := c.results[contender{name, p}]
		if rounds == nil {
			return none
		}
		times = append(times, number(median(rounds)))
	}
	return strings.Join(times, " / ")
}

// goPeers are the variants that have a column in the table of Go peers.
var goPeers = []string{tarai, waitGroup, errGroup, concLib, pondLib}

// peerTables formats the results of compareWithPeers.
func (b *bench) peerTables(all []peerResults) string {
	return b.forkCostTable(all) + b.goPeerTable(all) + b.otherVariantTable(all) + b.nativePeerTable(all)
}

func (b *bench) forkCostTable(all []peerResults) string {
	rows := []row{{"fork", "ns on 1 processor", fmt.Sprint("ns on ", b.procs), "cost on 1 against plain recursion"}}
	for _, c := range b.forkCosts(all) {
		rows = append(rows, row{c.label, number(c.onOne), c.onAll, times(c.overPlain)})
	}
	return markdownTable("The cost of a fork: fib with a fork at every call.", rows)
}

func (b *bench) goPeerTable(all []peerResults) string {
	rows := []row{slices.Concat(row{"workload", "ns per", plain}, goPeers, row{fmt.Sprint("Tarai's speed on ", b.procs), "steals"})}
	for _, c := range all {
		cells := row{c.load.title, c.load.unit, c.cell(plain, 1)}
		for _, name := range goPeers {
			cells = append(cells, c.cell(name, 1, b.procs))
		}
		rows = append(rows, append(cells, c.ratioCell(plain1, contender{tarai, b.procs}), c.cell(steals, b.procs)))
	}
	return markdownTable(fmt.Sprintf("Go peers, on 1 / %d processors, with no cut-off.", b.procs), rows)
}

// otherVariantTable has the variants that are not among goPeers. Those of fib are in forkCostTable instead.
func (b *bench) otherVariantTable(all []peerResults) string {
	rows := []row{{"workload", "variant", "ns", "speed against plain Go"}}
	for _, c := range all {
		for _, v := range c.load.variants[1:] {
			if c.load != fibLoad && !slices.Contains(goPeers, v.name) {
				speeds := c.ratioCell(plain1, contender{v.name, 1}) + " / " + c.ratioCell(plain1, contender{v.name, b.procs})
				rows = append(rows, row{c.load.title, v.name, c.cell(v.name, 1, b.procs), speeds})
			}
		}
	}
	return markdownTable(fmt.Sprintf("Other ways to write them, on 1 / %d processors.", b.procs), rows)
}

func (b *bench) nativePeerTable(all []peerResults) string {
	if len(b.natives) == 0 {
		return ""
	}
	rows := []row{{"workload", "ns per", tarai}}
	for _, peer := range b.natives {
		rows[0] = append(rows[0], "plain "+peer.language, peer.name)
	}
	for _, c := range all {
		if len(c.load.natives) == 0 {
			continue
		}
		cells := row{c.load.title, c.load.unit, c.cell(tarai, 1, b.procs)}
		for _, peer := range b.natives {
			cells = append(cells, c.cell(peer.name, 0), c.cell(peer.name, 1, b.procs))
		}
		rows = append(rows, cells)
	}
	return markdownTable(fmt.Sprintf("Native peers, on 1 / %d threads.", b.procs), rows)
}

// A forkCost is the time that one contender takes for a fork of fib.
type forkCost struct {
	label     string
	isTarai   bool
	onOne     float64 // nanoseconds on one processor
	overPlain float64 // the time on one processor against plain recursion
	onAll     string  // the cell for nanoseconds on all processors
}

// forkCosts returns the cost of each contender's fork, or nil if fib was not run. They are sorted by overPlain,
// which is steadier than the time.
func (b *bench) forkCosts(all []peerResults) (costs []forkCost) {
	i := slices.IndexFunc(all, func(c peerResults) bool { return c.load == fibLoad })
	if i < 0 {
		return nil
	}
	c := all[i]
	for name, label := range map[string]string{
		plain: "plain Go recursion", tarai: "Tarai " + args2, let2: "Tarai " + let2, specLet: "Tarai " + specLet,
		pletFold: "Tarai " + pletFold, letOn: "Tarai " + letOn,
		futureNew: "Tarai " + futureNew, waitGroup: "goroutine and WaitGroup", errGroup: errGroup, concLib: concLib,
		rayon: "Rayon join", oneTBB: "oneTBB parallel_invoke", forkJoin: "Java ForkJoinPool",
	} {
		if e := (contender{name, 1}); c.results[e] != nil {
			costs = append(costs, forkCost{
				label, strings.HasPrefix(label, tarai), median(c.results[e]), c.ratio(e, contender{plain, 1}), c.cell(name, b.procs),
			})
		}
	}
	slices.SortFunc(costs, func(a, b forkCost) int { return cmp.Compare(a.overPlain, b.overPlain) })
	return costs
}
