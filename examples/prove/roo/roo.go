// Package roo refutes or saturates sets of first-order clauses with equality, on the parallel loop of package given.
//
// Its calculus is superposition with selection (Bachmair and Ganzinger): resolution or hyperresolution, factoring,
// ordered paramodulation, equality resolution and equality factoring, under a Knuth-Bendix ordering. It deletes
// tautologies and subsumed clauses, and simplifies by demodulation and unit deletion. That is refutationally complete
// under each choice of [Rules], so clauses that it saturates have a model. Equality needs no axioms.
package roo

import (
	"context"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/derivation"
	"github.com/tarai/tarai/examples/prove/given"
)

// Rules says how negative literals are resolved.
type Rules uint8

// The choices of rules.
const (
	ByProblem          Rules = iota // one of the others, by whether the clauses are Horn and have equations
	Hyperresolution                 // all those of a clause at once
	PositiveResolution              // one at a time, against clauses that have none
	OrderedResolution               // one at a time, unless a positive literal of the clause is greater than them all
)

// String returns the name of the rules.
func (r Rules) String() string {
	return [...]string{"rules chosen by the problem", "hyperresolution", "positive resolution", "ordered resolution"}[r]
}

// Options adjust [Search]. The zero value suits any problem.
type Options struct {
	Rules Rules

	// These are as in given.Options.
	Memory   int64
	Progress func(given.Counts)
	Pause    func(context.Context)
}

// A Result is how far a search has come. With several workers, the proof and the counts vary from run to run.
type Result struct {
	Proof     derivation.Derivation // if the clauses are refuted
	Saturated bool                  // nothing more follows and no limit discarded anything, so they have a model
	Rules     Rules                 // those that were used
	given.Counts
}

// How clauses are picked, and how many may wait. See given.Options.
var (
	ageEvery     = 5
	firstRoom    = 5000
	roomPerGiven = 2
	roomGrowth   = 4
)

// Search looks for a refutation of the clauses, on as many workers as the enclosing sched.Run allows.
//
// It may run until ctx ends or its memory is full, and then returns the reason with the counts so far. It returns
// neither a verdict nor an error only if it ran out of clauses after discarding some for their size.
func Search(ctx context.Context, clauses []*term.Clause, opts Options) (Result, error) {
	return search(ctx, clauses, opts, firstRoom)
}

func search(ctx context.Context, clauses []*term.Clause, opts Options, room int) (Result, error) {
	sig, err := newSignature(ctx, clauses)
	if err != nil {
		return Result{}, err
	}
	r := Result{Rules: opts.Rules}
	if r.Rules == ByProblem {
		r.Rules = rulesFor(sig)
	}
	loop := given.Options{AgeEvery: ageEvery, Room: room, RoomPerGiven: roomPerGiven, Memory: opts.Memory, Pause: opts.Pause}
	if opts.Progress != nil {
		loop.Progress = func(c given.Counts) {
			c.Add(r.Counts)
			opts.Progress(c)
		}
	}
	// If the clauses run out after some were too heavy, the search starts again with room for more.
	for ; ; loop.Room *= roomGrowth {
		db := newDatabase(sig, clauses, r.Rules)
		o, err := given.Run(ctx, func(d *given.Desk[*clause]) given.Calculus[*clause] { return newWorker(db, d) }, loop)
		r.Add(o.Counts)
		r.Saturated = o.Saturated
		if o.Solved {
			r.Proof, err = derive(ctx, sig, o.Solution.step)
		}
		if err != nil || o.Solved || o.TooHeavy == 0 {
			return r, err
		}
	}
}

func rulesFor(sig *signature) Rules {
	if sig.horn {
		return Hyperresolution
	}
	return PositiveResolution
}
