package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tarai/tarai/examples/prove/prover"
)

// report formats an outcome. With the tableau engine, everything before the line with the time is the same on
// every run that settles the problem.
func report(path string, opts prover.Options, o prover.Outcome) string {
	name := printable(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	var out strings.Builder
	fmt.Fprintf(&out, "%% SZS status %s for %s\n", o.Status, name)
	if o.Status == prover.SyntaxError || o.Status == prover.Inappropriate {
		return out.String()
	}
	reportAnswer(&out, name, o)
	fmt.Fprintf(&out, "%% time: %.3f s\n", o.Elapsed.Seconds())
	fmt.Fprintf(&out, "%% workers: %d\n", opts.Workers)
	if opts.Engine == prover.Auto && o.Status.Settled() {
		fmt.Fprintf(&out, "%% race won by: %v\n", o.Engine)
	}
	if opts.Engine == prover.Auto || opts.Engine == prover.Roo {
		c := o.Roo.Counts
		fmt.Fprintf(&out, "%% generated: %d\n%% kept: %d\n%% given: %d\n", c.Generated, c.Kept, c.Given)
		fmt.Fprintf(&out, "%% subsumed: %d (%d after they were kept)\n", c.Subsumed+c.BackSubsumed, c.BackSubsumed)
		fmt.Fprintf(&out, "%% discarded by a limit: %d\n", c.TooHeavy+c.Lost)
	}
	if opts.Engine == prover.Auto || opts.Engine == prover.Tableau {
		fmt.Fprintf(&out, "%% inferences: %d\n", o.Search.Inferences)
		fmt.Fprintf(&out, "%% steals: %d\n", o.Stats.Stolen)
		fmt.Fprintf(&out, "%% aborted branches: %d (%d while running)\n",
			o.Stats.AbortedBeforeStart+o.Stats.AbortedWhileRunning, o.Stats.AbortedWhileRunning)
	}
	if opts.Engine == prover.SLD {
		fmt.Fprintf(&out, "%% inferences: %d\n%% tables: %d\n", o.SLD.Inferences, o.SLD.Tables)
	}
	return out.String()
}

// reportAnswer writes the evidence for the status: a proof, the answers, or why there is no proof.
func reportAnswer(out *strings.Builder, name string, o prover.Outcome) {
	const proof = "%% SZS output start Proof for %[1]s\n%[2]v%% SZS output end Proof for %[1]s\n"
	switch {
	case o.Search.Proof != nil:
		fmt.Fprintf(out, proof, name, o.Search.Proof)
		fmt.Fprintf(out, "%% Proof checked. Strategy %q found it at bound %d.\n", o.Search.Strategy, o.Search.Bound)
	case o.Roo.Proof != nil:
		fmt.Fprintf(out, proof, name, o.Roo.Proof)
		fmt.Fprintf(out, "%% Proof checked. Saturation with %v found it.\n", o.Roo.Rules)
	case len(o.SLD.Answers) > 0:
		for _, answer := range o.SLD.Answers {
			fmt.Fprintf(out, "%% SZS answers Tuple [%s|_] for %s\n", answer, name)
		}
		if !o.SLD.Complete {
			fmt.Fprintf(out, "%% There may be more answers: %s.\n", o.SLD.Reason)
		}
	case !o.Status.Settled():
	case o.Engine == prover.Tableau:
		fmt.Fprintf(out, "%% There is no proof. Strategy %q, which is complete, tried every tableau.\n", o.Search.Strategy)
	case o.Engine == prover.Roo:
		fmt.Fprintf(out, "%% There is no proof. Saturation with %v, which is complete, drew every conclusion.\n", o.Roo.Rules)
	}
}

// printable replaces the characters with which a file's name could start a new line or control the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
