//go:build tarai_explore

package program

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/explore"
	"github.com/tarai/tarai/internal/fence"
)

func TestExploreRandomPrograms(t *testing.T) {
	var total Report
	explore.Random(t, 3000, func(rng *rand.Rand) {
		fence.Buffer([]int{0, 1, 1000}[rng.IntN(3)])
		program := Generate(rng.IntN, Limits{Nodes: 2 + rng.IntN(20), Burst: 6, Padding: 24, Rehearsals: 3})
		report, err := program.Check(context.Background(), 1+rng.IntN(4))
		if err != nil {
			explore.Fail("%v in %v", err, program)
		}
		total.Add(report)
	})
	t.Logf("%+v", total)
	assert.Positive(t, total.Elided)
	assert.Positive(t, total.Stolen)
}
