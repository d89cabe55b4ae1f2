package pool_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/testing/pooltest"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

func TestARunInAHandlerLetsItsLosersStop(t *testing.T) {
	for _, workers := range []int{1, 2, 3} {
		synctest.Test(t, func(t *testing.T) {
			p := sleeperPool(workers)
			pool.Answer(p, question, func(ctx context.Context, _ int) (int, error) { return sleeper.Ask(ctx, forever, -1).Read(ctx) })
			took := timeRun(t, p, func(ctx context.Context) error {
				_, err := sched.Run(ctx, func(ctx context.Context) (int, error) {
					return future.Any(ctx, question.To(0).Ask(ctx, 0, 0).Read, sleeper.Ask(ctx, time.Second, 0).Read)
				})
				return err
			})
			assert.Equal(t, time.Second, took)
		})
	}
}

func TestAUnitThatWasPutIsMigratedAfterAReadTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := sleeperPool(3)
		pool.Handle(p, work, func(ctx context.Context, _ int) error { _, err := sleep(ctx, forever); return err })
		took := timeRun(t, p, func(ctx context.Context) error {
			// The other workers are busy at first, so the unit can only start on this handler's.
			f := sleeper.To(1).Ask(ctx, forever, 0)
			assert.NoError(t, errors.Join(sleeper.To(2).Put(ctx, time.Second, 0), work.Put(ctx, 0, 0)))
			assert.ErrorIs(t, readWithin(ctx, f, time.Minute), context.DeadlineExceeded)
			p.Stop(ctx, struct{}{})
			return nil
		})
		assert.Less(t, took, time.Minute+time.Second)
	})
}

func TestUnitsThatArePutMayBeMigratedAsTheyEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tick = time.Second / 16 // so that units end at the moments when the pool migrates them
		p := sleeperPool(3)
		pool.Handle(p, work, func(_ context.Context, i int) error { time.Sleep(time.Duration(1+i%3) * tick); return nil })
		outcome, err := p.Run(t.Context(), func(ctx context.Context) error {
			f, err := sleeper.To(1).Ask(ctx, forever, 0), pooltest.PutEach(work, 600)(ctx)
			defer f.Abort()
			for range 200 {
				assert.ErrorIs(t, readWithin(ctx, f, tick), context.DeadlineExceeded)
			}
			return err
		})
		require.NoError(t, err)
		assert.Equal(t, pool.Counts{Done: 600}, outcome.Stats.Kinds["work"])
	})
}

func TestAShortAnswerSurvivesATimeOutOnABusyPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := sleeperPool(2)
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			f := sleeper.Ask(ctx, time.Second, 1)
			_, errAny := future.Any(ctx, f.Read, func(ctx context.Context) (int, error) { return sleep(ctx, time.Millisecond) })
			_, err := f.Read(ctx)
			return errors.Join(errAny, err)
		})
		timeRun(t, p, pooltest.PutEach(work, 10))
	})
}

func TestOnlyTheFirstEvictionWaitsForTheStallTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := sleeperPool(1)
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			f := sleeper.Ask(ctx, forever, 1)
			defer f.Abort()
			assert.ErrorIs(t, readWithin(ctx, f, time.Millisecond), context.DeadlineExceeded)
			return nil
		})
		assert.Less(t, timeRun(t, p, pooltest.PutEach(work, 32)), 5*time.Second)
	})
}

func TestAbortingTheAnswersOfASelectRestoresThePermitOfARecursiveKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		balance := 0
		p := pool.New[struct{}](pool.Workers(4))
		pool.Answer(p, question, func(ctx context.Context, depth int) (int, error) {
			if depth > 0 {
				a, b := question.Ask(ctx, 0, 1), question.Ask(ctx, 0, 1)
				select {
				case <-a.Done():
				case <-b.Done():
				}
				a.Abort()
				b.Abort()
			}
			before := balance
			time.Sleep(time.Millisecond)
			balance = before + depth
			return 0, nil
		}, pool.Limit(1))
		timeRun(t, p, func(ctx context.Context) (err error) {
			for range 100 {
				err = errors.Join(err, question.Put(ctx, 1, 0))
			}
			return err
		})
		assert.Equal(t, 100, balance)
	})
}

func TestItemsMayShareASemaphoreAroundAnswersOfTheirOwnKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := pool.New[struct{}](pool.Workers(4))
		pool.Answer(p, question, func(ctx context.Context, items int) (int, error) {
			semaphore := make(chan struct{}, 1)
			return 0, par.For(ctx, items, func(ctx context.Context, i int) error {
				if i == 0 {
					time.Sleep(time.Millisecond) // so that an item on another goroutine has the semaphore first
				}
				sched.Blocking(ctx, func() { semaphore <- struct{}{} })
				defer func() { <-semaphore }()
				_, err := question.To(0).Ask(ctx, 0, 0).Read(ctx)
				return err
			})
		}, pool.Limit(1))
		timeRun(t, p, func(ctx context.Context) error { return question.To(0).Put(ctx, 8, 0) })
	})
}

func TestAnOperandMayWaitOnDoneOnOneWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeRun(t, sleeperPool(1), func(ctx context.Context) error {
			promise, resolve := future.NewPromise[int]()
			time.AfterFunc(time.Second, func() { resolve(0, nil) })
			_, _, err := plet.Let2(ctx, promise.Read, func(ctx context.Context) (int, error) {
				<-sleeper.Ask(ctx, time.Minute, 0).Done()
				return 0, nil
			})
			return err
		})
	})
}

func TestTheProfilerSamplesDiscardedOperandsThatAsk(t *testing.T) {
	p := sleeperPool(1)
	ask := func(ctx context.Context) (bool, error) {
		_, err := sleeper.Ask(ctx, time.Millisecond, 0).Read(ctx)
		return true, err
	}
	or := func(ctx context.Context) (bool, error) { return plet.Or(ctx, ask, ask) }
	_, _, err := profile.Record(t.Context(), func(ctx context.Context) (pool.Outcome[struct{}], error) {
		return p.Run(ctx, func(ctx context.Context) (err error) {
			for i := 0; i < 20 && err == nil; i++ {
				_, err = plet.Plus(ctx, func(ctx context.Context, s *plet.Scope) (bool, error) {
					a, b := plet.Bind(s, or), plet.Bind(s, or)
					return plet.And(ctx, a.Get, b.Get)
				})
			}
			return err
		})
	})
	require.NoError(t, err)
}
