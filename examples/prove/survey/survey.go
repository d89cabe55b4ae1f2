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

// compare times a problem on one worker and on all, in turns so that a change in the machine's load hits both.
func (s *survey) compare(ctx context.Context, path string, first prover.Outcome) (note string) {
	var times [2][]time.Duration
	for range s.timedRuns {
		for i, workers := range []int{1, s.opts.Workers} {
			o, err := prover.Prove(ctx, path, prover.Options{Workers: workers, Library: s.opts.Library})
			if err != nil || o.Search.Inferences != first.Search.Inferences || o.Search.Proof.String() != first.Search.Proof.String() {
				s.wrong++
				return fmt.Sprintf("WRONG: another result with -workers %d", workers)
			}
			times[i] = append(times[i], o.Elapsed)
		}
	}
	one, all := median(times[0]), median(times[1])
	if one < longEnough {
		return ""
	}
	speedup := one.Seconds() / all.Seconds()
	s.speedups = append(s.speedups, speedup)
	return fmt.Sprintf("%.2f s on one worker, %.2f s on %d: %.2f", one.Seconds(), all.Seconds(), s.opts.Workers, speedup)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

func geometricMean(xs []float64) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += math.Log(x)
	}
	return math.Exp(sum / float64(len(xs)))
}
