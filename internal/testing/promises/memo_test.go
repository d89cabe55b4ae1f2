package promises

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// These tests are about future.Memo (promises 26 and 27). A caller is any caller of Get. A waiter is a caller
// that finds its key being computed by another.

type memoT = future.Memo[int, int]

// newMemo returns a table whose function is handed the table too, and a count of that function's calls.
func newMemo(fn func(ctx ctxT, m *memoT, key int) (int, error)) (m *memoT, calls *atomic.Int32) {
	calls = new(atomic.Int32)
	m = future.NewMemo(func(ctx ctxT, key int) (int, error) {
		calls.Inc()
		return fn(ctx, m, key)
	})
	return m, calls
}

func getKey(ctx ctxT, m *memoT, key int) (int, error) { return m.Get(ctx, key) }

func getting(m *memoT, key int) fnT { return func(ctx ctxT) (int, error) { return m.Get(ctx, key) } }

func requireGet(ctx ctxT, t *testing.T, m *memoT, key, want int) {
	t.Helper()
	got, err := m.Get(ctx, key)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

// takes returns a memo function that returns its key after d, unless its context ends first.
func takes(d time.Duration) func(ctxT, *memoT, int) (int, error) {
	return func(ctx ctxT, _ *memoT, key int) (int, error) {
		select {
		case <-time.After(d):
			return key, nil
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

// callerEndings are the ways in which a caller's context may end. Each runs ask, and ends its context after a tick.
var callerEndings = map[string]func(ctx ctxT, ask fnT){
	"discarded":       func(ctx ctxT, ask fnT) { _, _, _, _ = specmv.Let(ctx, after(tick, value(0)), never, ask) },
	"after a failure": func(ctx ctxT, ask fnT) { _, _, _ = plet.Let2(ctx, after(tick, failing(errLeft)), ask) },
	"the loser of an Or": func(ctx ctxT, ask fnT) {
		_, _ = plet.Or(ctx, func(ctx ctxT) (bool, error) {
			_, err := ask(ctx)
			return false, err
		}, after(tick, value(true)))
	},
	"future": func(ctx ctxT, ask fnT) {
		f := future.Go(ctx, ask)
		time.Sleep(tick)
		f.Abort()
		<-f.Done()
	},
	"flag": func(ctx ctxT, ask fnT) {
		ctx, flag := abort.WithFlag(ctx)
		time.AfterFunc(tick, flag.Raise)
		_, _ = ask(ctx)
	},
	"deadline": func(ctx ctxT, ask fnT) {
		ctx, cancel := context.WithTimeout(ctx, tick)
		defer cancel()
		_, _ = ask(ctx)
	},
	"deadline above a fork": func(_ ctxT, ask fnT) {
		ctx, cancel := context.WithTimeout(background, tick)
		defer cancel()
		_, _, _ = plet.Let2(ctx, after(tick/10, value(0)), ask)
	},
}

func TestPromise26MemoComputesOnce(t *testing.T) {
	atEveryWorkerCount(t, "many callers", func(t *testing.T, ctx ctxT) {
		m, calls := newMemo(takes(tick))
		require.NoError(t, par.For(ctx, 300, func(ctx ctxT, i int) error {
			got, err := m.Get(ctx, i%3)
			assert.Equal(t, i%3, got)
			return err
		}))
		require.EqualValues(t, 3, calls.Load())
	})
	t.Run("on the caller's goroutine, with its values and without its deadline", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(context.WithValue(background, key{}, 7), time.Hour)
		defer cancel()
		caller := goid.Get()
		m, _ := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) {
			_, hasDeadline := ctx.Deadline()
			assert.False(t, hasDeadline)
			assert.Equal(t, caller, goid.Get())
			return ctx.Value(key{}).(int), nil
		})
		requireGet(ctx, t, m, 0, 7)
	})
	t.Run("an error is remembered, unless it is a cancellation", func(t *testing.T) {
		errs := []error{errLeft, abort.ErrAborted, fmt.Errorf("inner: %w", context.DeadlineExceeded)}
		for i, wantCalls := range []int32{1, 2, 2} {
			m, calls := newMemo(func(ctxT, *memoT, int) (int, error) { return 0, errs[i] })
			for range 2 {
				_, err := m.Get(background, 0)
				require.Equal(t, errs[i], err)
			}
			require.Equal(t, wantCalls, calls.Load(), "%v", errs[i])
		}
	})
	bubble(t, "waiters share a time-out, and a result that is forgotten at once", func(t *testing.T) {
		for _, err := range []error{context.DeadlineExceeded, nil} {
			m, calls := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) { return after(tick, failing(err))(ctx) })
			m.SetLimit(1)
			var callers sync.WaitGroup
			for i := range 50 {
				callers.Go(func() {
					_, got := m.Get(background, i%10)
					assert.Equal(t, err, got)
				})
			}
			callers.Wait()
			require.EqualValues(t, 10, calls.Load())
		}
	})
	bubble(t, "the first caller's cause is not remembered", func(t *testing.T) {
		request, cancel := context.WithTimeoutCause(background, tick, errLeft)
		defer cancel()
		theirs := future.Go(request, untilAborted[int])
		m, _ := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) {
			if isClosed(theirs.Done()) {
				return 3, nil
			}
			return theirs.Read(ctx)
		})
		waiter := future.Go(background, after(tick/2, getting(m, 0)))
		_, err := m.Get(request, 0)
		require.Equal(t, errLeft, err)
		require.Equal(t, 3, read(t, waiter))
	})
	bubble(t, "a panic or Goexit reaches each caller in turn", func(t *testing.T) {
		m, _ := newMemo(func(_ ctxT, _ *memoT, key int) (int, error) {
			return after(tick, []fnT{panicking("boom"), exiting}[key])(nil)
		})
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() { assert.PanicsWithValue(t, "boom", func() { _, _ = m.Get(background, 0) }) })
			callers.Go(func() { assert.True(t, endsGoroutine(func() { _, _ = m.Get(background, 1) })) })
		}
		callers.Wait()
	})
	t.Run("a NaN is never found", func(t *testing.T) {
		m := future.NewMemo(func(_ ctxT, x float64) (bool, error) { return math.IsNaN(x), nil })
		got, err := m.Get(background, math.NaN())
		require.NoError(t, err)
		require.True(t, got)
		require.NotPanics(t, func() { m.SetLimit(1) }, "the table is still empty")
	})
}

