package pool_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/testing/pooltest"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

var full = flag.Bool("full", false, "queue ten million units in the test of memory use")

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("runtime.handleEvent")) // the runtime's own, on WebAssembly
}

func TestConformance(t *testing.T) {
	pooltest.Conform(t, pooltest.Strict, func(*testing.T) []pool.Option { return nil })
}

var (
	work     = pool.NewKind[int]("work")
	question = pool.NewQuery[int, int]("question")
)

// A plan describes one unit of a random program, and the units that its handler adds.
type plan struct {
	id, kind, priority int
	targeted           bool
	action             int
	children           []*plan
}

// These are the actions by which a parent adds a unit.
const (
	put = iota
	askOnly
	askAndAbort
	askAndRead
)

var planKinds = []pool.Query[*plan, int]{pool.NewQuery[*plan, int]("a"), pool.NewQuery[*plan, int]("b"), pool.NewQuery[*plan, int]("limited")}

// drawPlans returns a random tree of plans, with the root first. It uses the actions that are less than actions.
func drawPlans(t *rapid.T, actions int) []*plan {
	plans := []*plan{{}}
	for id, n := 1, rapid.IntRange(0, 200).Draw(t, "units"); id <= n; id++ {
		p := &plan{
			id: id, kind: rapid.IntRange(0, 2).Draw(t, "kind"), action: rapid.IntRange(0, actions-1).Draw(t, "action"),
			priority: rapid.SampledFrom([]int{0, 1, 2, -1, math.MinInt, math.MaxInt}).Draw(t, "priority"),
			targeted: rapid.IntRange(0, 5).Draw(t, "targeted") == 5,
		}
		parent := plans[rapid.IntRange(0, id-1).Draw(t, "parent")]
		parent.children, plans = append(parent.children, p), append(plans, p)
	}
	return plans
}

var races = slices.Collect(func(yield func(pooltest.Race) bool) {
	for _, name := range slices.Sorted(maps.Keys(pooltest.Races)) {
		yield(pooltest.Races[name])
	}
})

// runPlans runs the program whose root is given. It calls visit at the start of each handler, and after each of
// the handler's waits, even one that fails.
func runPlans(t *rapid.T, root *plan, workers int, visit func(ctx context.Context, p *plan, first bool)) pool.Stats {
	handle := func(ctx context.Context, p *plan) (_ int, err error) {
		visit(ctx, p, true)
		var awaited []*plan
		var answers []*future.Future[int]
		for _, child := range p.children {
			k := planKinds[child.kind]
			if child.targeted {
				k = k.To(child.id % workers)
			}
			//tarai:ignore some answers are left unread
			if child.action == put {
				err = errors.Join(err, k.Put(ctx, child, child.priority))
			} else if f := k.Ask(ctx, child, child.priority); child.action == askAndAbort {
				f.Abort()
			} else if child.action == askAndRead {
				awaited, answers = append(awaited, child), append(answers, f)
			}
		}
		if len(answers) > 1 {
			_ = races[p.id%len(races)](ctx, answers[0], answers[1]) // the same answers are read below
			visit(ctx, p, false)
		}
		for i, f := range answers {
			id, failed := f.Read(ctx)
			if visit(ctx, p, false); failed != nil {
				return 0, failed
			}
			if id != awaited[i].id {
				panic("a wrong answer")
			}
		}
		return p.id, err
	}
	p := pool.New[struct{}](pool.Workers(workers))
	pool.Answer(p, planKinds[0], handle)
	pool.Answer(p, planKinds[1], handle)
	pool.Answer(p, planKinds[2], handle, pool.Limit(1))
	outcome, err := p.Run(t.Context(), func(ctx context.Context) error { _, err := handle(ctx, root); return err })
	require.NoError(t, err)
	require.Equal(t, pool.Drained, outcome.End)
	return outcome.Stats
}

func TestOneWorkerKeepsTheOrderOfASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		root := drawPlans(t, askAndAbort+1)[0]
		var want, got []int
		for queue := []*plan{root}; len(queue) > 0; {
			p := queue[0]
			want, queue = append(want, p.id), append(queue[1:], p.children...)
			queue = slices.DeleteFunc(queue, func(p *plan) bool { return p.action == askAndAbort })
			slices.SortStableFunc(queue, func(a, b *plan) int {
				if a.targeted != b.targeted {
					return map[bool]int{true: -1, false: 1}[a.targeted]
				}
				return cmp.Compare(b.priority, a.priority)
			})
		}
		runPlans(t, root, 1, func(_ context.Context, p *plan, _ bool) { got = append(got, p.id) })
		require.Equal(t, want, got)
	})
}

