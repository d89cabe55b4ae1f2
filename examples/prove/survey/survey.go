package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tarai/tarai/examples/prove/prover"
)

// minTimeForSpeedup is the least time on one worker for which a problem's speed-up counts towards the mean.
const minTimeForSpeedup = 500 * time.Millisecond

// A timed run may take timeoutFactor times the time-out, times the number of workers. The margin is needed
// because some engines search differently on each run.
const timeoutFactor = 4

type survey struct {
	opts      prover.Options // Library is the folder surveyed
	match     *regexp.Regexp
	timedRuns int
	out       *log.Logger

	problems, solved map[bool]int // keyed by whether the problem is provable
	wrong            int
	unreadable       int // problems that are missing, or are not TPTP
	speedups         []float64
}

func (s *survey) run(ctx context.Context) error {
	entries, err := readExpected(filepath.Join(s.opts.Library, "expected.tsv"))
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !s.match.MatchString(e.path) })
	if len(entries) == 0 {
		return fmt.Errorf("no problem's path matches %q", s.match)
	}
	s.problems, s.solved = map[bool]int{}, map[bool]int{}
	for _, e := range entries {
		s.attempt(ctx, e)
	}
	s.out.Printf("proved %d of %d, found %d of %d satisfiable, %d wrong",
		s.solved[true], s.problems[true], s.solved[false], s.problems[false], s.wrong)
	if len(s.speedups) > 0 {
		s.out.Printf("speed-up on %d workers: %.2f, the geometric mean over %d problems that take one worker %v or more",
			s.opts.Workers, geometricMean(s.speedups), len(s.speedups), minTimeForSpeedup)
	}
	var failures []error
	if s.wrong > 0 {
		failures = append(failures, fmt.Errorf("%d wrong", s.wrong))
	}
	if s.unreadable > 0 {
		failures = append(failures, fmt.Errorf("%d could not be read", s.unreadable))
	}
	return errors.Join(failures...)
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
		if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen || o.Status == prover.SyntaxError {
			s.unreadable++
		}
	}
	s.out.Printf("%-28s %-18s %7.3f s %10d inferences  %-7v  %s", e.path, o.Status, o.Elapsed.Seconds(), inferences(o), o.Engine, note)
}

// inferences counts the conclusions that were drawn, by whichever engines ran.
func inferences(o prover.Outcome) int64 {
	return o.Search.Inferences + o.Roo.Generated + o.SLD.Inferences
}

// agree reports whether two runs on one problem agree in everything that their engine promises to repeat.
func (s *survey) agree(a, b prover.Outcome) bool {
	if s.opts.Engine == prover.Tableau && (inferences(a) != inferences(b) || a.Search.Proof.String() != b.Search.Proof.String()) {
		return false
	}
	return a.Status == b.Status && (!a.SLD.Complete || !b.SLD.Complete || slices.Equal(a.SLD.Answers, b.SLD.Answers))
}

// compare times a problem alternately on one worker and on all workers. The speed-up is the median over those
// pairs of runs, because a change in the machine's load affects both runs of a pair alike.
func (s *survey) compare(ctx context.Context, path string, first prover.Outcome) (note string) {
	var ones, alls, ratios, work []float64
	for range s.timedRuns {
		var seconds, drawn [2]float64
		for i, workers := range []int{1, s.opts.Workers} {
			opts := s.opts
			opts.Workers, opts.Timeout = workers, s.opts.Timeout*time.Duration(timeoutFactor*s.opts.Workers)
			o, err := prover.Prove(ctx, path, opts)
			if err != nil && (s.opts.Engine != prover.Tableau || o.Status == prover.Timeout) {
				return fmt.Sprintf("not timed: %s with -workers %d", o.Status, workers)
			} else if !s.agree(first, o) {
				s.wrong++
				return fmt.Sprintf("WRONG: another result with -workers %d", workers)
			}
			seconds[i], drawn[i] = o.Elapsed.Seconds(), float64(inferences(o))
		}
		ones, alls, ratios = append(ones, seconds[0]), append(alls, seconds[1]), append(ratios, seconds[0]/seconds[1])
		work = append(work, drawn[1]/max(drawn[0], 1))
	}
	if median(ones) < minTimeForSpeedup.Seconds() {
		return ""
	}
	speedup := median(ratios)
	s.speedups = append(s.speedups, speedup)
	return fmt.Sprintf("%.2f s on one worker, %.2f s on %d: %.2f, with %.2f times the inferences",
		median(ones), median(alls), s.opts.Workers, speedup, median(work))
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
