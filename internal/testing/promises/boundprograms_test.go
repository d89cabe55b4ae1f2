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

// A bidder is a node of a random program. It offers a solution to two bounds before and after it combines its
// children. An offer that the serial program does not make is an adversary's, and impossibly good.
type bidder struct {
	bids     [2]bid
	form     *bidForm
	children []*bidder
	sleep    time.Duration
	fails    bool
	panics   bool
	last     bool // it ends a loop, or discards a speculation
}

type bid struct {
	id, cost int
	profit   float64

	// The serial program sets these.
	reached    bool
	seenCost   int
	seenProfit float64
}

// A bidForm is one way to combine children. Each reports whether it is last.
type bidForm struct {
	name             string
	serial, parallel func(ctx ctxT, children []bidFunc) error
}

// GoString is how rapid shows it.
func (f *bidForm) GoString() string { return f.name }

type bidFunc = func(ctxT) (bool, error)

func inTurn(ctx ctxT, fns []bidFunc) error {
	for _, fn := range fns {
		if _, err := fn(ctx); err != nil {
			return err
		}
	}
	return nil
}

func untilLast(ctx ctxT, fns []bidFunc) error {
	for _, fn := range fns {
		if last, err := fn(ctx); last || err != nil {
			return err
		}
	}
	return nil
}

// swallowed never fails, and is never last.
func swallowed(fn bidFunc) bidFunc {
	return func(ctx ctxT) (bool, error) {
		defer func() { _ = recover() }()
		_, _ = fn(ctx)
		return false, nil
	}
}

func allSwallowed(fns []bidFunc) (out []bidFunc) {
	for _, fn := range fns {
		out = append(out, swallowed(fn))
	}
	return out
}

func swallowEach(ctx ctxT, fns []bidFunc) error { return inTurn(ctx, allSwallowed(fns)) }

// decidedOnTheLeft lets only the first decide, so that time has no say in the outcome.
func decidedOnTheLeft(fns []bidFunc) []bidFunc { return append(fns[:1:1], allSwallowed(fns[1:])...) }

func raceSerially(ctx ctxT, fns []bidFunc) error {
	last, err := fns[0](ctx)
	if !last || err != nil {
		_ = swallowEach(ctx, fns[1:])
	}
	return err
}

func joined(form func(ctxT, []bidFunc) error, fns []bidFunc) bidFunc {
	return func(ctx ctxT) (bool, error) { return false, form(ctx, fns) }
}

func callBid(ctx ctxT, fn bidFunc) (bool, error)              { return fn(ctx) }
func callBidOn(ctx ctxT, _ noState, fn bidFunc) (bool, error) { return fn(ctx) }
func either(a, b bool) bool                                   { return a || b }
func errorOf[T any](_ T, err error) error                     { return err }

func findBid(ctx ctxT, fn bidFunc) (int, bool, error) {
	last, err := fn(ctx)
	return 0, last, err
}

func foldBids(ctx ctxT, fns []bidFunc) error {
	return errorOf(plet.Fold(ctx, noState{}, fns, callBidOn, either))
}

func halveBids(ctx ctxT, fns []bidFunc) error {
	if len(fns) == 1 {
		return inTurn(ctx, fns)
	}
	_, _, err := plet.Args2(ctx, callBid, joined(halveBids, fns[:len(fns)/2]), joined(halveBids, fns[len(fns)/2:]))
	return err
}

func chainBids(ctx ctxT, fns []bidFunc) error {
	if len(fns) == 0 {
		return nil
	}
	_, _, _, err := specmv.Let(ctx, fns[0], func(last bool) bool { return !last }, joined(chainBids, fns[1:]))
	return err
}

func firstBid(ctx ctxT, fns []bidFunc) error {
	_, _, err := specmv.First(ctx, fns, findBid)
	return err
}

// readBids starts a future for each, and reads them in order by speculation.
func readBids(start func(ctxT, bidFunc) *future.Future[bool]) func(ctxT, []bidFunc) error {
	return func(ctx ctxT, fns []bidFunc) error {
		var reads []bidFunc
		for _, fn := range fns {
			f := start(ctx, fn)
			defer f.Abort()
			reads = append(reads, f.Read)
		}
		return firstBid(ctx, reads)
	}
}