func TestRandomProgramsRunEachUnitOnceAndKeepTheirLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plans, workers := drawPlans(t, askAndRead+1), rapid.SampledFrom([]int{1, 2, 3, 16}).Draw(t, "workers")
		runs := make([]atomic.Int32, len(plans))
		// These have no locks, so the race detector checks that a worker and a limit each give mutual exclusion.
		byWorker, limited := make([]int, workers), 0
		stats := runPlans(t, plans[0], workers, func(ctx context.Context, p *plan, first bool) {
			if byWorker[pool.Worker(ctx)]++; p.kind == 2 {
				limited++
			}
			if first {
				runs[p.id].Add(1)
			}
			if p.targeted && pool.Worker(ctx) != p.id%workers {
				panic("the wrong worker")
			}
		})
		var total int64
		var check func(p *plan, mustRun bool)
		check = func(p *plan, mustRun bool) {
			mustRun = mustRun && p.action != askAndAbort
			n := runs[p.id].Load()
			require.True(t, n == 1 || n == 0 && !mustRun, "unit %d ran %d times", p.id, n)
			total += int64(n)
			for _, child := range p.children {
				check(child, mustRun)
			}
		}
		check(plans[0], true)
		require.Equal(t, pool.Counts{Done: total - 1, Dropped: stats.Dropped}, stats.Counts)
	})
}

func TestNoUnitIsLeftBehindByAWorkerThatGoesIdle(t *testing.T) {
	step := 1
	if testing.Short() {
		step = 5
	}
	for round := 0; round < 300; round += step {
		// The seed keeps its worker, so another worker must notice each unit.
		p, ran := pool.New[struct{}](pool.Workers(2+round%3)), make(chan int)
		pool.Handle(p, work, func(_ context.Context, i int) error { ran <- i; return nil })
		_, err := p.Run(t.Context(), func(ctx context.Context) (err error) {
			for i := range 20 {
				for range round * i / 20 {
					runtime.Gosched()
				}
				err = errors.Join(err, work.Put(ctx, i, 0))
				<-ran
			}
			return err
		})
		require.NoError(t, err)
	}
}

func TestHandlersAndTheirForksShareTheSlots(t *testing.T) {
	for name, c := range map[string]struct{ outer, workers, units, want int }{
		"all busy": {64, 3, 9, 3}, "one unit spreads": {64, 3, 1, 3}, "under a Run": {2, 8, 9, 2},
	} {
		t.Run(name, func(t *testing.T) {
			// A worker takes its slot back after a join without waiting, so very rarely one item too many runs.
			first, second := mostAtOnce(t, c.outer, c.workers, c.units), mostAtOnce(t, c.outer, c.workers, c.units)
			assert.Equal(t, c.want, min(first, second))
		})
	}
}

// mostAtOnce runs a pool under a sched.Run with outer workers, on units that each run a parallel loop. It returns
// the largest number of items that ran at once.
func mostAtOnce(t *testing.T, outer, workers, units int) (most int) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var now int
		add := func(n int) {
			mu.Lock()
			defer mu.Unlock()
			now += n
			most = max(most, now)
		}
		p := pool.New[struct{}](pool.Workers(workers))
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			return par.For(ctx, 12, func(context.Context, int) error {
				add(1)
				time.Sleep(time.Millisecond)
				add(-1)
				return nil
			})
		})
		_, err := sched.Run(t.Context(), func(ctx context.Context) (pool.Outcome[struct{}], error) {
			return p.Run(ctx, pooltest.PutEach(work, units))
		}, sched.Workers(outer))
		require.NoError(t, err)
	})
	return most
}

func TestPanicsKeepTheirValuesAndGoexitEndsTheCaller(t *testing.T) {
	run := func(unit func(), seed func(context.Context) error) {
		p := pool.New[struct{}](pool.Workers(2))
		pool.Answer(p, question, func(_ context.Context, i int) (int, error) {
			if i == 0 {
				unit()
			}
			return i, nil
		})
		_, _ = p.Run(t.Context(), seed)
	}
	boom := errors.New("boom")
	explode := func() { panic(boom) }
	askAndLeave := func(ctx context.Context) error { question.Ask(ctx, 0, 0); return nil } //tarai:ignore the answer is left unread
	assert.PanicsWithValue(t, boom, func() { run(explode, pooltest.PutEach(question.Kind, 50)) })
	assert.PanicsWithValue(t, boom, func() { run(explode, askAndLeave) })
	assert.PanicsWithValue(t, boom, func() {
		run(func() {}, func(ctx context.Context) error { _ = pooltest.PutEach(question.Kind, 50)(ctx); panic(boom) })
	})

	var wg sync.WaitGroup
	wg.Go(func() {
		run(runtime.Goexit, pooltest.PutEach(question.Kind, 50))
		t.Error("Run returned")
	})
	wg.Wait()
	run(runtime.Goexit, func(ctx context.Context) error { // a new goroutine takes over the worker
		question.To(0).Ask(ctx, 0, 0) //tarai:ignore the answer is left unread
		n, err := question.To(0).Ask(ctx, 5, 0).Read(ctx)
		assert.Equal(t, 5, n)
		return err
	})
}

