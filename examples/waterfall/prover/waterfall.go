// Package prover proves theorems by induction, in the manner of Boyer and Moore.
//
// A goal is poured over six steps, each in a file of its own: simplify, destruct,
// fertilize, generalize, irrelevance and induct. The first that applies replaces it with
// subgoals, which are poured in turn. Only this file, and the random trials in
// counterexample.go, know of parallelism.
package prover

import (
	"context"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/specmv"
)

// prove tries each plan for g in turn. If none works, it returns the subgoal on which the
// first got stuck.
//
// Each call writes only to its own goal, and the world is read only. So subgoals can be
// proved side by side, and a failure aborts those to its right, which leave no trace.
func (w *World) prove(ctx context.Context, g *Goal) (stuck *Goal, failed bool, err error) {
	plans := w.pour(ctx, g)
	if err := abort.Check(ctx); err != nil {
		return nil, false, err // the steps were cut short, so the plans mean nothing
	}
	stuck = g
	for i, p := range plans {
		culprit, failed, err := specmv.First(ctx, p.subgoals, w.prove)
		if err != nil {
			return nil, false, err
		}
		if !failed {
			w.record(g, p, nil)
			return nil, false, nil
		}
		if i == 0 {
			stuck = culprit
			w.record(g, p, culprit)
		}
	}
	return stuck, true, nil
}
