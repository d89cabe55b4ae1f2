package flow_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/flow"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type numbers = flow.Collection[int, int]

var errEnough = errors.New("enough")

// scaled returns the size for a test, which is smaller under -short.
func scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// fill starts a task that puts i*i at each i below n.
func fill(ctx context.Context, c *numbers, n int) {
	flow.Go(ctx, "fill", func(ctx context.Context) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = c.Put(ctx, i, i*i)
		}
		return err
	}, c)
}

func await[T any](v *flow.Var[T]) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := v.Get(ctx)
		return err
	}
}

func nextLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprint("dataflow_test.go:", line+1)
}

func TestASecondAssignmentNamesBothCallSitesEvenIfIgnored(t *testing.T) {
	var want flow.AssignmentError
	for name, main := range map[string]func(context.Context) error{
		"x": func(ctx context.Context) error {
			x := flow.NewVar[int]("x")
			want.First = nextLine()
			_ = x.Set(ctx, 1)
			want.Second = nextLine()
			_ = x.Set(ctx, 1)
			return nil
		},
		"c[7]": func(ctx context.Context) error {
			c := flow.NewCollection[int, int]("c")
			flow.Go(ctx, "twice", func(ctx context.Context) error {
				want.First = nextLine()
				_ = c.Put(ctx, 7, 1)
				want.Second = nextLine()
				_ = c.Put(ctx, 7, 2)
				return nil
			}, c)
			return nil
		},
	} {
		var got *flow.AssignmentError
		require.ErrorAs(t, flow.Run(t.Context(), main), &got)
		want.Name = name
		assert.Equal(t, want, *got)
	}
}

func TestACollectionClosesWhenItsLastWriterEnds(t *testing.T) {
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		c := flow.NewCollection[int, int]("c")
		fill(ctx, c, 2)
		flow.Go(ctx, "parent", func(ctx context.Context) error {
			flow.Go(ctx, "child", func(ctx context.Context) error {
				one, err := c.Get(ctx, 1)
				return errors.Join(err, c.Put(ctx, 1e9, one))
			})
			return nil
		}, c)
		_, err := c.Get(ctx, 5)
		assert.ErrorIs(t, err, flow.ErrAbsent)
		all, err := c.All(ctx)
		assert.Equal(t, map[int]int{0: 0, 1: 1, 1e9: 1}, all)
		return err
	}))
}

func TestMisusesFailTheFlow(t *testing.T) {
	ignore := func(context.Context, int, int) error { return nil }
	for want, main := range map[string]func(context.Context, *numbers){
		"is not one of its writers": func(ctx context.Context, c *numbers) { _ = c.Put(ctx, 0, 0) },
		"may have closed since": func(ctx context.Context, c *numbers) {
			fill(ctx, c, 1)
			_, _ = c.Get(ctx, 0)
			fill(ctx, c, 0)
		},
		"only one ForEach": func(ctx context.Context, _ *numbers) {
			s := flow.NewStream[int, int]("s", 1)
			fill(ctx, s, 1)
			flow.ForEach(ctx, s, ignore)
			flow.ForEach(ctx, s, ignore)
		},
		"c is given a writer": func(ctx context.Context, c *numbers) {
			step := flow.NewStep("step", func(context.Context, int) error { return nil }, c)
			step.Put(ctx, 0)
			flow.Go(ctx, "stranger", func(ctx context.Context) error {
				step.Put(ctx, 0) // had it been first, it would have been refused
				return nil
			})
		},
	} {
		assert.ErrorContains(t, flow.Run(t.Context(), func(ctx context.Context) error {
			main(ctx, flow.NewCollection[int, int]("c"))
			return nil
		}), want)
	}
	assert.PanicsWithValue(t, "tarai: Var.Get needs the context of a task of flow.Run", func() { _ = await(flow.NewVar[int]("x"))(t.Context()) })
}

func TestForEachStartsBeforeTheCollectionCloses(t *testing.T) {
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		c, seen := flow.NewCollection[int, int]("c"), flow.NewVar[int]("seen")
		flow.Go(ctx, "writer", func(ctx context.Context) error {
			flow.ForEach(ctx, c, func(ctx context.Context, _, v int) error { return seen.Set(ctx, v) })
			return errors.Join(c.Put(ctx, 0, 1), await(seen)(ctx))
		}, c)
		return nil
	}))
}

