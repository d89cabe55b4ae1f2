package core

import "math"

// abortLog says how high in a tree the aborts since some epoch were, so that a deep
// task need not walk to the root each time that a sibling is aborted. It is an
// immutable list, newest and deepest first: an abort replaces the entries that are no
// higher than itself, since whoever missed those has missed it too.
//
// An abort is logged before the epoch advances, and entries are numbered like epochs.
// So a task that is clean as of some epoch has seen every entry up to that number.
type abortLog struct {
	number uint64
	depth  uint32
	length int
	older  *abortLog
}

const maxAbortLog = 64

// advance invalidates every cache, for the abort of a task at the given depth.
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

// trimmed returns the newest n entries, and one that overstates all the rest.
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
