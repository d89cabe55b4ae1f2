package promises

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests are about sched.Limit, which bounds the items that one call has in flight (promise 28).

type limitableLoop = func(ctx ctxT, xs []int, item func(ctxT, int) error) error

// orderedLimitable are the calls to which a limit applies, and which return the serial loop's error.
var orderedLimitable = map[string]limitableLoop{
	"For": loopsOver["For"], "MapSeq": loopsOver["MapSeq"], "Until": loopsOver["Until"],
	"Map": func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		_, err := par.Map(ctx, xs, func(ctx ctxT, i int) (int, error) { return i, item(ctx, i) })
		return err
	},
	"Filter": func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		_, err := par.Filter(ctx, xs, func(ctx ctxT, i int) (bool, error) { return true, item(ctx, i) })
		return err
	},
	"Fold": func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		_, err := plet.Fold(ctx, item, xs, func(ctx ctxT, item func(ctxT, int) error, i int) (int, error) { return i, item(ctx, i) }, max2)
		return err
	},
	"First": func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		_, _, err := specmv.First(ctx, xs, func(ctx ctxT, i int) (int, bool, error) { return i, false, item(ctx, i) })
		return err
	},
}

func max2(a, b int) int { return max(a, b) }

// eachLimitable calls fn with every call that reaches its limit at once: orderedLimitable and two more.
func eachLimitable(fn func(name string, loop limitableLoop)) {
	for name, loop := range orderedLimitable {
		fn(name, loop)
	}
	fn("specmv.Any", func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		_, _, err := specmv.Any(ctx, xs, func(ctx ctxT, i int) (int, bool, error) { return i, false, item(ctx, i) })
		return err
	})
	fn("All", func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		fns := make([]fnT, len(xs))
		for i := range fns {
			fns[i] = func(ctx ctxT) (int, error) { return i, item(ctx, i) }
		}
		_, err := future.All(ctx, fns...)
		return err
	})
}

// waysToWait each make an item wait for one tick.
var waysToWait = map[string]func(ctx ctxT) error{
	"sleep":    func(ctxT) error { time.Sleep(tick); return nil },
	"Blocking": func(ctx ctxT) error { sched.Blocking(ctx, func() { time.Sleep(tick) }); return nil },
	"Read":     func(ctx ctxT) error { _, err := future.Go(ctx, after(tick, value(1))).Read(ctx); return err },
	"nested loop": func(ctx ctxT) error {
		return par.For(sched.Limit(ctx, 2), 2, func(ctxT, int) error { time.Sleep(tick); return nil })
	},
}

// requireWaves runs 3n waiting items through loop, and checks that they run in exactly three waves of n.
func requireWaves(ctx ctxT, t *testing.T, loop limitableLoop, n int, wait func(ctxT) error) {
	t.Helper()
	var g gauge
	began := time.Now()
	require.NoError(t, loop(ctx, indexes(3*n), func(ctx ctxT, _ int) error {
		defer g.enter()()
		return wait(ctx)
	}))
	require.EqualValues(t, n, g.peak.Load())
	require.Equal(t, 3*tick, time.Since(began))
}

func TestPromise28LimitIsExactAndReachedAtOnce(t *testing.T) {
	eachLimitable(func(name string, loop limitableLoop) {
		for way, wait := range waysToWait {
			for _, n := range []int{1, 2, 7, 70} {
				bubble(t, fmt.Sprint(name, "/", way, "/", n), func(t *testing.T) { requireWaves(sched.Limit(background, n), t, loop, n, wait) })
			}
		}
		bubble(t, name+"/a large limit", func(t *testing.T) {
			n := sized(1200, 200)
			requireWaves(sched.Limit(background, n), t, loop, n, waysToWait["sleep"])
		})
		onWorkers(t, name+"/two workers", 2, func(t *testing.T, ctx ctxT) { requireWaves(sched.Limit(ctx, 70), t, loop, 70, waysToWait["Blocking"]) })
	})
}

func TestPromise28LimitPassesThroughWrappers(t *testing.T) {
	onWorkers(t, "in a Run", 0, func(t *testing.T, ctx ctxT) {
		timed, cancel := context.WithTimeout(sched.Limit(ctx, 5), time.Hour)
		defer cancel()
		flagged, _ := abort.WithFlag(timed)
		for _, ctx := range []ctxT{timed, flagged, context.WithValue(flagged, key{}, 1), sched.Limit(sched.Limit(ctx, 2), 5)} {
			requireWaves(ctx, t, loopsOver["For"], 5, waysToWait["sleep"])
		}
	})
}

