package main

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/dpll/sat"
)

// sleepers returns a search that visits two nodes on each of atOnce goroutines, and then thenAlone more on one.
// Each goroutine starts a little after the one before.
func sleepers(atOnce, thenAlone int) simulatedSearch {
	return func(_ context.Context, _ int, visit func()) (int, error) {
		var wg sync.WaitGroup
		for i := range atOnce {
			wg.Go(func() {
				time.Sleep(time.Duration(i))
				visit()
				visit()
			})
		}
		wg.Wait()
		for range thenAlone {
			visit()
		}
		return 1, nil
	}
}

func TestSimulationRefusesMoreNodesThanCores(t *testing.T) {
	_, err := simulate(sleepers(5, 0), 4, 1)
	assert.EqualError(t, err, "5.00 nodes ran at once on average, on 4 cores")
}

func TestSimulationReportsThePeak(t *testing.T) {
	run, err := simulate(sleepers(5, 6), 4, 1)
	require.NoError(t, err)
	assert.Equal(t, 5, run.peak)
	assert.InDelta(t, 2, run.busy(), 0.001)
}

func TestOneSimulatedCoreIsAsFastAsPlainGo(t *testing.T) {
	f := sat.Satisfiable(75, 1, 0)[0]
	search := simulatedSATSearches(f.Formula, nil)[tarai]
	run, err := simulate(search, 1, checksum(f.Model, true))
	require.NoError(t, err)
	assert.Equal(t, time.Duration(f.Nodes)*nodeTime, run.elapsed)
	assert.Equal(t, 1, run.peak)

	_, err = simulate(search, 1, 0)
	assert.ErrorContains(t, err, "wrong answer")
}

func TestErrgroupFindsTheLeftmostModelAtAnyCut(t *testing.T) {
	for _, f := range sat.Satisfiable(75, 5, 0) {
		for name, search := range simulatedSATSearches(f.Formula, []int{0, 3, 75}) {
			_, err := simulate(search, 8, checksum(f.Model, true))
			assert.NoError(t, err, "%s, seed %d", name, f.Seed)
		}
	}
}

func TestSeriesShowsItsTotalAndItsRanges(t *testing.T) {
	s := series{
		{"short", results{plain1: {1e6}, tarai2: {4e6}}},
		{"slow", results{plain1: {2e6}, tarai2: {2.5e6}}},
		{"fast", results{plain1: {17e6}, tarai2: {3.5e6}}},
	}
	total := row{"all", "3", "20.0 ms", "2.00x", "0.800x to 4.86x", "0.250x"}
	assert.Equal(t, []row{total}, new(bench).seriesRows("all", s, tarai2))

	rows := (&bench{instances: true}).seriesRows("all", s, tarai2)
	require.Len(t, rows, 4)
	assert.Equal(t, total, rows[0])
	assert.Equal(t, row{"slow", none, "2.00 ms", "0.800x", none, none}, rows[2])
}
