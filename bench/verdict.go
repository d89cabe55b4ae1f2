package main

import (
	"cmp"
	"fmt"
	"strings"
)

// goal is a bound on a ratio. The zero goal is none.
type goal struct {
	text string
	met  func(ratio float64) bool
}

func atMost(x float64) goal {
	return goal{fmt.Sprintf("≤ %gx", x), func(r float64) bool { return r <= x }}
}

func atLeast(x float64) goal {
	return goal{fmt.Sprintf("≥ %gx", x), func(r float64) bool { return r >= x }}
}

func (g goal) verdict(ratio float64) string {
	switch {
	case g.met == nil:
		return none
	case g.met(ratio):
		return g.text + ": met"
	}
	return g.text + ": **missed**"
}

// line is a row of the table of targets.
type line struct {
	measure, measured, from, ceiling, must, push string
	method                                       string // goes under the table
}

// judge is the line for a's time over b's. Either may have been skipped.
func (r results) judge(measure string, a, b entrant, must, push goal) line {
	if r[a] == nil || r[b] == nil {
		return line{measure: measure, measured: "skipped"}
	}
	ratio := r.ratio(a, b)
	l := line{
		measure: measure, measured: times(ratio), must: must.verdict(ratio), push: push.verdict(ratio),
		from: duration(median(r[a])) + " / " + duration(median(r[b])),
	}
	if pair := (entrant{twice, 2}); r[pair] != nil {
		l.ceiling = times(r.ratio(entrant{plain, 1}, pair))
	}
	return l
}

func targetTable(lines []line) string {
	if len(lines) == 0 {
		return ""
	}
	rows := [][]string{{"measure", "measured", "medians", "ceiling", "must", "push"}}
	var methods strings.Builder
	for _, l := range lines {
		row := []string{l.measure, l.measured, l.from, l.ceiling, l.must, l.push}
		for i := range row {
			row[i] = cmp.Or(row[i], none)
		}
		rows = append(rows, row)
		if l.method != "" {
			methods.WriteString("\n" + l.method + "\n")
		}
	}
	return table("Targets, in rounds of their own and on two processors unless said. A ratio is the median of "+
		"the rounds' ratios, and times are for one fork, item or call. "+ceilingMethod, rows) + methods.String()
}
