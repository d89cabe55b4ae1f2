package core

import "sync/atomic"

// workerCache finds a goroutine's worker without a context. Users wrap contexts and store them in structs, and
// finding the task behind such a context would cost more than a fork.
//
// Goroutines may evict each other's entries. A miss only makes a fork slower.
var workerCache [1 << workerCacheBits]atomic.Pointer[worker]

const workerCacheBits = 12

func hashOf(goroutine uintptr, bits int) uint64 {
	const golden = 0x9e3779b97f4a7c15
	return uint64(goroutine) * golden >> (64 - bits)
}

// registration is a worker's link to workerCache.
type registration struct {
	goroutine  atomic.Uintptr          // worker.owner, for as long as the worker is in the cache
	cacheEntry *atomic.Pointer[worker] // nil if the worker is not registered
	shadowed   *worker                 // the worker that the goroutine already owned when it attached this one
}

// workerOf returns the worker that the calling goroutine me attached last and still owns, or nil.
func workerOf(me uintptr) *worker {
	if w := workerCache[hashOf(me, workerCacheBits)].Load(); w != nil && w.goroutine.Load() == me {
		return w
	}
	return nil
}

// register makes w the worker of the calling goroutine me. If w is being recorded, workerOf finds neither w nor
// the worker that it shadows.
func (w *worker) register(me uintptr) {
	if owner := me | w.scheduler.recorded; w.goroutine.Load() != owner {
		w.goroutine.Store(owner)
	}
	if entry := &workerCache[hashOf(me, workerCacheBits)]; entry.Load() != w {
		w.leaveCache()
		w.cacheEntry = entry
		entry.Store(w)
	}
}

// unregister removes w from the cache, and restores the worker that it shadowed, if any.
func (w *worker) unregister() {
	if w.shadowed != nil {
		w.shadowed.register(GoroutineID())
		w.shadowed = nil
	}
	w.leaveCache()
}

func (w *worker) leaveCache() {
	if w.cacheEntry != nil {
		w.cacheEntry.CompareAndSwap(w, nil)
		w.cacheEntry = nil
	}
}
