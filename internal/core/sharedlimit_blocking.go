package core

import (
	"sync/atomic"

	"github.com/tarai/tarai/internal/goruntime"
)

// A BlockDetector runs the items of one call that is under both sched.Limit and a SharedLimit. The zero value
// is ready to use.
//
// People set a limit on items in flight for I/O, and items that wait for I/O must not hold tokens. So once
// the retaker has found one item blocked, the later items release their slots and run without tokens. That
// stops if they turn out to compute, which shows as more active goroutines than the shared limit allows.
type BlockDetector struct {
	reviewsLeft atomic.Int32 // while it is positive, the items are assumed to block
	reviewAt    atomic.Int64 // when the number of active goroutines is next reviewed
}

// Items need tokens again once maxBusyReviews reviews in a row, at least reviewPeriod apart, have found too
// many goroutines active. One review is not enough, because items that block often wake together.
const maxBusyReviews, reviewPeriod = 4, 2 * retakePeriod

// Run calls item, which runs under t. The calling goroutine must own t.
func (d *BlockDetector) Run(t *Task, item func()) {
	switch h := t.worker.holder; {
	case h == nil || !t.env.scheduler.limiting().isElastic():
		item()
	case d.itemsBlock(h.client.limit):
		UserBlocking(t, func() {
			// The user did not say that the item blocks, so it takes a token if it goes on to compute.
			h.waiting = false
			item()
		})
	default:
		defer h.blocking.Store(h.blocking.Swap(d))
		item()
	}
}

// itemsBlock reports whether the next item is assumed to block. It first makes a review if one is due.
func (d *BlockDetector) itemsBlock(l *SharedLimit) bool {
	if d.reviewsLeft.Load() <= 0 {
		return false
	}
	at, due := int64(now()), d.reviewAt.Load()
	if at >= due && d.reviewAt.CompareAndSwap(due, at+int64(reviewPeriod)) {
		// The one goroutine more may be a helper that the loop has just started.
		if !goruntime.FewerAreActive(int32(l.size) + 1) {
			return d.reviewsLeft.Add(-1) > 0
		}
		d.reviewsLeft.Store(maxBusyReviews)
	}
	return true
}
