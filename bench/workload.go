package main

import (
	"context"
	"slices"
	"time"
)

// The names of the contenders that most workloads have.
const (
	plain     = "plain Go"
	tarai     = "Tarai"
	waitGroup = "WaitGroup"
	errGroup  = "errgroup"
	concLib   = "conc"
	pondLib   = "pond"
	rayon     = "Rayon"
	oneTBB    = "oneTBB"
	forkJoin  = "ForkJoinPool"

	withClosures  = "Tarai, with closures"
	tunedErrgroup = "errgroup, with a tuned cut-off"
)

var allNatives = []string{rayon, oneTBB, forkJoin}

// workload is one problem, and the ways to solve it.
type workload struct {
	name, title string
	unit        string          // what times are divided by
	units       func(n int) int // how many of them a size has; nil means n
	full, tiny  int             // sizes
	small       int             // the size for slow forms
	grain       int             // steps of spin in a leaf or item, unless the workload says otherwise
	forms       []form          // the first gives the right answer
	natives     []string
}

// form is one way to solve a workload in Go.
type form struct {
	name  string
	slow  bool
	setUp func(n, grain int) job
}

// job does the work once and returns the answer. It is timed from call to return,
// unless it uses the meter.
type job func(ctx context.Context, m *meter) (int, error)

// meter holds what one run of a job measured: nanoseconds, or a count that it reports.
type meter struct {
	began    time.Time
	value    int64
	reported bool
}

func (m *meter) start() { m.began = time.Now() }

func (m *meter) stop() { m.report(int64(time.Since(m.began))) }

func (m *meter) report(value int64) { m.value, m.reported = value, true }

func (j job) run(ctx context.Context) (meter, int, error) {
	var m meter
	m.start()
	answer, err := j(ctx, &m)
	if !m.reported {
		m.stop()
	}
	return m, answer, err
}

func (w *workload) form(name string) (form, bool) {
	i := slices.IndexFunc(w.forms, func(f form) bool { return f.name == name })
	if i < 0 {
		return form{}, false
	}
	return w.forms[i], true
}

// instance is w at one size and grain, timed as a whole.
func (w workload) instance(title string, n, grain int) *workload {
	w.title, w.full, w.tiny, w.grain, w.units = title, n, n, grain, func(int) int { return 1 }
	return &w
}

// simple is a form that has no input to build and cannot fail.
func simple(name string, fn func(n, grain int) int) form {
	return fallible(name, func(_ context.Context, n, grain int) (int, error) { return fn(n, grain), nil })
}

// fallible is a form that has no input to build.
func fallible(name string, fn func(ctx context.Context, n, grain int) (int, error)) form {
	return form{name: name, setUp: func(n, grain int) job {
		return func(ctx context.Context, _ *meter) (int, error) { return fn(ctx, n, grain) }
	}}
}

// sized is a form that needs only the size.
func sized(name string, fn func(ctx context.Context, n int) (int, error)) form {
	return fallible(name, func(ctx context.Context, n, _ int) (int, error) { return fn(ctx, n) })
}

// sumOver solves the instances one after the other, and adds up the answers.
func sumOver[T any](instances []T, solve func(T) (int, error)) (sum int, _ error) {
	for _, instance := range instances {
		answer, err := solve(instance)
		if err != nil {
			return 0, err
		}
		sum += answer
	}
	return sum, nil
}

func slow(f form) form {
	f.slow = true
	return f
}

// compared are the rows of the comparison, and probes are run only for the targets.
var (
	compared = []*workload{
		fibLoad, treeLoad, queensLoad, unbalancedLoad, leftFine, leftCoarse, rightFine, rightCoarse,
		firstQueensLoad, takeuchiLoad, alphaBetaLoad, salesmanLoad, connectFourLoad, sortLoad, tinyLoop, unevenLoop,
	}
	probes = slices.Concat(sortProbes, smallSortProbes, funcSortProbes, contextProbes, mixedProbes, inFlightProbes, sharedProbes, []*workload{
		bigSort, reduceProbe, abortEachProbe, abortAllProbe, requestedProbe, latencyProbe,
		oneFutureProbe, smallMapProbe, memoryProbe, tiniestLoop, lastLeafProbe, satLoad, leftmostQueens,
		knapsackMemo, gameMemo, editMemo, anyModelLoad, anyLeafProbe, allQueensLoad, minimizeProbe, costProbe, panicProbe,
	})
)
