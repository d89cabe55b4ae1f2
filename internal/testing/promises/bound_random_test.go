package promises

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// This file checks promise 25 on random programs. Each program runs serially and then in parallel, under two
// nested bounds. Both runs must return the same best solutions and the same failure.

// A boundNode is a node of a random program. It offers a candidate to both bounds before it runs its children,
// and another afterwards. If the serial program does not reach a candidate, the parallel program offers an
// impossibly good one instead, so that any leak from discarded work changes the result.
type boundNode struct {
	candidates [2]candidate
	form       *boundForm
	children   []*boundNode
	sleep      time.Duration
	fails      bool
	panics     bool
	last       bool // the node ends its parent's loop, or discards the speculation to its right
}

// A candidate is a solution, with a cost for the bound that minimizes and a profit for the one that maximizes.
type candidate struct {
	id, cost int
	profit   float64

	// The serial program sets these.
	reached    bool
	seenCost   int
	seenProfit float64
}

// A boundForm is one way to combine children, written once serially and once with a combinator.
type boundForm struct {
	name             string
	serial, parallel func(ctx ctxT, children []childFunc) error
}

// GoString names the form in rapid's report of a failure.
func (f *boundForm) GoString() string { return f.name }

// A childFunc runs a child, and reports whether it is the last that the serial program runs.
type childFunc = func(ctxT) (bool, error)

func inTurn(ctx ctxT, fns []childFunc) error {
	for _, fn := range fns {
		if _, err := fn(ctx); err != nil {
			return err
		}
	}
	return nil
}

func untilLast(ctx ctxT, fns []childFunc) error {
	for _, fn := range fns {
		if last, err := fn(ctx); last || err != nil {
			return err
		}
	}
	return nil
}

// swallowed returns a child that runs fn, but ignores its error, its panic and its result.
func swallowed(fn childFunc) childFunc {
	return func(ctx ctxT) (bool, error) {
		defer func() { _ = recover() }()
		_, _ = fn(ctx)
		return false, nil
	}
}

func allSwallowed(fns []childFunc) (out []childFunc) {
	for _, fn := range fns {
		out = append(out, swallowed(fn))
	}
	return out
}

func swallowEach(ctx ctxT, fns []childFunc) error { return inTurn(ctx, allSwallowed(fns)) }

// decidedOnTheLeft lets only the first child decide a race, so that timing cannot change the outcome.
func decidedOnTheLeft(fns []childFunc) []childFunc {
	return append(fns[:1:1], allSwallowed(fns[1:])...)
}

func raceSerially(ctx ctxT, fns []childFunc) error {
	last, err := fns[0](ctx)
	if !last || err != nil {
		_ = swallowEach(ctx, fns[1:])
	}
	return err
}

func joined(form func(ctxT, []childFunc) error, fns []childFunc) childFunc {
	return func(ctx ctxT) (bool, error) { return false, form(ctx, fns) }
}

func callChild(ctx ctxT, fn childFunc) (bool, error)              { return fn(ctx) }
func callChildOn(ctx ctxT, _ noState, fn childFunc) (bool, error) { return fn(ctx) }
func either(a, b bool) bool                                       { return a || b }
func errorOf[T any](_ T, err error) error                         { return err }

func findChild(ctx ctxT, fn childFunc) (int, bool, error) {
	last, err := fn(ctx)
	return 0, last, err
}

func combineByFold(ctx ctxT, fns []childFunc) error {
	return errorOf(plet.Fold(ctx, noState{}, fns, callChildOn, either))
}

func combineByArgs2(ctx ctxT, fns []childFunc) error {
	if len(fns) == 1 {
		return inTurn(ctx, fns)
	}
	_, _, err := plet.Args2(ctx, callChild, joined(combineByArgs2, fns[:len(fns)/2]), joined(combineByArgs2, fns[len(fns)/2:]))
	return err
}

