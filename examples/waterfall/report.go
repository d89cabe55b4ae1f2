package main

import (
	"fmt"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/examples/waterfall/prover"
)

// format returns the lines for one report. With verbose they include its proof tree.
func format(r book.Report, verbose bool) string {
	var b strings.Builder
	if r.Theorem != "" {
		verdict := "proved"
		if r.Failed {
			verdict = "failed"
		}
		fmt.Fprintf(&b, "%s: %s\n", r.Theorem, verdict)
	}
	if r.Message != "" {
		if r.Theorem != "" {
			b.WriteString("  ")
		}
		fmt.Fprintf(&b, "line %d: %s\n", r.Line, r.Message)
	}
	if stuck := r.Outcome.Stuck; stuck != nil {
		fmt.Fprintf(&b, "  stuck on:\n    %s\n  gave up because %s\n", stuck.Clause.Term().Pretty(4), r.Outcome.Reason)
	}
	if values := r.Outcome.Counterexample; len(values) > 0 {
		var pairs []string
		for _, p := range values {
			pairs = append(pairs, fmt.Sprint(p.Old, " = ", p.New))
		}
		fmt.Fprintf(&b, "  counterexample: %s\n", strings.Join(pairs, ", "))
	}
	if verbose && r.Outcome.Proof != nil {
		formatTree(&b, r.Outcome.Proof, "Goal", 2)
	}
	return b.String()
}

// formatTree prints the proof tree of g. It numbers the subgoals of a split. A goal's only subgoal has the
// goal's name with a prime, as in ACL2.
func formatTree(b *strings.Builder, g *prover.Goal, name string, indent int) {
	margin := strings.Repeat(" ", indent)
	fmt.Fprintf(b, "%s%s\n%[1]s  %[3]s\n", margin, name, g.Clause.Term().Pretty(indent+2))
	switch len(g.Subgoals) {
	case 0:
		if g.Step == "" {
			fmt.Fprintf(b, "%s  gave up because %s\n", margin, g.Reason)
		} else {
			fmt.Fprintf(b, "%s  %s: true\n", margin, g.Step)
		}
	case 1:
		fmt.Fprintf(b, "%s  %s:\n", margin, g.Step)
		formatTree(b, g.Subgoals[0], strings.TrimSuffix(name, "'")+"'", indent)
	default:
		fmt.Fprintf(b, "%s  %s:\n", margin, g.Step)
		separator := "."
		if name = strings.TrimSuffix(name, "'"); name == "Goal" {
			name, separator = "Subgoal", " "
		}
		const deepestMargin = 40
		for i, sub := range g.Subgoals {
			formatTree(b, sub, fmt.Sprint(name, separator, i+1), min(indent+2, deepestMargin))
		}
	}
}
