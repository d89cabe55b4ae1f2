package given

import (
	"math"
	"sync/atomic"
)

// heaviest is the weight from which on all are counted as one.
const heaviest = 1 << 10

// A census counts the clauses that wait to be given, by weight, and derives the limit on weight from that.
// Where the lighter ones alone will keep the loop busy for long, a heavier one is not worth its test or its memory.
type census struct {
	limit    atomic.Int32 // read for every conclusion, and seldom written
	_        Padding
	byWeight [heaviest + 1]atomic.Int32
}

func (c *census) of(e *Entry) *atomic.Int32 { return &c.byWeight[min(max(e.weight, 0), heaviest)] }

// mark sets a flag of e, and reports whether e was so far neither deleted nor marked with it.
func (c *census) mark(e *Entry, flag uint32) bool {
	before := e.state.Or(flag)
	if before == 0 {
		c.of(e).Add(-1)
	}
	return before&(flag|deleted) == 0
}

// adapt sets the limit just below the weight at which room is filled.
func (c *census) adapt(room int64) {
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
