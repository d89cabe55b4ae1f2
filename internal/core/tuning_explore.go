//go:build tarai_explore

package core

import "time"

// now stands still, so that all work looks fine-grained and a schedule can be replayed.
func now() time.Duration { return 1 }

// These are the least values that leave every path reachable, so that small programs reach them all.
// tuning.go says what each constant means.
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
	maxAttachedDepth       = 1 << 30 // weak Done channels involve the garbage collector, which no schedule controls
)