func combineByLet(ctx ctxT, fns []childFunc) error {
	if len(fns) == 0 {
		return nil
	}
	_, _, _, err := specmv.Let(ctx, fns[0], func(last bool) bool { return !last }, joined(combineByLet, fns[1:]))
	return err
}

func combineByFirst(ctx ctxT, fns []childFunc) error {
	_, _, err := specmv.First(ctx, fns, findChild)
	return err
}

// combineByFutures returns a form that starts a future for each child, and reads the futures under
// specmv.First.
func combineByFutures(start func(ctxT, childFunc) *future.Future[bool]) func(ctxT, []childFunc) error {
	return func(ctx ctxT, fns []childFunc) error {
		var reads []childFunc
		for _, fn := range fns {
			f := start(ctx, fn)
			defer f.Abort()
			reads = append(reads, f.Read)
		}
		return combineByFirst(ctx, reads)
	}
}

var boundForms = []*boundForm{
	{"Fold", inTurn, combineByFold},
	{"Args2", inTurn, combineByArgs2},
	{"Let", untilLast, combineByLet},
	{"First", untilLast, combineByFirst},
	{"future.New", untilLast, combineByFutures(future.New[bool])},
	{"future.Go", untilLast, combineByFutures(future.Go[bool])},
	{"For", inTurn, func(ctx ctxT, fns []childFunc) error {
		return par.For(ctx, len(fns), func(ctx ctxT, i int) error { return errorOf(fns[i](ctx)) })
	}},
	{"Reduce", inTurn, func(ctx ctxT, fns []childFunc) error {
		return errorOf(par.Reduce(ctx, fns, func(ctx ctxT, run []childFunc) (bool, error) { return false, inTurn(ctx, run) }, either))
	}},
	{"MapSeq", untilLast, func(ctx ctxT, fns []childFunc) error {
		for last, err := range par.MapSeq(ctx, slices.Values(fns), callChild) {
			if last || err != nil {
				return err
			}
		}
		return nil
	}},
	{"Until", untilLast, func(ctx ctxT, fns []childFunc) error {
		return errorOf(specmv.Until(ctx, fns, callChild, func(last bool) bool { return last }))
	}},
	{"Backtrack", untilLast, func(ctx ctxT, fns []childFunc) error {
		_, _, err := specmv.Backtrack(ctx, noState{}, fns, func(ctx ctxT, _ noState, fn childFunc) (int, bool, error) { return findChild(ctx, fn) })
		return err
	}},
	{"BacktrackFold", inTurn, func(ctx ctxT, fns []childFunc) error {
		return errorOf(specmv.BacktrackFold(ctx, noState{}, fns, callChildOn, either))
	}},
	{"Or", raceSerially, func(ctx ctxT, fns []childFunc) error { return errorOf(plet.Or(ctx, decidedOnTheLeft(fns)...)) }},
	{"Any", raceSerially, func(ctx ctxT, fns []childFunc) error {
		_, _, err := specmv.Any(ctx, decidedOnTheLeft(fns), findChild)
		return err
	}},
	{"Any under a limit", raceSerially, func(ctx ctxT, fns []childFunc) error {
		_, _, err := specmv.Any(sched.Limit(ctx, 3), decidedOnTheLeft(fns), findChild)
		return err
	}},
	{"All", swallowEach, func(ctx ctxT, fns []childFunc) error { return errorOf(future.All(ctx, allSwallowed(fns)...)) }},
	{"Plus", untilLast, func(ctx ctxT, fns []childFunc) error {
		return errorOf(plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (bool, error) {
			var gets []childFunc
			for _, fn := range fns {
				gets = append(gets, plet.Bind(s, fn).Get)
			}
			return false, combineByLet(ctx, gets)
		}))
	}},
	{"swallowed failure", func(ctx ctxT, fns []childFunc) error { return errorOf(swallowed(joined(inTurn, fns))(ctx)) },
		func(ctx ctxT, fns []childFunc) error { return errorOf(swallowed(joined(combineByFold, fns))(ctx)) }},
	{"Limit", untilLast, func(ctx ctxT, fns []childFunc) error { return combineByFirst(sched.Limit(ctx, 3), fns) }},
	{"Run", inTurn, func(ctx ctxT, fns []childFunc) error { return errorOf(sched.Run(ctx, joined(combineByFold, fns))) }},
	{"WithValue", inTurn, func(ctx ctxT, fns []childFunc) error { return combineByArgs2(context.WithValue(ctx, key{}, 0), fns) }},
	{"WithoutCancel", untilLast, func(ctx ctxT, fns []childFunc) error { return combineByFirst(context.WithoutCancel(ctx), fns) }},
	{"WithCancel", inTurn, func(ctx ctxT, fns []childFunc) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return combineByFold(ctx, fns)
	}},
	{"WithFlag", untilLast, func(ctx ctxT, fns []childFunc) error {
		ctx, _ = abort.WithFlag(ctx)
		return combineByLet(ctx, fns)
	}},
	{"goroutine", swallowEach, func(ctx ctxT, fns []childFunc) (err error) {
		done := make(chan error)
		go func() { done <- combineByFold(ctx, allSwallowed(fns)) }()
		sched.Blocking(ctx, func() { err = <-done })
		return err
	}},
}

