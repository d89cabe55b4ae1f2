package promises

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/testing/program"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests are about sched.SharedLimit, which shares a number of processors fairly between calls (promise
// 29).

// sharedLeaf is how long a leaf sleeps. It is too short to count as blocking, so a sleeping leaf stands for a
// busy processor.
const sharedLeaf = 500 * time.Microsecond

func shared(n int) ctxT { return sched.NewSharedLimit(n).Context(background) }

func leafTree(ctx ctxT, depth int, leaf func()) (int, error) {
	if depth == 0 {
		leaf()
		return 1, nil
	}
	a, b, err := plet.Args2(ctx, func(ctx ctxT, depth int) (int, error) { return leafTree(ctx, depth, leaf) }, depth-1, depth-1)
	return a + b, err
}

func futureTree(ctx ctxT, depth int, leaf func()) (int, error) {
	if depth == 0 {
		leaf()
		return 1, nil
	}
	right := future.New(ctx, func(ctx ctxT) (int, error) { return futureTree(ctx, depth-1, leaf) })
	if _, err := futureTree(ctx, depth-1, leaf); err != nil {
		return 0, err
	}
	return right.Read(ctx)
}

func searchTree(ctx ctxT, depth int, leaf func()) (int, bool, error) {
	if depth == 0 {
		leaf()
		return 0, false, nil
	}
	return specmv.First(ctx, []int{depth - 1, depth - 1, depth - 1}, func(ctx ctxT, depth int) (int, bool, error) { return searchTree(ctx, depth, leaf) })
}

func endlessLoop(ctx ctxT, leaf func()) {
	_ = par.For(ctx, 1<<30, func(ctxT, int) error { leaf(); return nil })
}

// heavyCalls each run leaves until their context ends.
var heavyCalls = map[string]func(ctx ctxT, leaf func()){
	"loop":   endlessLoop,
	"forks":  func(ctx ctxT, leaf func()) { _, _ = leafTree(ctx, 30, leaf) },
	"search": func(ctx ctxT, leaf func()) { _, _, _ = searchTree(ctx, 20, leaf) },
	"futures": func(ctx ctxT, leaf func()) {
		_, _ = sched.Run(ctx, func(ctx ctxT) (int, error) { return futureTree(ctx, 30, leaf) })
	},
	"top-level future": func(ctx ctxT, leaf func()) {
		_, _ = future.New(ctx, func(ctx ctxT) (int, error) { return leafTree(ctx, 30, leaf) }).Read(background)
	},
	"nested Runs": func(ctx ctxT, leaf func()) {
		_ = par.For(ctx, 1<<20, func(ctx ctxT, i int) error {
			_, err := sched.Run(ctx, func(ctx ctxT) (int, error) { return leafTree(ctx, 5, leaf) }, sched.Workers(2+i%2*64))
			return err
		})
	},
	"limited loop": func(ctx ctxT, leaf func()) { endlessLoop(sched.Limit(ctx, 100), leaf) },
}

// A serverLoad is a set of calls under one shared limit, which run until the test ends.
type serverLoad struct {
	ctx     ctxT
	running gauge
	calls   sync.WaitGroup
}

func newServerLoad(t *testing.T, n int) *serverLoad {
	t.Helper()
	ctx, cancel := context.WithCancel(shared(n))
	l := &serverLoad{ctx: ctx}
	t.Cleanup(func() { cancel(); l.calls.Wait() })
	return l
}

func (l *serverLoad) leaf() {
	defer l.running.enter()()
	time.Sleep(sharedLeaf)
}

// start starts a call, and returns the counter of its finished leaves.
func (l *serverLoad) start(call func(ctxT, func())) *atomic.Int64 {
	leaves := new(atomic.Int64)
	l.calls.Go(func() { call(l.ctx, func() { l.leaf(); leaves.Inc() }) })
	return leaves
}

// lightCall makes a call of one leaf, and returns how long it took.
func (l *serverLoad) lightCall(t *testing.T) time.Duration {
	t.Helper()
	began := time.Now()
	assert.NoError(t, par.For(l.ctx, 1, func(ctxT, int) error { l.leaf(); return nil }))
	return time.Since(began)
}

