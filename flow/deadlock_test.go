package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// runInFakeTime is flow.Run in a synctest bubble, where the wait before a deadlock is reported takes no time.
func runInFakeTime(t *testing.T, main func(context.Context) error) (took time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err = flow.Run(t.Context(), main)
		took = time.Since(began)
	})
	return took, err
}

func TestADeadlockSaysWhoWaitsForWhat(t *testing.T) {
	var got *flow.DeadlockError
	_, err := runInFakeTime(t, func(ctx context.Context) error {
		x, c, lone := flow.NewVar[int]("x"), flow.NewCollection[int, int]("c"), flow.NewCollection[int, int]("lone")
		flow.Go(ctx, "a", await(x), c)
		flow.Go(ctx, "b", func(ctx context.Context) error { _, err := lone.All(ctx); return err })
		own := flow.NewCollection[int, int]("own")
		flow.Go(ctx, "d", func(ctx context.Context) error { _, err := own.All(ctx); return err }, own)
		flow.Go(ctx, "e", func(ctx context.Context) error { _, err := flow.Named("out").Read(ctx); return err })
		crowded := flow.NewCollection[int, int]("crowded")
		flow.Go(ctx, "f", func(ctx context.Context) error {
			for _, name := range []string{"g", "h", "i", "j"} {
				flow.Go(ctx, name, await(x))
			}
			return nil
		}, crowded)
		flow.Go(ctx, "k", func(ctx context.Context) error { _, err := crowded.All(ctx); return err })
		_, err := c.Get(ctx, 3)
		return err
	})
	require.ErrorAs(t, err, &got)
	var waits []string
	for _, w := range got.Waits {
		assert.Regexp(t, `^(dataflow|deadlock)_test.go:\d+$`, w.Where)
		waits = append(waits, w.Task+": "+w.For)
	}
	assert.Equal(t, []string{
		"a: x",
		"b: the end of lone, which has no writer",
		"d: the end of own, which it may write itself (a task of flow.Go may write all that its starter may)",
		"e: the file out, which is no app's output",
		"g: x", "h: x", "i: x", "j: x",
		"k: the end of crowded, which may yet be written by g, h, i and others",
		"main: c[3], which may yet be written by a",
	}, waits)
}

func TestADeadlockIsReportedTwoSecondsAfterTheLastTaskWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var deadlock *flow.DeadlockError
		require.ErrorAs(t, flow.Run(t.Context(), func(ctx context.Context) error {
			never := flow.NewVar[int]("never")
			soon, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			assert.ErrorIs(t, await(never)(soon), context.DeadlineExceeded)
			slow := flow.Compute(ctx, "slow", func(ctx context.Context) (int, error) {
				return future.Go(ctx, func(context.Context) (int, error) { time.Sleep(time.Hour); return 1, nil }).Read(ctx)
			})
			assert.NoError(t, await(slow)(ctx))
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			return await(never)(derived)
		}), &deadlock)
		assert.InDelta(t, 2*time.Hour+2*time.Second, time.Since(began), float64(time.Second/10))
	})
}

func TestAWaitingFutureDoesNotBlockItsTask(t *testing.T) {
	for range 100 {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			x := flow.NewVar[int]("x")
			getter := future.New(ctx, x.Get)
			setter := future.New(ctx, func(ctx context.Context) (int, error) { return 0, x.Set(ctx, 1) })
			_, errGet := getter.Read(ctx) // which may run it on this goroutine
			_, errSet := setter.Read(ctx)
			return errors.Join(errGet, errSet)
		}))
	}
}

type getter = func(context.Context) (int, error)