func TestPromise28LimitDoesNotApplyToNestedCalls(t *testing.T) {
	// The first and last items of this loop finish only if both are in flight. The loop is too long to be elided,
	// even if its function happens to share a FuncID with a fine-grained one.
	rendezvousLoop := func(ctx ctxT) error {
		const items = 200
		var both sync.WaitGroup
		both.Add(2)
		return par.For(context.WithValue(ctx, key{}, 1), items, func(ctx ctxT, i int) error {
			if i == 0 || i == items-1 {
				both.Done()
				sched.Blocking(ctx, both.Wait)
			}
			return nil
		})
	}
	eachLimitable(func(name string, loop limitableLoop) {
		onWorkers(t, name, 2, func(t *testing.T, ctx ctxT) {
			require.NoError(t, loop(sched.Limit(ctx, 1), indexes(3), func(ctx ctxT, _ int) error { return rendezvousLoop(ctx) }))
		})
	})
	onWorkers(t, "a fork that would be elided", 1, func(t *testing.T, ctx ctxT) {
		operand := func(ctx ctxT, meets bool) (int, error) {
			if meets {
				return 0, rendezvousLoop(ctx)
			}
			return 0, nil
		}
		for i := range 1000 {
			_, _, err := plet.Args2(sched.Limit(ctx, 1), operand, i == 999, false)
			require.NoError(t, err)
		}
	})
}

func TestPromise28SlowItemHoldsUpNoOtherUnderLimit(t *testing.T) {
	eachLimitable(func(name string, loop limitableLoop) {
		bubble(t, name, func(t *testing.T) {
			began := time.Now()
			require.NoError(t, loop(sched.Limit(background, 2), []int{0, 1, 2, 3, 4, 5}, func(_ ctxT, i int) error {
				time.Sleep(tick * time.Duration([]int{5, 1, 1, 1, 1, 1}[i]))
				return nil
			}))
			assert.Equal(t, 5*tick, time.Since(began))
		})
	})
}

func TestPromise28LimitBoundsLeavesOfReduce(t *testing.T) {
	for _, n := range []int{1, 3} {
		onWorkers(t, fmt.Sprint(n), 8, func(t *testing.T, ctx ctxT) {
			var g gauge
			require.NoError(t, loopsOver["Reduce"](sched.Limit(ctx, n), indexes(50), func(ctx ctxT, _ int) error { _, err := g.sleep(ctx); return err }))
			assert.EqualValues(t, n, g.peak.Load())
		})
	}
}

// limitedItem is an item of a random loop. It sleeps, makes a future that lasts until it is aborted, and ends in some way.
type limitedItem struct {
	sleep  time.Duration
	ending int // 0 for an error, 1 for a panic, 2 for a Goexit, and success otherwise
}

func (it limitedItem) end(i int) error {
	switch it.ending {
	case 0:
		return fmt.Errorf("error %d", i)
	case 1:
		panic(fmt.Sprint("panic ", i))
	case 2:
		runtime.Goexit()
	}
	return nil
}

func howItEnds(fn func() error) (how string) {
	if endsGoroutine(func() {
		defer func() {
			if v := recover(); v != nil {
				how = fmt.Sprint(v)
			}
		}()
		how = fmt.Sprint(fn())
	}) {
		return "Goexit"
	}
	return how
}

func checkRandomLimitedLoop(ctx ctxT, t *testing.T, loop limitableLoop, random *rand.Rand) {
	t.Helper()
	limit, items := 1+random.IntN(9), make([]limitedItem, random.IntN(30))
	for i := range items {
		items[i] = limitedItem{time.Duration(random.IntN(4)) * time.Millisecond, random.IntN(40)}
	}
	want, ran := "<nil>", len(items)
	if i := slices.IndexFunc(items, func(it limitedItem) bool { return it.ending < 3 }); i >= 0 {
		want, ran = howItEnds(func() error { return items[i].end(i) }), i+1
	}
	var g gauge
	var order []int // written only if the limit is one
	starts, made := make([]atomic.Int32, len(items)), make([]*future.Future[int], len(items))
	got := howItEnds(func() error {
		return loop(sched.Limit(ctx, limit), indexes(len(items)), func(ctx ctxT, i int) error {
			defer g.enter()()
			if starts[i].Inc(); limit == 1 {
				order = append(order, i)
			}
			made[i] = future.Go(ctx, untilAborted[int])
			if _, err := fib(ctx, 4); err != nil {
				return err
			}
			sched.Blocking(ctx, func() { time.Sleep(items[i].sleep) })
			return items[i].end(i)
		})
	})
	require.Equal(t, want, got)
	require.Zero(t, g.now.Load(), "in flight after the call")
	require.LessOrEqual(t, int(g.peak.Load()), limit)
	if limit == 1 {
		require.Equal(t, indexes(ran), append([]int{}, order...))
	}
	synctest.Wait()
	for i, f := range made {
		require.LessOrEqual(t, int(starts[i].Load()), 1)
		if i < ran-1 || i == ran-1 && want == "<nil>" {
			require.False(t, isClosed(f.Done()), "the future of item %d, which was needed", i)
		} else if i >= ran && f != nil {
			require.True(t, isClosed(f.Done()), "the future of item %d, which was discarded", i)
		}
	}
}

