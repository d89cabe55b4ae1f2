// Package prover proves theorems by induction, in the manner of Boyer and Moore.
//
// A [World] holds the definitions and rules so far. A [Goal] is a clause to prove. The prover passes a goal
// through the waterfall (steps.go), a sequence of six steps that each have their own file: simplify, destruct,
// fertilize, generalize, irrelevance and induct. A step that applies makes a plan, which is a list of subgoals
// that together imply the goal. Each subgoal goes through the waterfall in turn. If a plan fails, the prover
// tries the next one.
//
// Only this file, and the random tests in counterexample.go, are parallel.
package prover

import (
	"context"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/specmv"
)

// prove tries each plan for g in turn. If none works, it returns the subgoal on which the first plan got stuck.
//
// Each call writes only to its own goal, and the world is read only. So subgoals can be proved in parallel. A
// subgoal that fails aborts the subgoals to its right, and those have no effect on the result.
func (w *World) prove(ctx context.Context, g *Goal) (stuck *Goal, failed bool, err error) {
	plans := w.plansFor(ctx, g)
	if err := abort.Check(ctx); err != nil {
		return nil, false, err // the steps were cut short, so the plans mean nothing
	}
	stuck = g
	for i, p := range plans {
		culprit, failed, err := specmv.First(ctx, p.subgoals, w.prove)
		if err != nil {
			return nil, false, err
		}
		if overspent := g.charge(i, culprit); overspent {
			culprit = g
		} else if !failed {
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