func TestPromise29SharedLimitIsSplitEvenly(t *testing.T) {
	const period = 100 * time.Millisecond
	for name, call := range heavyCalls {
		for _, c := range []struct{ n, others int }{{1, 1}, {2, 4}, {4, 0}, {4, 1}, {4, 2}, {8, 1}} {
			bubble(t, fmt.Sprint(name, "/", c), func(t *testing.T) {
				l := newServerLoad(t, c.n)
				counts := []*atomic.Int64{l.start(call)}
				for range c.others {
					counts = append(counts, l.start(endlessLoop))
				}
				time.Sleep(period)
				for _, leaves := range counts {
					assert.InEpsilon(t, c.n*int(period/sharedLeaf)/len(counts), leaves.Load(), 0.15)
				}
				assert.EqualValues(t, c.n, l.running.peak.Load())
			})
		}
	}
}

func TestPromise29NewCallGoesFirstUnderSharedLimit(t *testing.T) {
	for name, call := range heavyCalls {
		for _, heavy := range []int{1, 12} {
			bubble(t, fmt.Sprint(name, "/", heavy), func(t *testing.T) {
				l := newServerLoad(t, 2)
				for range heavy {
					l.start(call)
				}
				time.Sleep(30 * time.Millisecond)
				var total time.Duration
				for range 10 {
					time.Sleep(3100 * time.Microsecond)
					total += l.lightCall(t)
				}
				assert.Less(t, total/10, 4*sharedLeaf, "a turn for each of 12 would take 6 ms")
				assert.EqualValues(t, 2, l.running.peak.Load())
			})
		}
	}
}

func TestPromise29LongLeafYieldsAtItsChecks(t *testing.T) {
	bubble(t, "abort.Check", func(t *testing.T) {
		l := newServerLoad(t, 1)
		l.start(func(ctx ctxT, leaf func()) {
			_, _ = sched.Run(ctx, func(ctx ctxT) (int, error) {
				for abort.Check(ctx) == nil {
					leaf()
				}
				return 0, nil
			})
		})
		time.Sleep(10 * time.Millisecond)
		assert.LessOrEqual(t, l.lightCall(t), 3*sharedLeaf)
	})
}

// The work is fine-grained, and so elided, before its items become long.
func TestPromise29ElidedWorkYields(t *testing.T) {
	for name, call := range map[string]func(ctxT, func()){"loop": endlessLoop, "forks": heavyCalls["forks"], "search": heavyCalls["search"]} {
		bubble(t, name, func(t *testing.T) {
			l, tiny := newServerLoad(t, 1), 100_000
			l.start(func(ctx ctxT, _ func()) {
				call(ctx, func() {
					if tiny--; tiny < 0 {
						l.leaf()
					}
				})
			})
			time.Sleep(sharedLeaf / 2)
			assert.Less(t, l.lightCall(t), 5*time.Millisecond)
			assert.EqualValues(t, 1, l.running.peak.Load())
		})
	}
}

func TestPromise29NewCallsStarveNoOldOne(t *testing.T) {
	bubble(t, "one processor", func(t *testing.T) {
		l := newServerLoad(t, 1)
		leaves := l.start(endlessLoop)
		for range 4 {
			l.start(func(ctx ctxT, leaf func()) {
				for ctx.Err() == nil {
					_, _ = sched.Run(ctx, func(ctxT) (int, error) { leaf(); return 0, nil })
				}
			})
		}
		time.Sleep(100 * time.Millisecond)
		assert.Greater(t, int(leaves.Load()), 20, "a fair share is 40")
	})
}

func TestPromise29CancelledWaiterLeavesAtOnce(t *testing.T) {
	bubble(t, "at its start", func(t *testing.T) {
		l := newServerLoad(t, 1)
		l.calls.Go(func() { _, _ = sched.Run(l.ctx, after(10*time.Millisecond, value(0))) })
		synctest.Wait()
		ctx, cancel := context.WithTimeout(l.ctx, time.Millisecond)
		defer cancel()
		began := time.Now()
		assert.Equal(t, context.DeadlineExceeded, par.For(ctx, 1, func(ctxT, int) error { panic("started") }))
		assert.Equal(t, time.Millisecond, time.Since(began))
	})
	bubble(t, "after it has yielded", func(t *testing.T) {
		l := newServerLoad(t, 1)
		l.calls.Go(func() {
			time.Sleep(5 * time.Millisecond)
			_, _ = sched.Run(l.ctx, after(10*time.Millisecond, value(0)))
		})
		ctx, cancel := context.WithTimeout(l.ctx, 8*time.Millisecond)
		defer cancel()
		began := time.Now()
		endlessLoop(ctx, l.leaf)
		assert.Equal(t, 8*time.Millisecond, time.Since(began))
	})
	bubble(t, "in a nested call", func(t *testing.T) {
		l := newServerLoad(t, 1)
		l.calls.Go(func() {
			time.Sleep(5 * time.Millisecond)
			_, _ = sched.Run(l.ctx, after(10*time.Millisecond, value(0)))
		})
		_, _ = sched.Run(l.ctx, func(ctx ctxT) (int, error) {
			ctx, cancel := context.WithTimeout(ctx, 8*time.Millisecond)
			defer cancel()
			began := time.Now()
			endlessLoop(ctx, l.leaf)
			assert.Equal(t, 8*time.Millisecond, time.Since(began))
			return 0, nil
		})
	})
}

