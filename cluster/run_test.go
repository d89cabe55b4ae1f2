package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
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

// Tests that wait for a lease to expire use a short one.
const shortLease, longLease = time.Second, 20 * time.Second

// testTimeout ends a test that hangs. It is generous, because the machine may be very busy.
const testTimeout = 2 * time.Minute

func deadline(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	return ctx
}

func TestConformance(t *testing.T) {
	c := cluster.MustConnect(t, "")
	pooltest.Conform(t, pooltest.BestEffort, func(*testing.T) []pool.Option { return []pool.Option{c.Pool("conformance")} })
}

var (
	work        = pool.NewKind[int]("work")
	query       = pool.NewQuery[int, int]("query")
	parentQuery = pool.NewQuery[int, int]("parentQuery")
)

// A sharedRun is a submitter that does no work, and any number of workers. Each has its own pool, and so
// stands for a process, but they share one connection.
type sharedRun struct {
	t        *testing.T
	c        *cluster.Cluster
	register func(p *pool.Pool[string])
	workers  sync.WaitGroup
}

func newSharedRun(t *testing.T, register func(p *pool.Pool[string])) *sharedRun {
	sr := &sharedRun{t: t, c: cluster.MustConnect(t, ""), register: register}
	t.Cleanup(sr.workers.Wait)
	return sr
}

func (sr *sharedRun) pool(opts ...cluster.RunOption) *pool.Pool[string] {
	p := pool.New[string](pool.Workers(2), sr.c.Pool("sharedRun", append(opts, cluster.Lease(shortLease))...))
	sr.register(p)
	return p
}

// join starts a worker, and returns the function that makes it leave.
func (sr *sharedRun) join() (leave func()) {
	ctx, leave := context.WithCancel(sr.t.Context())
	sr.t.Cleanup(leave)
	sr.workers.Go(func() {
		if err := sr.pool().Work(ctx); ctx.Err() == nil {
			assert.NoError(sr.t, err)
		}
	})
	return leave
}

func (sr *sharedRun) run(seed func(context.Context) error) (pool.Outcome[string], error) {
	return sr.pool(cluster.SubmitOnly()).Run(deadline(sr.t), seed)
}

func TestALimitHoldsAcrossProcesses(t *testing.T) {
	t.Parallel()
	const units = 50
	var inside, processes, more atomic.Int32
	sr := newSharedRun(t, func(p *pool.Pool[string]) {
		var once sync.Once
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			once.Do(func() { processes.Add(1) })
			assert.EqualValues(t, 1, inside.Add(1))
			time.Sleep(2 * time.Millisecond)
			if inside.Add(-1); processes.Load() < 2 { // keep adding units until both processes have run one
				more.Add(1)
				return work.Put(ctx, 0, 0)
			}
			return nil
		}, pool.Limit(1))
	})
	sr.join()
	sr.join()
	outcome, err := sr.run(pooltest.PutEach(work, units))
	require.NoError(t, err)
	assert.EqualValues(t, units+more.Load(), outcome.Stats.Done)
}

func TestAWorkerCanEndTheRunInEachWay(t *testing.T) {
	t.Parallel()
	sr := newSharedRun(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(ctx context.Context, i int) error {
			switch i {
			case 0:
				assert.True(t, p.Stop(ctx, "found"))
			case 1:
				return fmt.Errorf("wrapped: %w", context.DeadlineExceeded)
			case 2:
				panic("far away")
			}
			_, err := query.Ask(ctx, 0, 0).Read(ctx)
			return err
		})
	})
	run := func(i int) (pool.Outcome[string], error) {
		sr.join()
		defer sr.workers.Wait()
		return sr.run(func(ctx context.Context) error { return work.Put(ctx, i, 0) })
	}
	outcome, err := run(0)
	require.NoError(t, err)
	assert.Equal(t, "found", outcome.Result)

	_, err = run(1)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "wrapped")

	func() {
		defer func() {
			p, _ := recover().(*cluster.PanicError)
			require.NotNil(t, p)
			assert.Equal(t, "far away", p.Value)
			assert.Contains(t, p.Stack, "run_test.go")
		}()
		_, _ = run(2)
	}()

	outcome, err = run(3)
	assert.Equal(t, pool.Stuck, outcome.End)
	assert.ErrorContains(t, err, `1 of kind "query", as it has no handler`)
}

func TestALongUnitStaysWithItsLiveWorker(t *testing.T) {
	t.Parallel()
	var starts atomic.Int32
	sr := newSharedRun(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(context.Context, int) error { starts.Add(1); time.Sleep(3 * shortLease); return nil })
	})
	sr.join()
	sr.join()
	_, err := sr.run(pooltest.PutEach(work, 1))
	require.NoError(t, err)
	assert.EqualValues(t, 1, starts.Load())
}

