package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A series holds the results of the same contenders on several instances of one problem.
type series []instance

type instance struct {
	title string
	results
}

// measureSeries measures each workload as one instance. A native peer runs only on the workloads that list it.
func (b *bench) measureSeries(loads []*workload, contenders []contender) (s series, _ error) {
	for _, w := range loads {
		taking := slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool {
			return slices.Contains(allNatives, c.name) && !slices.Contains(w.natives, c.name)
		})
		r, err := b.runRounds(w, b.rounds, taking...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.title, err)
		}
		s = append(s, instance{w.title, r})
	}
	return s, nil
}

// total adds up each contender's times, round by round. It leaves out contenders that did not run on every
// instance.
func (s series) total() results {
	sums := results{}
	for _, in := range s {
		for e, rounds := range in.results {
			if sums[e] == nil {
				sums[e] = make([]float64, len(rounds))
			}
			for i, took := range rounds {
				sums[e][i] += took
			}
		}
	}
	for _, in := range s {
		maps.DeleteFunc(sums, func(e contender, _ []float64) bool { return in.results[e] == nil })
	}
	return sums
}

// A column returns one cell of a row, from the results of an instance or from the total of a series.
type column func(results) string

// speedOf is the column of c's speed against plain Go.
func speedOf(c contender) column {
	return func(r results) string { return r.ratioCell(plain1, c) }
}

// cutContenders returns errgroup on two processors, at each of the cuts.
func cutContenders(cuts []int) (all []contender) {
	for _, level := range cuts {
		all = append(all, contender{cutAt(level), 2})
	}
	return all
}

// bestCut returns the fastest of the errgroup contenders with the given cuts.
func (r results) bestCut(cuts []int, procs int) contender {
	level := slices.MinFunc(cuts, func(a, b int) int {
		return cmp.Compare(median(r[contender{cutAt(a), procs}]), median(r[contender{cutAt(b), procs}]))
	})
	return contender{cutAt(level), procs}
}

// bestCutColumn is the column of errgroup's speed, at the cut that is fastest over the whole series.
func (s series) bestCutColumn(cuts []int, procs int) column {
	best := s.total().bestCut(cuts, procs)
	return func(r results) string { return r.ratioCell(plain1, best) + strings.TrimPrefix(best.name, errGroup) }
}

// seriesHead returns the head of a table of seriesRows.
func seriesHead(first, subject string, others ...string) []string {
	return append([]string{first, "instances", plain, subject, "range, over 1 ms", "range, under 1 ms"}, others...)
}

// seriesRows returns a row for the total of the series and, with -instances, one for each instance. A total is
// mostly that of the longest instances, so its row also has the range of the subject's speeds on the instances
// that take plain Go over a millisecond, and on the shorter ones.
func (b *bench) seriesRows(title string, s series, subject contender, others ...column) []row {
	newRow := func(title, instances, long, short string, r results) row {
		cells := row{title, instances, r.timeCell(plain1), r.ratioCell(plain1, subject), long, short}
		for _, other := range others {
			cells = append(cells, other(r))
		}
		return cells
	}
	var long, short []float64
	var details []row
	for _, in := range s {
		if speed := in.ratio(plain1, subject); median(in.results[plain1]) > float64(time.Millisecond) {
			long = append(long, speed)
		} else {
			short = append(short, speed)
		}
		if b.instances {
			details = append(details, newRow(in.title, none, none, none, in.results))
		}
	}
	return append([]row{newRow(title, strconv.Itoa(len(s)), rangeCell(long), rangeCell(short), s.total())}, details...)
}

func rangeCell(ratios []float64) string {
	switch len(ratios) {
	case 0:
		return none
	case 1:
		return times(ratios[0])
	}
	return times(slices.Min(ratios)) + " to " + times(slices.Max(ratios))
}
