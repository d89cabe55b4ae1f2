package prover

import "testing"

// WithoutTesting keeps the prover from evaluating its goals, which would hide an unsound induction.
func WithoutTesting(t *testing.T) {
	t.Helper()
	few, many := fewTrials, manyTrials
	fewTrials, manyTrials = 0, 0
	t.Cleanup(func() { fewTrials, manyTrials = few, many })
}
