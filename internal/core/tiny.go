package core

import "time"

// Sharing a loop with thieves adds a cost to each item. An item is tiny if it takes less time than that cost.
// Tiny items run fastest as plain calls on the loop's caller.
const (
	tinySpeculativeItem = 250 * time.Nanosecond
	tinyNeededItem      = 20 * time.Nanosecond
)

// areTiny reports whether n items of this kind, which together took elapsed, are not worth sharing.
func (k LoopKind) areTiny(n int, elapsed time.Duration) bool {
	limit := tinyNeededItem
	if k.isSpeculative() {
		limit = tinySpeculativeItem
	}
	return n > 0 && elapsed <= time.Duration(n)*limit
}

// longerSample returns how many items to time next, after a wrong prediction that they were tiny has lost the
// given time. Sharing that many items costs about the same time again, even if they do prove tiny.
func longerSample(items int, lost time.Duration) int {
	return int(min(max(4*int64(items), int64(lost/tinySpeculativeItem)), 1<<30))
}

// itemTimer times the items that one goroutine runs. It skips the first few, so that a short loop never reads
// the clock.
type itemTimer struct {
	items int
	began time.Duration
}

// count counts an item, and reports whether that completes a sample of length items which were tiny on average.
// overhead is the time for each item that is not the item's own work.
func (t *itemTimer) count(kind LoopKind, length int, overhead time.Duration) bool {
	if t.items++; t.items < sampleEvery || t.items < length && t.began != 0 {
		return false
	}
	n, began := t.items, t.began
	t.items, t.began = 0, now()
	return began != 0 && kind.areTiny(n, t.began-began-time.Duration(n)*overhead)
}
