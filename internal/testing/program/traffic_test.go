//go:build tarai_explore

package program

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
	"github.com/tarai/tarai/sched"
)

// Two cores are too few to show contention as time, so this test counts the writes that would cause it.
func TestSharedWritesFollowStealsNotForks(t *testing.T) {
	n, forks := 26, 196_417 // the forks of fib(n)
	if testing.Short() {
		n, forks = 22, 28_656
	}
	for _, workers := range []int{1, 2, 8, 64} {
		var stats sched.Stats
		fence.Buffer(0)
		traffic := explore.Simulate(t, func() {
			_, _ = sched.Run(context.Background(), func(ctx context.Context) (uint64, error) {
				return fib(ctx, n)
			}, sched.Workers(workers), sched.WithStats(&stats))
		})
		t.Logf("%2d workers, %d forks: %d steals, %d shared writes; a fork has %.5f and %.5f", workers, forks,
			stats.Stolen, traffic.SharedWrites, float64(stats.Stolen)/float64(forks), float64(traffic.SharedWrites)/float64(forks))
		assert.Greater(t, traffic.Writes, forks)
		assert.LessOrEqual(t, int64(traffic.SharedWrites), 100*stats.Stolen)
		// The factor 5 reflects how many atomic operations a published fork takes, compared with a steal. Under the
		// explorer a worker elides only a few forks in a row, so most forks are published.
		assert.LessOrEqual(t, stats.Stolen, int64(5*n*(workers-1)), "steals grow with the span, not the work")
		assert.Equal(t, workers > 1, traffic.SharedWrites > 0)
	}
}
