package future

import (
	"fmt"
	"sync"
)

// SetLimit makes the table keep at most n results, besides the keys that are being computed. The table forgets
// results that have not been used recently, and computes them again if they are asked for. Without a limit it keeps
// every result.
//
// SetLimit must be called before the first Get, and n must be at least 1.
func (m *Memo[K, V]) SetLimit(n int) {
	switch {
	case m == nil || m.table == nil:
		panicZeroMemo("SetLimit")
	case n < 1:
		panic(fmt.Sprintf("tarai: Memo.SetLimit(%d): the limit must be at least 1", n))
	case m.table.Size() > 0:
		panic("tarai: Memo.SetLimit called after Get")
	}
	m.clock = &clock[K]{limit: n}
}

// clock chooses which result to forget, by the CLOCK (second chance) algorithm. A hit takes no lock: it only sets used.
type clock[K comparable] struct {
	limit int

	mu      sync.Mutex
	results []*details[K]
	hand    int
}

// add returns the result that must go to make room for d, or nil.
func (c *clock[K]) add(d *details[K]) (evicted *details[K]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.results) < c.limit {
		c.results = append(c.results, d)
		return nil
	}
	// One round at most, since readers may set the bits as fast as this clears them.
	for passed := 0; passed < c.limit && c.results[c.hand].used.Swap(false); passed++ {
		c.hand = (c.hand + 1) % c.limit
	}
	evicted, c.results[c.hand] = c.results[c.hand], d
	c.hand = (c.hand + 1) % c.limit
	return evicted
}