func TestAPanicAfterTheEndIsDropped(t *testing.T) {
	p := pool.New[int](pool.Workers(2))
	pool.Handle(p, work, func(ctx context.Context, _ int) error { p.Stop(ctx, 7); panic("discarded") })
	outcome, err := p.Run(t.Context(), pooltest.PutEach(work, 1))
	require.NoError(t, err)
	assert.Equal(t, 7, outcome.Result)
}

func TestHandlersThatWaitInACycleAreStuck(t *testing.T) {
	var answers [2]*future.Future[int]
	p := pool.New[struct{}](pool.Workers(1))
	pool.Answer(p, question, func(ctx context.Context, i int) (int, error) { return answers[1-i].Read(ctx) })
	_, err := p.Run(t.Context(), func(ctx context.Context) error {
		answers = [2]*future.Future[int]{question.Ask(ctx, 0, 0), question.Ask(ctx, 1, 0)}
		return nil
	})
	assert.EqualError(t, err, "pool: stuck: 2 handlers wait for each other's answers")
}

func TestAbortedWaitsAreNotStuck(t *testing.T) {
	unhandled := pool.NewQuery[int, int]("unhandled")
	for range 50 {
		synctest.Test(t, func(t *testing.T) {
			p := pool.New[struct{}](pool.Workers(2))
			pool.Answer(p, question, func(ctx context.Context, _ int) (int, error) { return unhandled.Ask(ctx, 0, 0).Read(ctx) })
			_, err := p.Run(t.Context(), func(ctx context.Context) error {
				flagged, flag := abort.WithFlag(ctx)
				f := unhandled.Ask(flagged, 0, 0)
				flag.Raise()
				_, err := f.Read(ctx)
				assert.ErrorIs(t, err, abort.ErrAborted)

				defer question.Ask(ctx, 0, 0).Abort()
				synctest.Wait()
				assert.EqualValues(t, 1, p.Stats().Waiting)
				return nil
			})
			require.NoError(t, err)
		})
	}
}

func TestAStuckErrorSaysWhyEachUnitCannotRun(t *testing.T) {
	closed := pool.NewKind[int]("closed")
	ignore := func(context.Context, int) error { return nil }
	p := pool.New[struct{}](pool.Workers(2))
	pool.Handle(p, work, ignore)
	pool.Handle(p, closed, ignore, pool.Limit(0))
	_, err := p.Run(t.Context(), func(ctx context.Context) error {
		return errors.Join(closed.Put(ctx, 0, 0), question.Put(ctx, 0, 0), work.To(2).Put(ctx, 0, 0))
	})
	assert.Equal(t, &pool.StuckError{Left: []pool.Left{
		{Kind: "closed", Worker: -1, Units: 1, Reason: "its limit is 0"},
		{Kind: "question", Worker: -1, Units: 1, Reason: "it has no handler"},
		{Kind: "work", Worker: 2, Units: 1, Reason: "there is no worker 2 among 2"},
	}}, err)
}