// A boundShape describes a family of random programs. The fields sleeps, failures and cutOff are odds: n means
// that one node in n has the feature.
type boundShape struct {
	forms                    []*boundForm
	width, depth, costs      int
	sleeps, failures, cutOff int
}

func (s boundShape) grow(r *rand.Rand, depth int, ids *int) *boundNode {
	n := &boundNode{fails: r.IntN(s.failures) == 0, panics: r.IntN(s.failures) == 0 && r.IntN(2) == 0, last: r.IntN(s.cutOff) == 0}
	if r.IntN(s.sleeps) == 0 {
		n.sleep = time.Duration(r.IntN(300)) * time.Microsecond
	}
	for i := range n.candidates {
		if i == 1 && depth < s.depth {
			n.form = s.forms[r.IntN(len(s.forms))]
			for range 2 + r.IntN(s.width-1) {
				n.children = append(n.children, s.grow(r, depth+1+r.IntN(5)/4, ids))
			}
		}
		// Costs drift down, so that the best is seldom among the first.
		*ids++
		n.candidates[i] = candidate{id: *ids, cost: r.IntN(s.costs) - *ids/40, profit: float64(r.IntN(s.costs))}
		if r.IntN(8) == 0 {
			n.candidates[i].profit = math.NaN()
		}
	}
	return n
}

// A boundOutcome is the result of a program: the id and value of the best candidate of each bound, and the
// failure.
type boundOutcome struct {
	cheapest, cost int
	mostProfitable int
	profit         float64
	failure        string
}

// run runs the program at n. It runs serially if ctx is nil.
func (n *boundNode) run(ctx ctxT, offer func(ctxT, *candidate)) (bool, error) {
	if offer(ctx, &n.candidates[0]); ctx != nil {
		time.Sleep(n.sleep)
	}
	if n.form != nil {
		var fns []childFunc
		for _, child := range n.children {
			fns = append(fns, func(ctx ctxT) (bool, error) { return child.run(ctx, offer) })
		}
		combine := n.form.parallel
		if ctx == nil {
			combine = n.form.serial
		}
		if err := combine(ctx, fns); err != nil {
			return false, err
		}
	}
	switch offer(ctx, &n.candidates[1]); {
	case n.panics:
		panic(n.candidates[1].id)
	case n.fails:
		return false, fmt.Errorf("node %d", n.candidates[1].id)
	}
	return n.last, nil
}

