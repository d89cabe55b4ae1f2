package prover

import "testing"

// WithoutTesting keeps the prover from evaluating its goals, which would hide an unsound induction.
func WithoutTesting(t *testing.T) {
	t.Helper()
	lower(t, &fewTrials, 0)
	lower(t, &manyTrials, 0)
}

// WithSmallBudgets makes a proof fail sooner. Unlike a time-out, that has the same effect on every run.
func WithSmallBudgets(t *testing.T) {
	t.Helper()
	for _, e := range []*effort{&efforts[0], &efforts[1], &lastEffort} {
		lower(t, &e.hinted, 60_000)
		lower(t, &e.variation, 10_000)
		lower(t, &e.guess, 30_000)
	}
	lower(t, &manyTrials, 250)
}

func lower(t *testing.T, limit *int, value int) {
	t.Helper()
	old := *limit
	*limit = min(old, value)
	t.Cleanup(func() { *limit = old })
}

// WithEffort makes every limit on a proof's work proportional to steps.
func WithEffort(t *testing.T, steps int) {
	t.Helper()
	old, oldLast := efforts, lastEffort
	efforts = []effort{{hinted: steps, variation: steps / 2, guess: steps / 4}}
	lastEffort = effort{hinted: steps, variation: steps / 2, guess: steps / 2}
	t.Cleanup(func() { efforts, lastEffort = old, oldLast })
}

// Work returns the steps that were charged to g.
func (g *Goal) Work() int64 { return g.spent.Load() }
