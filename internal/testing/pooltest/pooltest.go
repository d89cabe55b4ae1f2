// Package pooltest is the conformance suite of package pool. The same cases run on a pool in one process and on a
// pool on a cluster.
package pooltest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/sched"
)

// An Order says how closely a pool with one worker follows priorities.
type Order int

const (
	// Strict means that the pool always follows them.
	Strict Order = iota
	// BestEffort means that it follows them unless the machine stalls, so the suite allows several tries.
	BestEffort
)

// Conform runs the suite. It calls options for the options of each pool that it makes. All the workers of those
// pools must be in this process.
func Conform(t *testing.T, order Order, options func(*testing.T) []pool.Option) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			test(&fixture{T: t, ctx: ctx, order: order, options: options})
		})
	}
}

// A fixture is what each case of the suite is given.
type fixture struct {
	*testing.T
	ctx     context.Context
	order   Order
	options func(*testing.T) []pool.Option
}

func (t *fixture) pool(workers int) *pool.Pool[string] {
	return pool.New[string](append(t.options(t.T), pool.Workers(workers))...)
}

// drain runs p, requires that the run drains, and returns its counts.
func (t *fixture) drain(p *pool.Pool[string], seed func(context.Context) error) pool.Stats {
	outcome, err := p.Run(t.ctx, seed)
	require.NoError(t, err)
	require.Equal(t, pool.Drained, outcome.End)
	require.Zero(t, outcome.Stats.Queued+outcome.Stats.Running+outcome.Stats.Waiting)
	return outcome.Stats
}

// assertOrder checks the order in which one worker takes the units of seed.
func (t *fixture) assertOrder(want []int, seed func(context.Context) error) {
	var got []int
	for range map[Order]int{Strict: 1, BestEffort: 10}[t.order] {
		got = nil
		p := t.pool(1)
		pool.Handle(p, work, func(_ context.Context, i int) error { got = append(got, i); return nil })
		if t.drain(p, seed); slices.Equal(got, want) {
			break
		}
	}
	assert.Equal(t, want, got)
}

var (
	work     = pool.NewKind[int]("work")
	other    = pool.NewKind[string]("other work")
	question = pool.NewQuery[int, int]("question")
	errUnit  = errors.New("the unit fails")
)

// PutEach returns a seed that puts the units 0 to n-1.
func PutEach(k pool.Kind[int], n int) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = k.Put(ctx, i, 0)
		}
		return err
	}
}

// A gauge records the largest number of goroutines that are in a section of code at once.
type gauge struct {
	mu        sync.Mutex
	now, most int
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.most = max(g.most, g.now)
}

func (g *gauge) stayBriefly() { g.stay(200 * time.Microsecond) }

// stay counts the caller for d. The sleep gives another goroutine the chance to overlap with the caller.
func (g *gauge) stay(d time.Duration) {
	g.add(1)
	time.Sleep(d)
	g.add(-1)
}

// waysToWait are the ways in which a handler may wait for two answers.
var waysToWait = map[string]func(ctx context.Context, a, b *future.Future[int]) (int, int, error){
	"Read": func(ctx context.Context, a, b *future.Future[int]) (int, int, error) {
		x, errA := a.Read(ctx)
		y, errB := b.Read(ctx)
		return x, y, errors.Join(errA, errB)
	},
	"Done": func(ctx context.Context, a, b *future.Future[int]) (int, int, error) {
		select {
		case <-a.Done():
			<-b.Done()
		case <-b.Done():
			<-a.Done()
		}
		return plet.Let2(ctx, a.Read, b.Read)
	},
	"Let2": func(ctx context.Context, a, b *future.Future[int]) (int, int, error) {
		return plet.Let2(ctx, a.Read, b.Read)
	},
	"All": func(ctx context.Context, a, b *future.Future[int]) (int, int, error) {
		both, err := future.All(ctx, a.Read, b.Read)
		if err != nil {
			return 0, 0, err
		}
		return both[0], both[1], nil
	},
	"a future that is not read": func(ctx context.Context, a, b *future.Future[int]) (x, y int, err error) {
		read := make(chan struct{})
		//tarai:ignore it answers through the channel
		future.Go(ctx, func(ctx context.Context) (int, error) {
			defer close(read)
			x, y, err = plet.Let2(ctx, a.Read, b.Read)
			return 0, nil
		})
		<-read
		return x, y, err
	},
	"a goroutine": func(ctx context.Context, a, b *future.Future[int]) (x, y int, err error) {
		var wg sync.WaitGroup
		wg.Go(func() { x, y, err = plet.Let2(ctx, a.Read, b.Read) })
		wg.Wait()
		return x, y, err
	},
}

