//go:build !tarai_explore

package core

import (
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// now is the clock that decides on elision. In a synctest bubble it is the bubble's. It is never zero.
func now() time.Duration { return goruntime.MonotonicTime() | 1 }

const (
	// searchRounds is how often a worker looks for work before it retires. Together
	// they take about as long as starting a goroutine on a sleeping processor.
	searchRounds = 64
	// joinLooks is how often a joiner looks before it parks: time for its thief to fork.
	joinLooks = 64
	// sweepAfter is how many workers with no work a visit may pass before it sweeps.
	sweepAfter = 64
	// The segments of a queue double in size, between these bounds.
	minSegment, maxSegment = 16, 1024
	// maxInlineDepth is how many futures deep one goroutine goes by reading them.
	maxInlineDepth = 1 << 12
	// sampleEvery is how many operands of published forks end between two readings of the clock.
	sampleEvery = 32
	// itemSample is how many items of a loop must be tiny on average before the rest are elided. It is large
	// because many loops have a cheap test that most items fail, and long work for the others.
	itemSample = 2048
	// minSeries is how many small forks in a row make a series.
	minSeries = 8
	// maxSmall is the most forks that a small operand may have, however quick they are.
	maxSmall = 1 << 14
	// A quantum is the age of a search over slicesPerSlot for each place, within these bounds.
	MinSlice, maxSlice = 50 * time.Microsecond, time.Millisecond
	slicesPerSlot      = 8
	// maxAttachedDepth bounds how many finished links a chain of futures can keep for
	// the sake of their signals.
	maxAttachedDepth = 64
)
