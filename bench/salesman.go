package main

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/plet"
)

// salesmanLoad solves the travelling salesman by depth-first branch and bound, nearest city first. The size is
// the number of cities, and the grain is errgroup's cut-off. The answer is the sum of the shortest tours of
// several seeded instances, which are solved one after the other.
var salesmanLoad = &workload{
	name: "salesman", title: "travelling salesman", unit: "serial node", full: 12, tiny: 7, grain: 1,
	units: func(n int) (nodes int) {
		for _, m := range roadMaps(n) {
			best := noTour
			nodes += m.countNodes(m.start(), &best)
		}
		return nodes
	},
	variants: []variant{
		salesmanVariant(plain, func(_ context.Context, m *roadMap, _ int) (int, error) {
			s := serialSalesman{m, noTour}
			s.search(m.start())
			return s.best, nil
		}),
		salesmanVariant(tarai, func(ctx context.Context, m *roadMap, _ int) (int, error) {
			return salesmanTarai(ctx, &sharedSalesman{m, newAtomicBound(noTour)}, m.start())
		}),
		salesmanVariant("Tarai, pruning before the fork", func(ctx context.Context, m *roadMap, _ int) (int, error) {
			return salesmanPruning(ctx, &sharedSalesman{m, newAtomicBound(noTour)}, m.start())
		}),
		salesmanVariant(tunedErrgroup, func(_ context.Context, m *roadMap, cutOff int) (int, error) {
			s := sharedSalesman{m, newAtomicBound(noTour)}
			var g errgroup.Group
			g.SetLimit(runtime.GOMAXPROCS(0))
			s.split(&g, m.start(), cutOff)
			err := g.Wait()
			return s.best.get(), err
		}),
	},
}

const (
	maxCities         = 16
	salesmanInstances = 8
	mapWidth          = 10_000
	noTour            = math.MaxInt32
)

func salesmanVariant(name string, solve func(context.Context, *roadMap, int) (int, error)) variant {
	return variant{name: name, setUp: func(n, cutOff int) job {
		maps := roadMaps(n)
		return func(ctx context.Context, _ *meter) (int, error) {
			return sumOver(maps, func(m *roadMap) (int, error) { return solve(ctx, m, cutOff) })
		}
	}}
}

// roadMap is an instance. Tours start and end at city 0.
type roadMap struct {
	cities   int
	distance [maxCities][maxCities]int32
	nearest  [maxCities][]uint8 // the other cities, nearest first
}

func roadMaps(cities int) (maps []*roadMap) {
	for seed := range uint64(salesmanInstances) {
		maps = append(maps, newRoadMap(cities, seed))
	}
	return maps
}

// newRoadMap scatters cities over a square.
func newRoadMap(cities int, seed uint64) *roadMap {
	at := func(city int) (x, y float64) {
		h := hash(seed*maxCities + uint64(city))
		return float64(h % mapWidth), float64(h >> 32 % mapWidth)
	}
	m := &roadMap{cities: cities}
	for a := range cities {
		for b := range cities {
			ax, ay := at(a)
			bx, by := at(b)
			m.distance[a][b] = int32(math.Hypot(ax-bx, ay-by))
			if a != b {
				m.nearest[a] = append(m.nearest[a], uint8(b))
			}
		}
		slices.SortStableFunc(m.nearest[a], func(b, c uint8) int { return cmp.Compare(m.distance[a][b], m.distance[a][c]) })
	}
	return m
}

// path is the start of a tour.
type path struct {
	unvisited uint16 // a bit for each city
	last      uint8
	// atLeast is the path's length, plus the shortest road out of each city that it has yet to leave.
	atLeast int32
}

func (m *roadMap) shortestRoad(city uint8) int32 { return m.distance[city][m.nearest[city][0]] }

func (m *roadMap) start() path {
	p := path{unvisited: 1<<m.cities - 2}
	for city := range m.cities {
		p.atLeast += m.shortestRoad(uint8(city))
	}
	return p
}

func (p path) lacks(city uint8) bool { return p.unvisited&(1<<city) != 0 }

func (p path) mayBeat(best int) bool { return int(p.atLeast) < best }

func (m *roadMap) visit(p path, city uint8) path {
	return path{p.unvisited &^ (1 << city), city, p.atLeast + m.distance[p.last][city] - m.shortestRoad(p.last)}
}

// tourLength returns the length of the tour that closes p, which must have visited every city.
func (m *roadMap) tourLength(p path) int { return int(m.visit(p, 0).atLeast) }

type serialSalesman struct {
	*roadMap
	best int
}

func (s *serialSalesman) search(p path) {
	if p.unvisited == 0 {
		s.best = min(s.best, s.tourLength(p))
		return
	}
	for _, city := range s.nearest[p.last] {
		if p.lacks(city) {
			if next := s.visit(p, city); next.mayBeat(s.best) {
				s.search(next)
			}
		}
	}
}

// countNodes counts the paths whose bound the serial search works out.
func (m *roadMap) countNodes(p path, best *int) int {
	if p.unvisited == 0 {
		*best = min(*best, m.tourLength(p))
	}
	nodes := 1
	if p.mayBeat(*best) {
		for _, next := range m.children(p, nil) {
			nodes += m.countNodes(next, best)
		}
	}
	return nodes
}

// children appends to buf the paths that have one more city than p.
func (m *roadMap) children(p path, buf []path) []path {
	for _, city := range m.nearest[p.last] {
		if p.lacks(city) {
			buf = append(buf, m.visit(p, city))
		}
	}
	return buf
}

type sharedSalesman struct {
	*roadMap
	best *atomicBound
}

// salesmanTarai returns the shortest tour that it finds. It forks for every child, even one
// that is pruned at once.
func salesmanTarai(ctx context.Context, s *sharedSalesman, p path) (int, error) {
	if !p.mayBeat(s.best.get()) {
		return noTour, nil
	}
	if p.unvisited == 0 {
		return s.best.lower(s.tourLength(p)), nil
	}
	var buf [maxCities]path
	return plet.Fold(ctx, s, s.children(p, buf[:0]), salesmanTarai, shorter)
}

// salesmanPruning forks only for the children that may beat the best tour so far.
func salesmanPruning(ctx context.Context, s *sharedSalesman, p path) (int, error) {
	if p.unvisited == 0 {
		return s.best.lower(s.tourLength(p)), nil
	}
	children, best := make([]path, 0, maxCities), s.best.get()
	for _, city := range s.nearest[p.last] {
		if p.lacks(city) {
			if next := s.visit(p, city); next.mayBeat(best) {
				children = append(children, next)
			}
		}
	}
	if len(children) == 0 {
		return noTour, nil
	}
	return plet.Fold(ctx, s, children, salesmanPruning, shorter)
}

func shorter(a, b int) int { return min(a, b) }

// split starts a goroutine for each path that extends p by the given number of cities.
func (s *sharedSalesman) split(g *errgroup.Group, p path, more int) {
	if more == 0 {
		g.Go(func() error {
			s.search(p)
			return nil
		})
		return
	}
	for _, next := range s.children(p, nil) {
		if next.mayBeat(s.best.get()) {
			s.split(g, next, more-1)
		}
	}
}

// search is the serial search with a shared bound.
func (s *sharedSalesman) search(p path) {
	if p.unvisited == 0 {
		s.best.lower(s.tourLength(p))
		return
	}
	for _, city := range s.nearest[p.last] {
		if p.lacks(city) {
			if next := s.visit(p, city); next.mayBeat(s.best.get()) {
				s.search(next)
			}
		}
	}
}
