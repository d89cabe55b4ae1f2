package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tarai/tarai/par"
)

// These workloads sort floats. The Go peers have no sort, so only the native peers take part.
var (
	sortLoad       = newSort("sort", "sort, 200,000 floats", 200_000, 0, randomFloat)
	bigSort        = newSort("sort-random", "10 million random floats", 10_000_000, 0, randomFloat)
	presortedLoads = []*workload{
		newSort("sorted", "10 million sorted floats", 10_000_000, 0, func(i int) float64 { return float64(i) }),
		newSort("reversed", "10 million reversed floats", 10_000_000, 0, func(i int) float64 { return float64(-i) }),
		newSort("equal", "10 million equal floats", 10_000_000, 0, func(int) float64 { return 1 }),
	}
	smallSortLoads = []*workload{smallSort(10), smallSort(100), smallSort(1000), smallSort(10_000)}
	funcSortLoads  = []*workload{
		funcSort("func", "SortFunc", slices.SortFunc, par.SortFunc),
		funcSort("stable-func", "SortStableFunc", slices.SortStableFunc, par.SortStableFunc),
	}
)

func randomFloat(i int) float64 { return float64(hash(uint64(i))>>11) / (1 << 53) }

// smallSort sorts many different slices of length n, since the branch predictor would learn a single one.
func smallSort(n int) *workload {
	return newSort(fmt.Sprint("small-", n), fmt.Sprint(n, " random floats"), 100_000, n, randomFloat)
}

const funcSortLength = 3000

type compareFunc = func(a, b float64) int

// funcSort returns a workload for a sort that takes a comparison. title is the function's name in both slices
// and par.
func funcSort(name, title string, serial func([]float64, compareFunc), parallel func(context.Context, []float64, compareFunc) error) *workload {
	return &workload{
		name: name, title: title, unit: "item",
		full: 20 * funcSortLength, tiny: funcSortLength, grain: funcSortLength,
		variants: []variant{
			sortVariant(plain, randomFloat, func(_ context.Context, s []float64) error {
				serial(s, cmp.Compare)
				return nil
			}),
			sortVariant(tarai, randomFloat, func(ctx context.Context, s []float64) error { return parallel(ctx, s, cmp.Compare) }),
		},
	}
}

// newSort returns a workload that sorts n values in slices of the given length, or in one slice if length is 0.
func newSort(name, title string, n, length int, value func(i int) float64) *workload {
	return &workload{
		name: name, title: title, unit: "item", full: n, tiny: 5000, grain: length, natives: allNatives,
		variants: []variant{
			sortVariant(plain, value, func(_ context.Context, s []float64) error {
				slices.Sort(s)
				return nil
			}),
			sortVariant(tarai, value, par.Sort[[]float64]),
		},
	}
}

func sortVariant(name string, value func(int) float64, sort func(context.Context, []float64) error) variant {
	return variant{name: name, setUp: func(n, length int) job {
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
