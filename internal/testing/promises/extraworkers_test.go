package promises

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
)

// These tests check that the scheduler adds extra workers when tasks block, and not when they compute (promise
// 18).

// sleepers makes 1,000 futures that each sleep for 50 ms without calling sched.Blocking, and reads them.
func sleepers(t testing.TB) {
	run(0, func(ctx ctxT) {
		futures := make([]*future.Future[int], 1000)
		for i := range futures {
			futures[i] = future.New(ctx, after(50*time.Millisecond, value(i)))
		}
		for i, f := range futures {
			v, err := f.Read(ctx)
			require.Equal(t, []any{i, nil}, []any{v, err})
		}
	})
}

func TestSleepersGetExtraWorkers(t *testing.T) {
	// The bubble's clock races on while a real processor merely looks busy, so one try can be slow.
	const tries = 20
	took := time.Hour
	for try := 0; try < tries && took >= time.Second; try++ {
		time.Sleep(time.Duration(try) * 10 * time.Millisecond)
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			sleepers(t)
			took = time.Since(start)
		})
	}
	assert.Less(t, took, time.Second, "on the bubble's clock")
}

func TestSleepersGetExtraWorkersInABusyHost(t *testing.T) {
	needsThreads(t)
	var g gauge
	var enough atomic.Bool
	var hogs sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		hogs.Go(func() { spin(enough.Load) })
	}
	want := int32(runtime.GOMAXPROCS(0) + 4)
	assert.Equal(t, errLeft, par.For(background, 2000, func(ctxT, int) error {
		defer g.enter()()
		if time.Sleep(50 * time.Millisecond); g.peak.Load() >= want {
			return errLeft
		}
		return nil
	}))
	enough.Store(true)
	hogs.Wait()
}

func BenchmarkSleepers(b *testing.B) {
	for b.Loop() {
		sleepers(b)
	}
}

func TestBusyTasksGetFewExtraWorkers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var g gauge
	stats := run(0, func(ctx ctxT) {
		_, _ = shapes["futures"](ctx, sized(64, 24), func(ctxT) (int, error) {
			defer g.enter()()
			start := time.Now()
			spin(func() bool { return time.Since(start) >= 50*time.Millisecond })
			return 0, nil
		})
	})
	t.Log(g.peak.Load(), "tasks at once;", stats.Spares, "extra workers")
	assert.LessOrEqual(t, g.peak.Load(), int32(4))
}

func TestGOMAXPROCSChangesMidRun(t *testing.T) {
	needsThreads(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	t.Run("new processors are used", func(t *testing.T) {
		var arrived atomic.Int32
		stats := run(0, func(ctx ctxT) {
			_, _ = fib(ctx, 10)
			runtime.GOMAXPROCS(4)
			_, _ = leftDeep(ctx, 4, func(ctxT) (int, error) {
				arrived.Inc()
				spin(func() bool { return arrived.Load() == 4 })
				return 0, nil
			})
		})
		assert.Less(t, stats.Spares, int64(3), "the new processors got extra workers instead of ordinary ones")
	})
	t.Run("the answer is right", func(t *testing.T) {
		var changes atomic.Int32
		stats := run(0, func(ctx ctxT) {
			sum, err := lopsided(ctx, 100, func(ctx ctxT) (int, error) {
				runtime.GOMAXPROCS(1 + int(changes.Inc())*7%5)
				return fib(ctx, 18)
			})
			assert.Equal(t, []any{100 * 2584, nil}, []any{sum, err})
		})
		assert.Positive(t, stats.Stolen)
	})
}
