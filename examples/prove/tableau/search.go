// Package tableau refutes sets of first-order clauses by searching connection tableaux, in parallel.
//
// A portfolio of strategies shares the work, each deepening iteratively. Their shares are counted in inferences and
// unification steps, never in time, so the result is the same at any number of workers.
package tableau

import (
	"context"
	"errors"
	"slices"

	"github.com/tarai/tarai/examples/prove/proof"
	"github.com/tarai/tarai/par"
)

// A Verdict is what a search has established about its clauses.
type Verdict uint8

// The verdicts.
const (
	Unknown     Verdict = iota
	Refuted             // there is a proof
	Satisfiable         // a complete strategy tried everything, and met no bound
)

// A Result is how far a search has come. A final one is the same on every run, unless the search was stopped.
type Result struct {
	Verdict    Verdict
	Proof      proof.Proof // if Refuted
	Strategy   string      // the one that reached the verdict
	Bound      int         // the bound under which it did so; while Unknown, that of the first strategy
	Inferences int64       // not counting speculation that was thrown away
}

// roundEffort returns how much more effort every strategy gets in the next round, given what each has had. That is a small
// part, so that little is wasted in the last round. But short rounds grow faster, since they keep several workers busy
// less well, and long ones are cut so that progress is frequent.
func roundEffort(soFar int64) int64 {
	const least, short, most = 1 << 14, 1 << 18, 1 << 22
	return min(max(least, min(soFar/2, short), soFar/8), most)
}

// A turn is a part of a round, because it may cost several times what was asked for. A strategy that has had too much
// then sits out the next rounds.
const turnsPerRound = 2

// Search looks for a refutation of m. It calls progress, unless that is nil, several times a second.
//
// Since first-order logic is undecidable, it may run until ctx ends. It then returns the cause, with the work done so
// far. The verdict is Unknown with no error only if every strategy has met a limit on the size of a proof.
func Search(ctx context.Context, m *Matrix, progress func(Result)) (Result, error) {
	return search(ctx, m, portfolio, progress)
}

func search(ctx context.Context, m *Matrix, strategies []strategy, progress func(Result)) (Result, error) {
	running := make([]*deepening, len(strategies))
	for i, s := range strategies {
		running[i] = newDeepening(m, s)
	}
	var result Result
	for target := int64(0); len(running) > 0; {
		round := roundEffort(target)
		target += round
		winner, err := runRound(ctx, running, target, round/turnsPerRound)
		if err != nil {
			return result, err
		}
		if winner != nil {
			// How far the strategies after the winner had come varies from run to run.
			running = running[:slices.Index(running, winner)+1]
		}
		for _, d := range running {
			result.Inferences += d.spent.inferences
			d.spent.inferences = 0
		}
		if winner != nil {
			return winner.verdict(result.Inferences), nil
		}
		result.Bound = int(running[0].level.bound)
		running = slices.DeleteFunc(running, func(d *deepening) bool { return d.ended })
		if progress != nil {
			progress(result)
		}
	}
	return result, nil
}

// A settledError is how a strategy that has settled the problem stops those to its right.
type settledError struct{ winner *deepening }

func (settledError) Error() string { return "the problem is settled" }

// runRound brings each strategy's effort up to target, and returns the leftmost that settles the problem, if any does.
//
// Every round but the last needs every strategy, so this is no speculative loop. An idle worker should take the next
// strategy before it speculates within one.
func runRound(ctx context.Context, running []*deepening, target, turn int64) (winner *deepening, _ error) {
	err := par.For(ctx, len(running), func(ctx context.Context, i int) error {
		settled, err := running[i].runUntil(ctx, target, turn)
		if settled {
			return settledError{running[i]}
		}
		return err
	})
	if settled, ok := errors.AsType[settledError](err); ok {
		return settled.winner, nil
	}
	return nil, err
}

// verdict returns the result of a search that d has settled.
func (d *deepening) verdict(inferences int64) Result {
	r := Result{Verdict: Refuted, Proof: d.root.proof, Strategy: d.level.name, Bound: int(d.level.bound), Inferences: inferences}
	if r.Proof == nil {
		r.Verdict = Satisfiable
	}
	return r
}
