package core

import "time"

// Sharing the items of a loop costs something for each. Items that take less than that are
// run fastest by the loop's caller alone, as plain calls.
const (
	tinySpeculativeItem = 250 * time.Nanosecond
	tinyNeededItem      = 20 * time.Nanosecond
)

// areTiny reports whether n items of this kind, which took so long, are not worth sharing.
func (k LoopKind) areTiny(n int, elapsed time.Duration) bool {
	limit := tinyNeededItem
	if k.isSpeculative() {
		limit = tinySpeculativeItem
	}
	return n > 0 && elapsed <= time.Duration(n)*limit
}

// longerSample returns how many items to time next, after a guess that they were tiny has cost so much.
// Sharing that many costs about as much again, even if they are.
func longerSample(items int, lost time.Duration) int {
	return int(min(max(4*int64(items), int64(lost/tinySpeculativeItem)), 1<<30))
}

// itemTimer times the items that one goroutine runs. It leaves out the first
// few, so that a short loop never reads the clock.
type itemTimer struct {
	items int
	began time.Duration
}

// count counts an item, and reports whether it ends a sample of tiny ones, of the given length.
// overhead is what each has cost besides.
func (t *itemTimer) count(kind LoopKind, length int, overhead time.Duration) bool {
	if t.items++; t.items < sampleEvery || t.items < length && t.began != 0 {
		return false
	}
	n, began := t.items, t.began
	t.items, t.began = 0, now()
	return began != 0 && kind.areTiny(n, t.began-began-time.Duration(n)*overhead)
}