// sums are the ways in which a task can wait for two values.
var sums = []func(ctx context.Context, a, b getter) (int, error){
	func(ctx context.Context, a, b getter) (int, error) {
		x, y, err := plet.Let2(ctx, a, b)
		return x + y, err
	},
	func(ctx context.Context, a, b getter) (int, error) { return total(future.All(ctx, a, b)) },
	func(ctx context.Context, a, b getter) (int, error) {
		return total(par.Map(ctx, []getter{a, b}, func(ctx context.Context, get getter) (int, error) { return get(ctx) }))
	},
	func(ctx context.Context, a, b getter) (int, error) {
		first, second := future.New(ctx, a), future.Go(ctx, b)
		y, errSecond := second.Read(ctx)
		x, errFirst := first.Read(ctx)
		return x + y, errors.Join(errFirst, errSecond)
	},
	func(ctx context.Context, a, b getter) (int, error) {
		return plet.Plus(ctx, func(ctx context.Context, s *plet.Scope) (int, error) {
			first, second := plet.Bind(s, a), plet.Bind(s, b)
			x, errFirst := first.Get(ctx)
			y, errSecond := second.Get(ctx)
			return x + y, errors.Join(errFirst, errSecond)
		})
	},
	func(ctx context.Context, a, b getter) (int, error) { // the loser's wait ends by an abort
		x, errFirst := future.Any(ctx, flow.NewVar[int]("loser").Get, a)
		y, errSecond := b(ctx)
		return x + y, errors.Join(errFirst, errSecond)
	},
}

func total(xs []int, err error) (sum int, _ error) {
	for _, x := range xs {
		sum += x
	}
	return sum, err
}

// addAtRandom has each of some tasks add two earlier values, and compares the last with the serial program's.
func addAtRandom(ctx context.Context, random *rand.Rand, setFirst bool) error {
	vars, want := []*flow.Var[int]{flow.NewVar[int]("first")}, []int{1}
	for range 1 + random.IntN(25) {
		i, j, sum := len(vars)-1, random.IntN(len(vars)), sums[random.IntN(len(sums))]
		a, b := vars[i].Get, vars[j].Get
		vars = append(vars, flow.Compute(ctx, "sum", func(ctx context.Context) (int, error) { return sum(ctx, a, b) }))
		want = append(want, want[i]+want[j])
	}
	if setFirst { // by a future that nobody reads
		future.Go(ctx, func(ctx context.Context) (int, error) { return 0, vars[0].Set(ctx, 1) }) //tarai:ignore nobody may read it
	}
	got, err := vars[len(vars)-1].Get(ctx)
	if err == nil && got != want[len(want)-1] {
		err = fmt.Errorf("got %d, want %d", got, want[len(want)-1])
	}
	return err
}

func TestWaitsInFuturesAndOperandsAreADeadlockExactlyWhenNothingCanEndThem(t *testing.T) {
	limits := [][]sched.Option{nil, {sched.Workers(1)}, {sched.Workers(3)}}
	for seed := range uint64(scaled(300, 36)) {
		setFirst := seed%2 == 0
		var err error
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			_, err = sched.Run(ctx, func(ctx context.Context) (int, error) {
				return 0, flow.Run(ctx, func(ctx context.Context) error { return addAtRandom(ctx, rand.New(rand.NewPCG(seed, 0)), setFirst) })
			}, limits[seed%3]...)
		})
		if setFirst {
			require.NoError(t, err, "seed %d", seed)
		} else {
			var deadlock *flow.DeadlockError
			require.ErrorAs(t, err, &deadlock, "seed %d", seed)
			require.ErrorContains(t, err, " for first", "seed %d", seed)
			for _, w := range deadlock.Waits {
				require.Contains(t, w.Where, "deadlock_test.go:", "seed %d", seed)
			}
		}
	}
}

func TestAWaitThatSomethingOutsideMayEndIsNoDeadlock(t *testing.T) {
	for name, later := range map[string]func(context.Context) *future.Future[int]{
		"a promise": func(context.Context) *future.Future[int] {
			f, resolve := future.NewPromise[int]()
			time.AfterFunc(time.Hour, func() { resolve(1, nil) })
			return f
		},
		"a detached future": func(ctx context.Context) *future.Future[int] { return future.Go(context.WithoutCancel(ctx), slowly) },
		"Blocking": func(ctx context.Context) *future.Future[int] {
			return future.New(ctx, func(ctx context.Context) (n int, err error) {
				sched.Blocking(ctx, func() { n, err = slowly(ctx) })
				return n, err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
					v := flow.Compute(ctx, "later", func(ctx context.Context) (int, error) { return later(ctx).Read(ctx) })
					_, err := future.All(ctx, v.Get, v.Get)
					return err
				}))
			})
		})
	}
}