var bidForms = []*bidForm{
	{"Fold", inTurn, foldBids},
	{"Args2", inTurn, halveBids},
	{"Let", untilLast, chainBids},
	{"First", untilLast, firstBid},
	{"future.New", untilLast, readBids(future.New[bool])},
	{"future.Go", untilLast, readBids(future.Go[bool])},
	{"For", inTurn, func(ctx ctxT, fns []bidFunc) error {
		return par.For(ctx, len(fns), func(ctx ctxT, i int) error { return errorOf(fns[i](ctx)) })
	}},
	{"Reduce", inTurn, func(ctx ctxT, fns []bidFunc) error {
		return errorOf(par.Reduce(ctx, fns, func(ctx ctxT, run []bidFunc) (bool, error) { return false, inTurn(ctx, run) }, either))
	}},
	{"MapSeq", untilLast, func(ctx ctxT, fns []bidFunc) error {
		for last, err := range par.MapSeq(ctx, slices.Values(fns), callBid) {
			if last || err != nil {
				return err
			}
		}
		return nil
	}},
	{"Until", untilLast, func(ctx ctxT, fns []bidFunc) error {
		return errorOf(specmv.Until(ctx, fns, callBid, func(last bool) bool { return last }))
	}},
	{"Backtrack", untilLast, func(ctx ctxT, fns []bidFunc) error {
		_, _, err := specmv.Backtrack(ctx, noState{}, fns, func(ctx ctxT, _ noState, fn bidFunc) (int, bool, error) { return findBid(ctx, fn) })
		return err
	}},
	{"BacktrackFold", inTurn, func(ctx ctxT, fns []bidFunc) error {
		return errorOf(specmv.BacktrackFold(ctx, noState{}, fns, callBidOn, either))
	}},
	{"Or", raceSerially, func(ctx ctxT, fns []bidFunc) error { return errorOf(plet.Or(ctx, decidedOnTheLeft(fns)...)) }},
	{"Any", raceSerially, func(ctx ctxT, fns []bidFunc) error {
		_, _, err := specmv.Any(ctx, decidedOnTheLeft(fns), findBid)
		return err
	}},
	{"Any under a limit", raceSerially, func(ctx ctxT, fns []bidFunc) error {
		_, _, err := specmv.Any(sched.Limit(ctx, 3), decidedOnTheLeft(fns), findBid)
		return err
	}},
	{"All", swallowEach, func(ctx ctxT, fns []bidFunc) error { return errorOf(future.All(ctx, allSwallowed(fns)...)) }},
	{"Plus", untilLast, func(ctx ctxT, fns []bidFunc) error {
		return errorOf(plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (bool, error) {
			var gets []bidFunc
			for _, fn := range fns {
				gets = append(gets, plet.Bind(s, fn).Get)
			}
			return false, chainBids(ctx, gets)
		}))
	}},
	{"swallowed failure", func(ctx ctxT, fns []bidFunc) error { return errorOf(swallowed(joined(inTurn, fns))(ctx)) },
		func(ctx ctxT, fns []bidFunc) error { return errorOf(swallowed(joined(foldBids, fns))(ctx)) }},
	{"Limit", untilLast, func(ctx ctxT, fns []bidFunc) error { return firstBid(sched.Limit(ctx, 3), fns) }},
	{"Run", inTurn, func(ctx ctxT, fns []bidFunc) error { return errorOf(sched.Run(ctx, joined(foldBids, fns))) }},
	{"WithValue", inTurn, func(ctx ctxT, fns []bidFunc) error { return halveBids(context.WithValue(ctx, key{}, 0), fns) }},
	{"WithoutCancel", untilLast, func(ctx ctxT, fns []bidFunc) error { return firstBid(context.WithoutCancel(ctx), fns) }},
	{"WithCancel", inTurn, func(ctx ctxT, fns []bidFunc) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return foldBids(ctx, fns)
	}},
	{"WithFlag", untilLast, func(ctx ctxT, fns []bidFunc) error {
		ctx, _ = abort.WithFlag(ctx)
		return chainBids(ctx, fns)
	}},
	{"goroutine", swallowEach, func(ctx ctxT, fns []bidFunc) (err error) {
		done := make(chan error)
		go func() { done <- foldBids(ctx, allSwallowed(fns)) }()
		sched.Blocking(ctx, func() { err = <-done })
		return err
	}},
}

// bidShape has the odds of a random program. Each is "one in so many".
type bidShape struct {
	forms                    []*bidForm
	width, depth, costs      int
	sleeps, failures, cutOff int
}

