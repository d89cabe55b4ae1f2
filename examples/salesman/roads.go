package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// maxCities is how many fit in a path.
const maxCities = 16

// roadMap lists the roads out of each city, shortest first. Lengths are whole
// numbers, since rounding could make a lower bound exceed the length of a tour.
type roadMap struct{ roads [][]road }

type road struct{ to, length int }

// randomMap scatters cities over a square.
func randomMap(cities int, seed uint64) *roadMap {
	r, places := rand.New(rand.NewPCG(seed, 0)), make([][2]float64, cities)
	for i := range places {
		places[i] = [2]float64{1000 * r.Float64(), 1000 * r.Float64()}
	}
	m := &roadMap{roads: make([][]road, cities)}
	for from, a := range places {
		for to, b := range places {
			if to != from {
				m.roads[from] = append(m.roads[from], road{to, int(math.Hypot(a[0]-b[0], a[1]-b[1]))})
			}
		}
		slices.SortStableFunc(m.roads[from], func(x, y road) int { return cmp.Compare(x.length, y.length) })
	}
	return m
}

// path is the start of a tour from city 0. It is a small value, so each branch of a search has its own.
type path struct {
	order     uint64 // four bits for each city that it has gone to; the latest are the lowest
	unvisited uint   // a bit for each city, and for city 0 until the path has returned there
	// atLeast is the path's length, plus the shortest road out of each city that it has yet to
	// leave. No tour that starts with the path is shorter.
	atLeast int
}

func (m *roadMap) start() path {
	p := path{unvisited: 1<<len(m.roads) - 1}
	for _, roads := range m.roads {
		p.atLeast += roads[0].length
	}
	return p
}

func (p path) isTour() bool { return p.unvisited == 0 }

// extend appends to buf the paths that go one city further than p, nearest first, and may be shorter than limit.
func (m *roadMap) extend(p path, limit int, buf []path) []path {
	roads := m.roads[p.order%maxCities]
	for _, r := range roads {
		atLeast := p.atLeast + r.length - roads[0].length
		if atLeast >= limit {
			break
		}
		if p.unvisited&(1<<r.to) != 0 && (r.to != 0 || p.unvisited == 1) {
			buf = append(buf, path{p.order*maxCities + uint64(r.to), p.unvisited &^ (1 << r.to), atLeast})
		}
	}
	return buf
}

// cities lists those of a tour, from city 0 and back.
func (m *roadMap) cities(tour path) []int {
	cities := make([]int, len(m.roads)+1)
	for i := len(m.roads); i > 0; i-- {
		cities[i], tour.order = int(tour.order%maxCities), tour.order/maxCities
	}
	return cities
}
