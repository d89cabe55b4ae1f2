package main

import (
	"context"
	"slices"
	"time"
)

// The names of the variants and native peers that most workloads have.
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

// A workload is one problem and the ways to solve it.
type workload struct {
	name      string          // identifies the workload to a contender's process, also a native one
	title     string          // labels its rows
	unit      string          // what times are divided by, such as "fork"
	units     func(n int) int // how many units size n has; nil means n
	full      int             // the usual size
	tiny      int             // the size under -tiny
	small     int             // the size for slow variants
	grain     int             // steps of spin in a leaf or item, unless the workload gives it another meaning
	longTurns bool            // one run takes much longer than -turn, so an experiment has fewer rounds
	variants  []variant       // the first one's answer is taken as the right one
	natives   []string        // the native peers that implement it
}

// A variant is one way to solve a workload in Go.
type variant struct {
	name  string
	slow  bool                   // it runs at the workload's small size
	setUp func(n, grain int) job // builds the input, which is not timed
}

// A job does the work once and returns the answer. It is timed from call to return, unless it uses the meter.
type job func(ctx context.Context, m *meter) (int, error)

// A meter holds what one run of a job measured: a time in nanoseconds, or a count that the job reported.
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

func (w *workload) variant(name string) (variant, bool) {
	i := slices.IndexFunc(w.variants, func(f variant) bool { return f.name == name })
	if i < 0 {
		return variant{}, false
	}
	return w.variants[i], true
}

// withLongTurns returns a copy of w that has longTurns set.
func withLongTurns(w *workload) *workload {
	long := *w
	long.longTurns = true
	return &long
}

// instance returns a copy of w that has one size and grain, and whose time is not divided into units.
func (w workload) instance(title string, n, grain int) *workload {
	w.title, w.full, w.tiny, w.grain, w.units = title, n, n, grain, func(int) int { return 1 }
	return &w
}

// plainVariant returns a variant that has no input to build, takes no context and cannot fail.
func plainVariant(name string, fn func(n, grain int) int) variant {
	return contextVariant(name, func(_ context.Context, n, grain int) (int, error) { return fn(n, grain), nil })
}

// contextVariant returns a variant that has no input to build.
func contextVariant(name string, fn func(ctx context.Context, n, grain int) (int, error)) variant {
	return variant{name: name, setUp: func(n, grain int) job {
		return func(ctx context.Context, _ *meter) (int, error) { return fn(ctx, n, grain) }
	}}
}

// sizeVariant is like contextVariant, for a function that needs no grain.
func sizeVariant(name string, fn func(ctx context.Context, n int) (int, error)) variant {
	return contextVariant(name, func(ctx context.Context, n, _ int) (int, error) { return fn(ctx, n) })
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

// slow marks a variant to run at the small size.
func slow(f variant) variant {
	f.slow = true
	return f
}

// Every workload is in one of these lists, in which a contender's process finds it by name. peerLoads are
// compared with all the peers, and otherLoads are used only by experiments.
var (
	peerLoads = []*workload{
		fibLoad, treeLoad, queensLoad, unbalancedLoad, leftFine, leftCoarse, rightFine, rightCoarse,
		firstQueensLoad, takeuchiLoad, alphaBetaLoad, salesmanLoad, connectFourLoad, sortLoad, tinyLoop, unevenLoop,
	}
	otherLoads = slices.Concat(presortedLoads, smallSortLoads, funcSortLoads, contextLoads, mixedLoads, inFlightLoads, sharedLoads, []*workload{
		bigSort, reduceLoad, abortEachLoad, abortAllLoad, requestedLoad, latencyLoad,
		oneFutureLoad, smallMapLoad, memoryLoad, tiniestLoop, lastLeafLoad, satLoad, leftmostQueens,
		knapsackMemo, gameMemo, editMemo, anyModelLoad, anyLeafLoad, allQueensLoad, minimizeLoad, costLoad, panicLoad,
	})
)