func TestPromise29ChecksBetweenWaitsNeedNoSharedProcessor(t *testing.T) {
	const tasks, pages = 20, 10
	fetch := func(ctx ctxT, roundTrip time.Duration) (int, error) {
		for page := 0; page < pages && abort.Check(ctx) == nil; page++ {
			time.Sleep(roundTrip)
		}
		return 0, nil
	}
	for name, c := range map[string]struct {
		roundTrip time.Duration
		blocking  bool
	}{"All": {10 * time.Millisecond, false}, "Blocking": {sharedLeaf / 5, true}} {
		bubble(t, name, func(t *testing.T) {
			task := func(ctx ctxT) (n int, err error) {
				if !c.blocking {
					return fetch(ctx, c.roundTrip)
				}
				sched.Blocking(ctx, func() { n, err = fetch(ctx, c.roundTrip) })
				return n, err
			}
			began := time.Now()
			_, err := future.All(shared(1), slices.Repeat([]func(ctxT) (int, error){task}, tasks)...)
			require.NoError(t, err)
			assert.Equal(t, pages*c.roundTrip, time.Since(began))
		})
	}
}

func TestPromise29GoroutineHoldsSharedProcessorOnlyWhileItComputes(t *testing.T) {
	bubble(t, "frequent checks, then a wait", func(t *testing.T) {
		l := newServerLoad(t, 1)
		compute := func(ctx ctxT) (int, error) {
			for step := 0; step < 100 && abort.Check(ctx) == nil; step++ {
				leave := l.running.enter()
				time.Sleep(sharedLeaf / 5)
				leave()
			}
			time.Sleep(time.Second)
			return 0, nil
		}
		l.calls.Go(func() { _, _ = future.All(l.ctx, compute, compute, compute) })
		time.Sleep(2 * time.Millisecond)
		l.running.peak.Store(0)
		time.Sleep(32 * time.Millisecond)
		assert.EqualValues(t, 1, l.running.peak.Load())
		assert.Equal(t, sharedLeaf, l.lightCall(t))
	})
}

func TestPromise29LimitedItemsThatComputeReturnToTheSharedLimit(t *testing.T) {
	needsThreads(t)
	const enough = 1000 // items in a row that ran alone
	var running, alone atomic.Int32
	secondBegan := make(chan struct{})
	err := par.For(sched.Limit(shared(1), 16), 200*enough, func(_ ctxT, i int) error {
		switch i {
		case 0:
			<-secondBegan
		case 1:
			close(secondBegan)
		}
		defer running.Dec()
		if running.Inc() > 1 {
			alone.Store(0)
		}
		for range 100 {
			runtime.Gosched()
		}
		if alone.Inc() >= enough {
			return errLeft
		}
		return nil
	})
	assert.Equal(t, errLeft, err)
}

func TestPromise29WaitsAndFailuresFreeTheSharedProcessor(t *testing.T) {
	base := shared(1) // it outlives each bubble, so it can keep no timer
	for name, fn := range map[string]fnT{
		"panic": panicking("gone"), "Goexit": exiting, "error": failing(errLeft),
		"Blocking":           func(ctx ctxT) (int, error) { return 0, waysToWait["Blocking"](ctx) },
		"Read":               func(ctx ctxT) (int, error) { return 0, waysToWait["Read"](ctx) },
		"panic in Blocking":  func(ctx ctxT) (int, error) { sched.Blocking(ctx, func() { panic("gone") }); return 0, nil },
		"panic in a Run":     func(ctx ctxT) (int, error) { return sched.Run(ctx, panicking("gone")) },
		"Goexit in a future": func(ctx ctxT) (int, error) { f := future.New(ctx, exiting); f.Done(); return f.Read(ctx) },
		"detached call":      func(ctx ctxT) (int, error) { return fib(context.WithoutCancel(ctx), 5) },
		"captured context":   func(ctxT) (int, error) { return fib(base, 5) },
		"call in Blocking": func(ctx ctxT) (int, error) {
			sched.Blocking(ctx, func() { _, _ = fib(base, 5); time.Sleep(tick) })
			return 0, nil
		},
	} {
		bubble(t, name, func(t *testing.T) {
			var first sync.WaitGroup
			first.Go(func() { howItEnds(func() error { _, _, err := plet.Let2(base, fn, fn); return err }) })
			synctest.Wait()
			began := time.Now()
			_, err := fib(base, 5)
			require.NoError(t, err)
			assert.Zero(t, time.Since(began))
			first.Wait()
			synctest.Wait()
			assert.Zero(t, time.Since(began)%tick, "nobody waited for a processor to be retaken")
		})
	}
}