func TestPromise28LimitedLoopsGiveTheSerialAnswer(t *testing.T) {
	for name, loop := range orderedLimitable {
		for _, workers := range append([]int{0}, workerCounts...) {
			bubble(t, fmt.Sprint(name, "/", workers), func(t *testing.T) {
				for seed := range 8 {
					opts := []sched.Option{sched.WithSchedule(schedules[seed%len(schedules)])}
					if workers > 0 {
						opts = append(opts, sched.Workers(workers))
					}
					_, err := sched.Run(background, func(ctx ctxT) (int, error) {
						checkRandomLimitedLoop(ctx, t, loop, rand.New(rand.NewPCG(uint64(seed), uint64(workers))))
						return 0, nil
					}, opts...)
					require.NoError(t, err)
				}
			})
		}
	}
}

func TestPromise28LimitedLoopsGiveValuesInOrder(t *testing.T) {
	onWorkers(t, "default", 0, func(t *testing.T, ctx ctxT) {
		ctx, xs := sched.Limit(ctx, 4), indexes(20)
		slow := func(_ ctxT, i int) (int, error) { time.Sleep(time.Duration(20-i) * tick); return i, nil }
		mapped, err := par.Map(ctx, xs, func(ctx ctxT, i int) (int, error) {
			if i == 15 {
				return i, errRight
			}
			return slow(ctx, i)
		})
		assert.Equal(t, errRight, err)
		assert.Equal(t, xs[:15], mapped)
		until, err := specmv.Until(ctx, xs, slow, func(i int) bool { return i == 9 })
		require.NoError(t, err)
		assert.Equal(t, xs[:10], until)
		var streamed []int
		for i, err := range par.MapSeq(ctx, slices.Values(xs), slow) {
			require.NoError(t, err)
			streamed = append(streamed, i)
		}
		assert.Equal(t, xs, streamed)
		first, _, err := specmv.First(ctx, xs, func(ctx ctxT, i int) (int, bool, error) { _, err := slow(ctx, i); return i, i >= 1, err })
		require.NoError(t, err)
		assert.Equal(t, 1, first)
		soonest, _, err := specmv.Any(ctx, xs, func(ctx ctxT, i int) (int, bool, error) { _, err := slow(ctx, i); return i, i >= 1, err })
		require.NoError(t, err)
		assert.Equal(t, 3, soonest)
	})
}

func TestPromise28FailureStopsLimitedItemsToItsRight(t *testing.T) {
	for name, loop := range orderedLimitable {
		bubble(t, name, func(t *testing.T) {
			var right probe
			began := time.Now()
			items := []fnT{after(5*tick, value(0)), after(tick, failing(errLeft)), watch(&right, untilAborted[int]), panicking("started")}
			assert.Equal(t, errLeft, loop(sched.Limit(background, 3), indexes(4), func(ctx ctxT, i int) error { _, err := items[i](ctx); return err }))
			assert.Equal(t, tick, right.stoppedAt.Load().Sub(began))
		})
	}
}

func TestPromise28CancelEndsLimitedCall(t *testing.T) {
	eachLimitable(func(name string, loop limitableLoop) {
		bubble(t, name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(background, tick)
			defer cancel()
			var starts atomic.Int32
			err := loop(sched.Limit(ctx, 3), indexes(100), func(ctx ctxT, _ int) error { starts.Inc(); <-ctx.Done(); return nil })
			assert.Equal(t, context.DeadlineExceeded, err)
			assert.EqualValues(t, 3, starts.Load())
		})
	})
}

func TestPromise28LimitHoldsInHandlerAndProfile(t *testing.T) {
	eachLimitable(func(name string, loop limitableLoop) {
		check := func(ctx ctxT) (int, error) {
			var g gauge
			var ran atomic.Int32
			err := loop(sched.Limit(ctx, 3), indexes(12), func(ctx ctxT, _ int) error {
				defer g.enter()()
				sched.Blocking(ctx, func() { time.Sleep(50 * time.Microsecond) })
				ran.Inc()
				return nil
			})
			assert.LessOrEqual(t, int(g.peak.Load()), 3, name)
			assert.EqualValues(t, 12, ran.Load(), name)
			return 0, err
		}
		_, _, err := profile.Record(background, check)
		require.NoError(t, err, name)
		require.NoError(t, inPoolHandler(background, check), name)
	})
}

func inPoolHandler(ctx ctxT, fn fnT) error {
	kind, p := pool.NewKind[int]("unit"), pool.New[int](pool.Workers(2))
	pool.Handle(p, kind, func(ctx ctxT, _ int) error { _, err := fn(ctx); return err })
	_, err := p.Run(ctx, func(ctx ctxT) error { return kind.Put(ctx, 0, 0) })
	return err
}

func TestLimitsRefuseMisuse(t *testing.T) {
	assert.PanicsWithValue(t, "tarai: sched.Limit(0): need at least one item in flight", func() { sched.Limit(background, 0) })
	assert.PanicsWithValue(t, "tarai: sched.NewSharedLimit(-1): need at least one processor", func() { sched.NewSharedLimit(-1) })
	var none ctxT
	assert.PanicsWithValue(t, "tarai: sched.Limit called with a nil context", func() { sched.Limit(none, 1) })
	assert.PanicsWithValue(t, "tarai: sched.SharedLimit.Context called with a nil context", func() { sched.NewSharedLimit(1).Context(none) })
	assert.Panics(t, func() { new(sched.SharedLimit).Context(background) })
}