func TestALeavingWorkerKeepsItsUnitUntilTheHandlerHasStopped(t *testing.T) {
	t.Parallel()
	var starts, inside atomic.Int32
	started := make(chan struct{})
	sr := newSharedRun(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			defer inside.Add(-1)
			if assert.EqualValues(t, 1, inside.Add(1)); starts.Add(1) == 1 {
				close(started)
				<-ctx.Done()
				time.Sleep(3 * shortLease)
			}
			return nil
		})
	})
	leave := sr.join()
	_, err := sr.run(func(ctx context.Context) error {
		err := work.Put(ctx, 0, 0)
		<-started
		leave()
		sr.join()
		return err
	})
	require.NoError(t, err)
}

func TestARetrysChildrenCountOnce(t *testing.T) {
	t.Parallel()
	type child struct {
		N       int
		Attempt int32
		Data    blob.Handle
	}
	children := pool.NewKind[child]("child")
	for name, childOf := range map[string]func(ctx context.Context, try int32, i int) child{
		"in another order":   func(_ context.Context, try int32, i int) child { return child{N: (i + 3*int(try)) % 6} },
		"with other content": func(_ context.Context, try int32, i int) child { return child{N: i, Attempt: try} },
		"with a blob": func(ctx context.Context, try int32, i int) child {
			h, err := blob.Put(ctx, bytes.NewReader([]byte{byte(i+3*int(try)) % 6}))
			assert.NoError(t, err)
			return child{N: (i + 3*int(try)) % 6, Data: h}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var tries, asked atomic.Int32
			var seen [6]atomic.Int32
			halfWay := make(chan struct{})
			sr := newSharedRun(t, func(p *pool.Pool[string]) {
				pool.Handle(p, children, func(_ context.Context, c child) error { seen[c.N].Add(1); return nil })
				pool.Answer(p, query, func(context.Context, int) (int, error) { return int(asked.Add(1)), nil })
				pool.Handle(p, work, func(ctx context.Context, _ int) error {
					try := tries.Add(1)
					n, err := query.Ask(ctx, 0, 0).Read(ctx)
					assert.Equal(t, 1, n)
					for i := 0; i < len(seen) && err == nil; i++ {
						if try == 1 && i == 4 {
							close(halfWay)
							<-ctx.Done()
							return nil
						}
						err = children.Put(ctx, childOf(ctx, try, i), 0)
					}
					return err
				})
			})
			leave := sr.join()
			sr.workers.Go(func() {
				<-halfWay
				leave()
				sr.join()
			})
			outcome, err := sr.run(pooltest.PutEach(work, 1))
			require.NoError(t, err)
			assert.EqualValues(t, 2, tries.Load())
			assert.Equal(t, map[string]pool.Counts{"work": {Done: 1}, "query": {Done: 1}, "child": {Done: 6}}, outcome.Stats.Kinds)
			for i := range seen {
				assert.Positive(t, seen[i].Load(), "child %d", i)
			}
		})
	}
}

func TestAbortReachesWhatALostAttemptAsked(t *testing.T) {
	t.Parallel()
	started := make(chan struct{}, 2)
	sr := newSharedRun(t, func(p *pool.Pool[string]) {
		pool.Answer(p, query, func(ctx context.Context, depth int) (int, error) {
			if depth > 0 {
				return query.Ask(ctx, depth-1, 0).Read(ctx)
			}
			started <- struct{}{}
			<-ctx.Done()
			return 0, ctx.Err()
		})
	})
	leave := sr.join()
	outcome, err := sr.run(func(ctx context.Context) error {
		parent := query.Ask(ctx, 1, 0)
		<-started
		leave()
		sr.workers.Wait()
		parent.Abort()
		sr.join()
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, pool.Drained, outcome.End)
}

func TestAbortsOutliveTheWorkerThatMadeThem(t *testing.T) {
	t.Parallel()
	for name, askAndAbort := range map[string]func(context.Context, int){
		"by Abort": func(ctx context.Context, i int) { query.Ask(ctx, i, 0).Abort() },
		"by their context": func(ctx context.Context, i int) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			query.Ask(ctx, i, 0) //tarai:ignore cancel aborts it
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sr := newSharedRun(t, func(p *pool.Pool[string]) {
				pool.Answer(p, query, func(ctx context.Context, _ int) (int, error) { <-ctx.Done(); return 0, ctx.Err() })
				pool.Answer(p, parentQuery, func(ctx context.Context, n int) (int, error) {
					var asking sync.WaitGroup
					for i := range n {
						asking.Go(func() { askAndAbort(ctx, i) })
					}
					asking.Wait()
					return 0, nil
				})
			})
			leave := sr.join()
			_, err := sr.run(func(ctx context.Context) error {
				_, err := parentQuery.Ask(ctx, cluster.Size(100, 30), 0).Read(ctx)
				leave()
				sr.join()
				return err
			})
			require.NoError(t, err)
		})
	}
}