func TestPromise29LockAcrossForkIsSafeUnderSharedLimit(t *testing.T) {
	needsThreads(t)
	for _, n := range []int{1, 2} {
		var mu sync.Mutex
		var calls sync.WaitGroup
		ctx, total := shared(n), 0
		for range 6 {
			calls.Go(func() {
				_, err := sched.Run(ctx, func(ctx ctxT) (int, error) {
					mu.Lock()
					defer mu.Unlock()
					leaves, err := leafTree(ctx, 3, func() { time.Sleep(sharedLeaf) })
					total += leaves
					return 0, err
				})
				assert.NoError(t, err)
			})
		}
		calls.Wait()
		assert.Equal(t, 6*8, total)
	}
}

func TestPromise29BlockedItemsGetExtraWorkersUnderSharedLimit(t *testing.T) {
	needsThreads(t)
	// Each item waits for all the others.
	rendezvousLoop := func(ctx ctxT, n int) {
		var all sync.WaitGroup
		all.Add(n)
		require.NoError(t, par.For(ctx, n, func(ctxT, int) error { all.Done(); all.Wait(); return nil }))
	}
	rendezvousLoop(shared(2), 10)
	rendezvousLoop(sched.Limit(shared(2), 1000), 1000)
}

func TestPromise29WorkersAppliesUnderSharedLimit(t *testing.T) {
	for _, workers := range []int{1, 6} {
		bubble(t, fmt.Sprint(workers), func(t *testing.T) {
			var g gauge
			limited := func(ctx ctxT) (int, error) {
				return sched.Run(ctx, func(ctx ctxT) (int, error) { return leftDeep(ctx, 12, g.sleep) }, sched.Workers(workers))
			}
			ctx := shared(4)
			_, err := limited(ctx)
			require.NoError(t, err)
			_, err = sched.Run(ctx, limited)
			require.NoError(t, err)
			assert.LessOrEqual(t, int(g.peak.Load()), workers)
		})
	}
}

func TestPromise29SharedLimitAppliesInsideTask(t *testing.T) {
	onWorkers(t, "a server in a Run", 8, func(t *testing.T, ctx ctxT) {
		ctx, flag := abort.WithFlag(ctx)
		l := &serverLoad{ctx: sched.NewSharedLimit(2).Context(ctx)}
		l.start(endlessLoop)
		l.start(endlessLoop)
		time.Sleep(10 * time.Millisecond)
		flag.Raise()
		l.calls.Wait()
		assert.EqualValues(t, 2, l.running.peak.Load())
	})
}

func TestPromise29ProgramsUnderSharedLimitGiveTheSerialAnswer(t *testing.T) {
	for _, n := range workerCounts {
		ctx := shared(n)
		var requests sync.WaitGroup
		for request := range 4 {
			requests.Go(func() {
				random := rand.New(rand.NewPCG(uint64(n), uint64(request)))
				for i := range sized(20, 5) {
					schedule := schedules[i%len(schedules)]
					p := program.Generate(random.IntN, program.Limits{Nodes: 40, Burst: 13, Padding: 100, Rehearsals: 4}.For(schedule))
					_, err := p.Check(ctx, schedule, []int{-1, 0, 0, 1, 3}[i%5])
					assert.NoError(t, err, "%v", p)
				}
			})
		}
		requests.Wait()
	}
}

func TestPromise29SharedLimitAllowsPoolAndProfile(t *testing.T) {
	ctx := shared(runtime.GOMAXPROCS(0))
	check := func(ctx ctxT) (int, error) {
		got, err := fib(ctx, 18)
		assert.Equal(t, 2584, got)
		return got, err
	}
	_, _, err := profile.Record(ctx, check)
	require.NoError(t, err)
	require.NoError(t, inPoolHandler(ctx, check))
	require.NoError(t, inPoolHandler(shared(1), check))
}
