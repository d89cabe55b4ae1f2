package pool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/testing/pooltest"
	"github.com/tarai/tarai/pool"
)

// sleeper is a query whose handler sleeps for as long as its unit says, or until it is aborted.
var sleeper = pool.NewQuery[time.Duration, int]("sleeper")

const forever = 1000 * time.Hour

func sleep(ctx context.Context, d time.Duration) (int, error) {
	select {
	case <-time.After(d):
		return 1, nil
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

func sleeperPool(workers int) *pool.Pool[struct{}] {
	p := pool.New[struct{}](pool.Workers(workers))
	pool.Answer(p, sleeper, sleep)
	return p
}

// timeRun runs seed, which must succeed, and returns how long the run took.
func timeRun(t *testing.T, p *pool.Pool[struct{}], seed func(context.Context) error) time.Duration {
	began := time.Now()
	_, err := p.Run(t.Context(), seed)
	require.NoError(t, err)
	return time.Since(began)
}

func readWithin(ctx context.Context, f *future.Future[int], d time.Duration) error {
	soon, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	_, err := f.Read(soon)
	return err
}

// eachRace runs test in a synctest bubble for each race and each number of workers.
func eachRace(t *testing.T, workers []int, test func(t *testing.T, race pooltest.Race, workers int)) {
	for name, race := range pooltest.Races {
		for _, n := range workers {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { test(t, race, n) })
			})
		}
	}
}

func TestALimitProtectsSharedStateAfterAnyRace(t *testing.T) {
	handlers := 100
	if testing.Short() {
		handlers = 12 // still more than the workers
	}
	for name, loser := range map[string]time.Duration{"short loser": 3 * time.Millisecond, "endless loser": forever} {
		t.Run(name, func(t *testing.T) {
			eachRace(t, []int{1, 2, 8}, func(t *testing.T, race pooltest.Race, workers int) {
				balance := 0
				p := sleeperPool(workers)
				pool.Handle(p, work, func(ctx context.Context, _ int) error {
					a, b := sleeper.Ask(ctx, time.Millisecond, 1), sleeper.Ask(ctx, loser, 0)
					defer b.Abort()
					err := race(ctx, a, b)
					before := balance
					time.Sleep(time.Millisecond)
					balance = before + 1
					return err
				}, pool.Limit(1))
				assert.Less(t, timeRun(t, p, pooltest.PutEach(work, handlers)), forever)
				assert.Equal(t, handlers, balance)
			})
		})
	}
}

func TestARaceDoesNotWaitForItsLoserIfAWorkerIsFree(t *testing.T) {
	eachRace(t, []int{2, 3}, func(t *testing.T, race pooltest.Race, workers int) {
		timeRun(t, sleeperPool(workers), func(ctx context.Context) error {
			began := time.Now()
			a, b := sleeper.To(1).Ask(ctx, time.Second, 0), sleeper.Ask(ctx, time.Minute, 0)
			err := race(ctx, a, b)
			assert.Less(t, time.Since(began), time.Second+time.Millisecond)
			assert.Equal(t, 0, pool.Worker(ctx))
			_, errB := b.Read(ctx) // the pool has not aborted the loser
			return errors.Join(err, errB)
		})
	})
}

func TestALoserThatCannotBeMigratedIsAborted(t *testing.T) {
	// These races are sure to begin their wait for the loser, even when every slot is taken.
	for _, name := range []string{"Any", "All", "an aborted future", "select"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				took := timeRun(t, sleeperPool(2), func(ctx context.Context) error {
					a, b := sleeper.To(1).Ask(ctx, time.Second, 0), sleeper.To(0).Ask(ctx, forever, 0)
					err := pooltest.Races[name](ctx, a, b)
					b.Abort()
					_, errB := b.Read(ctx)
					assert.ErrorIs(t, errB, abort.ErrAborted)
					return err
				})
				assert.Less(t, took, 6*time.Second)
			})
		})
	}
}

func TestALoserDoesNotKeepThePermitThatItsAskerNeeds(t *testing.T) {
	eachRace(t, []int{1, 3}, func(t *testing.T, race pooltest.Race, workers int) {
		p := pool.New[struct{}](pool.Workers(workers))
		pool.Answer(p, sleeper, func(ctx context.Context, d time.Duration) (int, error) {
			if d > 0 {
				return sleep(ctx, d)
			}
			a, b := sleeper.Ask(ctx, time.Second, 0), sleeper.Ask(ctx, forever, 0)
			defer b.Abort()
			return 0, race(ctx, a, b)
		}, pool.Limit(1))
		assert.Less(t, timeRun(t, p, func(ctx context.Context) error { return sleeper.Put(ctx, 0, 0) }), 6*time.Second)
	})
}

func TestAReadMayTimeOutAndBeRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeRun(t, sleeperPool(2), func(ctx context.Context) error {
			f, timeOuts := sleeper.Ask(ctx, time.Hour+time.Second, 0), 0
			for errors.Is(readWithin(ctx, f, time.Minute), context.DeadlineExceeded) {
				timeOuts++
			}
			assert.Equal(t, 60, timeOuts)
			_, err := f.Read(ctx)
			return err
		})
	})
}

func TestAReadThatTimesOutAbortsTheUnitThatHasTheOnlyWorker(t *testing.T) {
	for name, depth := range map[string]int{"itself": 0, "a unit that it asked": 3} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := sleeperPool(1)
				pool.Answer(p, question, func(ctx context.Context, depth int) (int, error) {
					if depth == 0 {
						return sleep(ctx, forever)
					}
					return question.Ask(ctx, depth-1, 0).Read(ctx)
				})
				took := timeRun(t, p, func(ctx context.Context) error {
					f := question.Ask(ctx, depth, 0)
					assert.ErrorIs(t, readWithin(ctx, f, time.Minute), context.DeadlineExceeded)
					_, err := f.Read(ctx)
					assert.ErrorIs(t, err, abort.ErrAborted)
					assert.ErrorContains(t, err, "kept a handler from its worker")
					return nil
				})
				assert.Equal(t, time.Minute+2*time.Second, took)
			})
		})
	}
}

