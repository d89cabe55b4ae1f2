//go:build !tarai_explore

package fence

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
)

// Each side writes a variable and then reads the other side's. Without a barrier, both could miss the other's
// write.
func TestSetAndHeavyNeverBothMiss(t *testing.T) {
	const rounds = 5000
	var index Index
	var asked, began, ended atomic.Uint32
	var ownerSaw atomic.Bool
	await := func(x *atomic.Uint32, round uint32) {
		for spins := 1; x.Load() != round; spins++ {
			if spins%1000 == 0 {
				runtime.Gosched()
			}
		}
	}
	go func() {
		for round := uint32(1); round <= rounds; round++ {
			await(&began, round)
			index.Set(round)
			ownerSaw.Store(asked.Load() == round)
			ended.Store(round)
		}
	}()
	for round := uint32(1); round <= rounds; round++ {
		began.Store(round)
		for range round % 256 { // varies the delay, so that some rounds race closely
			index.Load()
		}
		asked.Store(round)
		Heavy()
		thiefSaw := index.Load() == round
		await(&ended, round)
		require.True(t, thiefSaw || ownerSaw.Load(), "round %d", round)
	}
}
