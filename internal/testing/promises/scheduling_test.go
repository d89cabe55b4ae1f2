//tarai:ignore these tests queue futures that nobody reads, to see when they run

package promises

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests are about the default schedule: forks never block, work spreads over the workers, the number of
// running tasks is bounded, and nothing is left at rest (promises 15 to 19).

// shapes run n copies of leaf, and return the sum.
var shapes = map[string]func(ctx ctxT, n int, leaf fnT) (int, error){
	"left-deep":  leftDeep,
	"right-deep": rightDeep,
	"lopsided":   lopsided,
	"loop": func(ctx ctxT, n int, leaf fnT) (sum int, err error) {
		_, err = specmv.Until(ctx, slices.Repeat([]fnT{leaf}, n), call, func(v int) bool { sum += v; return false })
		return sum, err
	},
	"par.Map": func(ctx ctxT, n int, leaf fnT) (sum int, err error) {
		values, err := par.Map(ctx, slices.Repeat([]fnT{leaf}, n), call)
		for _, v := range values {
			sum += v
		}
		return sum, err
	},
	"futures": func(ctx ctxT, n int, leaf fnT) (sum int, err error) {
		all, resolve := future.NewPromise[int]()
		var left, total atomic.Int64
		left.Store(int64(n))
		for range n {
			future.New(ctx, func(ctx ctxT) (int, error) {
				v, err := leaf(ctx)
				if total.Add(int64(v)); left.Dec() == 0 {
					resolve(int(total.Load()), err)
				}
				return v, err
			})
		}
		return all.Read(ctx)
	},
}

func lopsided(ctx ctxT, n int, leaf fnT) (int, error) {
	if n == 1 {
		return leaf(ctx)
	}
	part := max(1, n/8)
	a, b, err := plet.Args2(ctx, func(ctx ctxT, n int) (int, error) { return lopsided(ctx, n, leaf) }, n-part, part)
	return a + b, err
}

func TestPromise15ForkingNeverBlocks(t *testing.T) {
	for name, shape := range shapes {
		atEveryWorkerCount(t, name, func(t *testing.T, ctx ctxT) {
			sum, err := shape(ctx, 3000, value(1))
			assert.Equal(t, []any{3000, nil}, []any{sum, err})
		})
	}
	atEveryWorkerCount(t, "each future reads the one before", func(t *testing.T, ctx ctxT) {
		f := future.New(ctx, value(0))
		for range 1000 {
			previous := f
			f = future.New(ctx, func(ctx ctxT) (int, error) {
				v, err := previous.Read(ctx)
				return v + 1, err
			})
		}
		v, err := f.Read(ctx)
		assert.Equal(t, []any{1000, nil}, []any{v, err})
	})
	atEveryWorkerCount(t, "a Run ends while unrelated work holds the slots", func(_ *testing.T, ctx ctxT) {
		for range 100 {
			future.New(ctx, untilAborted[int])
		}
		_, _ = sched.Run(ctx, func(ctx ctxT) (any, error) { return future.New(ctx, untilAborted[int]), nil })
	})
}

func stackDepth() int { return runtime.Callers(0, make([]uintptr, 1<<12)) }

func TestPromise16WaitingRunsNothingElse(t *testing.T) {
	for name, carry := range carriers {
		onWorkers(t, "a lock held across "+name, 2, func(t *testing.T, ctx ctxT) {
			lock := make(chan struct{}, 1)
			lock <- struct{}{}
			var unrelated *future.Future[int]
			carry(ctx, func(ctxT) (int, error) {
				unrelated = future.New(ctx, func(ctxT) (int, error) {
					lock <- struct{}{}
					return 7, nil
				})
				time.Sleep(5 * tick)
				return 0, nil
			})
			<-lock
			assert.Equal(t, 7, read(t, unrelated))
		})
	}
	t.Run("stacks are no deeper than on one worker", func(t *testing.T) {
		deepest := func(workers int) int32 {
			var depth gauge
			synctest.Test(t, func(*testing.T) {
				run(workers, func(ctx ctxT) {
					_, _ = lopsided(ctx, 300, func(ctxT) (int, error) {
						time.Sleep(tick)
						for n := int32(stackDepth()); depth.peak.Load() < n; {
							depth.peak.Store(n)
						}
						return 1, nil
					})
				})
			})
			return depth.peak.Load()
		}
		assert.LessOrEqual(t, deepest(3), deepest(1))
	})
}

