package main

import "sync/atomic"

// bound is the best value so far, which branches of a search improve while others read it.
type bound struct{ v atomic.Int64 }

func newBound(start int) *bound {
	b := new(bound)
	b.v.Store(int64(start))
	return b
}

func (b *bound) get() int { return int(b.v.Load()) }

// raise returns the new bound.
func (b *bound) raise(to int) int {
	for {
		if old := b.get(); to <= old || b.v.CompareAndSwap(int64(old), int64(to)) {
			return max(old, to)
		}
	}
}

// lower returns the new bound.
func (b *bound) lower(to int) int {
	for {
		if old := b.get(); to >= old || b.v.CompareAndSwap(int64(old), int64(to)) {
			return min(old, to)
		}
	}
}
