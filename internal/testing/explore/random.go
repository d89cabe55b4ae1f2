//go:build tarai_explore

package explore

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	firstSeed = flag.Uint64("explore.seed", 1, "the seed of the first random schedule")
	schedules = flag.Int("explore.schedules", 0, "how many random schedules to try, instead of each test's own number")
)

// Random runs the scenario under n schedules, each fixed by a seed. The scenario receives a random source from
// the same seed, so that it can vary too.
func Random(t *testing.T, n int, scenario func(*rand.Rand)) {
	t.Helper()
	if *schedules > 0 {
		n = *schedules
	}
	for seed := *firstSeed; n > 0; seed, n = seed+1, n-1 {
		problem := execute(t, func() { scenario(rand.New(rand.NewPCG(seed, 0))) }, defaultMaxSteps, randomStrategy(rand.New(rand.NewPCG(seed, 1))))
		if problem != "" {
			t.Fatalf("%s\nreplay with -explore.seed=%d -explore.schedules=1", problem, seed)
		}
	}
}

// randomStrategy switches threads at a rate that differs from run to run, and now
// and then holds one back for long: most races need one party to stall while
// another does a great deal.
func randomStrategy(rng *rand.Rand) strategy {
	switchOneIn, stallOneIn := 1<<rng.IntN(7), 16<<rng.IntN(5)
	var last, stalled *thread
	return func(ready []*thread) *thread {
		if rng.IntN(stallOneIn) == 0 {
			stalled = last
		}
		if len(ready) > 1 {
			ready = slices.DeleteFunc(ready, func(th *thread) bool { return th == stalled })
		}
		if !slices.Contains(ready, last) || rng.IntN(switchOneIn) == 0 {
			last = ready[rng.IntN(len(ready))]
		}
		return last
	}
}