func TestPromise26MemoSurvivesAbort(t *testing.T) {
	for name, end := range callerEndings {
		onWorkers(t, name+"/a waiter keeps the key going", 8, func(t *testing.T, ctx ctxT) {
			m, calls := newMemo(takes(10 * tick))
			waiter := future.Go(background, after(tick/2, getting(m, 5)))
			end(ctx, getting(m, 5))
			require.Equal(t, 5, read(t, waiter))
			require.EqualValues(t, 1, calls.Load())
		})
		onWorkers(t, name+"/with nobody left it is aborted, to any depth, and not remembered", 8, func(t *testing.T, ctx ctxT) {
			m, calls := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
				if key == 0 {
					_, _ = takes(10*tick)(ctx, m, key)
					return int(time.Now().Unix()), nil // a value that shows when the function stopped
				}
				_, v, err := plet.Let2(ctx, after(time.Duration(key%2), value(0)), getting(m, key-1))
				return v, err
			})
			began := time.Now()
			end(ctx, getting(m, 6))
			require.Equal(t, tick, time.Since(began))
			requireGet(ctx, t, m, 6, int(began.Add(11*tick).Unix()))
			require.EqualValues(t, 14, calls.Load())
		})
		onWorkers(t, name+"/a waiter leaves at once, and the key goes on", 8, func(t *testing.T, ctx ctxT) {
			m, calls := newMemo(takes(10 * tick))
			first, began := future.Go(background, getting(m, 5)), time.Now()
			synctest.Wait()
			end(ctx, getting(m, 5))
			require.Equal(t, tick, time.Since(began))
			require.Equal(t, 5, read(t, first))
			require.EqualValues(t, 1, calls.Load())
		})
		onWorkers(t, name+"/the last waiter to leave aborts it", 8, func(t *testing.T, ctx ctxT) {
			m, _ := newMemo(takes(time.Hour))
			later, cancel := context.WithTimeout(background, 3*tick)
			defer cancel()
			waiter, began := future.Go(later, after(tick/2, getting(m, 5))), time.Now()
			end(ctx, getting(m, 5))
			require.Equal(t, 3*tick, time.Since(began))
			<-waiter.Done()
		})
		onWorkers(t, name+"/only the inner key that is wanted goes on", 8, func(t *testing.T, ctx ctxT) {
			m, calls := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
				if key == 0 {
					return takes(10*tick)(ctx, m, 9)
				}
				return m.Get(ctx, 0)
			})
			waiter := future.Go(background, after(tick/2, getting(m, 0)))
			end(ctx, getting(m, 1))
			require.Equal(t, 9, read(t, waiter))
			requireGet(ctx, t, m, 1, 9)
			require.EqualValues(t, 3, calls.Load(), "key 1 twice, and key 0 once")
		})
	}
	onWorkers(t, "an endless key that only speculation wants does not hold up a join for ever", 8, func(t *testing.T, ctx ctxT) {
		m, _ := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) { return untilAborted[int](ctx) })
		began := time.Now()
		_, _, kept, err := specmv.Let(ctx, func(ctx ctxT) (int, error) {
			callerEndings["discarded"](ctx, getting(m, 0))
			return 0, nil
		}, never, after(tick/2, getting(m, 0)))
		require.NoError(t, err)
		require.False(t, kept)
		require.Less(t, time.Since(began), 3*tick)
	})
	onWorkers(t, "futures that the function leaves are aborted", 2, func(t *testing.T, ctx ctxT) {
		m := future.NewMemo(func(ctx ctxT, _ int) (*future.Future[int], error) { return future.Go(ctx, untilAborted[int]), nil })
		left, err := m.Get(ctx, 0)
		require.NoError(t, err)
		requireAborted(t, left)
	})
}