func TestUnitsMayBeInterfaceValues(t *testing.T) {
	report := pool.NewKind[error]("report")
	want := []error{nil, os.ErrClosed}
	for name, kind := range map[string]pool.Kind[error]{"fast path": report, "boxed": report.To(0)} {
		var got []error
		p := pool.New[struct{}](pool.Workers(1))
		pool.Handle(p, report, func(_ context.Context, unit error) error { got = append(got, unit); return nil })
		_, err := p.Run(t.Context(), func(ctx context.Context) error {
			return errors.Join(kind.Put(ctx, want[0], 0), kind.Put(ctx, want[1], 0))
		})
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
}

func TestWorkersTakeTurnsWhenThereAreFewerSlots(t *testing.T) {
	p := pool.New[int](pool.Workers(2))
	pool.Handle(p, work, func(ctx context.Context, i int) error {
		if i == 1 {
			p.Stop(ctx, i)
		}
		if i == 2 {
			return errors.Join(work.To(0).Put(ctx, 1, 0), work.Put(ctx, 0, 0))
		}
		return work.Put(ctx, 0, 0) // for ever
	})
	outcome, err := sched.Run(t.Context(), func(ctx context.Context) (pool.Outcome[int], error) {
		return p.Run(ctx, func(ctx context.Context) error { return work.To(1).Put(ctx, 2, 0) })
	}, sched.Workers(1))
	require.NoError(t, err)
	assert.Equal(t, pool.Stopped, outcome.End)
}

func TestAChainOfAsksKeepsNoFinishedLinks(t *testing.T) {
	const links = 20_000
	p, before := pool.New[struct{}](pool.Workers(1)), liveHeap()
	pool.Answer(p, question, func(ctx context.Context, i int) (int, error) {
		if i < links {
			question.Ask(ctx, i+1, 0) //tarai:ignore the answer is left unread
		} else {
			assert.Less(t, liveHeap()-before, int64(links*50))
		}
		return 0, nil
	})
	_, err := p.Run(t.Context(), pooltest.PutEach(question.Kind, 1))
	require.NoError(t, err)
}

func TestMisuse(t *testing.T) {
	p := pool.New[struct{}]()
	pool.Handle(p, work, func(context.Context, int) error { return nil })
	assert.Panics(t, func() { pool.Handle(p, work, func(context.Context, int) error { return nil }) })
	require.ErrorContains(t, work.Put(t.Context(), 0, 0), "not one that a running pool gave")
	assert.Equal(t, -1, pool.Worker(t.Context()))

	var kept context.Context
	_, err := p.Run(t.Context(), func(ctx context.Context) error {
		kept = context.WithoutCancel(ctx)
		assert.ErrorContains(t, pool.NewKind[string]("work").Put(ctx, "", 0), "for other types")
		_, err := pool.NewQuery[int, int]("work").Ask(ctx, 0, 0).Read(ctx)
		assert.ErrorContains(t, err, "for other types")
		_, err = p.Run(ctx, pooltest.PutEach(work, 1))
		return err
	})
	require.ErrorContains(t, err, "already running")
	require.ErrorIs(t, work.Put(kept, 0, 0), abort.ErrAborted)

	_, err = pool.New[int](pool.Workers(0)).Run(t.Context(), pooltest.PutEach(work, 0))
	assert.ErrorContains(t, err, "Workers(0)")
}

func liveHeap() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestQueuedUnitsTakeMemoryInProportionAndGiveItBack(t *testing.T) {
	n := 200_000
	if *full {
		n = 10_000_000
	} else if testing.Short() {
		n = 50_000
	}
	big := pool.NewKind[[4]int64]("big")
	p, before := pool.New[struct{}](pool.Workers(1)), liveHeap()
	pool.Handle(p, big, func(context.Context, [4]int64) error { return nil })
	pool.Handle(p, work, func(context.Context, int) error {
		assert.Less(t, liveHeap()-before, int64(1<<20))
		return nil
	})
	_, err := p.Run(t.Context(), func(ctx context.Context) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = big.Put(ctx, [4]int64{}, i*97%1009)
		}
		each := (liveHeap() - before) / int64(n)
		t.Logf("%d bytes for each unit of 32", each)
		assert.LessOrEqual(t, each, int64(32+16)*13/10)
		return errors.Join(err, work.Put(ctx, 0, -1))
	})
	require.NoError(t, err)
}

func TestWithdrawnUnitsAreReleased(t *testing.T) {
	p := pool.New[struct{}](pool.Workers(1))
	pool.Answer(p, question, func(context.Context, int) (int, error) { return 0, nil })
	_, err := p.Run(t.Context(), func(ctx context.Context) error {
		before := liveHeap()
		for i := range 50_000 {
			question.Ask(ctx, i, 0).Abort()
		}
		assert.Less(t, liveHeap()-before, int64(2<<20))
		return nil
	})
	require.NoError(t, err)
}

func TestTheProfilerSeesEachUnitAsAFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := pool.New[struct{}](pool.Workers(1))
		pool.Handle(p, work, func(ctx context.Context, depth int) error {
			if time.Sleep(time.Millisecond); depth == 3 {
				return nil
			}
			return errors.Join(work.Put(ctx, depth+1, 0), work.Put(ctx, depth+1, 0))
		})
		_, recorded, err := profile.Record(t.Context(), func(ctx context.Context) (pool.Outcome[struct{}], error) {
			return p.Run(ctx, pooltest.PutEach(work, 1))
		})
		require.NoError(t, err)
		assert.Equal(t, profile.Times{Work: 15 * time.Millisecond, Span: 4 * time.Millisecond}, recorded.Totals().Times)
	})
}
