package main

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/tarai/tarai/sched"
)

// peak computes p, and returns the most heap that the collector finds live beyond what was live before.
// That includes the scheduler's own objects.
//
// The heap only grows until a dot product drops its terms, so it is enough to collect at each of those moments.
// The other workers wait meanwhile, or the time that a collection takes would change the schedule.
func peak(ctx context.Context, p product, opts ...sched.Option) (most int64, err error) {
	liveHeap() // what sync.Pools hold outlives one collection
	before := liveHeap()
	var collecting sync.RWMutex
	afterTerm := p.afterTerm
	p.afterTerm = func() {
		call(afterTerm)
		collecting.RLock()
		collecting.RUnlock() //nolint:staticcheck // it only waits
	}
	p.beforeDrop = func() {
		collecting.Lock()
		defer collecting.Unlock()
		most = max(most, liveHeap()-before)
	}
	_, err = sched.Run(ctx, p.multiply, opts...)
	runtime.KeepAlive(p)
	return most, err
}

func liveHeap() int64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