func TestPromise27MemoCycleIsAnError(t *testing.T) {
	const prefix = "tarai: a key of a memo table depends on itself: "
	ways := map[string]func(ctx ctxT, next fnT) (int, error){
		"directly": call,
		"a stolen operand": func(ctx ctxT, next fnT) (int, error) {
			_, v, err := plet.Let2(ctx, after(tick, value(0)), next)
			return v, err
		},
		"a future that is run by its reader": func(ctx ctxT, next fnT) (int, error) { return future.New(ctx, next).Read(ctx) },
		"a future that is read late": func(ctx ctxT, next fnT) (int, error) {
			return after(tick, future.Go(ctx, next).Read)(ctx)
		},
		"a detached future": func(ctx ctxT, next fnT) (int, error) { return future.Go(context.WithoutCancel(ctx), next).Read(ctx) },
		"All": func(ctx ctxT, next fnT) (int, error) {
			_, err := future.All(ctx, next)
			return 0, err
		},
		"a goroutine and a deadline": func(ctx ctxT, next fnT) (v int, err error) {
			ctx, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			var group sync.WaitGroup
			group.Go(func() { v, err = next(ctx) })
			group.Wait()
			return v, err
		},
	}
	for name, way := range ways {
		atEveryWorkerCount(t, name, func(t *testing.T, ctx ctxT) {
			m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) { return way(ctx, getting(m, key%3+1)) })
			_, err := m.Get(ctx, 0)
			require.ErrorIs(t, err, future.ErrCycle)
			require.EqualError(t, err, prefix+"1 -> 2 -> 3 -> 1")
		})
	}
	bubble(t, "entered from two calls, through two tables", func(t *testing.T) {
		var numbers *memoT
		names := future.NewMemo(func(ctx ctxT, _ string) (int, error) { return after(tick, getting(numbers, 1))(ctx) })
		askName := func(ctx ctxT) (int, error) { return names.Get(ctx, "a") }
		numbers, _ = newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) { return after(2*tick, askName)(ctx) })
		for _, f := range []*future.Future[int]{future.Go(background, askName), future.Go(background, getting(numbers, 1))} {
			_, err := f.Read(background)
			require.Regexp(t, "^"+prefix+"(a -> 1 -> a|1 -> a -> 1)$", err)
		}
	})
	t.Run("a long one shows its ends", func(t *testing.T) {
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) { return m.Get(ctx, (key+1)%1000) })
		_, err := m.Get(background, 0)
		require.Regexp(t, `: 0 -> 1 -> .* 15 -> \.\.\. \(968 more\) -> 984 -> .* 999 -> 0$`, err)
	})
	t.Run("through a context that is not the function's", func(t *testing.T) {
		m, _ := newMemo(func(_ ctxT, m *memoT, key int) (int, error) { return m.Get(background, 1-key) })
		_, err := m.Get(background, 0)
		require.EqualError(t, err, prefix+"0 -> ... -> 0")
	})
	onWorkers(t, "one that only discarded work has is no error", 8, func(t *testing.T, ctx ctxT) {
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
			if key == 1 {
				v, err := m.Get(ctx, 0)
				if err != nil {
					panic(err)
				}
				return v + 1, nil
			}
			v, _, _, err := specmv.Let(ctx, after(tick, value(5)), never, getting(m, 1))
			return v, err
		})
		waiter := future.Go(background, after(time.Microsecond, getting(m, 1)))
		requireGet(ctx, t, m, 0, 5)
		require.Equal(t, 6, read(t, waiter))
	})
	onWorkers(t, "one through a loser of Any is not remembered", 8, func(t *testing.T, ctx ctxT) {
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
			if key == 1 {
				return m.Get(ctx, 0)
			}
			return future.Any(ctx, after(tick, value(5)), getting(m, 1))
		})
		requireGet(ctx, t, m, 0, 5)
		requireGet(ctx, t, m, 1, 5)
	})
	bubble(t, "one that cannot be seen ends at the deadline", func(t *testing.T) {
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
			f := future.Go(ctx, getting(m, key))
			<-f.Done()
			return f.Read(ctx)
		})
		ctx, cancel := context.WithTimeout(background, tick)
		defer cancel()
		_, err := m.Get(ctx, 0)
		require.Equal(t, context.DeadlineExceeded, err)
	})
	onWorkers(t, "a future that nobody reads makes no cycle", 8, func(t *testing.T, ctx ctxT) {
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
			if key == 1 {
				return m.Get(ctx, 0)
			}
			defer future.Go(ctx, getting(m, 1)).Abort()
			return takes(tick)(ctx, m, 5)
		})
		requireGet(ctx, t, m, 0, 5)
		requireGet(ctx, t, m, 1, 5)
	})
}

