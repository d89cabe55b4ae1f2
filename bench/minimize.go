package main

import (
	"context"
	"math/bits"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// This file solves the travelling salesman with specmv.Minimize, which gives the serial program's tour. The
// atomic bound of the errgroup variant gives only the length of that tour.

const (
	withCutOff = "Tarai, with a cut-off"
	// serialCities is how many cities are left when withCutOff stops forking.
	serialCities = 6
)

var minimizeLoad = func() *workload {
	w := *salesmanLoad
	byHand, _ := w.variant(tunedErrgroup)
	w.name, w.variants = "minimize", []variant{w.variants[0], byHand, minimizeVariant(tarai, forkAlways), minimizeVariant(withCutOff, forkNearRoot)}
	return &w
}()

func minimizeVariant(name string, search tourSearch) variant {
	return salesmanVariant(name, func(ctx context.Context, m *roadMap, _ int) (int, error) { return minimize(ctx, m, search) })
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

func mergeNothing(_, _ struct{}) (none struct{}) { return none }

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
	return plet.Fold(ctx, s, children[:n], forkAlways, mergeNothing)
}

func forkNearRoot(ctx context.Context, s *boundedSalesman, p path) (none struct{}, _ error) {
	switch {
	case !p.mayBeat(s.best.Cost(ctx)):
	case bits.OnesCount16(p.unvisited) <= serialCities:
		s.search(ctx, p)
	default:
		var buf [maxCities]path
		return plet.Fold(ctx, s, s.children(p, buf[:0]), forkNearRoot, mergeNothing)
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

const costWhilePending = "Tarai, while a solution is pending"

// costLoad calls Bound.Cost in a loop. The answer is how many of the costs below n beat a bound of n/2. In the
// variant costWhilePending, that bound was offered by a future that is still running.
var costLoad = &workload{
	name: "cost", unit: "call", full: 1_000_000, tiny: 100,
	variants: []variant{
		plainVariant(plain, func(n, _ int) int { return countBelowAtomic(newAtomicBound(n/2), n) }),
		sizeVariant(tarai, func(ctx context.Context, n int) (count int, err error) {
			_, _, _, err = specmv.Minimize(ctx, n/2, func(ctx context.Context, b *specmv.Bound[int, bool]) error {
				count = countBelow(ctx, b, n)
				return nil
			})
			return count, err
		}),
		sizeVariant(costWhilePending, func(ctx context.Context, n int) (count int, err error) {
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
func countBelowAtomic(b *atomicBound, n int) (count int) {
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
