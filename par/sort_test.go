package par_test

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

var patterns = map[string]func(rng *rand.Rand, i, n int) int{
	"random":           func(rng *rand.Rand, _, _ int) int { return rng.Int() },
	"few values":       func(rng *rand.Rand, _, _ int) int { return rng.IntN(5) },
	"mostly one value": func(rng *rand.Rand, i, _ int) int { return max(0, rng.IntN(100)-95) * (i - 1000) },
	"equal":            func(*rand.Rand, int, int) int { return 7 },
	"sorted":           func(_ *rand.Rand, i, _ int) int { return i / 3 },
	"reversed":         func(_ *rand.Rand, i, _ int) int { return -i / 3 },
	"nearly sorted":    func(rng *rand.Rand, i, _ int) int { return i + rng.IntN(4) },
	"least last":       func(_ *rand.Rand, i, n int) int { return (i + 1) % n },
	"a few astray": func(rng *rand.Rand, i, n int) int {
		if rng.IntN(n) < 4 {
			return rng.IntN(n)
		}
		return i
	},
	"a few astray, reversed": func(rng *rand.Rand, i, n int) int { return max(rng.IntN(n)-n+4, 0)*n/5 - i },
	"sorted, with a tail":    func(rng *rand.Rand, i, n int) int { return i/3 - rng.IntN(n)*max(0, i-n*9/10) },
	"two sorted halves":      func(_ *rand.Rand, i, n int) int { return i % (n/2 + 1) / 20 },
	"organ pipe":             func(_ *rand.Rand, i, n int) int { return min(i, n-i) },
	"saw":                    func(_ *rand.Rand, i, _ int) int { return i % 101 },
}

func drawInts(t *rapid.T, n int) []int {
	pattern := patterns[rapid.SampledFrom(slices.Sorted(maps.Keys(patterns))).Draw(t, "pattern")]
	rng, xs := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), make([]int, n)
	for i := range xs {
		xs[i] = pattern(rng, i, n)
	}
	return xs
}

func requireSorts[E cmp.Ordered](ctx context.Context, t require.TestingT, xs []E) {
	want := slices.Sorted(slices.Values(xs))
	require.NoError(t, par.Sort(ctx, xs))
	require.Zero(t, slices.Compare(want, xs))
}

func TestSortAgreesWithSlices(t *testing.T) {
	check(t, 12_000, func(t *rapid.T, ctx context.Context, n int) {
		ints, odd := drawInts(t, n), rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1), 0}).Draw(t, "odd")
		floats, names := make([]float64, n), make([]string, n)
		for i, x := range ints {
			if floats[i], names[i] = float64(x), strconv.Itoa(x); i%1000 == 17 {
				floats[i] = odd
			}
		}
		requireSorts(ctx, t, ints)
		requireSorts(ctx, t, floats)
		requireSorts(ctx, t, names)
	})
}

type record struct{ key, index int }

func byKey(a, b record) int { return cmp.Compare(a.key, b.key) }

// lessOnly is no valid comparison, but package slices accepts it.
func lessOnly(a, b record) int { return min(byKey(a, b), 0) }

func TestSortFuncsAreRepeatableAndStable(t *testing.T) {
	check(t, 12_000, func(t *rapid.T, ctx context.Context, n int) {
		var input []record
		for i, key := range drawInts(t, n) {
			input = append(input, record{key, i})
		}
		want, stable, unstable, alone := slices.SortedStableFunc(slices.Values(input), byKey), slices.Clone(input), slices.Clone(input), input
		compare := rapid.SampledFrom([]func(a, b record) int{byKey, lessOnly}).Draw(t, "compare")
		require.NoError(t, par.SortStableFunc(ctx, stable, compare))
		require.True(t, slices.Equal(want, stable))

		require.NoError(t, par.SortFunc(ctx, unstable, compare))
		require.True(t, slices.IsSortedFunc(unstable, byKey))
		_, err := sched.Run(ctx, func(ctx context.Context) (int, error) { return 0, par.SortFunc(ctx, alone, byKey) }, sched.Workers(1))
		require.NoError(t, err)
		require.True(t, slices.Equal(alone, unstable), "ties went another way on one worker")
		slices.SortFunc(unstable, func(a, b record) int { return cmp.Or(byKey(a, b), a.index-b.index) })
		require.True(t, slices.Equal(want, unstable))
	})
}

func TestALongSliceIsPartitionedInParallel(t *testing.T) {
	const n = 1<<21 + 12_345
	rng, xs := rand.New(rand.NewPCG(1, 2)), make([]uint8, n)
	var counts [256]int
	for i := range xs {
		xs[i] = uint8(rng.IntN(8) * (i >> 19))
		counts[xs[i]]++
	}
	samples := func(xs []uint8) (counts [256]int) {
		for _, x := range xs {
			counts[x]++
		}
		return counts
	}
	ctx, flag := abort.WithFlag(t.Context())
	var comparisons atomic.Int32
	require.Equal(t, abort.ErrAborted, par.SortFunc(ctx, xs, func(a, b uint8) int {
		if comparisons.Load() < 100_000 && comparisons.Inc() == 100_000 {
			flag.Raise()
		}
		return cmp.Compare(a, b)
	}))
	require.NoError(t, par.Sort(t.Context(), xs))
	require.True(t, slices.IsSorted(xs))
	require.Equal(t, counts, samples(xs))
}

// The adversary of McIlroy's "A Killer Adversary for Quicksort" fixes each value as late as
// it can, so that every pivot turns out to be among the least.
func TestBadPivotsDoNotMakeItQuadratic(t *testing.T) {
	const n, unknown = 30_000, math.MaxInt
	values, known, candidate, comparisons := slices.Repeat([]int{unknown}, n), 2, 0, 0
	values[0], values[1] = 1, 0 // so that it looks neither sorted nor reversed
	xs := upTo(n)
	_, err := sched.Run(t.Context(), func(ctx context.Context) (int, error) {
		return 0, par.SortFunc(ctx, xs, func(a, b int) int {
			if comparisons++; values[a] == unknown && values[b] == unknown {
				if a == candidate {
					values[a] = known
				} else {
					values[b] = known
				}
				known++
			}
			if values[a] == unknown {
				candidate = a
			} else if values[b] == unknown {
				candidate = b
			}
			return cmp.Compare(values[a], values[b])
		})
	}, sched.Workers(1))
	require.NoError(t, err)
	require.True(t, slices.IsSortedFunc(xs, func(a, b int) int { return cmp.Compare(values[a], values[b]) }))
	require.Less(t, comparisons, 6*n*bits.Len(n))
}
