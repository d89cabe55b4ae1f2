package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tarai/tarai/par"
)

// The Go peers have no sort.
var (
	sortLoad   = newSort("sort", "sort, 200,000 floats", 200_000, 0, randomFloat)
	bigSort    = newSort("sort-random", "10 million random floats", 10_000_000, 0, randomFloat)
	sortProbes = []*workload{
		newSort("sorted", "10 million sorted floats", 10_000_000, 0, func(i int) float64 { return float64(i) }),
		newSort("reversed", "10 million reversed floats", 10_000_000, 0, func(i int) float64 { return float64(-i) }),
		newSort("equal", "10 million equal floats", 10_000_000, 0, func(int) float64 { return 1 }),
	}
	smallSortProbes = []*workload{smallSort(10), smallSort(100), smallSort(1000), smallSort(10_000)}
	funcSortProbes  = []*workload{
		funcSort("func", "SortFunc", slices.SortFunc, par.SortFunc),
		funcSort("stable-func", "SortStableFunc", slices.SortStableFunc, par.SortStableFunc),
	}
)

func randomFloat(i int) float64 { return float64(hash(uint64(i))>>11) / (1 << 53) }

// smallSort sorts many different slices, since a branch predictor would learn one.
func smallSort(n int) *workload {
	return newSort(fmt.Sprint("small-", n), fmt.Sprint(n, " random floats"), 100_000, n, randomFloat)
}

const funcSortLength = 3000

type compareFunc = func(a, b float64) int

// funcSort is titled with the name that the function has in both packages.
func funcSort(name, title string, serial func([]float64, compareFunc), parallel func(context.Context, []float64, compareFunc) error) *workload {
	return &workload{
		name: name, title: title, unit: "item",
		full: 20 * funcSortLength, tiny: funcSortLength, grain: funcSortLength,
		forms: []form{
			sortForm(plain, randomFloat, func(_ context.Context, s []float64) error {
				serial(s, cmp.Compare)
				return nil
			}),
			sortForm(tarai, randomFloat, func(ctx context.Context, s []float64) error { return parallel(ctx, s, cmp.Compare) }),
		},
	}
}

// newSort sorts n values in slices of the given length, or in one if that is 0.
func newSort(name, title string, n, length int, value func(i int) float64) *workload {
	return &workload{
		name: name, title: title, unit: "item", full: n, tiny: 5000, grain: length, natives: allNatives,
		forms: []form{
			sortForm(plain, value, func(_ context.Context, s []float64) error {
				slices.Sort(s)
				return nil
			}),
			sortForm(tarai, value, par.Sort[[]float64]),
		},
	}
}

func sortForm(name string, value func(int) float64, sort func(context.Context, []float64) error) form {
	return form{name: name, setUp: func(n, length int) job {
		s := make([]float64, n)
		if length == 0 {
			length = n
		}
		return func(ctx context.Context, m *meter) (int, error) {
			for i := range s {
				s[i] = value(i)
			}
			m.start()
			for part := range slices.Chunk(s, length) {
				if err := sort(ctx, part); err != nil {
					return 0, err
				}
			}
			m.stop()
			var sum uint64
			for _, x := range s {
				sum = fold(sum, math.Float64bits(x))
			}
			return int(sum >> 33), nil
		}
	}}
}
