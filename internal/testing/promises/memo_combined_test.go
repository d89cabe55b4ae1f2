package promises

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests combine future.Memo with deep recursion, the profiler and limits.

func TestPromise26MemoRecursesDeeply(t *testing.T) {
	// Either way, the recursion takes more stack than Tarai lets one goroutine use.
	depth, level := sized(120_000, 5000), sized(call, bulky)
	if runtime.GOARCH == "wasm" {
		depth = 2000 // calls use the host's stack too, which is small
	}
	chain := func(bottom fnT) *memoT {
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
			if key == 0 {
				return bottom(ctx)
			}
			v, err := level(ctx, getting(m, key-1))
			return v + 1, err
		})
		return m
	}
	t.Run("to a value", func(t *testing.T) { requireGet(background, t, chain(value(0)), depth, depth) })
	t.Run("to an abort", func(t *testing.T) {
		ctx, flag := abort.WithFlag(background)
		_, err := chain(func(ctx ctxT) (int, error) {
			flag.Raise()
			return 0, abort.Check(ctx)
		}).Get(ctx, depth)
		require.Equal(t, abort.ErrAborted, err)
	})
	onWorkers(t, "speculation waits before it overflows", 2, func(t *testing.T, ctx ctxT) {
		meter := &stackMeter{bound: freeStack}
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) { return meter.level(ctx, getting(m, key+1)) })
		_, _, _, err := specmv.Let(ctx, after(moment, value(0)), never, getting(m, 0))
		require.NoError(t, err)
		meter.requireWaited(t)
	})
	onWorkers(t, "speculation resumes once needed work waits for its key", 2, func(t *testing.T, ctx ctxT) {
		m, calls := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) {
			return finite(2*freeStack, func(ctx ctxT, deeper fnT) (int, error) {
				if err := abort.Check(ctx); err != nil {
					return 0, err
				}
				return deeper(ctx)
			}, value(3))(ctx)
		})
		began := time.Now()
		v, _, _, err := specmv.Let(ctx, after(moment, getting(m, 0)), never, getting(m, 0))
		require.NoError(t, err)
		require.Equal(t, []any{3, moment, int32(1)}, []any{v, time.Since(began), calls.Load()})
	})
}

func TestMemoInAProfile(t *testing.T) {
	bubble(t, "a hit waits for its key", func(t *testing.T) {
		m, _ := newMemo(takes(tick))
		_, p, err := profile.Record(background, func(ctx ctxT) (int, error) {
			_, v, err := plet.Let2(ctx, getting(m, 1), func(ctx ctxT) (int, error) {
				defer time.Sleep(tick)
				return m.Get(ctx, 1)
			})
			return v, err
		}, profile.WithoutHeap())
		require.NoError(t, err)
		require.NoError(t, p.Check())
		require.InEpsilon(t, 2*tick, p.Totals().Span, 0.01)
	})
	t.Run("fine-grained keys", func(t *testing.T) {
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
			if key < 2 {
				return key, nil
			}
			return plet.Fold(ctx, m, []int{key - 1, key - 2}, getKey, func(a, b int) int { return (a + b) % 1000 })
		})
		v, p, err := profile.Record(background, getting(m, 1500))
		require.NoError(t, err)
		require.Zero(t, v, "the last three digits of Fibonacci numbers repeat every 1500")
		require.NoError(t, p.Check())
		_, err = p.Simulate(profile.Default, profile.Machine{Workers: 4})
		require.NoError(t, err)
	})
}

func TestMemoUnderLimits(t *testing.T) {
	bubble(t, "a key does not inherit the limit of its caller's context", func(t *testing.T) {
		var items gauge
		m, _ := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) {
			return 0, par.For(ctx, 4, func(ctx ctxT, _ int) error {
				_, err := items.sleep(ctx)
				return err
			})
		})
		run(8, func(ctx ctxT) { requireGet(sched.Limit(ctx, 1), t, m, 0, 0) })
		require.EqualValues(t, 4, items.peak.Load())
	})
	bubble(t, "waiters free the processors of a shared limit", func(t *testing.T) {
		limit := sched.NewSharedLimit(1)
		promise, resolve := future.NewPromise[int]()
		m, _ := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) { return promise.Read(ctx) })
		began := time.Now()
		var callers []*future.Future[int]
		for range 20 {
			callers = append(callers, future.New(limit.Context(background), getting(m, 0)))
		}
		require.True(t, read(t, future.New(limit.Context(background), after(moment, func(ctxT) (bool, error) { return resolve(3, nil), nil }))))
		for _, caller := range callers {
			require.Equal(t, 3, read(t, caller))
		}
		require.Less(t, time.Since(began), 10*moment)
	})
}