func (s bidShape) grow(r *rand.Rand, depth int, ids *int) *bidder {
	n := &bidder{fails: r.IntN(s.failures) == 0, panics: r.IntN(s.failures) == 0 && r.IntN(2) == 0, last: r.IntN(s.cutOff) == 0}
	if r.IntN(s.sleeps) == 0 {
		n.sleep = time.Duration(r.IntN(300)) * time.Microsecond
	}
	for i := range n.bids {
		if i == 1 && depth < s.depth {
			n.form = s.forms[r.IntN(len(s.forms))]
			for range 2 + r.IntN(s.width-1) {
				n.children = append(n.children, s.grow(r, depth+1+r.IntN(5)/4, ids))
			}
		}
		// Costs drift down, so that the best is seldom among the first.
		*ids++
		n.bids[i] = bid{id: *ids, cost: r.IntN(s.costs) - *ids/40, profit: float64(r.IntN(s.costs))}
		if r.IntN(8) == 0 {
			n.bids[i].profit = math.NaN()
		}
	}
	return n
}

// auction is the outcome of a program.
type auction struct {
	cheapest, cost int
	richest        int
	profit         float64
	failure        string
}

// run runs the program at n. The serial one has no context.
func (n *bidder) run(ctx ctxT, offer func(ctxT, *bid)) (bool, error) {
	if offer(ctx, &n.bids[0]); ctx != nil {
		time.Sleep(n.sleep)
	}
	if n.form != nil {
		var fns []bidFunc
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
	switch offer(ctx, &n.bids[1]); {
	case n.panics:
		panic(n.bids[1].id)
	case n.fails:
		return false, fmt.Errorf("bidder %d", n.bids[1].id)
	}
	return n.last, nil
}

func (n *bidder) failure(ctx ctxT, offer func(ctxT, *bid)) (failure string) {
	defer func() { failure = fmt.Sprint(failure, " ", recover()) }()
	return fmt.Sprint(errorOf(n.run(ctx, offer)))
}

func (n *bidder) serially() auction {
	a := auction{cost: math.MaxInt, profit: math.Inf(-1)}
	failure := n.failure(nil, func(_ ctxT, b *bid) { //nolint:staticcheck // the serial program has no context
		b.reached, b.seenCost, b.seenProfit = true, a.cost, a.profit
		if b.cost < a.cost {
			a.cheapest, a.cost = b.id, b.cost
		}
		if b.profit > a.profit {
			a.richest, a.profit = b.id, b.profit
		}
	})
	a.failure = failure
	return a
}

// inParallel also counts the times that a bound was tighter than in the serial program, or missed its reader's own offer.
func (n *bidder) inParallel(ctx ctxT, misreadings *atomic.Int32) (a auction, err error) {
	a.cheapest, a.cost, _, err = specmv.Minimize(ctx, math.MaxInt, func(ctx ctxT, costs *specmv.Bound[int, int]) (err error) {
		a.richest, a.profit, _, err = specmv.Maximize(ctx, math.Inf(-1), func(ctx ctxT, profits *specmv.Bound[float64, int]) error {
			a.failure = n.failure(ctx, func(ctx ctxT, b *bid) {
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

func TestPromiseBoundAgreesWithRandomSerialPrograms(outer *testing.T) {
	var stolen, elided int64
	checkSeeded(outer, func(t *rapid.T) {
		odds := rapid.SampledFrom([]int{1 << 30, 100, 12})
		shape := rapid.SampledFrom([]bidShape{{width: 3, depth: 6}, {width: 6, depth: 3}, {width: 25, depth: 2}}).Draw(t, "shape")
		shape.costs, shape.sleeps = rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "costs"), rapid.SampledFrom([]int{1, 4, 40}).Draw(t, "sleeps")
		shape.failures, shape.cutOff = odds.Draw(t, "failures"), rapid.SampledFrom([]int{1 << 30, 20, 4}).Draw(t, "cut-off")
		if shape.forms = rapid.SliceOf(rapid.SampledFrom(bidForms)).Draw(t, "forms"); len(shape.forms) == 0 {
			shape.forms = bidForms
		}
		root := shape.grow(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "tree"), 0)), 0, new(0))
		schedule := rapid.SampledFrom([]sched.Schedule{sched.Default, sched.WorkStealing, sched.DepthFirst, sched.BreadthFirst}).Draw(t, "schedule")
		want := root.serially()
		for _, workers := range workerCounts {
			var got auction
			var stats sched.Stats
			var misreadings atomic.Int32
			var err error
			synctest.Test(outer, func(*testing.T) {
				got, err = sched.Run(background, func(ctx ctxT) (auction, error) { return root.inParallel(ctx, &misreadings) },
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
