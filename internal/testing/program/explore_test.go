//go:build tarai_explore

package program

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
	"github.com/tarai/tarai/sched"
)

func TestExploreRandomPrograms(t *testing.T) {
	for schedule, runs := range map[sched.Schedule]int{sched.Default: 3000, sched.WorkStealing: 500, sched.DepthFirst: 1000, sched.BreadthFirst: 500} {
		t.Run(schedule.String(), func(t *testing.T) { exploreRandomPrograms(t, schedule, runs) })
	}
}

func exploreRandomPrograms(t *testing.T, schedule sched.Schedule, runs int) {
	var total Report
	explore.Random(t, runs, func(rng *rand.Rand) {
		fence.Buffer([]int{0, 1, 1000}[rng.IntN(3)])
		program := Generate(rng.IntN, Limits{Nodes: 2 + rng.IntN(20), Burst: 6, Padding: 24, Rehearsals: 3})
		report, err := program.Check(context.Background(), schedule, 1+rng.IntN(4))
		if err != nil {
			explore.Fail("%v in %v", err, program)
		}
		total.Add(report)
	})
	t.Logf("%+v", total)
	assert.Equal(t, schedule != sched.BreadthFirst, total.Elided > 0)
	assert.Positive(t, total.Stolen)
}
