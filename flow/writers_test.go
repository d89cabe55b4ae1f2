package flow_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/future"
)

// nest has each of n tasks make a collection and start the next as its writer. The last writes them all.
func nest(tb testing.TB, n int) {
	var made []*numbers
	var next func(ctx context.Context) error
	next = func(ctx context.Context) (err error) {
		if len(made) < n {
			made = append(made, flow.NewCollection[int, int]("c"))
			flow.Go(ctx, "next", next, made[len(made)-1])
			return nil
		}
		for i, c := range made {
			err = errors.Join(err, c.Put(ctx, 0, i))
		}
		flow.Compute(ctx, "check", func(ctx context.Context) (int, error) {
			for i, c := range made {
				if values, err := flow.Sorted(ctx, c); err != nil || len(values) != 1 || values[0] != i {
					return 0, fmt.Errorf("collection %d has %v: %w", i, values, err)
				}
			}
			return 0, nil
		})
		return err
	}
	require.NoError(tb, flow.Run(tb.Context(), next))
}

func TestATaskSharesWhatItInheritsWithoutCopyingIt(t *testing.T) {
	allocated := func(n int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		nest(t, n)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	assert.Less(t, allocated(5000), 20*allocated(500))
}

func BenchmarkNestedCollections(b *testing.B) {
	for _, n := range []int{2_000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				nest(b, n)
			}
		})
	}
}

func TestAForEachThatFeedsItselfKeepsItsOtherCollectionsOpen(t *testing.T) {
	for range 50 {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			c, seen := flow.NewCollection[int, int]("c"), flow.NewCollection[int, int]("seen")
			flow.ForEach(ctx, c, func(ctx context.Context, k, _ int) error {
				if k < 9 {
					_ = c.Put(ctx, k+1, 0)
				}
				return seen.Put(ctx, k, k)
			}, c, seen, c)
			fill(ctx, c, 1)
			all, err := seen.All(ctx)
			assert.Len(t, all, 10)
			return err
		}))
	}
}

func TestAPutThatOutlivesItsTaskIsAnError(t *testing.T) {
	_, err := runInFakeTime(t, func(ctx context.Context) error {
		s, late := flow.NewStream[int, int]("s", 1), make(chan *future.Future[int], 1)
		flow.Go(ctx, "writer", func(ctx context.Context) error {
			err := s.Put(ctx, 0, 0)
			put := future.Go(ctx, func(ctx context.Context) (int, error) { return 0, s.Put(ctx, 1, 1) })
			synctest.Wait() // until it waits for room
			late <- put
			return err
		}, s)
		put := <-late
		synctest.Wait() // until the writer has ended
		flow.ForEach(ctx, s, func(context.Context, int, int) error { return nil })
		_, err := put.Read(ctx)
		return err
	})
	assert.ErrorContains(t, err, "is not one of its writers")
}
