package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

const virtualSalesmanMethod = "The salesman's simulation is like that of DPLL. A node is a path that is not pruned, and Tarai " +
	"forks at each with `plet.Fold`. It must give the serial program's tour; errgroup, with an atomic bound, need give only its length."

// virtualSalesmanTarget measures roads in units of so many, so that a large unit makes many tours equally long.
func virtualSalesmanTarget(suffix string, unit int32) target {
	const cores = 16
	return target{name: "target/bound-virtual" + suffix, custom: func(b *bench) ([]line, error) {
		cities, count, cuts := 11, uint64(salesmanInstances), []int{2, 3, 4}
		if b.tiny {
			cities, count = salesmanLoad.tiny, 1
		}
		var s series
		for seed := b.seed; seed < b.seed+count; seed++ {
			in, err := simulateSalesman(newRoadMap(cities, seed).inUnitsOf(unit), cores, cuts)
			if err != nil {
				return nil, fmt.Errorf("the salesman of seed %d on %d virtual cores: %w", seed, cores, err)
			}
			in.title = fmt.Sprintf("seed %d, %s", seed, in.title)
			s = append(s, in)
		}
		title := fmt.Sprintf("The salesman with %d cities on a map %d wide, a simulation of %d cores", cities, mapWidth/unit, cores)
		ours, group := entrant{tarai, cores}, s.bestCut(cuts, cores)
		lines := seriesLines(title, s, ours, atLeast(12), table(title+": speed against plain Go.", s.speeds(
			speedColumn{tarai, plain1, ours}, speedColumn{workStealing, plain1, entrant{workStealing, cores}}, speedColumn{group.name, plain1, group},
		)))
		lines[0].method = virtualSalesmanMethod
		return lines, nil
	}}
}

func (m *roadMap) inUnitsOf(unit int32) *roadMap {
	for a := range m.cities {
		for b := range m.cities {
			m.distance[a][b] /= unit
		}
	}
	return m
}

func simulateSalesman(m *roadMap, cores int, cuts []int) (instance, error) {
	var shortest route
	nodes, length := 0, noTour
	m.walk(route{path: m.start()}, func() int { return length }, func(r route) {
		if nodes++; r.unvisited == 0 && m.tourLength(r.path) < length {
			shortest, length = r, m.tourLength(r.path)
		}
	})
	times := results{plain1: {float64(nodes) * float64(nodeTime)}}
	searches := map[string]virtualSearch{tarai: m.virtualMinimize(sched.Default), workStealing: m.virtualMinimize(sched.WorkStealing)}
	answers := map[string]int{tarai: shortest.checksum(), workStealing: shortest.checksum()}
	for _, depth := range cuts {
		searches[cutAt(depth)], answers[cutAt(depth)] = m.virtualErrgroup(depth), length
	}
	for name, search := range searches {
		run, err := simulate(search, cores, answers[name])
		if err != nil {
			return instance{}, fmt.Errorf("%s: %w", name, err)
		}
		times[entrant{name, cores}] = []float64{float64(run.elapsed)}
	}
	return instance{fmt.Sprint(nodes, " nodes"), times}, nil
}

// route is a path that knows the order of its cities.
type route struct {
	path
	order uint64 // a hash of it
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

func (m *roadMap) virtualMinimize(schedule sched.Schedule) virtualSearch {
	return func(ctx context.Context, cores int, visit func()) (int, error) {
		var search func(context.Context, *specmv.Bound[int, route], route) (struct{}, error)
		search = func(ctx context.Context, best *specmv.Bound[int, route], r route) (none struct{}, _ error) {
			if !r.mayBeat(best.Cost(ctx)) {
				return none, nil
			}
			if visit(); r.unvisited == 0 {
				best.Offer(ctx, m.tourLength(r.path), r)
			}
			return plet.Fold(ctx, best, m.extensions(r), search, neither)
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

// virtualErrgroup starts a goroutine for each route of so many roads, in order.
func (m *roadMap) virtualErrgroup(roads int) virtualSearch {
	return func(_ context.Context, cores int, visit func()) (int, error) {
		var g errgroup.Group
		g.SetLimit(cores)
		best, visit := newBound(noTour), multiplexed(cores, visit)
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
