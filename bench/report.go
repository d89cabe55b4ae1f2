package main

import (
	"slices"
	"strings"
)

// A table is one table of the report. Its experiments give its rows.
type table struct {
	title       string
	head        []string
	experiments []experiment
}

// An experiment is one measurement, which -match selects by name. It returns rows for its table.
type experiment struct {
	name string
	run  func(b *bench) ([]row, error)
}

// A row holds the cells of one line of a table.
type row = []string

// tables returns the tables that follow the comparison with the peers.
func tables() []table {
	return []table{
		forkTable(), allocationTable(), contextTable(), callTable(), sortTable(), abortTable(), panicTable(), memoryTable(),
		plainGoTable(), shapeTable(), mixedTable(),
		leftmostTable(), leftmostSimulationTable(), anyTable(), anySimulationTable(), countTable(), countSimulationTable(),
		minimizeTable(), minimizeSimulationTable(), searchCallTable(), memoTable(),
		inFlightTable(), sharedLimitTable(),
		serverTable("same", "the same process", sendLight), serverTable("other", "another process", sendLightFromProcess),
	}
}

// measure runs the table's experiments and returns the table as Markdown.
func (t table) measure(b *bench) (string, error) {
	rows := []row{slices.Clone(t.head)}
	for _, e := range t.experiments {
		logf(b.log, "%s", e.name)
		measured, err := e.run(b)
		if err != nil {
			return "", err
		}
		rows = append(rows, measured...)
	}
	return markdownTable(t.title, rows), nil
}

// The contenders that most experiments have.
var (
	plain1, plain2 = contender{plain, 1}, contender{plain, 2}
	tarai1, tarai2 = contender{tarai, 1}, contender{tarai, 2}

	// ceiling runs the plain program on both processors at once. Its speed against plain1 is the most that a
	// scheduler could gain from the machine's second processor.
	ceiling = contender{plainTwice, 2}
)

// experimentRounds is the number of rounds for which an experiment measures w.
func (b *bench) experimentRounds(w *workload) int {
	switch {
	case b.tiny:
		return b.rounds
	case w.longTurns:
		return b.rounds/2 + 2
	}
	return 3 * b.rounds
}

// newExperiment measures the contenders on w, and makes rows of the results. Give it only the contenders that
// the rows need, so that their turns are close in time.
func newExperiment(name string, w *workload, contenders []contender, rows func(results) []row) experiment {
	return experiment{name, func(b *bench) ([]row, error) {
		r, err := b.runRounds(w, b.experimentRounds(w), contenders...)
		if err != nil {
			return nil, err
		}
		return rows(r), nil
	}}
}

// A comparison sets one contender against another, as one row under comparisonHead.
type comparison struct {
	label      string
	subject    contender
	otherLabel string
	other      contender
	result     func(r results, subject, other contender) string // asCost or asSpeed
}

var comparisonHead = []string{"call", "time", "compared with", "its time", "result"}

func asCost(r results, subject, other contender) string {
	return r.ratioCell(subject, other) + " the cost"
}

func asSpeed(r results, subject, other contender) string {
	s := r.ratioCell(other, subject) + " as fast"
	if r[ceiling] != nil && subject.procs == 2 && other == plain1 {
		s += " (ceiling " + r.ceilingCell() + ")"
	}
	return s
}

// comparisonRows has a row for each comparison, except those with a native peer that was not built.
func (r results) comparisonRows(comparisons ...comparison) (rows []row) {
	for _, c := range comparisons {
		if r[c.other] != nil {
			rows = append(rows, row{c.label, r.timeCell(c.subject), c.otherLabel, r.timeCell(c.other), c.result(r, c.subject, c.other)})
		}
	}
	return rows
}

// compareExperiment is an experiment whose rows are the given comparisons.
func compareExperiment(name string, w *workload, contenders []contender, comparisons ...comparison) experiment {
	return newExperiment(name, w, contenders, func(r results) []row { return r.comparisonRows(comparisons...) })
}

// pairExperiment is an experiment with one comparison, and no other contender.
func pairExperiment(name string, w *workload, c comparison) experiment {
	return compareExperiment(name, w, []contender{c.subject, c.other}, c)
}

// costExperiments returns an experiment for each workload. Its row has the workload's title, the two contenders'
// times, and the subject's cost against the other. A workload named "a-b" gives an experiment named "a/b".
func costExperiments(loads []*workload, subject, other contender) (all []experiment) {
	for _, w := range loads {
		all = append(all, newExperiment(strings.Replace(w.name, "-", "/", 1), w, []contender{subject, other}, func(r results) []row {
			return []row{{w.title, r.timeCell(subject), r.timeCell(other), r.ratioCell(subject, other)}}
		}))
	}
	return all
}

// speedUpHead returns the head of a table of speedUpRows.
func speedUpHead(first string) []string {
	return []string{first, plain, "cost on one processor", "speed on two", "ceiling"}
}

// speedUpRow compares a variant with plain Go on one processor and on two.
func (r results) speedUpRow(label, variant string) row {
	one, two := contender{variant, 1}, contender{variant, 2}
	return row{label, r.timeCell(plain1), r.ratioCell(one, plain1), r.ratioCell(plain1, two), r.ceilingCell()}
}

// timeCell is c's median time.
func (r results) timeCell(c contender) string { return duration(median(r[c])) }

// ratioCell is a's time over b's, or a dash if either did not run.
func (r results) ratioCell(a, b contender) string {
	if r[a] == nil || r[b] == nil {
		return none
	}
	return times(r.ratio(a, b))
}

func (r results) ceilingCell() string { return r.ratioCell(plain1, ceiling) }