func TestPromise26MemoMemoryIsBounded(t *testing.T) {
	t.Run("a limit keeps the keys that are in use", func(t *testing.T) {
		m, calls := newMemo(takes(0))
		m.SetLimit(4)
		for key := 1; key <= 100; key++ {
			requireGet(background, t, m, 0, 0)
			requireGet(background, t, m, key, key)
		}
		require.EqualValues(t, 101, calls.Load())
		requireGet(background, t, m, 96, 96)
		require.EqualValues(t, 102, calls.Load())
	})
	t.Run("the heap stays flat, under a long-lived context too", func(t *testing.T) {
		ctx, cancel := context.WithCancel(background)
		defer cancel()
		m := future.NewMemo(func(ctxT, int) ([]byte, error) { return make([]byte, 100), nil })
		m.SetLimit(100)
		before := liveHeap()
		for key := range sized(30_000, 5000) {
			_, err := m.Get(ctx, key)
			require.NoError(t, err)
		}
		require.Less(t, liveHeap()-before, int64(300_000))
		runtime.KeepAlive(m)
	})
	t.Run("keys that wait for their neighbours do not each take a goroutine", func(t *testing.T) {
		needsThreads(t)
		const side = 150
		var waiting gauge
		m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
			if key < side || key%side == 0 {
				return 1, nil
			}
			waiting.peak.Store(max(waiting.peak.Load(), int32(runtime.NumGoroutine())))
			return plet.Fold(ctx, m, []int{key - side, key - 1}, getKey, func(a, b int) int { return max(a, b) + 1 })
		})
		run(2, func(ctx ctxT) { requireGet(ctx, t, m, side*side-1, 2*side-2) })
		require.Less(t, waiting.peak.Load(), int32(side))
	})
}

