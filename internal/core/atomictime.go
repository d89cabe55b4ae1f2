package core

import (
	"math"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// An atomicTime is a reading of now that goroutines share.
type atomicTime struct{ word atom.Word }

func (a *atomicTime) set(at time.Duration) { a.word.Store(uint64(at)) }

// ageAt returns the time from a's reading until at, or the longest duration if a was never set.
func (a *atomicTime) ageAt(at time.Duration) time.Duration {
	if then := time.Duration(a.word.Load()); then != 0 {
		return at - then
	}
	return math.MaxInt64
}
