//go:build tarai_explore

package core

import "time"

// now stands still, so that every fork is dense and a schedule can be replayed.
func now() time.Duration { return 1 }

// The least values that leave every path reachable, so that small programs reach them.
const (
	searchRounds           = 1
	joinLooks              = 0
	sweepAfter             = 0
	minSegment, maxSegment = 2, 2
	maxInlineDepth         = 4
	sampleEvery            = 1
	itemSample             = 1
	minSeries              = 1
	maxSmall               = 4
	MinSlice, maxSlice     = time.Duration(0), time.Duration(0)
	slicesPerSlot          = 1
	maxAttachedDepth       = 1 << 30 // loose signals involve the collector, which no schedule controls
)
