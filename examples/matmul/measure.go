package main

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/tarai/tarai/sched"
)

// peak computes p, and returns the largest growth of the live heap that the garbage collector finds. That
// includes the scheduler's own objects.
//
// The live heap shrinks only when a dot product drops its terms, so it is enough to collect just before each
// drop. The other workers wait during a collection, because otherwise its duration would change the schedule.
func peak(ctx context.Context, p product, opts ...sched.Option) (most int64, err error) {
	liveHeap() // collect twice, because the contents of a sync.Pool survive one collection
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

// liveHeap runs the garbage collector, and returns the bytes that it found live.
func liveHeap() int64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
