package report_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/profile/report"
)

func Example() {
	// A profile usually comes from profile.Record or profile.ReadFile. This is one fork and its join.
	fork := []profile.Edge{{From: 0, Kind: profile.ForkEdge}}
	p := &profile.Profile{
		Sites: []profile.Site{{Call: "plet.Let2", Function: "main.main", File: "main.go", Line: 12, Calls: 1}},
		Strands: []profile.Strand{
			{Cost: time.Millisecond},
			{Cost: 8 * time.Millisecond, After: fork},
			{Cost: 5 * time.Millisecond, After: fork},
			{Cost: time.Millisecond, After: []profile.Edge{{From: 1, Kind: profile.JoinEdge}, {From: 2, Kind: profile.JoinEdge}}},
		},
	}
	r, err := report.New(context.Background(), p, report.Options{Title: "one fork", Steal: profile.TypicalSteal})
	if err != nil {
		log.Fatal(err)
	}
	var text strings.Builder
	if err := r.WriteText(&text); err != nil { // r.WriteHTML writes the page
		log.Fatal(err)
	}
	top, _, _ := strings.Cut(text.String(), "Strands")
	fmt.Print(top)
	// Output:
	// Tarai profile: one fork
	//
	// Speed-up     1.50  predicted for an ordinary run on 64 workers
	// Work         15ms  what the serial program computes
	// Span         10ms  the time on unlimited workers
	// Parallelism  1.50  the most speed-up possible
}
