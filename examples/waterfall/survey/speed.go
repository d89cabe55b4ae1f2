package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	checker "github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

// A timing is the seconds that one book takes, without the start of the process and of the prelude.
type timing struct {
	serial   float64 // in order, on one worker
	subgoals float64 // in order, on all workers
	parallel float64 // speculatively, on all workers
	on8      float64 // predicted from a profile, in proportion to serial
	on16     float64
	acl2     float64 // zero if ACL2 is not installed, or cannot load the book by itself
}

// timeLongest times the books that take longest among those that passed, and prints a table.
func (s *survey) timeLongest(ctx context.Context, results []result, out io.Writer) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !r.whole })
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(b.took, a.took) })
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(name string, t timing, acl2, beside float64) {
		_, _ = fmt.Fprintf(table, "%s\t%.3f\t%.2f\t%.2f\t%.1f\t%.1f\t%.2f\n", name, t.serial, // Flush returns any error
			t.serial/t.subgoals, t.serial/t.parallel, t.serial/t.on8, t.serial/t.on16, acl2/beside)
	}
	_, _ = fmt.Fprintln(table, "book\tserial s\tsubgoals only\tspeculative\t8 simulated\t16 simulated\tagainst ACL2")
	var sum timing
	var besideACL2 float64 // the parallel time of the books that ACL2 has loaded
	for _, r := range results[:min(len(results), s.longest)] {
		t, err := s.time(ctx, filepath.Join(s.books, r.path))
		if err != nil {
			return fmt.Errorf("%s: %w", r.path, err)
		}
		row(r.path, t, t.acl2, t.parallel)
		sum = timing{sum.serial + t.serial, sum.subgoals + t.subgoals, sum.parallel + t.parallel, sum.on8 + t.on8, sum.on16 + t.on16, sum.acl2 + t.acl2}
		if t.acl2 > 0 {
			besideACL2 += t.parallel
		}
	}
	row("all", sum, sum.acl2, besideACL2)
	return table.Flush()
}

// time returns the medians of a few rounds, in which the ways to prove a book take turns.
func (s *survey) time(ctx context.Context, path string) (t timing, err error) {
	prove := func(inOrder bool) func(context.Context) (struct{}, error) {
		return func(ctx context.Context) (_ struct{}, failure error) {
			err := checker.Run(ctx, path, checker.Options{InOrder: inOrder, SystemBooks: s.books}, func(r checker.Report) {
				if r.Failed {
					failure = fmt.Errorf("line %d fails", r.Line)
				}
			})
			return struct{}{}, errors.Join(err, failure)
		}
	}
	seconds := func(inOrder bool, workers int) float64 {
		runtime.GC()
		began := time.Now()
		_, failure := sched.Run(ctx, prove(inOrder), sched.Workers(workers))
		err = cmp.Or(err, failure)
		return time.Since(began).Seconds()
	}
	var serial, subgoals, parallel, acl2 []float64
	for range s.rounds {
		serial, subgoals = append(serial, seconds(true, 1)), append(subgoals, seconds(true, s.jobs))
		parallel, acl2 = append(parallel, seconds(false, s.jobs)), append(acl2, timeACL2(ctx, path))
	}
	t = timing{serial: median(serial), subgoals: median(subgoals), parallel: median(parallel), acl2: median(acl2)}
	if err != nil {
		return t, err
	}
	_, recorded, err := profile.Record(ctx, prove(false), profile.WithoutHeap())
	if err != nil {
		return t, err
	}
	predicted := func(workers int) float64 {
		schedule, failure := recorded.Simulate(profile.Default, profile.Machine{Workers: workers, Steal: profile.TypicalSteal})
		if err = cmp.Or(err, failure); failure != nil {
			return 0
		}
		return t.serial / schedule.Speedup
	}
	t.on8, t.on16 = predicted(8), predicted(16)
	return t, err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
