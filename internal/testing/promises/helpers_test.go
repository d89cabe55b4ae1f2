package promises

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
)

func TestMain(m *testing.M) {
	flag.Parse()
	workerCounts = sized([]int{1, 2, 3, 8, 64}, []int{1, 2, 64})
	rounds = sized(3000, 300)
	goleak.VerifyTestMain(m, eventLoop)
}

var eventLoop = goleak.IgnoreAnyFunction("runtime.handleEvent") // the runtime's event loop on WebAssembly

type (
	ctxT = context.Context
	fnT  = func(ctxT) (int, error) // an operand
	key  struct{}                  // a key for context.WithValue
)

var (
	background   = context.Background()
	workerCounts []int // set by TestMain
	errLeft      = errors.New("left")
	errRight     = errors.New("right")
)

// tick is the unit of time in a bubble.
const tick = time.Second

// sized returns full, or short under -short. CI uses -short where code runs many times slower: under the race
// detector and in emulators.
func sized[N any](full, short N) N {
	if testing.Short() {
		return short
	}
	return full
}

// run calls fn under sched.Run on the given number of workers, or on the default number if that is zero.
func run(workers int, fn func(ctx ctxT)) (stats sched.Stats) {
	opts := []sched.Option{sched.WithStats(&stats)}
	if workers > 0 {
		opts = append(opts, sched.Workers(workers))
	}
	if _, err := sched.Run(background, func(ctx ctxT) (int, error) { fn(ctx); return 0, nil }, opts...); err != nil {
		panic(err)
	}
	return stats
}

// bubble runs fn as a subtest, in a bubble.
func bubble(t *testing.T, name string, fn func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, fn) })
}