func TestPromise17EveryShapeSpreads(t *testing.T) {
	for name, shape := range shapes {
		for _, workers := range workerCounts {
			// After many forks, a worker keeps its stack of forks private until a thief asks for work.
			for _, warmUp := range []int{0, 20} {
				onWorkers(t, fmt.Sprintf("%s on %d after fib(%d)", name, workers, warmUp), workers, func(t *testing.T, ctx ctxT) {
					_, _ = fib(ctx, warmUp)
					var g gauge
					start := time.Now()
					_, err := shape(ctx, 3*workers, g.sleep)
					require.NoError(t, err)
					assert.Equal(t, 3*tick, time.Since(start))
				})
			}
		}
	}
	t.Run("two long leaves, forked while the other worker was busy", func(t *testing.T) {
		needsThreads(t)
		var forked, started atomic.Bool
		run(2, func(ctx ctxT) {
			future.New(ctx, func(ctxT) (int, error) { spin(forked.Load); return 0, nil })
			_, _ = fib(ctx, 20)
			_, _, _ = plet.Let2(ctx,
				func(ctxT) (int, error) { forked.Store(true); spin(started.Load); return 0, nil },
				func(ctxT) (int, error) { started.Store(true); return 0, nil })
		})
	})
}

func TestPromise18Slots(t *testing.T) {
	peak := func(ctx ctxT, shape func(ctxT, int, fnT) (int, error)) int {
		var g gauge
		_, _ = shape(ctx, 40, g.sleep)
		return int(g.peak.Load())
	}
	for name, shape := range shapes {
		for _, c := range []struct{ outer, inner, want int }{{3, 0, 3}, {3, 8, 3}, {8, 3, 3}, {1, 4, 1}, {4, 1, 1}, {0, 5, 5}} {
			onWorkers(t, fmt.Sprintf("%s, Workers(%d) in Workers(%d)", name, c.inner, c.outer), c.outer, func(t *testing.T, ctx ctxT) {
				var opts []sched.Option
				if c.inner > 0 {
					opts = append(opts, sched.Workers(c.inner))
				}
				got, _ := sched.Run(ctx, func(ctx ctxT) (int, error) { return peak(ctx, shape), nil }, opts...)
				assert.Equal(t, c.want, got)
			})
		}
		onWorkers(t, name+" of blocked tasks gets extra workers", 0, func(t *testing.T, ctx ctxT) {
			assert.Greater(t, peak(ctx, shape), runtime.GOMAXPROCS(0))
		})
	}
	onWorkers(t, "sibling Runs share the limit", 4, func(t *testing.T, ctx ctxT) {
		var g gauge
		_, _ = leftDeep(ctx, 6, func(ctx ctxT) (int, error) {
			return sched.Run(ctx, func(ctx ctxT) (int, error) { return leftDeep(ctx, 6, g.sleep) }, sched.Workers(3))
		})
		assert.EqualValues(t, 4, g.peak.Load())
	})
	onWorkers(t, "serial order", 1, func(t *testing.T, ctx ctxT) {
		var order []int
		note := func(i int) fnT { return func(ctxT) (int, error) { order = append(order, i); return 0, nil } }
		_, _, _, _ = plet.Let3(ctx, note(0), func(ctx ctxT) (int, error) {
			v, _, err := specmv.First(ctx, []fnT{note(1), note(2), note(3)}, find)
			return v, err
		}, note(4))
		assert.Equal(t, []int{0, 1, 2, 3, 4}, order)
	})
	onWorkers(t, "Blocking releases the slot and resumes at once", 1, func(t *testing.T, ctx ctxT) {
		var p probe
		future.New(ctx, watch(&p, after(time.Hour, value(0))))
		start := time.Now()
		sched.Blocking(ctx, func() { time.Sleep(tick) })
		assert.Equal(t, []any{int32(1), tick}, []any{p.starts.Load(), time.Since(start)})
	})
	onWorkers(t, "a wait on a detached context releases the slot too", 1, func(t *testing.T, ctx ctxT) {
		promise, resolve := future.NewPromise[int]()
		future.New(ctx, func(ctxT) (bool, error) { return resolve(7, nil), nil })
		v, err := promise.Read(context.WithoutCancel(ctx))
		assert.Equal(t, []any{7, nil}, []any{v, err})
	})
	onWorkers(t, "a slot is released once, however many goroutines wait", 1, func(t *testing.T, ctx ctxT) {
		var g gauge
		for range 20 {
			future.New(ctx, g.sleep)
		}
		var waiters sync.WaitGroup
		for range 5 {
			waiters.Go(func() { sched.Blocking(ctx, func() { time.Sleep(10 * tick) }) })
		}
		waiters.Wait()
		assert.EqualValues(t, 1, g.peak.Load())
	})
	onWorkers(t, "a task that ends during another goroutine's Blocking adds no slot", 2, func(t *testing.T, ctx ctxT) {
		<-future.New(ctx, func(ctx ctxT) (int, error) {
			go sched.Blocking(ctx, func() { time.Sleep(3 * tick) })
			time.Sleep(tick)
			return 0, nil
		}).Done()
		assert.Equal(t, 2, peak(ctx, leftDeep))
	})
	onWorkers(t, "users' goroutines run their own operands", 1, func(t *testing.T, ctx ctxT) {
		var g gauge
		var users sync.WaitGroup
		for range 3 {
			users.Go(func() { _, _ = leftDeep(ctx, 4, g.sleep) })
		}
		users.Wait()
		assert.EqualValues(t, 3, g.peak.Load())
	})
	t.Run("Workers(0)", func(t *testing.T) {
		_, err := sched.Run(background, panicking("ran"), sched.Workers(0))
		assert.ErrorContains(t, err, "Workers(0)")
	})
	t.Run("extra workers come slowly while processors are busy", func(t *testing.T) {
		needsThreads(t)
		var done atomic.Bool
		var hogs sync.WaitGroup
		for range runtime.GOMAXPROCS(0) + 1 {
			hogs.Go(func() { spin(done.Load) })
		}
		var arrived sync.WaitGroup
		n := runtime.GOMAXPROCS(0) + 1
		arrived.Add(n)
		stats := run(0, func(ctx ctxT) {
			_, _ = leftDeep(ctx, n, func(ctxT) (int, error) {
				arrived.Done()
				arrived.Wait()
				return 0, nil
			})
		})
		done.Store(true)
		hogs.Wait()
		assert.Positive(t, stats.Spares)
	})
}

