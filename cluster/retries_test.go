package cluster_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/testing/pooltest"
	"github.com/tarai/tarai/pool"
)

// manyUnits is enough for the first unit that a seed puts to share its batch.
const manyUnits = 200

type job struct {
	ID int
	At time.Time
}

var (
	jobs        = pool.NewQuery[job, int]("job")
	limitedJobs = pool.NewKind[job]("limited job")
	writer      = pool.NewQuery[blob.Handle, blob.Handle]("writer")
)

// jobCounts counts the runs of each job.
type jobCounts [36]atomic.Int32 // half of them are still enough for some to share a batch

func (runs *jobCounts) register(p *pool.Pool[string]) {
	pool.Answer(p, jobs, func(_ context.Context, j job) (int, error) { return int(runs[j.ID].Add(1)), nil })
	pool.Handle(p, limitedJobs, func(_ context.Context, j job) error { runs[j.ID].Add(1); return nil }, pool.Limit(1))
}

func (runs *jobCounts) assertEachOnce(t *testing.T) {
	for id := range runs {
		assert.EqualValues(t, 1, runs[id].Load(), "job %d", id)
	}
}

// inMapOrder calls put with each job's ID, in a different order each time. It calls halfway after half of the
// calls.
func inMapOrder(halfway func() error, put func(id int) error) (err error) {
	ids, n := map[int]bool{}, 0
	for id := range len(jobCounts{}) {
		ids[id] = true
	}
	for id := range ids {
		if n++; n == len(ids)/2+1 && err == nil {
			err = halfway()
		}
		if err == nil {
			err = put(id)
		}
	}
	return err
}

// once returns a function that calls fn the first time, and then does nothing.
func once(fn func(context.Context) error) func(context.Context) error {
	var called atomic.Bool
	return func(ctx context.Context) error {
		if called.Swap(true) {
			return nil
		}
		return fn(ctx)
	}
}

func TestADeadAttemptLeavesNoChildren(t *testing.T) {
	t.Parallel()
	putWithTimestamp := func(ctx context.Context, id int) error { return jobs.Put(ctx, job{id, time.Now()}, 0) }
	// A pause this long would flush units that had no timestamp.
	pauseOnce := once(func(context.Context) error { time.Sleep(1500 * time.Millisecond); return nil })
	for name, c := range map[string]struct {
		put  func(ctx context.Context, id int) error
		seed func(context.Context) error
	}{
		"put":        {putWithTimestamp, pooltest.PutEach(parentQuery.Kind, 1)},
		"in a batch": {putWithTimestamp, pooltest.PutEach(parentQuery.Kind, manyUnits)},
		"slowly": {func(ctx context.Context, id int) error {
			return errors.Join(putWithTimestamp(ctx, id), pauseOnce(ctx))
		}, pooltest.PutEach(parentQuery.Kind, 1)},
		"asked": {putWithTimestamp, func(ctx context.Context) error { _, err := parentQuery.Ask(ctx, 0, 0).Read(ctx); return err }},
		"in several queues": {func(ctx context.Context, id int) error {
			return []pool.Kind[job]{jobs.Kind, limitedJobs}[id%2].Put(ctx, job{id, time.Now()}, id%3-1)
		}, pooltest.PutEach(parentQuery.Kind, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var runs jobCounts
			dieOnce := once(die)
			kr := newKillableRun(t, func(p *pool.Pool[string]) {
				runs.register(p)
				pool.Answer(p, parentQuery, func(ctx context.Context, n int) (int, error) {
					if n > 0 {
						return 0, nil
					}
					return 0, inMapOrder(func() error { return dieOnce(ctx) }, func(id int) error { return c.put(ctx, id) })
				})
			})
			kr.work()
			outcome, err := kr.run(c.seed)
			require.NoError(t, err)
			runs.assertEachOnce(t)
			assert.EqualValues(t, len(runs), outcome.Stats.Done-outcome.Stats.Kinds[parentQuery.Name()].Done)
		})
	}
}

