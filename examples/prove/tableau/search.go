// Package tableau refutes sets of first-order clauses by searching connection tableaux, in parallel. Package
// proof explains what a tableau is.
//
// A goal is a literal that has yet to be refuted. A move is one way to refute a goal or reduce it to others, and
// a step is a move that has been made. A tableau is a stack of steps, which the search changes in place.
//
// A portfolio of strategies shares the work, and each uses iterative deepening. The strategies run in rounds,
// which give each the same effort. Effort counts inferences and unification steps, never time, so the result is
// the same at any number of workers.
//
// There are two levels of parallelism. This file runs the strategies of a round with par.For, and branch.go
// searches within a strategy with specmv.Backtrack.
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
	Satisfiable         // a complete strategy tried every tableau without reaching a bound
)

// A Result is the state of a search, finished or not. The final result is the same on every run, unless the
// search was stopped.
type Result struct {
	Verdict    Verdict
	Proof      proof.Proof // if Refuted
	Strategy   string      // the strategy that reached the verdict
	Bound      int         // that strategy's bound; while the verdict is Unknown, the first strategy's
	Inferences int64       // not counting discarded speculative work
}

// roundEffort returns the effort that each strategy gets in the next round, given the effort that each has had
// so far. The result is a small fraction of soFar, so that little is wasted in the last round. But short rounds
// grow faster, because they keep several workers less busy, and long rounds are capped so that progress is
// reported often.
func roundEffort(soFar int64) int64 {
	const least, short, most = 1 << 14, 1 << 18, 1 << 22
	return min(max(least, min(soFar/2, short), soFar/8), most)
}

// A round is divided into turns, because a turn may cost several times its allowance. A strategy that has
// exceeded its share skips the next rounds.
const turnsPerRound = 2

// Search looks for a refutation of m. If progress is not nil, Search calls it several times a second.
//
// First-order logic is undecidable, so Search may run until ctx ends. It then returns the context's cause, with
// the work done so far. The verdict is Unknown with no error only if every strategy has reached a limit on the
// size of a proof.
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
			// Do not count the strategies after the winner, because their progress varies from run to run.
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

// A settledError is returned by a strategy that has settled the problem, so that par.For aborts the strategies
// to its right.
type settledError struct{ winner *deepening }

func (settledError) Error() string { return "the problem is settled" }

// runRound brings each strategy's effort up to target, and returns the leftmost strategy that settles the
// problem, or nil.
//
// Every round but the last needs every strategy, so this loop is not speculative. That way, an idle worker takes
// the next strategy before it speculates within one.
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