func TestADeadWorkersUnitsGoToAnother(t *testing.T) {
	t.Parallel()
	ranOn := make(chan int, 2)
	sr := newSharedRun(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(ctx context.Context, _ int) error { ranOn <- pool.Worker(ctx); return nil })
	})
	leave := sr.join()
	_, err := sr.run(func(ctx context.Context) error {
		err := work.To(1).Put(ctx, 0, 0)
		assert.Equal(t, 1, <-ranOn)
		leave()
		sr.workers.Wait()
		sr.join()
		return errors.Join(err, work.To(1).Put(ctx, 1, 0))
	})
	require.NoError(t, err)
	assert.Greater(t, <-ranOn, 1)
}

func TestLargeUnitsAndAnswersArriveIntact(t *testing.T) {
	type payload struct {
		Bytes  []byte
		Floats []float64
		Names  map[string]*time.Duration
		Data   blob.Handle
	}
	echo := pool.NewQuery[payload, payload]("echo")
	sr := newSharedRun(t, func(p *pool.Pool[string]) {
		pool.Answer(p, echo, func(ctx context.Context, c payload) (payload, error) {
			return c, blob.Update(ctx, c.Data, 1, bytes.NewReader([]byte("ei")))
		})
	})
	sr.join()
	_, err := sr.run(func(ctx context.Context) error {
		h, err := blob.Put(ctx, bytes.NewReader([]byte("tarai")))
		require.NoError(t, err)
		sent := payload{bytes.Repeat([]byte{1, 2, 3}, cluster.Size(1<<20, 400<<10)), make([]float64, cluster.Size(200_000, 1000)), map[string]*time.Duration{"\xff": new(time.Hour), "": nil}, h}
		sent.Floats[0], sent.Floats[1] = math.Inf(-1), 0.1
		got, err := echo.Ask(ctx, sent, 0).Read(ctx)
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(sent, got))
		reader, err := blob.Get(ctx, h)
		require.NoError(t, err)
		text, err := io.ReadAll(reader)
		assert.Equal(t, "teiai", string(text))
		return err
	})
	require.NoError(t, err)
}

func TestInvalidTypesNamesAndProgramsAreRejected(t *testing.T) {
	t.Parallel()
	type partlyHidden struct{ Shown, hidden int }
	type ring struct{ Next *ring }
	c := cluster.MustConnect(t, "")
	p := pool.New[string](c.Pool("refused"))
	pool.Handle(p, pool.NewKind[[]partlyHidden]("k"), func(_ context.Context, s []partlyHidden) error { return fmt.Errorf("%d", s[0].hidden) })
	_, err := p.Run(t.Context(), pooltest.PutEach(work, 0))
	require.ErrorContains(t, err, "the field hidden")

	type dated struct {
		time.Time
		N int
	}
	_, err = pool.New[dated](c.Pool("refused")).Run(t.Context(), pooltest.PutEach(work, 0))
	require.ErrorContains(t, err, "its embedded Time alone")

	_, err = pool.New[any](c.Pool("refused")).Run(t.Context(), pooltest.PutEach(work, 0))
	require.ErrorContains(t, err, "cannot be sent")

	_, err = pool.New[string](c.Pool("refused")).Run(t.Context(), func(ctx context.Context) error {
		r := new(ring)
		r.Next = r
		return pool.NewKind[*ring]("k").Put(ctx, r, 0)
	})
	require.ErrorContains(t, err, "has a cycle")

	_, err = pool.New[string](c.Pool("a.b")).Run(t.Context(), pooltest.PutEach(work, 0))
	require.ErrorContains(t, err, `the name "a.b"`)
	require.ErrorIs(t, pool.New[string](c.Pool("absent", cluster.JoinWithin(time.Millisecond))).Work(t.Context()), cluster.ErrNoRun)

	//tarai:ignore these calls stand for other processes
	_, err = pool.New[string](c.Pool("kinds")).Run(t.Context(), func(context.Context) error {
		_, err := pool.New[string](c.Pool("kinds")).Run(t.Context(), pooltest.PutEach(work, 0))
		assert.ErrorContains(t, err, "another process is submitting")
		otherProgram := pool.New[string](c.Pool("kinds"))
		pool.Handle(otherProgram, work, func(context.Context, int) error { return nil })
		return otherProgram.Work(t.Context())
	})
	require.ErrorContains(t, err, "has other kinds")
}
