package promises

import (
	"runtime"
	"slices"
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
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests are about the bound on the items that one loop has in flight when they block (promise 18). A
// loop is full when it has reached that bound.

// loopsOver each call item on every one of xs, and return the leftmost error.
var loopsOver = map[string]func(ctx ctxT, xs []int, item func(ctxT, int) error) error{
	"For": func(ctx ctxT, xs []int, item func(ctxT, int) error) error { return par.For(ctx, len(xs), item) },
	"Reduce": func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		_, err := par.Reduce(ctx, xs, func(ctx ctxT, run []int) (_ int, err error) {
			for i := 0; i < len(run) && err == nil; i++ {
				err = item(ctx, run[i])
			}
			return 0, err
		}, func(int, int) int { return 0 })
		return err
	},
	"MapSeq": func(ctx ctxT, xs []int, item func(ctxT, int) error) (err error) {
		for _, failure := range par.MapSeq(ctx, slices.Values(xs), func(ctx ctxT, i int) (int, error) { return 0, item(ctx, i) }) {
			err = failure
		}
		return err
	},
	"Until": func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		_, err := specmv.Until(ctx, xs, func(ctx ctxT, i int) (int, error) { return 0, item(ctx, i) }, never)
		return err
	},
	"And": func(ctx ctxT, xs []int, item func(ctxT, int) error) error {
		operands := make([]func(ctxT) (bool, error), len(xs))
		for i := range operands {
			operands[i] = func(ctx ctxT) (bool, error) { return true, item(ctx, i) }
		}
		_, err := plet.And(ctx, operands...)
		return err
	},
}

// waysToBlock each make a function that blocks an item for a while.
var waysToBlock = map[string]func(ctx ctxT) func(ctxT, int){
	"plain sleep": func(ctxT) func(ctxT, int) {
		return func(_ ctxT, i int) { time.Sleep(time.Duration(50+i*7%50) * time.Millisecond) }
	},
	"Blocking": func(ctxT) func(ctxT, int) {
		return func(ctx ctxT, i int) {
			sched.Blocking(ctx, func() { time.Sleep(time.Duration(1+i*7%5) * time.Millisecond) })
		}
	},
	"Read": func(ctx ctxT) func(ctxT, int) {
		slow := future.Go(ctx, after(time.Second, value(0)))
		return func(ctx ctxT, _ int) { _, _ = slow.Read(ctx) }
	},
}

func indexes(n int) []int {
	xs := make([]int, n)
	for i := range xs {
		xs[i] = i
	}
	return xs
}

func inFlightBound() int32 { return int32(max(64, 4*runtime.GOMAXPROCS(0))) }

// goroutinesSince returns how many more goroutines there are than before. While the garbage collector frees
// the stacks of dead goroutines, the runtime counts them as alive. So a count that reaches the limit is taken
// again after a collection.
func goroutinesSince(before int, limit int32) int32 {
	if n := int32(runtime.NumGoroutine() - before); n < limit {
		return n
	}
	runtime.GC()
	return int32(runtime.NumGoroutine() - before)
}

func TestPromise18BlockedItemsOfOneCallAreBounded(t *testing.T) {
	n := sized(3000, 600)
	for loopName, loop := range loopsOver {
		for wayName, way := range waysToBlock {
			bubble(t, loopName+"/"+wayName, func(t *testing.T) {
				var g gauge
				var goroutines atomic.Int32
				runs, before := make([]int, n), runtime.NumGoroutine()
				run(0, func(ctx ctxT) {
					block := way(ctx)
					require.NoError(t, loop(ctx, indexes(n), func(ctx ctxT, i int) error {
						defer g.enter()()
						block(ctx, i)
						runs[i]++
						goroutines.Store(max(goroutines.Load(), goroutinesSince(before, 16*inFlightBound())))
						return nil
					}))
				})
				assert.Equal(t, slices.Repeat([]int{1}, n), runs)
				assert.LessOrEqual(t, g.peak.Load(), inFlightBound())
				assert.Less(t, goroutines.Load(), 16*inFlightBound())
				if wayName != "plain sleep" && loopName != "MapSeq" {
					assert.Equal(t, inFlightBound(), g.peak.Load())
				}
			})
		}
	}
}

func TestAFullLoopStillGivesTheLeftmostErrorAndStopsOnAbort(t *testing.T) {
	for name, loop := range loopsOver {
		bubble(t, name+"/error", func(t *testing.T) {
			ran := make([]bool, 2000)
			err := loop(background, indexes(len(ran)), func(ctx ctxT, i int) error {
				sched.Blocking(ctx, func() { time.Sleep(time.Duration(1+i%3) * time.Millisecond) })
				if ran[i] = true; i == 700 {
					return errLeft
				} else if i > 900 && i%100 == 0 {
					return errRight
				}
				return nil
			})
			assert.Equal(t, errLeft, err)
			assert.NotContains(t, ran[:700], false)
		})
		bubble(t, name+"/abort", func(t *testing.T) {
			ctx, flag := abort.WithFlag(background)
			time.AfterFunc(time.Second, flag.Raise)
			assert.Equal(t, abort.ErrAborted, loop(ctx, indexes(2000), func(ctx ctxT, _ int) (err error) {
				sched.Blocking(ctx, func() { _, err = untilAborted[int](ctx) })
				return err
			}))
		})
	}
}

func TestNoItemOfAFullLoopIsStuckBehindALongOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		require.NoError(t, par.For(background, 5000, func(ctx ctxT, i int) error {
			sched.Blocking(ctx, func() {
				if time.Sleep(time.Millisecond); i%500 == 0 {
					time.Sleep(time.Hour)
				}
			})
			return nil
		}))
		assert.Less(t, time.Since(began), time.Hour+time.Second)
	})
}

func TestMoreWorkersAllowMoreItemsInFlight(t *testing.T) {
	workers := 3 * int(inFlightBound())
	onWorkers(t, "For", workers, func(t *testing.T, ctx ctxT) {
		var g gauge
		require.NoError(t, par.For(ctx, 10*workers, func(ctx ctxT, _ int) error { _, err := g.sleep(ctx); return err }))
		assert.EqualValues(t, workers, g.peak.Load())
	})
}

func TestExtraWorkersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var done atomic.Int32
		stats := run(0, func(ctx ctxT) {
			for range 6000 {
				//tarai:ignore it is counted, not read
				future.New(ctx, func(ctxT) (int, error) { time.Sleep(2 * time.Second); done.Inc(); return 0, nil })
			}
			for done.Load() < 6000 {
				time.Sleep(time.Second)
			}
		})
		assert.LessOrEqual(t, stats.Spares, int64(2000))
	})
}
