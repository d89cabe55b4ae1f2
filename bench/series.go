package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A series is the times of the same entrants on several instances of one problem.
type series []instance

type instance struct {
	title string
	results
}

// total adds up each entrant's times, round by round. It leaves out those that missed an instance.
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
		maps.DeleteFunc(sums, func(e entrant, _ []float64) bool { return in.results[e] == nil })
	}
	return sums
}

// bestCut returns the errgroup entrant that is quickest in total.
func (s series) bestCut(levels []int, procs int) entrant {
	total := s.total()
	level := slices.MinFunc(levels, func(a, b int) int {
		return cmp.Compare(median(total[entrant{cutAt(a), procs}]), median(total[entrant{cutAt(b), procs}]))
	})
	return entrant{cutAt(level), procs}
}

// long returns the instances that take plain Go over a millisecond.
func (s series) long() series {
	return slices.DeleteFunc(slices.Clone(s), func(in instance) bool { return median(in.results[plain1]) <= float64(time.Millisecond) })
}

// judgeWorst is the line for the long instance on which e gains least.
func (s series) judgeWorst(e entrant) line {
	const measure = "the worst instance of over a millisecond"
	long := s.long()
	if len(long) == 0 {
		return line{measure: measure, measured: "skipped"}
	}
	worst := slices.MinFunc(long, func(a, b instance) int { return cmp.Compare(a.ratio(plain1, e), b.ratio(plain1, e)) })
	return worst.judge(fmt.Sprintf("%s, of %d: %s", measure, len(long), worst.title), plain1, e, atLeast(0.9), goal{})
}

// A speedColumn is the speed of one entrant against another.
type speedColumn struct {
	heading       string
	base, entrant entrant
}

// speeds has a row for each instance, and one for the total.
func (s series) speeds(columns ...speedColumn) [][]string {
	rows := [][]string{{"instance", plain}}
	for _, c := range columns {
		rows[0] = append(rows[0], c.heading)
	}
	for _, in := range append(slices.Clone(s), instance{"in total", s.total()}) {
		row := []string{in.title, duration(median(in.results[plain1]))}
		for _, c := range columns {
			speed := none
			if in.results[c.entrant] != nil {
				speed = times(in.ratio(c.base, c.entrant))
			}
			row = append(row, speed)
		}
		rows = append(rows, row)
	}
	return rows
}
