package pooltest

import (
	"context"
	"errors"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/specmv"
)

// A Race waits for the answer a. It may also start to wait for b, but abandons that wait once it has a. The unit
// of b is called the loser.
type Race func(ctx context.Context, a, b *future.Future[int]) error

// succeeds returns an operand of And or Or that is true once f has its answer.
func succeeds(f *future.Future[int]) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		_, err := f.Read(ctx)
		return err == nil, err
	}
}

// thenFail returns an operand that reads f and then fails with errUnit.
func thenFail(f *future.Future[int]) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) {
		_, err := f.Read(ctx)
		return 0, errors.Join(err, errUnit)
	}
}

func ignoreUnitError(err error) error {
	if errors.Is(err, errUnit) {
		return nil
	}
	return err
}

// Races holds a Race for each way in which a handler can abandon a wait, often without seeing that it has.
var Races = map[string]Race{
	"Any": func(ctx context.Context, a, b *future.Future[int]) error {
		_, err := future.Any(ctx, a.Read, b.Read)
		return err
	},
	"All": func(ctx context.Context, a, b *future.Future[int]) error {
		_, err := future.All(ctx, b.Read, thenFail(a))
		return ignoreUnitError(err)
	},
	"Let2": func(ctx context.Context, a, b *future.Future[int]) error {
		_, _, err := plet.Let2(ctx, thenFail(a), b.Read)
		return ignoreUnitError(err)
	},
	"Or": func(ctx context.Context, a, b *future.Future[int]) error {
		_, err := plet.Or(ctx, succeeds(a), succeeds(b))
		return err
	},
	"specmv.Let": func(ctx context.Context, a, b *future.Future[int]) error {
		_, _, _, err := specmv.Let(ctx, a.Read, func(int) bool { return false }, b.Read)
		return err
	},
	"par.For": func(ctx context.Context, a, b *future.Future[int]) error {
		return ignoreUnitError(par.For(ctx, 4, func(ctx context.Context, i int) (err error) {
			if i == 0 {
				_, err = thenFail(a)(ctx)
			} else {
				_, err = b.Read(ctx)
			}
			return err
		}))
	},
	"an aborted future": func(ctx context.Context, a, b *future.Future[int]) error {
		reader := future.Go(ctx, b.Read)
		_, err := a.Read(ctx)
		reader.Abort()
		_, _ = reader.Read(ctx)
		return err
	},
	"a time-out": func(ctx context.Context, a, b *future.Future[int]) error {
		_, err := a.Read(ctx)
		soon, cancel := context.WithTimeout(ctx, 100*time.Microsecond)
		defer cancel()
		_, _ = b.Read(soon)
		return err
	},
	"select": func(ctx context.Context, a, b *future.Future[int]) (err error) {
		select {
		case <-a.Done():
			_, err = a.Read(ctx)
		case <-b.Done():
			_, err = b.Read(ctx)
		}
		return err
	},
}

func testWorkerAndLimitAfterRaces(t *fixture) {
	const workers, units = 4, 24
	for name, race := range Races {
		var limit gauge
		var byWorker [workers]gauge
		p := t.pool(workers)
		pool.Answer(p, question, func(ctx context.Context, micros int) (int, error) {
			byWorker[pool.Worker(ctx)].stay(time.Duration(micros) * time.Microsecond)
			return 0, nil
		})
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			worker := pool.Worker(ctx)
			err := race(ctx, question.Ask(ctx, 50, 1), question.Ask(ctx, 1000, 1))
			assert.Equal(t, worker, pool.Worker(ctx), name)
			limit.add(1)
			byWorker[worker].stayBriefly()
			limit.add(-1)
			return err
		}, pool.Limit(1))
		t.drain(p, PutEach(work, units))
		assert.Equal(t, 1, limit.most, name)
		for i := range byWorker {
			assert.LessOrEqual(t, byWorker[i].most, 1, name)
		}
	}
}

func testEndlessLosers(t *fixture) {
	for name, race := range Races {
		p := t.pool(2)
		pool.Answer(p, question, func(ctx context.Context, loses int) (int, error) {
			if loses == 1 {
				<-ctx.Done()
			}
			return 0, ctx.Err()
		})
		stats := t.drain(p, func(ctx context.Context) error {
			winner, loser := question.To(1).Ask(ctx, 0, 0), question.Ask(ctx, 1, 0)
			defer loser.Abort()
			return race(ctx, winner, loser)
		})
		assert.EqualValues(t, 2, stats.Done+stats.Dropped, name)
	}
}

func testLimitDuringSelect(t *fixture) {
	var limit gauge
	p := t.pool(3)
	pool.Answer(p, question, func(context.Context, int) (int, error) { return 0, nil })
	pool.Handle(p, work, func(ctx context.Context, _ int) error {
		a, b := question.Ask(ctx, 0, -1), question.Ask(ctx, 0, -1) //tarai:ignore only the wait is tested
		select {
		case <-a.Done():
		case <-b.Done():
		case <-time.After(50 * time.Microsecond):
		}
		limit.stayBriefly()
		return nil
	}, pool.Limit(1))
	t.drain(p, PutEach(work, 30))
	assert.Equal(t, 1, limit.most)
}
