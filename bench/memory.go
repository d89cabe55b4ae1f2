package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
)

const (
	heapPerLevel  = 256 << 10
	stackPerLevel = 16 << 10
)

// memoryLoad measures the peak memory, in bytes, of a binary recursion that holds heapPerLevel and
// stackPerLevel at each level. The size is the depth.
var memoryLoad = &workload{
	name: "memory", unit: "run", full: 8, tiny: 3, units: func(int) int { return 1 },
	variants: []variant{
		memoryVariant(plain, func(_ context.Context, t *peakTracker, depth int) (int, error) { return t.plain(depth), nil }),
		workersVariant(1), workersVariant(2), workersVariant(8),
	},
}

func workersName(p int) string { return fmt.Sprintf("Workers(%d)", p) }

func workersVariant(p int) variant {
	return memoryVariant(workersName(p), func(ctx context.Context, t *peakTracker, depth int) (int, error) {
		return sched.Run(ctx, func(ctx context.Context) (int, error) { return t.tarai(ctx, depth) }, sched.Workers(p))
	})
}

func memoryVariant(name string, recurse func(context.Context, *peakTracker, int) (int, error)) variant {
	return variant{name: name, setUp: func(depth, _ int) job {
		return func(ctx context.Context, m *meter) (answer int, err error) {
			var t peakTracker
			t.sample()
			before := t.peak
			// A new goroutine has no stack left over from the last run.
			var wg sync.WaitGroup
			wg.Go(func() { answer, err = recurse(ctx, &t, depth) })
			wg.Wait()
			m.report(int64(t.peak - before))
			return answer, err
		}
	}}
}

// A peakTracker finds the peak of stacks plus live heap.
type peakTracker struct {
	mu    sync.Mutex
	stats runtime.MemStats
	peak  uint64
}

// sample is called at every leaf. The other workers wait for the mutex at their deepest, which is the worst
// case, and so allocate little during the collection.
func (t *peakTracker) sample() {
	t.mu.Lock()
	defer t.mu.Unlock()
	runtime.GC()
	runtime.ReadMemStats(&t.stats)
	t.peak = max(t.peak, t.stats.HeapAlloc+t.stats.StackInuse)
}

func (t *peakTracker) plain(depth int) int {
	if depth == 0 {
		t.sample()
		return 1
	}
	return hold(depth, func() int { return t.plain(depth-1) + t.plain(depth-1) })
}

func (t *peakTracker) tarai(ctx context.Context, depth int) (sum int, err error) {
	if depth == 0 {
		t.sample()
		return 1, nil
	}
	sum = hold(depth, func() int {
		var a, b int
		a, b, err = plet.Args2(ctx, t.tarai, depth-1, depth-1)
		return a + b
	})
	return sum, err
}

// hold keeps a level's memory in use while fn runs.
func hold(depth int, fn func() int) int {
	var stack [stackPerLevel]byte
	heap := make([]byte, heapPerLevel)
	stack[depth], heap[depth] = 1, 1
	return fn() + int(stack[depth]) + int(heap[depth])
}
