package core

import (
	"math"

	"github.com/tarai/tarai/internal/atom"
)

// A loopCutoff is the first index of a loop that is known not to be needed. It only ever falls. The zero value
// excludes no index.
//
// It lets an item that ends a loop abort all the work to its right, while other goroutines are still starting
// such work. The loop keeps a list of the work that has started, and both sides follow one protocol:
//
//   - To start work, add it to the list, and then abort it if the cutoff excludes its index.
//   - To end the loop, lower the cutoff, and then abort the listed work in the range that lower returns.
//
// Each side writes before it reads, so at least one of them aborts any work that is past the cutoff.
type loopCutoff struct {
	fromTop atom.Word // math.MaxInt minus the cutoff
}

// init sets the cutoff before other goroutines can see it.
func (c *loopCutoff) init(index int) { c.fromTop.Init(uint64(math.MaxInt - index)) }

// excludes reports whether index is at or past the cutoff.
func (c *loopCutoff) excludes(index int) bool { return index >= math.MaxInt-int(c.fromTop.Load()) }

// lower moves the cutoff down to index, and returns the indexes that this call has excluded. Those further right
// belong to an earlier call. The range is empty if index was excluded already.
func (c *loopCutoff) lower(index int) indexRange { return c.lowerUnlessExcluded(index, index) }

// lowerUnlessExcluded is lower, except that it does nothing if the cutoff excludes guard. The test and the change
// are one atomic step. guard must be at least index.
func (c *loopCutoff) lowerUnlessExcluded(index, guard int) indexRange {
	for {
		fromTop := c.fromTop.Load()
		old := math.MaxInt - int(fromTop)
		if guard >= old {
			return indexRange{}
		}
		if c.fromTop.CompareAndSwap(fromTop, uint64(math.MaxInt-index)) {
			return indexRange{index, old}
		}
	}
}

// indexRange is the indexes from lo up to, but not including, hi.
type indexRange struct{ lo, hi int }

func (r indexRange) isEmpty() bool           { return r.lo >= r.hi }
func (r indexRange) contains(index int) bool { return r.lo <= index && index < r.hi }
