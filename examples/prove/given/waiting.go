package given

import (
	"math"
	"sync/atomic"
)

// All weights of maxCountedWeight or more are counted together.
const maxCountedWeight = 1 << 10

// waitingCounts counts the clauses that wait to be given, by weight, and derives the limit on weight from the
// counts. If the lighter clauses alone will keep the loop busy for long, a heavier clause is not worth testing
// or storing.
type waitingCounts struct {
	limit    atomic.Int32 // read for every conclusion, and seldom written
	_        Padding
	byWeight [maxCountedWeight + 1]atomic.Int32
}

func (c *waitingCounts) of(e *Entry) *atomic.Int32 {
	return &c.byWeight[min(max(e.weight, 0), maxCountedWeight)]
}

// mark sets a flag of e. It reports whether e was neither deleted nor marked with that flag before.
func (c *waitingCounts) mark(e *Entry, flag uint32) bool {
	before := e.state.Or(flag)
	if before == 0 {
		c.of(e).Add(-1)
	}
	return before&(flag|deleted) == 0
}

// adapt finds the least weight w such that room clauses of weight w or less are waiting, and sets the limit to
// w-1. If fewer than room clauses are waiting, there is no limit.
func (c *waitingCounts) adapt(room int64) {
	limit := int32(math.MaxInt32)
	for weight := range c.byWeight {
		if room -= int64(c.byWeight[weight].Load()); room <= 0 {
			limit = int32(weight) - 1
			break
		}
	}
	if limit != c.limit.Load() {
		c.limit.Store(limit)
	}
}
