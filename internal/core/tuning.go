//go:build !tarai_explore

package core

import (
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// now is the scheduler's clock. In a synctest bubble it follows the bubble's clock. It never returns zero, so
// a zero time can mean "never".
func now() time.Duration { return goruntime.MonotonicTime() | 1 }

// These constants have other values under the explorer; see tuning_explore.go.
const (
	// searchRounds is how many times a worker looks for work before it exits. Together the rounds take about
	// as long as starting a goroutine on a sleeping processor.
	searchRounds = 64
	// joinLooks is how many times a joiner checks its job before it parks. That gives the thief time to fork.
	joinLooks = 64
	// sweepAfter is how many workers without work a thief may pass on the steal list before it sweeps the
	// list.
	sweepAfter = 64
	// The segments of a queue of futures double in size, within these bounds.
	minSegment, maxSegment = 16, 1024
	// maxInlineDepth is how many nested futures one goroutine runs by reading them.
	maxInlineDepth = 1 << 12
	// sampleEvery is how many operands of published forks end between two readings of the clock.
	sampleEvery = 32
	// itemSample is how many items of a loop must be tiny on average before the rest are elided. It is large
	// because many loops have a cheap test that most items fail, and long work for the other items.
	itemSample = 2048
	// minSeries is how many small forks in a row make a series.
	minSeries = 8
	// maxSmall is the most forks that a small operand may contain, however quick they are.
	maxSmall = 1 << 14
	// MinSlice and maxSlice bound the length of a time slice in a search.
	MinSlice, maxSlice = 50 * time.Microsecond, time.Millisecond
	// Within those bounds, a time slice is the search's age divided by slicesPerSlot for each slot.
	slicesPerSlot = 8
	// maxAttachedDepth bounds how many finished links a chain of futures can keep alive for the sake of their
	// Done channels.
	maxAttachedDepth = 64
)
