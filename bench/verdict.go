package main

import (
	"cmp"
	"fmt"
	"slices"
)

// goal is a bound on a ratio. The zero goal is none, and so is a bound of 0.
type goal struct {
	text string
	met  func(ratio float64) bool
}

func atMost(x float64) goal {
	if x == 0 {
		return goal{}
	}
	return goal{fmt.Sprintf("≤ %gx", x), func(r float64) bool { return r <= x }}
}

func atLeast(x float64) goal {
	if x == 0 {
		return goal{}
	}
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
	details                                      string // tables that go under the methods
	group                                        string // the caption of the table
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
	if r[ceiling] != nil && b.procs == 2 {
		l.ceiling = times(r.ratio(plain1, ceiling))
	}
	return l
}

// targetTables has a table for each group of lines.
func targetTables(lines []line) (s string) {
	if len(lines) > 0 {
		s = "\n## Targets\n" + paragraph("Targets have rounds of their own, on two processors unless said. A ratio is the median of "+
			"the rounds' ratios, and times are for one fork, node, item or call. "+ceilingMethod)
	}
	for len(lines) > 0 {
		n := slices.IndexFunc(lines, func(l line) bool { return l.group != lines[0].group })
		if n < 0 {
			n = len(lines)
		}
		s, lines = s+targetTable(lines[:n]), lines[n:]
	}
	return s
}

func targetTable(lines []line) string {
	rows := [][]string{{"measure", "measured", "medians", "ceiling", "must", "push"}}
	var methods []string
	for _, l := range lines {
		row := []string{l.measure, l.measured, l.from, l.ceiling, l.must, l.push}
		for i := range row {
			row[i] = cmp.Or(row[i], none)
		}
		rows = append(rows, row)
		if l.method != "" {
			methods = append(methods, l.method)
		}
	}
	s := table(lines[0].group, rows)
	for _, method := range slices.Compact(methods) {
		s += paragraph(method)
	}
	for _, l := range lines {
		s += l.details
	}
	return s
}
