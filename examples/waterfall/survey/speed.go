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

	"golang.org/x/sync/errgroup"

	checker "github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

// A timing is the seconds that one book takes, without the start of the process and of the prelude.
type timing [ways]float64

// The ways to prove a book.
const (
	serial      = iota // in order, on one worker
	copies             // the same on every core at once, divided by the number of cores
	subgoals           // in order, on all workers
	speculative        // on all workers
	on8                // predicted from a profile, in proportion to serial
	on16
	inACL2     // zero if ACL2 is not installed, or cannot load the book
	besideACL2 // the same as speculative, or zero if inACL2 is
	ways
)

// timeLongest times the books that take longest among those that passed, and prints a table. Loading is serial, so it
// prints a second table for the books that load no other, not even in their portcullis.
func (s *survey) timeLongest(ctx context.Context, results []result, out io.Writer) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !r.whole })
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(b.took, a.took) })
	if err := s.printTimings(ctx, "longest books", results, out); err != nil {
		return err
	}
	results = slices.DeleteFunc(results, func(r result) bool {
		return r.includes || scan("", portcullis(filepath.Join(s.books, r.path))).includes
	})
	return s.printTimings(ctx, "longest that load no other", results, out)
}

func (s *survey) printTimings(ctx context.Context, title string, results []result, out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) // Flush returns any error in writing to it
	row := func(name string, t timing) {
		_, _ = fmt.Fprintf(table, "%s\t%.3f", name, t[serial])
		for _, seconds := range t[copies:inACL2] {
			_, _ = fmt.Fprintf(table, "\t%.2f", t[serial]/seconds)
		}
		_, _ = fmt.Fprintf(table, "\t%.2f\n", t[inACL2]/t[besideACL2])
	}
	const columns = "serial s\tcopies\tsubgoals only\tspeculative\t8 simulated\t16 simulated\tagainst ACL2"
	_, _ = fmt.Fprintf(table, "\n%s\t%s\n", title, columns)
	var sum timing
	for _, r := range results[:min(len(results), s.longest)] {
		t, err := s.time(ctx, filepath.Join(s.books, r.path))
		if err != nil {
			return fmt.Errorf("%s: %w", r.path, err)
		}
		row(r.path, t)
		for way := range sum {
			sum[way] += t[way]
		}
	}
	row("all", sum)
	return table.Flush()
}

// time returns the medians of a few rounds, in which the ways to prove a book take turns.
func (s *survey) time(ctx context.Context, path string) (t timing, err error) {
	prove := func(inOrder bool) func(context.Context) (struct{}, error) {
		return func(ctx context.Context) (_ struct{}, failure error) {
			opts := checker.Options{InOrder: inOrder, SystemBooks: s.books}
			err := checker.Run(ctx, path, opts, func(r checker.Report) {
				if r.Failed {
					failure = fmt.Errorf("line %d fails", r.Line)
				}
			})
			return struct{}{}, errors.Join(err, failure)
		}
	}
	seconds := func(inOrder bool, workers, runs int) float64 {
		runtime.GC()
		began := time.Now()
		var group errgroup.Group
		for range runs {
			group.Go(func() error {
				_, err := sched.Run(ctx, prove(inOrder), sched.Workers(workers))
				return err
			})
		}
		err = cmp.Or(err, group.Wait())
		return time.Since(began).Seconds() / float64(runs)
	}
	var rounds [ways][]float64
	for range s.rounds {
		for way, took := range (timing{
			serial: seconds(true, 1, 1), copies: seconds(true, 1, s.jobs), subgoals: seconds(true, s.jobs, 1),
			speculative: seconds(false, s.jobs, 1), inACL2: timeACL2(ctx, path),
		}) {
			rounds[way] = append(rounds[way], took)
		}
	}
	for way := range t {
		t[way] = median(rounds[way])
	}
	if t[inACL2] > 0 {
		t[besideACL2] = t[speculative]
	}
	if err != nil {
		return t, err
	}
	_, recorded, err := profile.Record(ctx, prove(false), profile.WithoutHeap())
	if err != nil {
		return t, err
	}
	predicted := func(workers int) float64 {
		machine := profile.Machine{Workers: workers, Steal: profile.TypicalSteal}
		schedule, failure := recorded.Simulate(profile.Default, machine)
		if err = cmp.Or(err, failure); failure != nil {
			return 0
		}
		return t[serial] / schedule.Speedup
	}
	t[on8], t[on16] = predicted(8), predicted(16)
	return t, err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
