package main

import "sync/atomic"

// An atomicBound is the best value so far. Branches of a search improve it while others read it.
type atomicBound struct{ v atomic.Int64 }

func newAtomicBound(start int) *atomicBound {
	b := new(atomicBound)
	b.v.Store(int64(start))
	return b
}

func (b *atomicBound) get() int { return int(b.v.Load()) }

// raise sets the bound to the larger of itself and to, and returns the result.
func (b *atomicBound) raise(to int) int {
	for {
		if old := b.get(); to <= old || b.v.CompareAndSwap(int64(old), int64(to)) {
			return max(old, to)
		}
	}
}

// lower sets the bound to the smaller of itself and to, and returns the result.
func (b *atomicBound) lower(to int) int {
	for {
		if old := b.get(); to >= old || b.v.CompareAndSwap(int64(old), int64(to)) {
			return min(old, to)
		}
	}
}
