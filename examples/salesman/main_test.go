package main

import (
	"context"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/sched"
)

func (m *roadMap) length(from, to int) int {
	return m.roads[from][slices.IndexFunc(m.roads[from], func(r road) bool { return r.to == to })].length
}

// shortestRest tries every order of the cities that are left.
func (m *roadMap) shortestRest(from int, left []int) int {
	if len(left) == 0 {
		return m.length(from, 0)
	}
	best := math.MaxInt
	for i, to := range left {
		best = min(best, m.length(from, to)+m.shortestRest(to, slices.Concat(left[:i], left[i+1:])))
	}
	return best
}

func TestSerialTourIsAShortestOne(t *testing.T) {
	others := []int{1, 2, 3, 4, 5, 6, 7}
	for n := 2; n <= 8; n++ {
		m := randomMap(n, uint64(n))
		tour := solveSerially(m)
		cities, length := m.cities(tour), 0
		for i := range n {
			length += m.length(cities[i], cities[i+1])
		}
		assert.ElementsMatch(t, others[:n-1], cities[1:n])
		assert.Equal(t, length, tour.atLeast)
		assert.Equal(t, m.shortestRest(0, others[:n-1]), length)
	}
}

func TestParallelTourIsTheSerialOne(t *testing.T) {
	for seed := range uint64(8) {
		m := randomMap(11, seed)
		want := solveSerially(m)
		for _, workers := range []int{1, 2, 3, 8, 64} {
			got, err := sched.Run(t.Context(), func(ctx context.Context) (path, error) { return solve(ctx, m) }, sched.Workers(workers))
			require.NoError(t, err)
			require.Equal(t, want, got, "seed %d, %d workers", seed, workers)
		}
	}
}

func TestCompare(t *testing.T) {
	var out strings.Builder
	require.NoError(t, compare(t.Context(), &out, 5, 1, 2))
	assert.Regexp(t, `^serial +\[0( \d){4} 0\]  length \d+ .*\nparallel +\[0( \d){4} 0\]  length \d+ `, out.String())
	assert.ErrorContains(t, compare(t.Context(), io.Discard, maxCities+1, 1, 2), "-cities")
	assert.ErrorContains(t, compare(t.Context(), io.Discard, 5, 1, 0), "-workers")
}
