package core

import "sync/atomic"

// workerCache finds a goroutine's worker without a context. Users wrap contexts and keep them in structs,
// and finding the task behind one of those would cost more than a fork.
//
// It is a cache. Goroutines may evict each other's entries, and a miss only makes a fork slower.
var workerCache [1 << workerCacheBits]atomic.Pointer[worker]

const workerCacheBits = 12

func hashOf(goroutine uintptr, bits int) uint64 {
	const golden = 0x9e3779b97f4a7c15
	return uint64(goroutine) * golden >> (64 - bits)
}

// registration is a worker's part in workers.
type registration struct {
	goroutine  atomic.Uintptr          // Worker.owner, for as long as the worker is in its slot
	cacheEntry *atomic.Pointer[worker] // nil if it is not registered
	shadowed   *worker                 // the one that the goroutine owned when it took this one on
}

// workerOf returns the worker that goroutine me, the caller, took on last and still owns, or nil.
func workerOf(me uintptr) *worker {
	if w := workerCache[hashOf(me, workerCacheBits)].Load(); w != nil && w.goroutine.Load() == me {
		return w
	}
	return nil
}

// register makes w the worker of goroutine me, the caller. A recorded worker only hides the one before it.
func (w *worker) register(me uintptr) {
	if owner := me | w.scheduler.recorded; w.goroutine.Load() != owner {
		w.goroutine.Store(owner)
	}
	if slot := &workerCache[hashOf(me, workerCacheBits)]; slot.Load() != w {
		w.leaveCache()
		w.cacheEntry = slot
		slot.Store(w)
	}
}

// unregister gives the calling goroutine back the worker that it had before w, if any.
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
