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
	if k == Speculative {
		limit = tinySpeculativeItem
	}
	return n > 0 && elapsed <= time.Duration(n)*limit
}

// itemTimer times the items that one goroutine runs, sampleEvery at a time. It leaves
// out the first so many, so that a short loop never reads the clock.
type itemTimer struct {
	items int
	began time.Duration
}

// count counts an item, and reports whether it ends a sample of tiny ones. overhead is what each has cost besides.
func (t *itemTimer) count(kind LoopKind, overhead time.Duration) bool {
	t.items++
	return t.items == sampleEvery && t.endSample(kind, overhead)
}

func (t *itemTimer) endSample(kind LoopKind, overhead time.Duration) bool {
	began := t.began
	t.items, t.began = 0, now()
	return began != 0 && kind.areTiny(sampleEvery, t.began-began-sampleEvery*overhead)
}