// goroutineLabels returns the pprof labels of the calling goroutine, as printed.
func goroutineLabels() string {
	var b bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&b, 1)
	for record := range strings.SplitSeq(b.String(), "\n\n") {
		if _, labels, ok := strings.Cut(record, "# labels: "); ok && strings.Contains(record, "goroutineLabels") {
			labels, _, _ = strings.Cut(labels, "\n")
			return labels
		}
	}
	return ""
}

func TestPromise19NothingAtRest(t *testing.T) {
	t.Run("goleak", func(t *testing.T) {
		for _, shape := range shapes {
			_, err := shape(background, 100, after(time.Millisecond, value(1)))
			require.NoError(t, err)
		}
		goleak.VerifyNone(t, eventLoop)
	})
	bubble(t, "inside a Run that has no work", func(t *testing.T) {
		run(0, func(ctx ctxT) {
			before := bubbleGoroutines(t)
			_, _ = lopsided(ctx, 100, after(tick, value(1)))
			time.Sleep(tick)
			assert.LessOrEqual(t, bubbleGoroutines(t), before)
		})
	})
	onWorkers(t, "labels follow the caller", 2, func(t *testing.T, ctx ctxT) {
		var got []string
		note := func(ctxT) (int, error) { got = append(got, goroutineLabels()); return 0, nil }
		future.New(ctx, after(tick, value(0))) // so that one worker runs all three
		pprof.Do(ctx, pprof.Labels("request", "a"), func(ctx ctxT) { future.New(ctx, note) })
		future.New(ctx, note)
		pprof.Do(ctx, pprof.Labels("request", "b"), func(ctx ctxT) { future.New(ctx, note) })
		time.Sleep(2 * tick)
		synctest.Wait()
		assert.Equal(t, []string{`{"request":"a"}`, "", `{"request":"b"}`}, got)
	})
	onWorkers(t, "labels do not follow the reader", 1, func(t *testing.T, ctx ctxT) {
		var f *future.Future[string]
		pprof.Do(ctx, pprof.Labels("request", "d"), func(ctx ctxT) {
			f = future.New(ctx, func(ctxT) (string, error) { return goroutineLabels(), nil })
		})
		got, _ := f.Read(ctx)
		assert.Equal(t, `{"request":"d"}`, got)
	})
	bubble(t, "labels follow the caller even if they are not in the context", func(t *testing.T) {
		pprof.Do(background, pprof.Labels("request", "c"), func(context.Context) {
			_, got, _ := plet.Let2(background, after(tick, value(0)), func(ctxT) (string, error) { return goroutineLabels(), nil })
			assert.Equal(t, `{"request":"c"}`, got)
		})
	})
}
