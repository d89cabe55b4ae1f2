package main

import (
	"context"
	"math"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// solveSerially returns a shortest tour. Of equally short tours, it returns the first that it finds.
func solveSerially(m *roadMap) path {
	s := &serialSearch{roadMap: m, cost: math.MaxInt}
	s.explore(m.start())
	return s.best
}

// A serialSearch holds the best tour so far, and its length.
type serialSearch struct {
	*roadMap
	best path
	cost int
}

// explore searches all the tours that start with p.
func (s *serialSearch) explore(p path) {
	if p.atLeast >= s.cost {
		return
	}
	if p.isTour() {
		s.best, s.cost = p, p.atLeast
		return
	}
	var buf [maxCities]path
	for _, next := range s.extend(p, s.cost, buf[:0]) {
		s.explore(next)
	}
}

// solve returns the same tour as solveSerially, at any number of workers. Minimize supplies a Bound, which
// replaces the best and cost fields of the serial search.
func solve(ctx context.Context, m *roadMap) (path, error) {
	tour, _, _, err := specmv.Minimize(ctx, math.MaxInt, func(ctx context.Context, best *specmv.Bound[int, path]) error {
		_, err := explore(ctx, &search{m, best}, m.start())
		return err
	})
	return tour, err
}

// A search is the state that all branches of the parallel search share.
type search struct {
	*roadMap
	best *specmv.Bound[int, path]
}

// nothing is the result of a branch. A branch returns no value, because it offers its tours to the Bound.
type nothing struct{}

// explore is the parallel form of serialSearch.explore. Fold replaces the loop.
func explore(ctx context.Context, s *search, p path) (nothing, error) {
	cost := s.best.Cost(ctx)
	if p.atLeast >= cost {
		return nothing{}, nil
	}
	if p.isTour() {
		s.best.Offer(ctx, p.atLeast, p)
		return nothing{}, nil
	}
	var buf [maxCities]path // stays on the stack
	return plet.Fold(ctx, s, s.extend(p, cost, buf[:0]), explore, func(_, _ nothing) nothing { return nothing{} })
}
