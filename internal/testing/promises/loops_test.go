package promises

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
)

// These tests are about the loops and sorts of package par (promise 6).

// loops run every item, up to the first that fails.
var loops = map[string]func(ctx ctxT, items []fnT) error{
	"For": func(ctx ctxT, items []fnT) error {
		return par.For(ctx, len(items), func(ctx ctxT, i int) error { _, err := items[i](ctx); return err })
	},
	"Map": func(ctx ctxT, items []fnT) error { _, err := par.Map(ctx, items, call); return err },
	"Filter": func(ctx ctxT, items []fnT) error {
		_, err := par.Filter(ctx, items, func(ctx ctxT, fn fnT) (bool, error) { _, err := fn(ctx); return true, err })
		return err
	},
	"Reduce": func(ctx ctxT, items []fnT) error {
		_, err := par.Reduce(ctx, items, func(ctx ctxT, run []fnT) (sum int, err error) {
			for i := 0; i < len(run) && err == nil; i++ {
				_, err = run[i](ctx)
			}
			return 0, err
		}, add[int])
		return err
	},
	"MapSeq": func(ctx ctxT, items []fnT) (err error) {
		for _, err = range par.MapSeq(ctx, slices.Values(items), call) {
			continue
		}
		return err
	},
}

func add[T int | float64](a, b T) T { return a + b }

func sumOfRun(_ ctxT, run []float64) (sum float64, _ error) {
	time.Sleep(time.Duration(run[0] * float64(tick))) // so that runs end in any order
	for _, x := range run {
		sum += x
	}
	return sum, nil
}

func randomFloats(n int) []float64 {
	rng, xs := rand.New(rand.NewPCG(1, 2)), make([]float64, n)
	for i := range xs {
		xs[i] = rng.Float64()
	}
	return xs
}

func naturals(read *atomic.Int32) func(func(int) bool) {
	return func(yield func(int) bool) {
		for yield(int(read.Inc()) - 1) {
			continue
		}
	}
}

