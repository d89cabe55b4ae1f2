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

const shortLease = time.Second

func embed(t testing.TB) *cluster.Cluster {
	t.Helper()
	c, err := cluster.Connect(t.Context(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func deadline(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestConformance(t *testing.T) {
	c := embed(t)
	pooltest.Conform(t, pooltest.BestEffort, func(*testing.T) []pool.Option { return []pool.Option{c.Pool("conformance")} })
}

var (
	work     = pool.NewKind[int]("work")
	question = pool.NewQuery[int, int]("question")
	asker    = pool.NewQuery[int, int]("asker")
)

// A team is a submitter that does no work, and workers, each with a pool of its own.
type team struct {
	t        *testing.T
	c        *cluster.Cluster
	register func(p *pool.Pool[string])
	workers  sync.WaitGroup
}

func newTeam(t *testing.T, register func(p *pool.Pool[string])) *team {
	tm := &team{t: t, c: embed(t), register: register}
	t.Cleanup(tm.workers.Wait)
	return tm
}

func (tm *team) pool(opts ...cluster.RunOption) *pool.Pool[string] {
	p := pool.New[string](pool.Workers(2), tm.c.Pool("team", append(opts, cluster.Lease(shortLease))...))
	tm.register(p)
	return p
}

// join starts a worker, and returns the function that has it leave.
func (tm *team) join() (leave func()) {
	ctx, leave := context.WithCancel(tm.t.Context())
	tm.t.Cleanup(leave)
	tm.workers.Go(func() {
		if err := tm.pool().Work(ctx); ctx.Err() == nil {
			assert.NoError(tm.t, err)
		}
	})
	return leave
}

func (tm *team) run(seed func(context.Context) error) (pool.Outcome[string], error) {
	return tm.pool(cluster.SubmitOnly()).Run(deadline(tm.t, time.Minute), seed)
}

func TestALimitHoldsAcrossProcesses(t *testing.T) {
	var inside, processes, more atomic.Int32
	tm := newTeam(t, func(p *pool.Pool[string]) {
		var once sync.Once
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			once.Do(func() { processes.Add(1) })
			assert.EqualValues(t, 1, inside.Add(1))
			time.Sleep(2 * time.Millisecond)
			if inside.Add(-1); processes.Load() < 2 { // it goes on until both have had a turn
				more.Add(1)
				return work.Put(ctx, 0, 0)
			}
			return nil
		}, pool.Limit(1))
	})
	tm.join()
	tm.join()
	outcome, err := tm.run(pooltest.PutEach(work, 100))
	require.NoError(t, err)
	assert.EqualValues(t, 100+more.Load(), outcome.Stats.Done)
}

func TestEndsThatBeginInAWorker(t *testing.T) {
	tm := newTeam(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(ctx context.Context, i int) error {
			switch i {
			case 0:
				assert.True(t, p.Stop(ctx, "found"))
			case 1:
				return fmt.Errorf("wrapped: %w", context.DeadlineExceeded)
			case 2:
				panic("far away")
			}
			_, err := question.Ask(ctx, 0, 0).Read(ctx)
			return err
		})
	})
	run := func(i int) (pool.Outcome[string], error) {
		tm.join()
		defer tm.workers.Wait()
		return tm.run(func(ctx context.Context) error { return work.Put(ctx, i, 0) })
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
	assert.ErrorContains(t, err, `1 of kind "question", as it has no handler`)
}

func TestALongUnitStaysWithItsLiveWorker(t *testing.T) {
	t.Parallel()
	var starts atomic.Int32
	tm := newTeam(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(context.Context, int) error { starts.Add(1); time.Sleep(3 * shortLease); return nil })
	})
	tm.join()
	tm.join()
	_, err := tm.run(pooltest.PutEach(work, 1))
	require.NoError(t, err)
	assert.EqualValues(t, 1, starts.Load())
}

