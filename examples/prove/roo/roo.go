// Package roo refutes or saturates sets of first-order clauses with equality, on the parallel loop of package
// given.
//
// Its calculus is superposition with selection (Bachmair and Ganzinger): resolution or hyperresolution,
// factoring, ordered paramodulation, equality resolution and equality factoring, under a Knuth-Bendix ordering.
// It deletes tautologies and subsumed clauses, and simplifies by demodulation and unit deletion. The calculus is
// refutationally complete under each choice of [Rules], so a saturated set of clauses has a model. Equality
// needs no axioms.
//
// Terms are flat arrays of symbols (flat.go). The workers share a database of discrimination trees (database.go,
// tree.go, retrieve.go). Each worker builds a conclusion as a draft in its own buffers (resolve.go,
// paramodulate.go), simplifies the draft (rewrite.go, shorten.go), and tests it for subsumption (subsume.go).
// Only a draft that passes is copied and offered to the loop. Start reading at worker.go.
package roo

import (
	"cmp"
	"context"
	"errors"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/derivation"
	"github.com/tarai/tarai/examples/prove/given"
)

// Rules says how negative literals are resolved.
type Rules uint8

// The choices of rules.
const (
	// ByProblem tries OrderedResolution briefly. It then uses Hyperresolution if the clauses are Horn, and
	// otherwise PositiveResolution.
	ByProblem Rules = iota
	// Hyperresolution resolves all the negative literals of a clause at once.
	Hyperresolution
	// PositiveResolution resolves them one at a time, against clauses that have no negative literal.
	PositiveResolution
	// OrderedResolution resolves them one at a time, unless a positive literal of the clause is greater than all
	// of them.
	OrderedResolution
)

// String returns the name of the rules.
func (r Rules) String() string {
	return [...]string{"rules chosen by the problem", "hyperresolution", "positive resolution", "ordered resolution"}[r]
}

// Options configure [Search]. The zero value suits any problem.
type Options struct {
	Rules Rules

	// These are as in given.Options.
	Memory   int64
	Progress func(given.Counts)
	Pause    func(context.Context)
}

// A Result is the outcome of a search, finished or not. With several workers, the proof and the counts vary from
// run to run.
type Result struct {
	Proof        derivation.Derivation // if the clauses are refuted
	Saturated    bool                  // nothing more follows and no limit discarded anything, so the clauses have a model
	Rules        Rules                 // the rules that were used last
	given.Counts                       // the totals over all restarts
}

// How clauses are picked, and how many may wait. See given.Options.
const (
	ageEvery     = 5
	firstRoom    = 5000
	roomPerGiven = 2
	roomGrowth   = 4
)

// firstTryMemory is the memory for a short first try with ordered resolution. Ordered resolution saturates many
// small problems on which the other rules never end, such as p(a) with p(X) => p(f(X)), but it is worse at
// finding proofs.
const firstTryMemory = 512 << 10

// Search looks for a refutation of the clauses, on as many workers as the enclosing sched.Run allows.
//
// It may run until ctx ends or its memory is full, and then it returns an error and the counts so far. If the
// result has no proof, is not saturated and comes with no error, the search ran out of clauses after discarding
// some for their size.
func Search(ctx context.Context, clauses []*term.Clause, opts Options) (Result, error) {
	return search(ctx, clauses, opts, firstRoom)
}

func search(ctx context.Context, clauses []*term.Clause, opts Options, room int) (Result, error) {
	sig, err := newSignature(ctx, clauses)
	if err != nil {
		return Result{}, err
	}
	var r Result
	// try runs the loop from the beginning, and reports whether it discarded clauses for their weight.
	try := func(rules Rules, memory int64) (tooHeavy bool, err error) {
		db := newDatabase(sig, clauses, rules)
		o, err := given.Run(ctx, func(d *given.Desk[*clause]) given.Calculus[*clause] { return newWorker(db, d) }, given.Options{
			AgeEvery: ageEvery, Room: room, RoomPerGiven: roomPerGiven,
			Memory: memory, Pause: opts.Pause, Progress: continuing(opts.Progress, r.Counts),
		})
		r.Add(o.Counts)
		r.Rules, r.Saturated = rules, o.Saturated
		if o.Solved {
			r.Proof, err = derive(ctx, sig, o.Solution.step)
		}
		return o.TooHeavy > 0, err
	}
	rules := opts.Rules
	if rules == ByProblem {
		_, err := try(OrderedResolution, min(firstTryMemory, cmp.Or(opts.Memory, firstTryMemory)))
		if r.Proof != nil || r.Saturated || err != nil && !errors.Is(err, given.ErrMemory) {
			return r, err
		}
		if rules = PositiveResolution; sig.horn {
			rules = Hyperresolution
		}
	}
	// If the clauses run out after some were too heavy, the search starts again with room for more.
	for ; ; room *= roomGrowth {
		if tooHeavy, err := try(rules, opts.Memory); err != nil || r.Proof != nil || !tooHeavy {
			return r, err
		}
	}
}

// continuing returns a function that adds the counts of earlier runs before it calls progress.
func continuing(progress func(given.Counts), earlier given.Counts) func(given.Counts) {
	if progress == nil {
		return nil
	}
	return func(c given.Counts) {
		c.Add(earlier)
		progress(c)
	}
}