func TestForEachMayFeedWhatItReads(t *testing.T) {
	for range 50 {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			c := flow.NewCollection[int, int]("tree")
			flow.ForEach(ctx, c, func(ctx context.Context, k, _ int) error {
				if k >= 31 {
					return nil
				}
				return errors.Join(c.Put(ctx, 2*k+1, 0), c.Put(ctx, 2*k+2, 0))
			}, c)
			fill(ctx, c, 1)
			all, err := c.All(ctx)
			assert.Len(t, all, 63)
			return err
		}))
	}
}

func liveBytes() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestAnEndlessStreamTakesBoundedMemory(t *testing.T) {
	const window, early = 8, 2_000
	late := scaled(40_000, 15_000)
	var before, after, handled atomic.Int64
	var still sync.Mutex // what is allocated during a collection would count as live
	require.ErrorIs(t, flow.Run(t.Context(), func(ctx context.Context) error {
		s := flow.NewStream[int, int]("s", window)
		flow.ForEach(ctx, s, func(_ context.Context, k, _ int) error {
			still.Lock()
			defer still.Unlock()
			switch handled.Add(1); k {
			case early:
				before.Store(liveBytes())
			case late:
				after.Store(liveBytes())
				return errEnough
			}
			return nil
		})
		flow.Go(ctx, "source", func(ctx context.Context) error {
			for i := 0; ; i++ {
				if err := s.Put(ctx, i, i); err != nil {
					return err
				} else if int64(i)-handled.Load() >= window {
					return errors.New("the window has overflowed")
				}
			}
		}, s)
		return nil
	}), errEnough)
	assert.Less(t, after.Load()-before.Load(), int64(4*(late-early)), "less than a word for each element")
}

func TestManyWritersShareASmallStream(t *testing.T) {
	n := scaled(5_000, 1_000)
	var handled atomic.Int64
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		c, s := flow.NewCollection[int, int]("c"), flow.NewStream[int, int]("s", 1)
		fill(ctx, c, n)
		flow.ForEach(ctx, c, s.Put, s)
		flow.ForEach(ctx, s, func(context.Context, int, int) error {
			handled.Add(1)
			return nil
		})
		return nil
	}))
	assert.EqualValues(t, n, handled.Load())
}

// chain starts n tasks that each wait for the one before, and sets the first value only when all have begun.
func chain(tb testing.TB, n int) {
	require.NoError(tb, flow.Run(tb.Context(), func(ctx context.Context) error {
		first, all := flow.NewVar[int]("first"), flow.NewVar[int]("all have begun")
		var begun atomic.Int64
		last := first
		for range n {
			previous := last
			last = flow.Compute(ctx, "link", func(ctx context.Context) (int, error) {
				if begun.Add(1) == int64(n) {
					_ = all.Set(ctx, 0)
				}
				v, err := previous.Get(ctx)
				return v + 1, err
			})
		}
		err := errors.Join(await(all)(ctx), first.Set(ctx, 0))
		v, _ := last.Get(ctx)
		assert.Equal(tb, n, v)
		return err
	}))
}

// There are more waiting tasks than the 2,000 extra workers that a scheduler may start.
func TestManyPendingTasks(t *testing.T) { chain(t, scaled(10_000, 2_500)) }

func BenchmarkPending(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				chain(b, n)
			}
		})
	}
}

func TestTheFirstFailureEndsTheRunInTheSameWay(t *testing.T) {
	run := func(ctx context.Context, fail func() error) error {
		return flow.Run(ctx, func(ctx context.Context) error {
			c := flow.NewCollection[int, int]("c")
			flow.Go(ctx, "culprit", func(context.Context) error { return fail() }, c)
			_, err := c.All(ctx)
			assert.Error(t, err, "what a failed task was writing must not close")
			return err
		})
	}
	assert.EqualError(t, run(t.Context(), func() error { return errEnough }), "flow: culprit: enough")
	assert.PanicsWithValue(t, 42, func() { _ = run(t.Context(), func() error { panic(42) }) })

	returned := make(chan bool)
	go func() {
		defer close(returned)
		_ = run(t.Context(), func() error { runtime.Goexit(); return nil })
		returned <- true
	}()
	assert.False(t, <-returned)

	for range 100 {
		ctx, cancel := context.WithCancelCause(t.Context())
		assert.ErrorIs(t, run(ctx, func() error { cancel(errEnough); return nil }), errEnough)
	}
}
