package core

import "math"

// An abortLog records the depths of a tree's recent aborts, so that a deep task need not walk to the root whenever
// a sibling is aborted.
//
// It is an immutable list, with the newest and deepest entry first. A new entry replaces the entries that are at
// least as deep, since a task that has not seen those has not seen the new one either.
//
// An abort is logged before the epoch advances, and entries are numbered as epochs are. So a task that was checked
// at some epoch has seen every entry up to that number.
type abortLog struct {
	number uint64
	depth  uint32
	length int
	older  *abortLog
}

const maxAbortLog = 64

// advance logs the abort of a task at the given depth, and advances the epoch, which makes every task's cache
// stale.
func (tr *abortTree) advance(depth uint32) {
	for {
		newest := tr.aborts.Load()
		number, older := uint64(firstEpoch), newest
		if newest != nil {
			number = newest.number
		}
		for older != nil && older.depth >= depth {
			older = older.older
		}
		if older != nil && older.length >= maxAbortLog {
			older = older.trimmed(maxAbortLog / 2)
		}
		if tr.aborts.CompareAndSwap(newest, older.with(number+1, depth)) {
			tr.epoch.Add(1)
			return
		}
	}
}

func (l *abortLog) with(number uint64, depth uint32) *abortLog {
	entry := &abortLog{number: number, depth: depth, length: 1, older: l}
	if l != nil {
		entry.length += l.length
	}
	return entry
}

// trimmed returns the newest n entries, followed by one that stands for all the rest and has the least of their
// depths.
func (l *abortLog) trimmed(n int) *abortLog {
	if n == 0 {
		return &abortLog{number: l.number, depth: l.shallowestSince(0), length: 1}
	}
	return l.older.trimmed(n-1).with(l.number, l.depth)
}

// shallowestSince returns a depth above which nothing was aborted after epoch.
func (l *abortLog) shallowestSince(epoch uint64) uint32 {
	depth := uint32(math.MaxUint32)
	for ; l != nil && l.number > epoch; l = l.older {
		depth = l.depth
	}
	return depth
}