var cases = map[string]func(*fixture){
	"nothing to do": func(t *fixture) {
		assert.Zero(t, t.drain(t.pool(2), PutEach(work, 0)).Done)
	},
	"every unit runs once": func(t *fixture) {
		for _, workers := range []int{1, 4} {
			const n = 200
			var runs [n]atomic.Int32
			p := t.pool(workers)
			pool.Handle(p, other, func(context.Context, string) error { return nil })
			pool.Handle(p, work, func(ctx context.Context, i int) error {
				if runs[i].Add(1); 2*i+2 > n {
					return other.Put(ctx, "leaf", -i)
				} else if 2*i+2 == n {
					return work.Put(ctx, 2*i+1, i%3)
				}
				return errors.Join(work.Put(ctx, 2*i+1, i%3), work.Put(ctx, 2*i+2, i%5))
			})
			stats := t.drain(p, PutEach(work, 1))
			assert.Equal(t, map[string]pool.Counts{"work": {Done: n}, "other work": {Done: n / 2}}, stats.Kinds)
			for i := range runs {
				assert.EqualValues(t, 1, runs[i].Load())
			}
		}
	},
	"higher priorities go first, and equals in order": func(t *fixture) {
		t.assertOrder([]int{1, 3, 0, 4, 2, 5}, func(ctx context.Context) (err error) {
			for i, priority := range []int{0, 1000, -1000, 1000, 0, -1000} {
				err = errors.Join(err, work.Put(ctx, i, priority))
			}
			return err
		})
	},
	"a worker takes its targeted units, before any others": func(t *fixture) {
		p := t.pool(3)
		pool.Handle(p, work, func(ctx context.Context, i int) error { assert.Equal(t, i%3, pool.Worker(ctx)); return nil })
		stats := t.drain(p, func(ctx context.Context) (err error) {
			for i := range 30 {
				err = errors.Join(err, work.To(i%3).Put(ctx, i, 0))
			}
			return err
		})
		assert.EqualValues(t, 30, stats.Done)

		t.assertOrder([]int{1, 0}, func(ctx context.Context) error { return errors.Join(work.Put(ctx, 0, 9), work.To(0).Put(ctx, 1, -9)) })
	},
	"a limit holds, and is reached": func(t *fixture) {
		var inside gauge
		var pair sync.WaitGroup
		pair.Add(2)
		p := t.pool(5)
		pool.Handle(p, work, func(_ context.Context, i int) error {
			inside.add(1)
			defer inside.add(-1)
			if i < 2 {
				pair.Done()
				pair.Wait()
			}
			time.Sleep(200 * time.Microsecond)
			return nil
		}, pool.Limit(2))
		t.drain(p, func(ctx context.Context) error {
			err := PutEach(work, 30)(ctx)
			pair.Wait()
			for i := range 10 {
				err = errors.Join(err, work.To(i%5).Put(ctx, 2, 0))
			}
			return err
		})
		assert.Equal(t, 2, inside.most)
	},
	"handlers wait for answers in any way": func(t *fixture) {
		for way, wait := range waysToWait {
			for _, c := range []struct{ workers, limit int }{{1, 1}, {3, 1}, {3, 9}} {
				var inside gauge
				p := t.pool(c.workers)
				pool.Answer(p, question, func(ctx context.Context, n int) (int, error) {
					if inside.stayBriefly(); n < 2 {
						return n, nil
					}
					a, b, err := wait(ctx, question.Ask(ctx, n-1, 0), question.To(n%c.workers).Ask(ctx, n-2, 0))
					inside.stayBriefly()
					return a + b, err
				}, pool.Limit(c.limit))
				stats := t.drain(p, func(ctx context.Context) error {
					n, err := question.Ask(ctx, 6, 0).Read(ctx)
					assert.Equal(t, 8, n, way)
					return err
				})
				assert.EqualValues(t, 25, stats.Done, way)
				if way == "Read" || way == "Done" || way == "Let2" || way == "All" {
					assert.LessOrEqual(t, inside.most, min(c.limit, c.workers), way)
				}
			}
		}
	},
	"an answer's error goes to its reader": func(t *fixture) {
		p := t.pool(2)
		pool.Answer(p, question, func(context.Context, int) (int, error) { return 0, errUnit })
		t.drain(p, func(ctx context.Context) error {
			question.Ask(ctx, 0, 0) //tarai:ignore an unread error must not fail the run
			_, err := question.Ask(ctx, 1, 0).Read(ctx)
			assert.ErrorContains(t, err, errUnit.Error())
			return nil
		})
	},
	"abort withdraws a unit": func(t *fixture) {
		p := t.pool(1)
		pool.Answer(p, question, func(_ context.Context, i int) (int, error) { assert.Equal(t, 1, i); return i, nil })
		stats := t.drain(p, func(ctx context.Context) error {
			withdrawn, kept := question.Ask(ctx, 0, 0), question.Ask(ctx, 1, 0)
			pool.NewQuery[int, int]("unhandled").Ask(ctx, 0, 0).Abort()
			withdrawn.Abort()
			_, err := withdrawn.Read(ctx)
			assert.ErrorIs(t, err, abort.ErrAborted)
			_, err = kept.Read(ctx)
			return err
		})
		assert.Equal(t, pool.Counts{Done: 1, Dropped: 1}, stats.Kinds["question"])
	},
	"abort reaches a running unit, and the units that it asked for": func(t *fixture) {
		started := make(chan struct{})
		var stopped atomic.Int32
		p := t.pool(2)
		pool.Answer(p, question, func(ctx context.Context, depth int) (int, error) {
			defer stopped.Add(1)
			if depth > 0 {
				return question.To(1).Ask(ctx, depth-1, 0).Read(ctx)
			}
			close(started)
			<-ctx.Done()
			return 0, context.Cause(ctx)
		})
		t.drain(p, func(ctx context.Context) error {
			f := question.To(1).Ask(ctx, 2, 0)
			<-started
			f.Abort()
			_, err := f.Read(ctx)
			assert.ErrorIs(t, err, abort.ErrAborted)
			return nil
		})
		assert.EqualValues(t, 3, stopped.Load())
	},
	"abort and failure reach the units that a finished unit left running": func(t *fixture) {
		for _, fail := range []bool{false, true} {
			var ready sync.WaitGroup
			ready.Add(2)
			p := t.pool(5)
			ask := func(ctx context.Context, depth int) *future.Future[int] {
				return question.To(depth+1).Ask(ctx, depth, 0)
			}
			pool.Answer(p, question, func(ctx context.Context, depth int) (n int, err error) {
				switch depth {
				case 1:
					ask(ctx, 0)
					return 0, nil
				case 2:
					return ask(ctx, 1).Read(ctx)
				case 3:
					_, err = ask(ctx, 2).Read(ctx)
				}
				ready.Done()
				if ready.Wait(); depth == 0 || !fail {
					<-ctx.Done()
				}
				return 0, errors.Join(err, errUnit)
			})
			t.drain(p, func(ctx context.Context) error {
				f := ask(ctx, 3)
				if ready.Wait(); !fail {
					f.Abort()
				}
				return nil
			})
		}
	},
	"a handler has its worker and its permit after any race": testWorkerAndLimitAfterRaces,
	"a handler can abort a loser that never ends by itself":  testEndlessLosers,
	"a handler has its permit while it selects":              testLimitDuringSelect,
	"a Run in a handler aborts the units that were asked for under it": func(t *fixture) {
		p := t.pool(1)
		pool.Answer(p, question, func(_ context.Context, i int) (int, error) { return i, nil })
		t.drain(p, func(ctx context.Context) error {
			n, err := sched.Run(ctx, func(ctx context.Context) (int, error) {
				defer question.Ask(ctx, 0, 0) //tarai:ignore the Run aborts it
				return question.Ask(ctx, 7, 0).Read(ctx)
			})
			assert.Equal(t, 7, n)
			return err
		})
	},
	"handlers fork": func(t *fixture) {
		var sum atomic.Int64
		p := t.pool(3)
		pool.Handle(p, work, func(ctx context.Context, n int) error {
			return par.For(ctx, n, func(ctx context.Context, i int) error { return other.Put(ctx, "", i) })
		})
		pool.Handle(p, other, func(context.Context, string) error { sum.Add(1); return nil })
		t.drain(p, PutEach(work, 10))
		assert.EqualValues(t, 45, sum.Load())
	},
	"stop": func(t *fixture) {
		var running atomic.Int32
		p := t.pool(3)
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			defer running.Add(-1)
			if running.Add(1) == 2 && ctx.Err() == nil {
				assert.True(t, p.Stop(ctx, "found"))
				assert.False(t, p.Stop(ctx, "too late"))
			}
			<-ctx.Done()
			return work.Put(ctx, 0, 0)
		})
		outcome, err := p.Run(t.ctx, PutEach(work, 20))
		require.NoError(t, err)
		assert.Equal(t, pool.Stopped, outcome.End)
		assert.Equal(t, "found", outcome.Result)
		assert.Zero(t, running.Load())
	},
	"an error fails the run": func(t *fixture) {
		p := t.pool(2)
		pool.Handle(p, work, func(ctx context.Context, i int) error {
			if i == 1 {
				return errUnit
			}
			<-ctx.Done()
			return ctx.Err()
		})
		outcome, err := p.Run(t.ctx, PutEach(work, 2))
		require.ErrorContains(t, err, errUnit.Error())
		assert.Equal(t, pool.Failed, outcome.End)

		_, err = t.pool(1).Run(t.ctx, func(context.Context) error { return errUnit })
		assert.ErrorIs(t, err, errUnit)
	},
	"a panic is repeated by Run, or by Read": func(t *fixture) {
		p := t.pool(2)
		pool.Answer(p, question, func(context.Context, int) (int, error) { panic("in a unit") })
		assert.Panics(t, func() { _, _ = p.Run(t.ctx, PutEach(question.Kind, 3)) })

		p = t.pool(2)
		pool.Answer(p, question, func(context.Context, int) (int, error) { panic("in a unit") })
		t.drain(p, func(ctx context.Context) error {
			assert.Panics(t, func() { _, _ = question.Ask(ctx, 0, 0).Read(ctx) })
			return nil
		})
	},
	"cancellation": func(t *fixture) {
		ctx, cancel := context.WithCancelCause(t.ctx)
		p := t.pool(2)
		pool.Answer(p, question, func(ctx context.Context, depth int) (int, error) {
			if depth == 3 {
				cancel(errUnit)
			}
			return question.Ask(ctx, depth+1, 0).Read(ctx)
		})
		outcome, err := p.Run(ctx, PutEach(question.Kind, 1))
		require.ErrorIs(t, err, errUnit)
		assert.Equal(t, pool.Failed, outcome.End)
	},
	"stuck": func(t *fixture) {
		p := t.pool(2)
		pool.Handle(p, other, func(context.Context, string) error { return nil }, pool.Limit(0))
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			_, err := question.Ask(ctx, 0, 0).Read(ctx)
			return err
		})
		outcome, err := p.Run(t.ctx, func(ctx context.Context) error {
			return errors.Join(PutEach(work, 2)(ctx), other.Put(ctx, "", 0), work.To(-1).Put(ctx, 0, 0))
		})
		assert.Equal(t, pool.Stuck, outcome.End)
		stuck, ok := errors.AsType[*pool.StuckError](err)
		require.True(t, ok, err)
		assert.EqualValues(t, 2, stuck.Waiting)
		units := map[string]int64{}
		for _, left := range stuck.Left {
			units[left.Kind] += left.Units
		}
		assert.Equal(t, map[string]int64{"question": 2, "other work": 1, "work": 1}, units)
	},
	"stuck on a Done channel under a limit": func(t *fixture) {
		p := t.pool(2)
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			<-question.Ask(ctx, 0, 0).Done()
			return nil
		}, pool.Limit(1))
		outcome, _ := p.Run(t.ctx, PutEach(work, 1))
		assert.Equal(t, pool.Stuck, outcome.End)
	},
	"counts can be read during the run": func(t *fixture) {
		p := t.pool(1)
		var done int64
		pool.Handle(p, work, func(context.Context, int) error {
			assert.Equal(t, pool.Counts{Queued: 4 - done, Running: 1, Done: done}, p.Stats().Kinds["work"])
			done++
			return nil
		})
		t.drain(p, PutEach(work, 5))
	},
}