func TestACommitThatArrivesLateIsRefused(t *testing.T) {
	t.Parallel()
	for _, deliverAt := range []string{"the retry's start", "a job's start"} {
		t.Run(deliverAt, func(t *testing.T) {
			t.Parallel()
			var runs jobCounts
			var slow *stallingProxy
			var kr *killableRun
			resume, late := make(chan func(), 1), pool.NewKind[int]("late")
			deliver := once(func(context.Context) error {
				(<-resume)()
				time.Sleep(shortLease / 2) // long enough for the delayed commit to reach the server
				return nil
			})
			stallOnce := once(func(context.Context) error { resume <- slow.stall(); kr.work(); return nil })
			var attempts atomic.Int32
			kr = newKillableRun(t, func(p *pool.Pool[string]) {
				runs.register(p)
				pool.Handle(p, late, func(ctx context.Context, _ int) error { return deliver(ctx) })
				pool.Handle(p, work, func(ctx context.Context, _ int) error {
					if attempts.Add(1) > 1 && deliverAt == "the retry's start" {
						_ = deliver(ctx)
					}
					err := inMapOrder(func() error { return stallOnce(ctx) }, func(id int) error { return jobs.Put(ctx, job{id, time.Now()}, 0) })
					return errors.Join(err, late.Put(ctx, 0, 0))
				})
			})
			slow = newStallingProxy(t, kr.server.Addr().String())
			ctx, c := kr.connect(slow.address)
			kr.running.Go(func() { _ = kr.pool(c).Work(ctx) })
			outcome, err := kr.run(pooltest.PutEach(work, 1))
			require.NoError(t, err)
			assert.EqualValues(t, 2, attempts.Load())
			assert.EqualValues(t, len(runs), outcome.Stats.Kinds[jobs.Name()].Done)
			runs.assertEachOnce(t)
		})
	}
}

