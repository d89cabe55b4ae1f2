package main

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// These are the salesman with specmv.Minimize, which gives the serial program's tour. The atomic
// bound that errgroup shares gives only the length of that tour.

func boundTargets() []target {
	return []target{virtualSalesmanTarget("", 1), virtualSalesmanTarget("-ties", 1000), minimizeTarget(), costTarget()}
}

const (
	withCutOff = "Tarai, with a cut-off"
	// serialCities is how many cities are left when withCutOff stops forking.
	serialCities = 6
)

var minimizeProbe = func() *workload {
	w := *salesmanLoad
	byHand, _ := w.form(tunedErrgroup)
	w.name, w.forms = "minimize", []form{w.forms[0], byHand, minimizeForm(tarai, forkAlways), minimizeForm(withCutOff, forkNearRoot)}
	return &w
}()

func minimizeForm(name string, search tourSearch) form {
	return salesmanForm(name, func(ctx context.Context, m *roadMap, _ int) (int, error) { return minimize(ctx, m, search) })
}

type boundedSalesman struct {
	*roadMap
	best *specmv.Bound[int, path]
}

type tourSearch func(context.Context, *boundedSalesman, path) (struct{}, error)

func minimize(ctx context.Context, m *roadMap, search tourSearch) (int, error) {
	_, length, _, err := specmv.Minimize(ctx, noTour, func(ctx context.Context, best *specmv.Bound[int, path]) error {
		_, err := search(ctx, &boundedSalesman{m, best}, m.start())
		return err
	})
	return length, err
}

func neither(_, _ struct{}) (none struct{}) { return none }

// forkAlways forks for each child that may beat the best tour so far.
func forkAlways(ctx context.Context, s *boundedSalesman, p path) (none struct{}, _ error) {
	if p.unvisited == 0 {
		s.best.Offer(ctx, s.tourLength(p), p)
		return none, nil
	}
	var children [maxCities]path
	n, best := 0, s.best.Cost(ctx)
	for _, city := range s.nearest[p.last] {
		if p.lacks(city) {
			if children[n] = s.visit(p, city); children[n].mayBeat(best) {
				n++
			}
		}
	}
	if n == 0 {
		return none, nil
	}
	return plet.Fold(ctx, s, children[:n], forkAlways, neither)
}

func forkNearRoot(ctx context.Context, s *boundedSalesman, p path) (none struct{}, _ error) {
	switch {
	case !p.mayBeat(s.best.Cost(ctx)):
	case bits.OnesCount16(p.unvisited) <= serialCities:
		s.search(ctx, p)
	default:
		var buf [maxCities]path
		return plet.Fold(ctx, s, s.children(p, buf[:0]), forkNearRoot, neither)
	}
	return none, nil
}

// search is the serial search with a Bound.
func (s *boundedSalesman) search(ctx context.Context, p path) {
	if p.unvisited == 0 {
		s.best.Offer(ctx, s.tourLength(p), p)
		return
	}
	for _, city := range s.nearest[p.last] {
		if p.lacks(city) {
			if next := s.visit(p, city); next.mayBeat(s.best.Cost(ctx)) {
				s.search(ctx, next)
			}
		}
	}
}

func minimizeTarget() target {
	cut1, cut2, byHand := entrant{withCutOff, 1}, entrant{withCutOff, 2}, entrant{tunedErrgroup, 2}
	return target{
		name: "target/bound-salesman", load: minimizeProbe, entrants: []entrant{tarai1, cut1, plain1, tarai2, cut2, byHand, ceiling},
		lines: func(r results) []line {
			return []line{
				r.judge("The salesman, with a fork at every node: speed on two real cores", plain1, tarai2, goal{}, goal{}),
				r.judge("the same: cost on one", tarai1, plain1, goal{}, goal{}),
				r.judge(fmt.Sprintf("with no fork for the last %d cities: speed on two", serialCities), plain1, cut2, goal{}, goal{}),
				r.judge("the same: cost on one", cut1, plain1, goal{}, goal{}),
				r.judge("errgroup with a tuned cut-off and an atomic bound: speed on two", plain1, byHand, goal{}, goal{}),
			}
		},
	}
}

const costWhileHidden = "Tarai, while a solution is hidden"

// The answer is how many of the costs below n beat a bound of n/2.
var costProbe = &workload{
	name: "cost", unit: "call", full: 1_000_000, tiny: 100,
	forms: []form{
		simple(plain, func(n, _ int) int { return countBelowAtomic(newBound(n/2), n) }),
		sized(tarai, func(ctx context.Context, n int) (count int, err error) {
			_, _, _, err = specmv.Minimize(ctx, n/2, func(ctx context.Context, b *specmv.Bound[int, bool]) error {
				count = countBelow(ctx, b, n)
				return nil
			})
			return count, err
		}),
		sized(costWhileHidden, func(ctx context.Context, n int) (count int, err error) {
			_, _, _, err = specmv.Minimize(ctx, n, func(ctx context.Context, b *specmv.Bound[int, bool]) (err error) {
				count, err = future.New(ctx, func(ctx context.Context) (int, error) {
					b.Offer(ctx, n/2, true)
					return countBelow(ctx, b, n), nil
				}).Read(ctx)
				return err
			})
			return count, err
		}),
	},
}

//go:noinline
func countBelowAtomic(b *bound, n int) (count int) {
	for cost := range n {
		if cost < b.get() {
			count++
		}
	}
	return count
}

//go:noinline
func countBelow(ctx context.Context, b *specmv.Bound[int, bool], n int) (count int) {
	for cost := range n {
		if cost < b.Cost(ctx) {
			count++
		}
	}
	return count
}

func costTarget() target {
	hidden := entrant{costWhileHidden, 1}
	return target{name: "target/bound-cost", load: costProbe, entrants: []entrant{tarai1, plain1, hidden}, lines: func(r results) []line {
		return []line{
			r.judge("`Bound.Cost` in a loop: cost against an atomic load", tarai1, plain1, goal{}, goal{}),
			r.judge("the same, while a running operand holds a better solution", hidden, plain1, goal{}, goal{}),
		}
	}}
}