func TestPromise06Loops(t *testing.T) {
	xs := randomFloats(20_000)
	var first []any
	atEveryWorkerCount(t, "floats repeat bit for bit", func(t *testing.T, ctx ctxT) {
		sum, err := par.Reduce(ctx, xs, sumOfRun, add)
		require.NoError(t, err)
		totals, err := par.Scan(ctx, xs, func(a, b float64) float64 {
			if b < 0.01 {
				time.Sleep(tick)
			}
			return a + b
		})
		require.NoError(t, err)
		if first == nil {
			first = []any{sum, totals}
		}
		assert.Equal(t, first, []any{sum, totals})
		assert.True(t, slices.IsSorted(totals))
	})

	for name, loop := range loops {
		for _, c := range []struct{ n, at int }{{4, 0}, {200, 0}, {200, 77}, {200, 196}, {100_000, 54_321}} {
			if c.n > 255 && name == "Reduce" || c.n > 255 && name == "MapSeq" {
				continue // Reduce does not split a run of items, and MapSeq makes a future for each item
			}
			onWorkers(t, name+" spreads four heavy neighbours", 4, func(t *testing.T, ctx ctxT) {
				items := slices.Repeat([]fnT{value(0)}, c.n)
				copy(items[c.at:], slices.Repeat([]fnT{after(tick, value(0))}, 4))
				start := time.Now()
				require.NoError(t, loop(ctx, items))
				assert.Equal(t, tick, time.Since(start))
			})
		}
		for ending, fail := range map[string]fnT{"error": failing(errLeft), "panic": panicking("item"), "Goexit": exiting} {
			onWorkers(t, name+" aborts all to the right of an "+ending+" at once", 64, func(t *testing.T, ctx ctxT) {
				var right probe
				items := slices.Repeat([]fnT{watch(&right, untilAborted[int])}, 40)
				items[0] = after(10*tick, func(ctx ctxT) (int, error) {
					assert.False(t, abort.Requested(ctx))
					return 0, nil
				})
				items[1] = after(tick, fail)
				start := time.Now()
				endsGoroutine(func() {
					defer func() { _ = recover() }()
					assert.Equal(t, errLeft, loop(ctx, items))
				})
				assert.Equal(t, []any{int32(38), tick}, []any{right.stops.Load(), right.stoppedAt.Load().Sub(start)})
			})
		}
		onWorkers(t, name+" stops at the item during which it is cancelled", 1, func(t *testing.T, ctx ctxT) {
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			var p probe
			items := slices.Repeat([]fnT{watch(&p, value(0))}, 200)
			items[50] = func(ctxT) (int, error) { cancel(errLeft); return 0, nil }
			assert.Equal(t, []any{errLeft, int32(50)}, []any{loop(ctx, items), p.starts.Load()})
		})
	}

	atEveryWorkerCount(t, "MapSeq keeps order, looks a bounded way ahead, and stops", func(t *testing.T, ctx ctxT) {
		var read atomic.Int32
		var p probe
		next := 0
		for v, err := range par.MapSeq(ctx, naturals(&read), func(ctx ctxT, i int) (int, error) {
			if i > 500 {
				return watch(&p, untilAborted[int])(ctx)
			}
			return after(time.Duration(i*7%5)*tick, value(i))(ctx)
		}) {
			require.Equal(t, []any{next, nil}, []any{v, err})
			require.LessOrEqual(t, int(read.Load())-v, 4*64)
			if next++; v == 500 {
				break
			}
		}
		assert.Equal(t, p.starts.Load(), p.stops.Load())
	})
	atEveryWorkerCount(t, "MapSeq's source panics only where the serial loop would see it", func(t *testing.T, ctx ctxT) {
		seq := par.MapSeq(ctx, func(yield func(fnT) bool) {
			if yield(after(tick, value(1))) && yield(value(2)) {
				panic("source")
			}
		}, call)
		var got []int
		assert.PanicsWithValue(t, "source", func() {
			for v, err := range seq {
				require.NoError(t, err)
				got = append(got, v)
			}
		})
		for v, err := range seq {
			require.NoError(t, err)
			got = append(got, v)
			break
		}
		assert.Equal(t, []int{1, 2, 1}, got)
	})

	for name, sort := range map[string]func(ctxT, []int, func(a, b int) int) error{
		"SortFunc": par.SortFunc[[]int], "SortStableFunc": par.SortStableFunc[[]int],
	} {
		t.Run(name+" leaves a permutation", func(t *testing.T) {
			const n = 10_000
			for stopAt := int32(1); stopAt < 80_000; stopAt *= 4 {
				for _, panics := range []bool{false, true} {
					s := rand.New(rand.NewPCG(3, 4)).Perm(n)
					ctx, flag := abort.WithFlag(background)
					var comparisons atomic.Int32
					message := panicMessage(func() {
						assert.Equal(t, abort.ErrAborted, sort(ctx, s, func(a, b int) int {
							if comparisons.Inc() == stopAt {
								if flag.Raise(); panics {
									panic("compare")
								}
							}
							return a - b
						}))
					})
					assert.False(t, !panics && message != "" || slices.IsSorted(s))
					slices.Sort(s)
					require.Len(t, slices.Compact(s), n)
				}
			}
		})
	}
}

// By item 5,000 the worker has made its stack of forks private, so it claims items on its fastest path.
func TestALongLoopStopsAtTheItemDuringWhichItsContextEnds(t *testing.T) {
	endings := map[string]func(ctx ctxT, loop func(ctx ctxT, end func()) error) error{
		"cancel": func(ctx ctxT, loop func(ctxT, func()) error) error {
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			return loop(ctx, func() { cancel(abort.ErrAborted) })
		},
		"flag": func(ctx ctxT, loop func(ctxT, func()) error) error {
			ctx, flag := abort.WithFlag(ctx)
			return loop(ctx, flag.Raise)
		},
		"its own future": func(ctx ctxT, loop func(ctxT, func()) error) error {
			var f *future.Future[int]
			f = future.New(ctx, func(ctx ctxT) (int, error) { return 0, loop(ctx, func() { f.Abort() }) })
			_, err := f.Read(ctx)
			return err
		},
	}
	for _, name := range []string{"For", "Map"} {
		for ending, run := range endings {
			onWorkers(t, name+"/"+ending, 1, func(t *testing.T, ctx ctxT) {
				for at := 5000; at < 5004; at++ {
					ran := 0
					err := run(ctx, func(ctx ctxT, end func()) error {
						return loops[name](ctx, slices.Repeat([]fnT{func(ctxT) (int, error) {
							if ran++; ran == at {
								end()
							}
							return 0, nil
						}}, 100_000))
					})
					assert.Equal(t, []any{abort.ErrAborted, at}, []any{err, ran})
				}
			})
		}
	}
}