// bubbleGoroutines counts the goroutines in the caller's bubble. runtime.NumGoroutine would also count the
// runtime's finalizers and, for a moment, goroutines that have ended.
func bubbleGoroutines(t *testing.T) int {
	t.Helper()
	stacks := make([]byte, 1<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	own, _, _ := bytes.Cut(stacks, []byte("\n")) // the caller's heading is the first
	mark := regexp.MustCompile(`synctest bubble \d+`).Find(own)
	require.NotNil(t, mark, "%s", own)
	return len(regexp.MustCompile(string(mark)+`\b`).FindAll(stacks, -1))
}

// onWorkers runs fn as a subtest in a bubble, under a sched.Run on the given number of workers.
func onWorkers(t *testing.T, name string, workers int, fn func(t *testing.T, ctx ctxT)) {
	t.Helper()
	bubble(t, name, func(t *testing.T) { run(workers, func(ctx ctxT) { fn(t, ctx) }) })
}

// atEveryWorkerCount calls onWorkers for each of workerCounts.
func atEveryWorkerCount(t *testing.T, name string, fn func(t *testing.T, ctx ctxT)) {
	t.Helper()
	for _, n := range workerCounts {
		onWorkers(t, fmt.Sprintf("%s/%d workers", name, n), n, fn)
	}
}

// These make the simplest operands and predicates.

func value[T any](v T) func(ctxT) (T, error) { return func(ctxT) (T, error) { return v, nil } }
func failing(err error) fnT                  { return func(ctxT) (int, error) { return -1, err } }
func panicking(v any) fnT                    { return func(ctxT) (int, error) { panic(v) } }
func exiting(ctxT) (int, error)              { runtime.Goexit(); return 0, nil }
func always(int) bool                        { return true }
func never(int) bool                         { return false }

// after returns an operand that sleeps for d and then calls fn. The sleep keeps the slot and ignores an abort.
func after[T any](d time.Duration, fn func(ctxT) (T, error)) func(ctxT) (T, error) {
	return func(ctx ctxT) (T, error) {
		time.Sleep(d)
		return fn(ctx)
	}
}

// untilAborted is an operand that blocks until its context ends, and returns the cause.
func untilAborted[T any](ctx ctxT) (zero T, _ error) {
	<-ctx.Done()
	return zero, context.Cause(ctx)
}

// A probe records how often an operand started and stopped, and when it last stopped.
type probe struct {
	starts, stops atomic.Int32
	stoppedAt     atomic.Time
}

// watch returns fn, wrapped so that p records its calls.
func watch[T any](p *probe, fn func(ctxT) (T, error)) func(ctxT) (T, error) {
	return func(ctx ctxT) (T, error) {
		p.starts.Inc()
		defer p.stops.Inc()
		defer func() { p.stoppedAt.Store(time.Now()) }()
		return fn(ctx)
	}
}

func (p *probe) ranOnce(t *testing.T) {
	t.Helper()
	require.EqualValues(t, 1, p.starts.Load(), "starts")
	require.EqualValues(t, 1, p.stops.Load(), "stops")
}

// A gauge counts the tasks that are inside a section of code, and records the peak.
type gauge struct{ now, peak atomic.Int32 }

func (g *gauge) enter() (leave func()) {
	n := g.now.Inc()
	for peak := g.peak.Load(); n > peak && !g.peak.CompareAndSwap(peak, n); {
		peak = g.peak.Load()
	}
	return func() { g.now.Dec() }
}

// sleep is an operand that stays in the section for one tick.
func (g *gauge) sleep(ctxT) (int, error) {
	defer g.enter()()
	time.Sleep(tick)
	return 1, nil
}

func fib(ctx ctxT, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Args2(ctx, fib, n-1, n-2)
	return a + b, err
}

// leftDeep and rightDeep fork n leaves as a chain, and return their sum.
func leftDeep(ctx ctxT, n int, leaf fnT) (int, error) {
	if n == 1 {
		return leaf(ctx)
	}
	a, b, err := plet.Let2(ctx, func(ctx ctxT) (int, error) { return leftDeep(ctx, n-1, leaf) }, leaf)
	return a + b, err
}

func rightDeep(ctx ctxT, n int, leaf fnT) (int, error) {
	if n == 1 {
		return leaf(ctx)
	}
	a, b, err := plet.Let2(ctx, leaf, func(ctx ctxT) (int, error) { return rightDeep(ctx, n-1, leaf) })
	return a + b, err
}

func call(ctx ctxT, fn fnT) (int, error) { return fn(ctx) }

// find adapts an operand to a search: a positive result is a solution.
func find(ctx ctxT, fn fnT) (int, bool, error) {
	v, err := fn(ctx)
	return v, v > 0, err
}

func read[T any](t *testing.T, f *future.Future[T]) T {
	t.Helper()
	v, err := f.Read(background)
	require.NoError(t, err)
	return v
}

func requireAborted[T any](t *testing.T, f *future.Future[T]) {
	t.Helper()
	_, err := f.Read(background)
	require.Equal(t, abort.ErrAborted, err)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// endsGoroutine reports whether fn ends its goroutine with Goexit.
func endsGoroutine(fn func()) bool {
	returned := make(chan bool)
	go func() {
		ok := false
		defer func() { returned <- ok }()
		fn()
		ok = true
	}()
	return !<-returned
}

// liveHeap returns the bytes in use. It collects garbage until a collection leads to no more cleanups.
func liveHeap() int64 {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"},
	}
	for executed := uint64(math.MaxUint64); ; executed = samples[2].Value.Uint64() {
		runtime.GC()
		for metrics.Read(samples); samples[2].Value.Uint64() < samples[1].Value.Uint64(); metrics.Read(samples) {
			time.Sleep(time.Millisecond)
		}
		if samples[2].Value.Uint64() == executed {
			return int64(samples[0].Value.Uint64())
		}
	}
}

// preallocateGoroutines runs n goroutines at once. The runtime never frees a goroutine's descriptor, but
// reuses it, so up to n later goroutines do not show as growth in liveHeap.
func preallocateGoroutines(n int) {
	var crowd sync.WaitGroup
	crowd.Add(n)
	for range n {
		go func() { crowd.Done(); crowd.Wait() }()
	}
	crowd.Wait()
}

// needsThreads skips a test whose tasks must overlap without blocking.
func needsThreads(t *testing.T) {
	t.Helper()
	if runtime.GOARCH == "wasm" {
		t.Skip("goroutines are never preempted here")
	}
}

// spin keeps a processor busy until done reports true.
func spin(done func() bool) {
	for !done() { //nolint:revive // the loop is the work
	}
}
