package future_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
)

func one(context.Context) (int, error) { return 1, nil }

// leaves counts those of a Fibonacci tree, with a future at each branch.
func leaves(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return 1, nil
	}
	f := future.New(ctx, func(ctx context.Context) (int, error) { return leaves(ctx, n-2) })
	a, err := leaves(ctx, n-1)
	if err != nil {
		return 0, err
	}
	b, err := f.Read(ctx)
	return a + b, err
}

// boxedLeaves is leaves with results that are pointers.
func boxedLeaves(ctx context.Context, n int) (*int, error) {
	if n < 2 {
		return new(1), nil
	}
	f := future.New(ctx, func(ctx context.Context) (*int, error) { return boxedLeaves(ctx, n-2) })
	a, err := boxedLeaves(ctx, n-1)
	if err != nil {
		return nil, err
	}
	b, err := f.Read(ctx)
	if err != nil {
		return nil, err
	}
	*a += *b
	return a, nil
}

// boundLeaves is leaves with a binding in place of each future.
func boundLeaves(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return 1, nil
	}
	return plet.Plus(ctx, func(ctx context.Context, s *plet.Scope) (int, error) {
		v := plet.Bind(s, func(ctx context.Context) (int, error) { return boundLeaves(ctx, n-2) })
		a, err := boundLeaves(ctx, n-1)
		if err != nil {
			return 0, err
		}
		b, err := v.Get(ctx)
		return a + b, err
	})
}

// batches makes n futures, so many at a time, and passes each batch to finish, oldest first.
func batches(n, size int, start starter, finish func(context.Context, *future.Future[int]) error) func(context.Context) error {
	return func(ctx context.Context) error {
		futures := make([]*future.Future[int], size)
		for range n / size {
			for i := range futures {
				futures[i] = start(ctx, one)
			}
			for _, f := range futures {
				if err := finish(ctx, f); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

type starter = func(context.Context, func(context.Context) (int, error)) *future.Future[int]

func read(ctx context.Context, f *future.Future[int]) error {
	_, err := f.Read(ctx)
	return err
}

func abortIt(_ context.Context, f *future.Future[int]) error {
	f.Abort()
	return nil
}

// BenchmarkFutures reports the time for one future. Run it with -cpu 1,2.
func BenchmarkFutures(b *testing.B) {
	const depth, branches, many, few = 22, 28_656, 100_000, 1000
	for _, load := range []struct {
		name    string
		futures int
		run     func(context.Context) error
	}{
		{"tree", branches, func(ctx context.Context) error { _, err := leaves(ctx, depth); return err }},
		{"pointers", branches, func(ctx context.Context) error { _, err := boxedLeaves(ctx, depth); return err }},
		{"bindings", branches, func(ctx context.Context) error { _, err := boundLeaves(ctx, depth); return err }},
		{"read-each", many, batches(many, 1, future.New, read)},
		{"read-fours", many, batches(many, 4, future.New, read)},
		{"read-all", many, batches(many, many, future.New, read)},
		{"abort-each", many, batches(many, 1, future.New, abortIt)},
		{"abort-all", many, batches(many, many, future.New, abortIt)},
		{"Go", few, batches(few, 4, future.Go, read)},
		{"All", 4, func(ctx context.Context) error { _, err := future.All(ctx, one, one, one, one); return err }},
		{"Any", 4, func(ctx context.Context) error { _, err := future.Any(ctx, one, one, one, one); return err }},
		{"top-level", few, func(context.Context) error { return batches(few, 1, future.New, read)(context.Background()) }},
	} {
		b.Run(load.name, func(b *testing.B) {
			b.ReportAllocs()
			_, err := sched.Run(context.Background(), func(ctx context.Context) (_ int, err error) {
				for i := 0; i < b.N && err == nil; i++ {
					err = load.run(ctx)
				}
				return 0, err
			})
			require.NoError(b, err)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*load.futures), "ns/future")
		})
	}
}