func TestARetryMustRepeatWhatWasFlushed(t *testing.T) {
	t.Parallel()
	wait := func(ctx context.Context) error { _, err := query.Ask(ctx, 0, 0).Read(ctx); return err }
	for _, c := range []struct {
		name        string
		asks        bool
		timestamped bool
		units       int // how many the seed puts; the first of them makes the jobs
		want        string
	}{
		{name: "the same puts", units: 1},
		{name: "the same puts, from a batch", units: manyUnits},
		{name: "the same asks", asks: true, units: 1},
		{name: "the same asks, from a batch", asks: true, units: manyUnits},
		{name: "other puts", timestamped: true, units: 1, want: `18 units that its retry does not put, of the kind "job"`},
		{name: "other puts, from a batch", timestamped: true, units: manyUnits, want: `18 units that its retry does not put, of the kind "job"`},
		{name: "other asks", asks: true, timestamped: true, units: 1, want: `18 units that its retry does not ask, of the kind "job"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var runs jobCounts
			var kr *killableRun
			firstHalfDone := func() bool {
				n := 0
				for id := range runs {
					n += int(min(runs[id].Load(), 1))
				}
				return n == len(runs)/2
			}
			dieOnce := once(func(ctx context.Context) error {
				assert.Eventually(t, firstHalfDone, testTimeout, 20*time.Millisecond)
				return die(ctx)
			})
			kr = newKillableRun(t, func(p *pool.Pool[string]) {
				runs.register(p)
				pool.Answer(p, query, func(context.Context, int) (int, error) { return 0, nil })
				pool.Handle(p, work, func(ctx context.Context, n int) error {
					if n > 0 {
						return nil
					}
					return inMapOrder(func() error { return errors.Join(wait(ctx), dieOnce(ctx)) }, func(id int) error {
						j := job{ID: id}
						if c.timestamped {
							j.At = time.Now()
						}
						if c.asks {
							jobs.Ask(ctx, j, 0) //tarai:ignore the answer is left unread
							return nil
						}
						return jobs.Put(ctx, j, 0)
					})
				})
			})
			kr.work()
			outcome, err := kr.run(pooltest.PutEach(work, c.units))
			if c.want != "" {
				require.ErrorContains(t, err, `a unit of the kind "work"`)
				require.ErrorContains(t, err, c.want)
				return
			}
			require.NoError(t, err)
			assert.EqualValues(t, len(runs), outcome.Stats.Kinds[jobs.Name()].Done)
			for id := range runs {
				assert.Positive(t, runs[id].Load(), "job %d", id) // the dead worker's jobs may run twice
			}
		})
	}
}

func TestAResumedSeedMustRepeatWhatItAsked(t *testing.T) {
	t.Parallel()
	var runs jobCounts
	kr := newKillableRun(t, runs.register)
	ask := func(at time.Time, then func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := jobs.Ask(ctx, job{At: at}, 0).Read(ctx)
			return errors.Join(err, then(ctx))
		}
	}
	goOn := func(context.Context) error { return nil }
	kr.work()
	_, err := kr.run(ask(time.Time{}, die))
	require.Error(t, err)
	_, err = kr.run(ask(time.Now(), goOn))
	require.ErrorContains(t, err, `1 units that this seed does not ask, of the kind "job"`)
	_, err = kr.run(ask(time.Time{}, goOn))
	require.NoError(t, err)
}

func TestBufferingChildrenCausesNoDeadlock(t *testing.T) {
	t.Parallel()
	// The full number of rounds would time out if every child had to wait for the idle timer.
	rounds := cluster.Size(int(testTimeout/time.Second)+1, 10)
	for name, parent := range map[string]func(ctx context.Context, ran <-chan struct{}) error{
		"it blocks": func(ctx context.Context, ran <-chan struct{}) error {
			for range rounds {
				if err := work.Put(ctx, 1, 0); err != nil {
					return err
				}
				<-ran
			}
			return nil
		},
		"it blocks on units with the time in them": func(ctx context.Context, ran <-chan struct{}) error {
			for range rounds {
				if err := jobs.Put(ctx, job{At: time.Now()}, 0); err != nil {
					return err
				}
				<-ran
			}
			return nil
		},
		"it has asked, and blocks": func(ctx context.Context, ran <-chan struct{}) error {
			parentQuery.Ask(ctx, 0, 0) //tarai:ignore the answer is left unread
			<-ran
			return nil
		},
		"it buffers too much": func(ctx context.Context, ran <-chan struct{}) error {
			err := work.Put(ctx, 1, 100)
			for filler := make([]byte, 512<<10); len(ran) == 0 && err == nil; {
				err = pool.NewKind[[]byte]("filler").Put(ctx, filler, 0)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ran := make(chan struct{}, 1)
			kr := newKillableRun(t, func(p *pool.Pool[string]) {
				pool.Handle(p, pool.NewKind[[]byte]("filler"), func(context.Context, []byte) error { return nil })
				pool.Answer(p, parentQuery, func(context.Context, int) (int, error) { ran <- struct{}{}; return 0, nil })
				pool.Answer(p, jobs, func(context.Context, job) (int, error) { ran <- struct{}{}; return 0, nil })
				pool.Handle(p, work, func(ctx context.Context, n int) error {
					if n == 0 {
						return parent(ctx, ran)
					}
					ran <- struct{}{}
					return nil
				})
			})
			kr.options = append(kr.options, cluster.TimestampIdle(2*time.Second))
			kr.useLongLease()
			kr.work()
			_, err := kr.run(pooltest.PutEach(work, 1))
			require.NoError(t, err)
		})
	}
}

func TestABatchIsSharedWithAnIdleProcess(t *testing.T) {
	t.Parallel()
	var inside sync.WaitGroup
	inside.Add(4) // this needs both workers of both processes
	kr := newKillableRun(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(_ context.Context, n int) error {
			if n < 4 {
				inside.Done()
				inside.Wait()
			}
			return nil
		})
		pool.Answer(p, parentQuery, func(ctx context.Context, n int) (int, error) { return 0, pooltest.PutEach(work, n)(ctx) })
	})
	kr.useLongLease()
	kr.work()
	kr.work()
	outcome, err := kr.run(func(ctx context.Context) error { return parentQuery.Put(ctx, 1000, 0) })
	require.NoError(t, err)
	assert.Equal(t, pool.Counts{Done: 1000}, outcome.Stats.Kinds[work.Name()])
}

func TestUnitsShareTheirWrites(t *testing.T) {
	units := cluster.Size(10_000, 2000)
	var kr *killableRun
	var done, writes atomic.Int64
	kr = newKillableRun(t, func(p *pool.Pool[string]) {
		pool.Handle(p, tree, func(ctx context.Context, s span) error {
			if done.Add(1) == int64(units) {
				writes.Store(int64(kr.stored()))
			}
			return growTree(ctx, s)
		})
	})
	kr.useLongLease()
	kr.work()
	_, err := kr.run(func(ctx context.Context) error {
		err := tree.Put(ctx, span{Hi: units / 2}, 0)
		for n := 0; n < units/2 && err == nil; n++ {
			err = tree.Put(ctx, span{Hi: 1}, 0)
		}
		return err
	})
	require.NoError(t, err)
	assert.Positive(t, writes.Load())
	assert.Less(t, writes.Load(), int64(units/5))
}

func TestALargeSeedResumes(t *testing.T) {
	units := cluster.Size(20_000, 2000)
	if *long {
		units = 1_000_000
	}
	kr := newKillableRun(t, func(p *pool.Pool[string]) { pool.Handle(p, work, func(context.Context, int) error { return nil }) })
	_, err := kr.run(func(ctx context.Context) error {
		err := pooltest.PutEach(work, units)(ctx)
		query.Ask(ctx, 0, 0).Abort() // this flushes the puts too
		return errors.Join(err, die(ctx))
	})
	require.Error(t, err)
	kr.work()
	outcome, err := kr.run(func(ctx context.Context) (err error) {
		for i := units; i >= 0 && err == nil; i-- {
			err = work.Put(ctx, i, 0)
		}
		return err
	})
	require.NoError(t, err)
	assert.EqualValues(t, units+1, outcome.Stats.Kinds[work.Name()].Done)
}
