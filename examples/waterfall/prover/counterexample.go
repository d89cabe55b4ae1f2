package prover

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
	"github.com/tarai/tarai/specmv"
)

// Evaluating a goal on random values quickly detects most false goals, which avoids inductions that could never
// succeed. The seeds are fixed, so a proof is the same on every run. A subgoal gets fewTrials, and a theorem
// whose proof has failed gets manyTrials.
var fewTrials, manyTrials = 100, 5000

const (
	batchSize = 50
	maxSlow   = 5 // testing stops once this many trials have run out of fuel
)

// isFalse reports whether random testing finds a counterexample to c.
func (a *attempt) isFalse(c Clause) bool {
	a.checkSize(c)
	a.spend(testingCost)
	return counterexample(a.ctx, c.disjunction(), fewTrials) != nil
}

// counterexample returns values for the variables of t that make t nil, or nil if it finds none. It tries small
// values first.
//
// In a book of easy theorems this is most of the work. So the trials run in parallel, in batches that each have
// their own seed.
func counterexample(ctx context.Context, t *term.Term, trials int) (found term.Substitution) {
	f := &term.Function{Formals: term.Vars(t)}
	f.Define(withSharing(t, map[uint32]term.Set{}))
	var constants []lisp.Value
	for u := range t.Subterms {
		if u.IsConst() && !isCommon(u.Value) {
			constants = append(constants, u.Value)
		}
	}
	var firsts []int
	for first := 0; first < trials; first += batchSize {
		firsts = append(firsts, first)
	}
	slow := 0
	// The only possible error is an abort, which the caller will notice.
	_, _ = specmv.Until(ctx, firsts, func(ctx context.Context, first int) (batch, error) {
		return runTrials(ctx, f, constants, first, trials), nil
	}, func(b batch) bool {
		found, slow = b.found, slow+b.slow
		return found != nil || slow >= maxSlow
	})
	return found
}

// withSharing returns t with each set of equal calls made one object, which is evaluated only once. In a goal that
// depends on the term cache of a worker, but the fuel that a trial needs must not. seen has the calls so far, by hash.
func withSharing(t *term.Term, seen map[uint32]term.Set) *term.Term {
	if t.Fn == nil {
		return t
	}
	if i := slices.IndexFunc(seen[t.Hash()], t.Equal); i >= 0 {
		return seen[t.Hash()][i]
	}
	args := make([]*term.Term, 0, 8)
	for _, arg := range t.Args {
		args = append(args, withSharing(arg, seen))
	}
	t = t.With(args...)
	seen[t.Hash()] = append(seen[t.Hash()], t)
	return t
}

// A batch is the result of some trials.
type batch struct {
	found term.Substitution
	slow  int // how many trials ran out of fuel
}

// runTrials runs the batch that starts at trial first. The more trials there are in all, the more fuel each gets.
func runTrials(ctx context.Context, f *term.Function, constants []lisp.Value, first, trials int) (b batch) {
	end, fuel := min(first+batchSize, trials), int64(1000+4*trials)
	g := newGenerator(first, constants)
	for trial := first; trial < end && b.slow < maxSlow && b.found == nil; trial++ {
		values := g.trial(trial, len(f.Formals))
		switch v, ok := f.Call(ctx, fuel, values...); {
		case !ok:
			b.slow++
		case v != lisp.Nil && len(values) == 0: // more trials would be the same
			b.slow = maxSlow
		case v == lisp.Nil:
			b.found = term.Substitution{}
			for i, formal := range f.Formals {
				b.found = append(b.found, term.Pair{Old: formal, New: term.Const(values[i])})
			}
		}
	}
	return b
}