func TestDeadlockDetectionIsExactUnderTheProfiler(t *testing.T) {
	for _, setFirst := range []bool{true, false} {
		var err error
		synctest.Test(t, func(t *testing.T) {
			_, _, err = profile.Record(t.Context(), func(ctx context.Context) (int, error) {
				return 0, flow.Run(ctx, func(ctx context.Context) error {
					// The profiler tries the discarded operand, on a goroutine of its own.
					eager := func(context.Context) (int, error) { time.Sleep(5 * time.Millisecond); return 0, nil }
					if _, _, _, err := specmv.Let(ctx, eager, func(int) bool { return false }, eager); err != nil {
						return err
					}
					return addAtRandom(ctx, rand.New(rand.NewPCG(1, 0)), setFirst)
				})
			})
		})
		if setFirst {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, " for first")
		}
	}
}

func TestAnAppThatReadsItsOwnOutputIsADeadlock(t *testing.T) {
	_, err := runInFakeTime(t, func(ctx context.Context) error {
		loop := flow.Temp("loop")
		flow.Start(ctx, flow.App{Command: []string{"true"}, Stdin: loop, Stdout: loop})
		return nil
	})
	assert.ErrorContains(t, err, "the file loop, from the app start")
}

func slowly(context.Context) (int, error) {
	time.Sleep(time.Hour)
	return 1, nil
}

func TestFuturesThatWaitForEachOtherAreADeadlock(t *testing.T) {
	_, err := runInFakeTime(t, func(ctx context.Context) error {
		self := make(chan *future.Future[int], 1)
		f := future.Go(ctx, func(ctx context.Context) (int, error) { return (<-self).Read(ctx) })
		self <- f
		_, err := f.Read(ctx)
		return err
	})
	assert.EqualError(t, err, "flow: deadlock: futures wait for each other")
}

func TestAGoroutineOrAShortTimerMayEndAWait(t *testing.T) {
	for name, later := range map[string]func(ctx context.Context, act func()){
		"go":        func(_ context.Context, act func()) { go act() },
		"AfterFunc": func(_ context.Context, act func()) { time.AfterFunc(1900*time.Millisecond, act) },
		"After":     func(_ context.Context, act func()) { go func() { <-time.After(time.Second); act() }() },
		"a slow goroutine's goroutine": func(_ context.Context, act func()) {
			go func() { go func() { time.Sleep(55 * time.Second); act() }() }()
		},
		"a detached future": func(ctx context.Context, act func()) {
			future.Go(context.WithoutCancel(ctx), func(context.Context) (int, error) { time.Sleep(5 * time.Second); act(); return 0, nil })
		},
	} {
		_, err := runInFakeTime(t, func(ctx context.Context) error {
			for i := range 3 { // each stall has its own grace
				v := flow.NewVar[int]("v")
				later(ctx, func() { _ = v.Set(ctx, i) })
				if got, err := v.Get(ctx); err != nil || got != i {
					return fmt.Errorf("got %d: %w", got, err)
				}
			}
			waiting, cancel := context.WithCancelCause(ctx)
			later(ctx, func() { cancel(errEnough) })
			return await(flow.NewVar[int]("never"))(waiting)
		})
		assert.ErrorIs(t, err, errEnough, name)
	}
}

func TestADeadlockIsReportedThoughGoroutinesRemain(t *testing.T) {
	for name, c := range map[string]struct {
		bystander func(ctx context.Context)
		want      time.Duration
	}{
		"on a channel": {func(ctx context.Context) { <-ctx.Done() }, 2 * time.Second},
		"in the flow":  {func(ctx context.Context) { _ = await(flow.NewVar[int]("other"))(ctx) }, 2 * time.Second},
		"busy":         {func(context.Context) { time.Sleep(time.Hour) }, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			var goroutines sync.WaitGroup
			defer goroutines.Wait()
			goroutines.Go(func() { time.Sleep(time.Hour) }) // no task started this one
			began := time.Now()
			var deadlock *flow.DeadlockError
			require.ErrorAs(t, flow.Run(t.Context(), func(ctx context.Context) error {
				goroutines.Go(func() { c.bystander(ctx) })
				return await(flow.NewVar[int]("never"))(ctx)
			}), &deadlock, name)
			assert.InDelta(t, c.want, time.Since(began), float64(time.Second/10), name)
		})
	}
}