func TestALeavingWorkerKeepsItsUnitUntilTheHandlerHasStopped(t *testing.T) {
	t.Parallel()
	var starts, inside atomic.Int32
	started := make(chan struct{})
	tm := newTeam(t, func(p *pool.Pool[string]) {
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
	leave := tm.join()
	_, err := tm.run(func(ctx context.Context) error {
		err := work.Put(ctx, 0, 0)
		<-started
		leave()
		tm.join()
		return err
	})
	require.NoError(t, err)
}

func TestARetrysChildrenCountOnce(t *testing.T) {
	type child struct {
		N     int
		Stamp int32
		Data  blob.Handle
	}
	children := pool.NewKind[child]("child")
	for name, childOf := range map[string]func(ctx context.Context, try int32, i int) child{
		"in another order":   func(_ context.Context, try int32, i int) child { return child{N: (i + 3*int(try)) % 6} },
		"with other content": func(_ context.Context, try int32, i int) child { return child{N: i, Stamp: try} },
		"with a blob": func(ctx context.Context, try int32, i int) child {
			h, err := blob.Put(ctx, bytes.NewReader([]byte{byte(i+3*int(try)) % 6}))
			assert.NoError(t, err)
			return child{N: (i + 3*int(try)) % 6, Data: h}
		},
	} {
		t.Run(name, func(t *testing.T) {
			var tries, asked atomic.Int32
			var seen [6]atomic.Int32
			halfWay := make(chan struct{})
			tm := newTeam(t, func(p *pool.Pool[string]) {
				pool.Handle(p, children, func(_ context.Context, c child) error { seen[c.N].Add(1); return nil })
				pool.Answer(p, question, func(context.Context, int) (int, error) { return int(asked.Add(1)), nil })
				pool.Handle(p, work, func(ctx context.Context, _ int) error {
					try := tries.Add(1)
					n, err := question.Ask(ctx, 0, 0).Read(ctx)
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
			leave := tm.join()
			tm.workers.Go(func() {
				<-halfWay
				leave()
				tm.join()
			})
			outcome, err := tm.run(pooltest.PutEach(work, 1))
			require.NoError(t, err)
			assert.EqualValues(t, 2, tries.Load())
			assert.Equal(t, map[string]pool.Counts{"work": {Done: 1}, "question": {Done: 1}, "child": {Done: 6}}, outcome.Stats.Kinds)
			for i := range seen {
				assert.Positive(t, seen[i].Load(), "child %d", i)
			}
		})
	}
}

func TestAbortReachesWhatALostAttemptAsked(t *testing.T) {
	started := make(chan struct{}, 2)
	tm := newTeam(t, func(p *pool.Pool[string]) {
		pool.Answer(p, question, func(ctx context.Context, depth int) (int, error) {
			if depth > 0 {
				return question.Ask(ctx, depth-1, 0).Read(ctx)
			}
			started <- struct{}{}
			<-ctx.Done()
			return 0, ctx.Err()
		})
	})
	leave := tm.join()
	outcome, err := tm.run(func(ctx context.Context) error {
		parent := question.Ask(ctx, 1, 0)
		<-started
		leave()
		tm.workers.Wait()
		parent.Abort()
		tm.join()
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, pool.Drained, outcome.End)
}

func TestAbortsOutliveTheWorkerThatMadeThem(t *testing.T) {
	for name, askAndAbort := range map[string]func(context.Context, int){
		"by Abort": func(ctx context.Context, i int) { question.Ask(ctx, i, 0).Abort() },
		"by their context": func(ctx context.Context, i int) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			question.Ask(ctx, i, 0) //tarai:ignore cancel aborts it
		},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, func(p *pool.Pool[string]) {
				pool.Answer(p, question, func(ctx context.Context, _ int) (int, error) { <-ctx.Done(); return 0, ctx.Err() })
				pool.Answer(p, asker, func(ctx context.Context, n int) (int, error) {
					var asking sync.WaitGroup
					for i := range n {
						asking.Go(func() { askAndAbort(ctx, i) })
					}
					asking.Wait()
					return 0, nil
				})
			})
			leave := tm.join()
			_, err := tm.run(func(ctx context.Context) error {
				_, err := asker.Ask(ctx, 100, 0).Read(ctx)
				leave()
				tm.join()
				return err
			})
			require.NoError(t, err)
		})
	}
}

func TestADeadWorkersUnitsGoToAnother(t *testing.T) {
	t.Parallel()
	ranOn := make(chan int, 2)
	tm := newTeam(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(ctx context.Context, _ int) error { ranOn <- pool.Worker(ctx); return nil })
	})
	leave := tm.join()
	_, err := tm.run(func(ctx context.Context) error {
		err := work.To(1).Put(ctx, 0, 0)
		assert.Equal(t, 1, <-ranOn)
		leave()
		tm.workers.Wait()
		tm.join()
		return errors.Join(err, work.To(1).Put(ctx, 1, 0))
	})
	require.NoError(t, err)
	assert.Greater(t, <-ranOn, 1)
}

func TestLargeUnitsAndAnswersTravelWhole(t *testing.T) {
	type cargo struct {
		Bytes  []byte
		Floats []float64
		Names  map[string]*time.Duration
		Data   blob.Handle
	}
	echo := pool.NewQuery[cargo, cargo]("echo")
	tm := newTeam(t, func(p *pool.Pool[string]) {
		pool.Answer(p, echo, func(ctx context.Context, c cargo) (cargo, error) {
			return c, blob.Update(ctx, c.Data, 1, bytes.NewReader([]byte("ei")))
		})
	})
	tm.join()
	_, err := tm.run(func(ctx context.Context) error {
		h, err := blob.Put(ctx, bytes.NewReader([]byte("tarai")))
		require.NoError(t, err)
		sent := cargo{bytes.Repeat([]byte{1, 2, 3}, 1<<20), make([]float64, 200_000), map[string]*time.Duration{"\xff": new(time.Hour), "": nil}, h}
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

func TestWhatCannotTravelIsRefused(t *testing.T) {
	type secretive struct{ Shown, hidden int }
	type ring struct{ Next *ring }
	c := embed(t)
	p := pool.New[string](c.Pool("refused"))
	pool.Handle(p, pool.NewKind[[]secretive]("k"), func(_ context.Context, s []secretive) error { return fmt.Errorf("%d", s[0].hidden) })
	_, err := p.Run(t.Context(), pooltest.PutEach(work, 0))
	require.ErrorContains(t, err, "the field hidden")

	type dated struct {
		time.Time
		N int
	}
	_, err = pool.New[dated](c.Pool("refused")).Run(t.Context(), pooltest.PutEach(work, 0))
	require.ErrorContains(t, err, "its embedded Time alone")

	_, err = pool.New[any](c.Pool("refused")).Run(t.Context(), pooltest.PutEach(work, 0))
	require.ErrorContains(t, err, "cannot travel")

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
		stranger := pool.New[string](c.Pool("kinds"))
		pool.Handle(stranger, work, func(context.Context, int) error { return nil })
		return stranger.Work(t.Context())
	})
	require.ErrorContains(t, err, "has other kinds")
}
