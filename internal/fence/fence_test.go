//go:build !tarai_explore

package fence

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
)

// Each side writes and then reads what the other wrote. With no barrier, a processor
// lets both miss.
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
		for range round % 256 { // sweeps the two sides past each other
			index.Load()
		}
		asked.Store(round)
		Heavy()
		thiefSaw := index.Load() == round
		await(&ended, round)
		require.True(t, thiefSaw || ownerSaw.Load(), "round %d", round)
	}
}
