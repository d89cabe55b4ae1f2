package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tarai/tarai/examples/prove/prover"
)

// longEnough is the least time on one worker at which a problem's speed-up counts towards the mean.
const longEnough = 500 * time.Millisecond

type survey struct {
	opts      prover.Options // Library is the folder surveyed
	match     *regexp.Regexp
	timedRuns int
	out       *log.Logger

	problems, solved map[bool]int // by whether they are provable
	wrong            int
	speedups         []float64
}

func (s *survey) run(ctx context.Context) error {
	entries, err := readExpected(filepath.Join(s.opts.Library, "expected.tsv"))
	if err != nil {
		return err
	}
	s.problems, s.solved = map[bool]int{}, map[bool]int{}
	for _, e := range entries {
		if s.match.MatchString(e.path) {
			s.attempt(ctx, e)
		}
	}
	s.out.Printf("proved %d of %d, found %d of %d satisfiable, %d wrong",
		s.solved[true], s.problems[true], s.solved[false], s.problems[false], s.wrong)
	if len(s.speedups) > 0 {
		s.out.Printf("speed-up on %d workers: %.2f, the geometric mean over %d problems that take one worker %v or more",
			s.opts.Workers, geometricMean(s.speedups), len(s.speedups), longEnough)
	}
	if s.wrong > 0 {
		return fmt.Errorf("%d wrong", s.wrong)
	}
	return nil
}

func (s *survey) attempt(ctx context.Context, e entry) {
	path := filepath.Join(s.opts.Library, e.path)
	o, err := prover.Prove(ctx, path, s.opts)
	s.problems[e.provable()]++
	var note string
	switch {
	case o.Status == e.status:
		s.solved[e.provable()]++
		if s.timedRuns > 0 {
			note = s.compare(ctx, path, o)
		}
	case o.Status.Settled():
		s.wrong++
		note = "WRONG: it is " + string(e.status)
	case o.Status != prover.Timeout:
		note = err.Error()
	}
	s.out.Printf("%-28s %-18s %7.3f s %10d inferences  %s", e.path, o.Status, o.Elapsed.Seconds(), o.Search.Inferences, note)
}

// compare times a problem on one worker and on all, in turns. The speed-up is the median over those pairs of runs,
// since a change in the machine's load hits both of a pair alike.
func (s *survey) compare(ctx context.Context, path string, first prover.Outcome) (note string) {
	var ones, alls, ratios []float64
	for range s.timedRuns {
		var seconds [2]float64
		for i, workers := range []int{1, s.opts.Workers} {
			o, err := prover.Prove(ctx, path, prover.Options{Workers: workers, Library: s.opts.Library})
			if err != nil || o.Search.Inferences != first.Search.Inferences || o.Search.Proof.String() != first.Search.Proof.String() {
				s.wrong++
				return fmt.Sprintf("WRONG: another result with -workers %d", workers)
			}
			seconds[i] = o.Elapsed.Seconds()
		}
		ones, alls, ratios = append(ones, seconds[0]), append(alls, seconds[1]), append(ratios, seconds[0]/seconds[1])
	}
	if median(ones) < longEnough.Seconds() {
		return ""
	}
	speedup := median(ratios)
	s.speedups = append(s.speedups, speedup)
	return fmt.Sprintf("%.2f s on one worker, %.2f s on %d: %.2f", median(ones), median(alls), s.opts.Workers, speedup)
}

func median(xs []float64) float64 {
	slices.Sort(xs)
	return (xs[(len(xs)-1)/2] + xs[len(xs)/2]) / 2
}

func geometricMean(xs []float64) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += math.Log(x)
	}
	return math.Exp(sum / float64(len(xs)))
}
