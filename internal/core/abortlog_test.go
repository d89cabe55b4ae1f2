package core

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAbortLogNeverUnderstates(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var tr abortTree
	tr.init(t.Context())
	depths := []uint32{math.MaxUint32}
	for i := range 500 {
		depth := uint32(i + rng.IntN(3)) // mostly deeper, which is what makes the log long
		tr.advance(depth)
		depths = slices.Insert(depths, i, depth)
		log := tr.aborts.Load()
		require.LessOrEqual(t, log.length, maxAbortLog+1)
		for seen := range depths {
			got, want := log.shallowestSince(firstEpoch+uint64(seen)), slices.Min(depths[seen:])
			require.LessOrEqual(t, got, want)
			if i-seen < maxAbortLog/4 {
				require.Equal(t, want, got, "recent aborts are known exactly")
			}
		}
	}
}
