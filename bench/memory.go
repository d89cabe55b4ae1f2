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

// The size is the depth of a binary recursion, and the measure is its peak in bytes.
var memoryProbe = &workload{
	name: "memory", unit: "run", full: 8, tiny: 3, units: func(int) int { return 1 },
	forms: []form{
		memoryForm(plain, func(_ context.Context, g *gauge, depth int) (int, error) { return g.plain(depth), nil }),
		workersForm(1), workersForm(2), workersForm(8),
	},
}

func workersName(p int) string { return fmt.Sprintf("Workers(%d)", p) }

func workersForm(p int) form {
	return memoryForm(workersName(p), func(ctx context.Context, g *gauge, depth int) (int, error) {
		return sched.Run(ctx, func(ctx context.Context) (int, error) { return g.tarai(ctx, depth) }, sched.Workers(p))
	})
}

func memoryForm(name string, recurse func(context.Context, *gauge, int) (int, error)) form {
	return form{name: name, setUp: func(depth, _ int) job {
		return func(ctx context.Context, m *meter) (answer int, err error) {
			var g gauge
			g.sample()
			before := g.peak
			// A new goroutine has no stack left over from the last run.
			var wg sync.WaitGroup
			wg.Go(func() { answer, err = recurse(ctx, &g, depth) })
			wg.Wait()
			m.report(int64(g.peak - before))
			return answer, err
		}
	}}
}

// gauge finds the peak of stacks plus live heap.
type gauge struct {
	mu    sync.Mutex
	stats runtime.MemStats
	peak  uint64
}

// sample is called at every leaf. Workers queue for it at their deepest, which is the
// worst case, and allocate little while the collector counts.
func (g *gauge) sample() {
	g.mu.Lock()
	defer g.mu.Unlock()
	runtime.GC()
	runtime.ReadMemStats(&g.stats)
	g.peak = max(g.peak, g.stats.HeapAlloc+g.stats.StackInuse)
}

func (g *gauge) plain(depth int) int {
	if depth == 0 {
		g.sample()
		return 1
	}
	return hold(depth, func() int { return g.plain(depth-1) + g.plain(depth-1) })
}

func (g *gauge) tarai(ctx context.Context, depth int) (sum int, err error) {
	if depth == 0 {
		g.sample()
		return 1, nil
	}
	sum = hold(depth, func() int {
		var a, b int
		a, b, err = plet.Args2(ctx, g.tarai, depth-1, depth-1)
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