func (n *boundNode) failure(ctx ctxT, offer func(ctxT, *candidate)) (failure string) {
	defer func() { failure = fmt.Sprint(failure, " ", recover()) }()
	return fmt.Sprint(errorOf(n.run(ctx, offer)))
}

func (n *boundNode) serially() boundOutcome {
	a := boundOutcome{cost: math.MaxInt, profit: math.Inf(-1)}
	failure := n.failure(nil, func(_ ctxT, b *candidate) { //nolint:staticcheck // the serial program has no context
		b.reached, b.seenCost, b.seenProfit = true, a.cost, a.profit
		if b.cost < a.cost {
			a.cheapest, a.cost = b.id, b.cost
		}
		if b.profit > a.profit {
			a.mostProfitable, a.profit = b.id, b.profit
		}
	})
	a.failure = failure
	return a
}

// inParallel runs the program with combinators. It counts as a misreading each time that a bound is tighter
// than in the serial program, or does not include its reader's own offer.
func (n *boundNode) inParallel(ctx ctxT, misreadings *atomic.Int32) (a boundOutcome, err error) {
	a.cheapest, a.cost, _, err = specmv.Minimize(ctx, math.MaxInt, func(ctx ctxT, costs *specmv.Bound[int, int]) (err error) {
		a.mostProfitable, a.profit, _, err = specmv.Maximize(ctx, math.Inf(-1), func(ctx ctxT, profits *specmv.Bound[float64, int]) error {
			a.failure = n.failure(ctx, func(ctx ctxT, b *candidate) {
				cost, profit := math.MinInt, math.Inf(1)
				if b.reached {
					if cost, profit = b.cost, b.profit; costs.Cost(ctx) < b.seenCost || profits.Cost(ctx) > b.seenProfit {
						misreadings.Inc()
					}
				}
				costs.Offer(ctx, cost, b.id)
				if profits.Offer(ctx, profit, b.id); costs.Cost(ctx) > cost && ctx.Err() == nil {
					misreadings.Inc()
				}
			})
			return nil
		})
		return err
	})
	return a, err
}

func TestPromise25BoundAgreesWithRandomSerialPrograms(outer *testing.T) {
	var stolen, elided int64
	checkSeeded(outer, func(t *rapid.T) {
		odds := rapid.SampledFrom([]int{1 << 30, 100, 12})
		shape := rapid.SampledFrom([]boundShape{{width: 3, depth: 6}, {width: 6, depth: 3}, {width: 25, depth: 2}}).Draw(t, "shape")
		shape.costs, shape.sleeps = rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "costs"), rapid.SampledFrom([]int{1, 4, 40}).Draw(t, "sleeps")
		shape.failures, shape.cutOff = odds.Draw(t, "failures"), rapid.SampledFrom([]int{1 << 30, 20, 4}).Draw(t, "cut-off")
		if shape.forms = rapid.SliceOf(rapid.SampledFrom(boundForms)).Draw(t, "forms"); len(shape.forms) == 0 {
			shape.forms = boundForms
		}
		root := shape.grow(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "tree"), 0)), 0, new(0))
		schedule := rapid.SampledFrom(schedules).Draw(t, "schedule")
		want := root.serially()
		for _, workers := range workerCounts {
			var got boundOutcome
			var stats sched.Stats
			var misreadings atomic.Int32
			var err error
			synctest.Test(outer, func(*testing.T) {
				got, err = sched.Run(background, func(ctx ctxT) (boundOutcome, error) { return root.inParallel(ctx, &misreadings) },
					sched.Workers(workers), sched.WithSchedule(schedule), sched.WithStats(&stats))
			})
			require.NoError(t, err)
			require.Equal(t, want, got, "%d workers", workers)
			require.Zero(t, misreadings.Load(), "%d workers", workers)
			stolen, elided = stolen+stats.Stolen, elided+stats.Elided
		}
	})
	assert.Positive(outer, stolen)
	assert.Positive(outer, elided)
}
