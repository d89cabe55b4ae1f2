package core

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// randomPositions returns a tree of n positions, some of them deep, and the keys on the path to each.
func randomPositions(random *rand.Rand, n int) (positions []*position, paths [][]int) {
	positions, paths = []*position{nil}, [][]int{nil}
	for _, key := range random.Perm(n - 1) {
		parent := max(len(positions)-1-random.IntN(4), 0)
		positions = append(positions, positions[parent].child(key, 0))
		paths = append(paths, append(slices.Clone(paths[parent]), key))
	}
	return positions, paths
}

func TestPositionsAreInPreorder(t *testing.T) {
	positions, paths := randomPositions(rand.New(rand.NewPCG(1, 2)), 300)
	for i, p := range positions {
		for j, q := range positions {
			if p.Before(q) != (slices.Compare(paths[i], paths[j]) < 0) {
				require.Failf(t, "wrong order", "%v and %v", paths[i], paths[j])
			}
		}
	}
}

func TestTheRootOfAChainIsFewJumpsAway(t *testing.T) {
	var p *position
	for range 100_000 {
		p = p.child(0, 0)
	}
	jumps := 0
	for ; p != nil; p = p.jump {
		jumps++
	}
	assert.LessOrEqual(t, jumps, 20)
}

func TestAPositionIsNonSpeculativeOnceAllAboveItAreNeeded(t *testing.T) {
	var top *position
	outer := top.child(0, 0)
	inner := outer.child(0, 0)
	outer.job, inner.job = new(Job), new(Job)
	inner.job.need()
	assert.True(t, top.isNonSpeculative())
	assert.False(t, inner.isNonSpeculative())
	outer.job.need()
	assert.True(t, inner.isNonSpeculative())
}