func TestAReadThatTimesOutWaitsForUnrelatedWorkAndLeavesItsUnitAlone(t *testing.T) {
	for name, c := range map[string]struct {
		takes time.Duration
		want  error
	}{"answered in time": {time.Second, nil}, "answered late": {30 * time.Minute, context.DeadlineExceeded}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var busy atomic.Bool
				p := sleeperPool(2)
				pool.Handle(p, work, func(context.Context, int) error {
					busy.Store(true)
					time.Sleep(time.Hour)
					busy.Store(false)
					return nil
				})
				timeRun(t, p, func(ctx context.Context) error {
					f := sleeper.To(1).Ask(ctx, c.takes, 0)
					assert.NoError(t, work.To(0).Put(ctx, 0, 0))
					assert.Equal(t, c.want, readWithin(ctx, f, time.Minute))
					assert.False(t, busy.Load())
					_, err := f.Read(ctx)
					return err
				})
			})
		})
	}
}

func TestAnAbortedHandlerHasItsPermitWhileItCleansUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		balance := 0
		p := sleeperPool(4)
		pool.Answer(p, question, func(ctx context.Context, _ int) (int, error) {
			defer func() {
				before := balance
				time.Sleep(time.Millisecond)
				balance = before + 1
			}()
			return sleeper.To(3).Ask(ctx, forever, 0).Read(ctx)
		}, pool.Limit(1))
		timeRun(t, p, func(ctx context.Context) error {
			flagged, flag := abort.WithFlag(ctx)
			for i := range 20 {
				question.To(1+i%2).Ask(flagged, 0, 0) //tarai:ignore the flag aborts it
			}
			time.Sleep(time.Second)
			flag.Raise()
			return nil
		})
		assert.Equal(t, 20, balance)
	})
}

func TestOperandsRunWithTheirHandlersPermit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var owner atomic.Int32 // one more than the unit whose code is running
		p := sleeperPool(4)
		pool.Handle(p, work, func(ctx context.Context, i int) error {
			read := func(d time.Duration) func(context.Context) (int, error) {
				return func(ctx context.Context) (int, error) {
					_, err := sleeper.Ask(ctx, d, 0).Read(ctx)
					owner.Store(int32(i + 1))
					time.Sleep(2 * time.Millisecond)
					assert.EqualValues(t, i+1, owner.Load())
					return 0, err
				}
			}
			_, err := future.All(ctx, read(time.Millisecond), read(2*time.Millisecond), read(9*time.Millisecond))
			return err
		}, pool.Limit(1))
		timeRun(t, p, pooltest.PutEach(work, 50))
	})
}

func TestOperandsMayWaitForEachOtherOnOneWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeRun(t, sleeperPool(1), func(ctx context.Context) error {
			a, b, second := sleeper.Ask(ctx, time.Second, 0), sleeper.Ask(ctx, time.Second, 0), make(chan struct{})
			_, err := future.All(ctx,
				func(ctx context.Context) (int, error) { defer func() { <-second }(); return a.Read(ctx) },
				func(ctx context.Context) (int, error) { defer close(second); return b.Read(ctx) })
			return err
		})
	})
}

func TestARaceAgainstATimerIsNotStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		took := timeRun(t, sleeperPool(1), func(ctx context.Context) error {
			f, started := question.Ask(ctx, 0, 0), make(chan struct{}) // the query has no handler
			defer f.Abort()
			_, err := future.Any(ctx,
				func(ctx context.Context) (int, error) { <-started; return f.Read(ctx) },
				func(ctx context.Context) (int, error) { close(started); return sleep(ctx, time.Minute) })
			return err
		})
		assert.Equal(t, time.Minute, took)
	})
}

func TestDoneChannelsMayBeKeptAcrossReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := sleeperPool(1)
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			a, b := sleeper.Ask(ctx, time.Millisecond, 1), sleeper.Ask(ctx, time.Millisecond, 1)
			doneA, doneB := a.Done(), b.Done()
			<-doneA
			_, errA := a.Read(ctx)
			<-doneB
			_, errB := b.Read(ctx)
			return errors.Join(errA, errB)
		})
		// Only the first handler keeps its worker until the stall timeout.
		assert.Less(t, timeRun(t, p, pooltest.PutEach(work, 100)), 2*time.Minute)
	})
}

func TestADoneChannelOutlivesItsHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var done <-chan struct{}
		p := sleeperPool(2)
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			done = sleeper.Ask(ctx, time.Minute, 0).Done()
			return nil
		})
		timeRun(t, p, func(ctx context.Context) error {
			began, err := time.Now(), work.Put(ctx, 0, 0)
			synctest.Wait()
			<-done
			assert.Equal(t, time.Minute, time.Since(began))
			return err
		})
	})
}

func TestDoneOfTheOnlyAnswerClosesWhenTheHandlerIsResumed(t *testing.T) {
	var inside atomic.Int32
	p := pool.New[struct{}](pool.Workers(2))
	pool.Answer(p, question, func(ctx context.Context, depth int) (int, error) {
		if depth > 0 {
			<-question.Ask(ctx, depth-1, -1).Done()
		}
		assert.EqualValues(t, 1, inside.Add(1))
		runtime.Gosched()
		inside.Add(-1)
		return 0, nil
	}, pool.Limit(1))
	timeRun(t, p, pooltest.PutEach(question.Kind, 20))
}