func TestPromise26MemoWaitersAddNoDeadlock(t *testing.T) {
	onWorkers(t, "a key waits for a future that is queued behind its waiters", 1, func(t *testing.T, ctx ctxT) {
		promise, resolve := future.NewPromise[int]()
		m, _ := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) { return promise.Read(ctx) })
		for range 100 {
			future.New(ctx, getting(m, 0)) //tarai:ignore it is left to run unread
		}
		future.New(ctx, func(ctxT) (bool, error) { return resolve(3, nil), nil }) //tarai:ignore it is left to run unread
		requireGet(ctx, t, m, 0, 3)
	})
	onWorkers(t, "speculation that has a needed key does not stay parked", 2, func(t *testing.T, ctx ctxT) {
		const steps, step = 200, 100 * time.Microsecond
		var slow func(ctx ctxT, n int) (int, error)
		slow = func(ctx ctxT, n int) (int, error) {
			if time.Sleep(step); n == 0 {
				return 0, nil
			}
			v, _, _, err := specmv.Let(ctx, func(ctx ctxT) (int, error) { return slow(ctx, n-1) }, never, value(0))
			return v, err
		}
		m, _ := newMemo(func(ctx ctxT, _ *memoT, _ int) (int, error) { return slow(ctx, steps) })
		var endless func(ctx ctxT, depth int) (int, bool, error)
		endless = func(ctx ctxT, depth int) (int, bool, error) {
			if time.Sleep(step); depth == 0 {
				return 0, false, nil
			}
			return specmv.First(ctx, []int{depth - 1, depth - 1}, endless)
		}
		began := time.Now()
		_, _, _, err := specmv.Let(ctx, func(ctx ctxT) (int, error) {
			time.Sleep(10 * step) // the key is stolen, and then yields to the endless search
			v, _, _, err := specmv.Let(ctx, after(30*step, getting(m, 0)), never, func(ctx ctxT) (int, error) {
				v, _, err := endless(ctx, 40)
				return v, err
			})
			return v, err
		}, never, getting(m, 0))
		require.NoError(t, err)
		require.Less(t, time.Since(began), 3*steps*step/2)
	})
}

func TestMemoMisuse(t *testing.T) {
	m, _ := newMemo(takes(0))
	require.PanicsWithValue(t, "tarai: future.NewMemo called with a nil function", func() { future.NewMemo[int, int](nil) })
	require.PanicsWithValue(t, "tarai: Memo.Get called with a nil context", func() { _, _ = m.Get(nil, 0) }) //nolint:staticcheck // on purpose
	require.PanicsWithValue(t, "tarai: Get called on a nil or zero Memo; make one with future.NewMemo", func() { _, _ = new(memoT).Get(background, 0) })
	require.PanicsWithValue(t, "tarai: Memo.SetLimit(0): the limit must be at least 1", func() { m.SetLimit(0) })
	requireGet(background, t, m, 0, 0)
	require.PanicsWithValue(t, "tarai: Memo.SetLimit called after Get", func() { m.SetLimit(1) })
}
