package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tarai/tarai/examples/prove/prover"
)

// report lays out an outcome. All before the line that gives the time is the same on every run that settles the problem.
func report(path string, workers int, o prover.Outcome) string {
	name := printable(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	var out strings.Builder
	fmt.Fprintf(&out, "%% SZS status %s for %s\n", o.Status, name)
	switch {
	case o.Status == prover.SyntaxError, o.Status == prover.Inappropriate:
		return out.String()
	case o.Search.Proof != nil:
		fmt.Fprintf(&out, "%% SZS output start Proof for %[1]s\n%[2]v%% SZS output end Proof for %[1]s\n", name, o.Search.Proof)
		fmt.Fprintf(&out, "%% Proof checked. Strategy %q found it at bound %d.\n", o.Search.Strategy, o.Search.Bound)
	case o.Empty:
		out.WriteString("% The file has no statements, so there is nothing to prove.\n")
	case o.Status.Settled():
		fmt.Fprintf(&out, "%% There is no proof. Strategy %q, which is complete, tried every tableau.\n", o.Search.Strategy)
	}
	fmt.Fprintf(&out, "%% time: %.3f s\n", o.Elapsed.Seconds())
	fmt.Fprintf(&out, "%% workers: %d\n", workers)
	fmt.Fprintf(&out, "%% inferences: %d\n", o.Search.Inferences)
	fmt.Fprintf(&out, "%% steals: %d\n", o.Stats.Stolen)
	fmt.Fprintf(&out, "%% aborted branches: %d (%d while running)\n",
		o.Stats.AbortedBeforeStart+o.Stats.AbortedWhileRunning, o.Stats.AbortedWhileRunning)
	return out.String()
}

// printable keeps a file's name from starting a new line or commanding the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
