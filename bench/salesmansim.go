package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// inUnitsOf divides every distance by unit, in place, and returns m.
func (m *roadMap) inUnitsOf(unit int32) *roadMap {
	for a := range m.cities {
		for b := range m.cities {
			m.distance[a][b] /= unit
		}
	}
	return m
}

// simulateSalesman simulates each contender on one map, and also returns the number of nodes that the serial
// search visits. A node is a path that is not pruned. Tarai must give the serial program's tour, but errgroup,
// with its atomic bound, need give only the tour's length.
func simulateSalesman(m *roadMap, cores int, cuts []int) (_ results, nodes int, _ error) {
	var shortest route
	length := noTour
	m.walk(route{path: m.start()}, func() int { return length }, func(r route) {
		if nodes++; r.unvisited == 0 && m.tourLength(r.path) < length {
			shortest, length = r, m.tourLength(r.path)
		}
	})
	searches := map[string]simulatedSearch{tarai: m.simulatedMinimize(sched.Default), workStealing: m.simulatedMinimize(sched.WorkStealing)}
	answers := map[string]int{tarai: shortest.checksum(), workStealing: shortest.checksum()}
	for _, depth := range cuts {
		searches[cutAt(depth)], answers[cutAt(depth)] = m.simulatedErrgroup(depth), length
	}
	r, _, err := simulateAll(searches, cores, nodes, func(name string) int { return answers[name] })
	return r, nodes, err
}

// A route is a path that also records the order of its cities.
type route struct {
	path
	order uint64 // a hash of the cities, in order
}

func (r route) checksum() int { return int(r.order >> 34) }

func (m *roadMap) extensions(r route) (longer []route) {
	for _, p := range m.children(r.path, nil) {
		longer = append(longer, route{p, fold(r.order, uint64(p.last))})
	}
	return longer
}

// walk is the serial search. It calls visit on each route that may beat best.
func (m *roadMap) walk(r route, best func() int, visit func(route)) {
	if r.mayBeat(best()) {
		visit(r)
		for _, next := range m.extensions(r) {
			m.walk(next, best, visit)
		}
	}
}

func (m *roadMap) simulatedMinimize(schedule sched.Schedule) simulatedSearch {
	return func(ctx context.Context, cores int, visit func()) (int, error) {
		var search func(context.Context, *specmv.Bound[int, route], route) (struct{}, error)
		search = func(ctx context.Context, best *specmv.Bound[int, route], r route) (none struct{}, _ error) {
			if !r.mayBeat(best.Cost(ctx)) {
				return none, nil
			}
			if visit(); r.unvisited == 0 {
				best.Offer(ctx, m.tourLength(r.path), r)
			}
			return plet.Fold(ctx, best, m.extensions(r), search, mergeNothing)
		}
		return sched.Run(ctx, func(ctx context.Context) (int, error) {
			shortest, _, _, err := specmv.Minimize(ctx, noTour, func(ctx context.Context, best *specmv.Bound[int, route]) error {
				_, err := search(ctx, best, route{path: m.start()})
				return err
			})
			return shortest.checksum(), err
		}, sched.Workers(cores), sched.WithSchedule(schedule))
	}
}

// simulatedErrgroup starts a goroutine for each route with the given number of roads, in serial order.
func (m *roadMap) simulatedErrgroup(roads int) simulatedSearch {
	return func(_ context.Context, cores int, visit func()) (int, error) {
		var g errgroup.Group
		g.SetLimit(cores)
		best, visit := newAtomicBound(noTour), limitToCores(cores, visit)
		visitRoute := func(r route) {
			if visit(); r.unvisited == 0 {
				best.lower(m.tourLength(r.path))
			}
		}
		var split func(route, int)
		split = func(r route, more int) {
			if more == 0 {
				g.Go(func() error {
					m.walk(r, best.get, visitRoute)
					return nil
				})
			} else if r.mayBeat(best.get()) {
				visitRoute(r)
				for _, next := range m.extensions(r) {
					split(next, more-1)
				}
			}
		}
		split(route{path: m.start()}, roads)
		err := g.Wait()
		return best.get(), err
	}
}
