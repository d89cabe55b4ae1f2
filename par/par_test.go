package par_test

import (
	"context"
	"errors"
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// check tries a property at random lengths and numbers of workers.
func check(t *testing.T, maxLength int, property func(t *rapid.T, ctx context.Context, n int)) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.OneOf(rapid.IntRange(0, 300), rapid.IntRange(maxLength/16, maxLength)).Draw(t, "length")
		_, _ = sched.Run(context.Background(), func(ctx context.Context) (int, error) {
			property(t, ctx, n)
			return 0, nil
		}, sched.Workers(rapid.SampledFrom([]int{1, 2, 3, 8, 64}).Draw(t, "workers")))
	})
}

func upTo(n int) []int {
	xs := make([]int, n)
	for i := range xs {
		xs[i] = i
	}
	return xs
}

type failedAt int

func (failedAt) Error() string { return "failed" }

// failure draws a function that fails at some items, the first of those, and its error.
func failure(t *rapid.T, n int) (fails func(i int) error, first int, err error) {
	first = min(n, rapid.IntRange(0, 2*n).Draw(t, "first failure")*7%(2*n+1))
	fails = func(i int) error {
		if i >= first && (i-first)%100 == 0 && i < n {
			return failedAt(i)
		}
		return nil
	}
	return fails, first, fails(first)
}

func TestForRunsEachItemOnce(t *testing.T) {
	check(t, 50_000, func(t *rapid.T, ctx context.Context, n int) {
		fails, first, want := failure(t, n)
		runs := make([]atomic.Int32, n)
		require.Equal(t, want, par.For(ctx, n, func(_ context.Context, i int) error {
			runs[i].Inc()
			return fails(i)
		}))
		for i := range runs {
			if got := runs[i].Load(); got > 1 || got == 0 && i <= first {
				t.Fatalf("item %d ran %d times", i, got)
			}
		}
	})
	require.NoError(t, par.For(t.Context(), -1, func(context.Context, int) error { return failedAt(0) }))
}

func TestMapAndFilterGiveTheSerialPrefix(t *testing.T) {
	check(t, 50_000, func(t *rapid.T, ctx context.Context, n int) {
		fails, first, want := failure(t, n)
		got, err := par.Map(ctx, upTo(n), func(_ context.Context, i int) (int, error) { return i, fails(i) })
		require.Equal(t, want, err)
		require.True(t, slices.Equal(upTo(first), got[:cap(got)]))

		every := rapid.IntRange(1, 20_000).Draw(t, "every")
		got, err = par.Filter(ctx, upTo(n), func(_ context.Context, i int) (bool, error) { return i%every == 0, fails(i) })
		require.Equal(t, want, err)
		require.True(t, slices.Equal(slices.DeleteFunc(upTo(first), func(i int) bool { return i%every != 0 }), got))
	})
}

func TestMapSeqGivesTheSerialPrefix(t *testing.T) {
	check(t, 2000, func(t *rapid.T, ctx context.Context, n int) {
		fails, first, want := failure(t, n)
		var got []int
		var last error
		for v, err := range par.MapSeq(ctx, slices.Values(upTo(n)), func(_ context.Context, i int) (int, error) { return i, fails(i) }) {
			require.NoError(t, last, "something was yielded after the error")
			if last = err; err == nil {
				got = append(got, v)
			}
		}
		require.Equal(t, want, last)
		require.True(t, slices.Equal(upTo(first), got))
	})
}

// affine is x → a·x + b. Composing them is associative, but not commutative.
type affine struct{ a, b uint64 }

func then(f, g affine) affine { return affine{f.a * g.a, f.b*g.a + g.b} }

func TestReduceAndScanKeepOrder(t *testing.T) {
	check(t, 50_000, func(t *rapid.T, ctx context.Context, n int) {
		xs, totals, total := make([]affine, n), make([]affine, n), affine{1, 0}
		for i := range xs {
			xs[i] = affine{uint64(2*i + 3), uint64(i)}
			total = then(total, xs[i])
			totals[i] = total
		}
		scanned, err := par.Scan(ctx, xs, then)
		require.NoError(t, err)
		require.True(t, slices.Equal(totals, scanned))

		fails, _, want := failure(t, n)
		got, err := par.Reduce(ctx, xs, func(_ context.Context, run []affine) (affine, error) {
			total := affine{1, 0}
			for _, x := range run {
				if err := fails(int(x.b)); err != nil {
					return total, err
				}
				total = then(total, x)
			}
			return total, nil
		}, then)
		if want != nil {
			total = affine{}
		}
		require.Equal(t, []any{total, want}, []any{got, err})
	})
}

func TestAnEndedContextRunsNothing(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(failedAt(7))
	xs := []int{2, 1}
	_, mapped := par.Map(ctx, xs, func(context.Context, int) (int, error) { panic("ran") })
	_, filtered := par.Filter(ctx, xs, func(context.Context, int) (bool, error) { panic("ran") })
	_, reduced := par.Reduce(ctx, xs, func(context.Context, []int) (int, error) { panic("ran") }, func(int, int) int { panic("ran") })
	_, scanned := par.Scan(ctx, xs, func(int, int) int { panic("ran") })
	compare := func(int, int) int { panic("ran") }
	errs := []error{
		mapped, filtered, reduced, scanned, par.For(ctx, 0, func(context.Context, int) error { panic("ran") }),
		par.Sort(ctx, xs), par.SortFunc(ctx, xs, compare), par.SortStableFunc(ctx, xs, compare),
	}
	for _, err := range par.MapSeq(ctx, func(func(int) bool) { panic("ran") }, func(context.Context, int) (int, error) { panic("ran") }) {
		errs = append(errs, err)
	}
	require.Equal(t, slices.Repeat([]error{failedAt(7)}, 9), errs)
	require.Equal(t, []int{2, 1}, xs)
}
