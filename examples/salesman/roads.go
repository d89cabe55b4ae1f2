package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// maxCities is the most cities that fit in path.order.
const maxCities = 16

// A roadMap lists the roads out of each city, shortest first. Lengths are integers, because floating-point
// rounding could make a lower bound exceed the length of a tour.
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

// A path is the beginning of a tour that starts at city 0. It is a small value, so each branch of the search has
// its own copy.
type path struct {
	order     uint64 // the cities visited, four bits each, with the latest in the lowest bits
	unvisited uint   // a bit for each city still to visit; city 0 counts until the path returns there
	// atLeast is a lower bound on the length of any tour that starts with the path. It is the path's length,
	// plus the shortest road out of each city that the path has yet to leave.
	atLeast int
}

// start returns the path that is still at city 0.
func (m *roadMap) start() path {
	p := path{unvisited: 1<<len(m.roads) - 1}
	for _, roads := range m.roads {
		p.atLeast += roads[0].length
	}
	return p
}

func (p path) isTour() bool { return p.unvisited == 0 }

// extend appends to buf the paths that go one city further than p, nearest city first. It omits the paths whose
// lower bound is limit or more.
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

// cities lists the cities of a tour in order, beginning and ending with city 0.
func (m *roadMap) cities(tour path) []int {
	cities := make([]int, len(m.roads)+1)
	for i := len(m.roads); i > 0; i-- {
		cities[i], tour.order = int(tour.order%maxCities), tour.order/maxCities
	}
	return cities
}
