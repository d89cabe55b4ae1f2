package prover

import (
	"context"
	"math/rand/v2"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
	"github.com/tarai/tarai/specmv"
)

// Evaluating a goal on random values quickly detects most false goals, which avoids inductions that could never
// succeed. The seeds are fixed, so a proof is the same on every run. A subgoal gets fewTrials, and a theorem
// whose proof has failed gets manyTrials.
var fewTrials, manyTrials = 250, 5000

const (
	batchSize = 50
	trialFuel = 20_000
	maxSlow   = 10 // testing stops once this many trials have run out of fuel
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
	f.Define(t)
	var constants []lisp.Value
	for u := range t.Subterms {
		if u.IsConst() {
			constants = append(constants, u.Value)
		}
	}
	if len(f.Formals) == 0 {
		trials = 1
	}
	var firsts []int
	for first := 0; first < trials; first += batchSize {
		firsts = append(firsts, first)
	}
	slow := 0
	// The only possible error is an abort, which the caller will notice.
	_, _ = specmv.Until(ctx, firsts, func(ctx context.Context, first int) (batch, error) {
		return runTrials(ctx, f, constants, first, min(first+batchSize, trials)), nil
	}, func(b batch) bool {
		found, slow = b.found, slow+b.slow
		return found != nil || slow >= maxSlow
	})
	return found
}

// A batch is the result of some trials.
type batch struct {
	found term.Substitution
	slow  int // how many trials ran out of fuel
}

func runTrials(ctx context.Context, f *term.Function, constants []lisp.Value, first, end int) (b batch) {
	g := generator{Rand: rand.New(rand.NewPCG(uint64(first)+1, 1)), constants: constants}
	for trial := first; trial < end && b.slow < maxSlow && b.found == nil; trial++ {
		g.values, g.size, g.kinds = g.values[:0], 1+min(trial/25, 5), min(plainKinds+trial/25, allKinds)
		g.favouredKind = g.IntN(g.kinds)
		for range f.Formals {
			g.values = append(g.values, g.value())
		}
		switch v, ok := f.Call(ctx, trialFuel, g.values...); {
		case !ok:
			b.slow++
		case v == lisp.Nil:
			b.found = term.Substitution{}
			for i, formal := range f.Formals {
				b.found = append(b.found, term.Pair{Old: formal, New: term.Const(g.values[i])})
			}
		}
	}
	return b
}

// A generator makes the random values of a trial.
type generator struct {
	*rand.Rand
	constants    []lisp.Value // the constants in the conjecture
	values       []lisp.Value // the values of this trial so far
	size, kinds  int
	favouredKind int // the kind of value that this trial favours
}

// The first trials use only integers, symbols and conses, which make the clearest counterexamples.
const plainKinds, allKinds = 5, 6

var (
	someSymbols = []lisp.Value{lisp.Nil, lisp.T, lisp.Symbol("a"), lisp.Symbol("b")}
	otherAtoms  = []lisp.Value{
		lisp.Divide(one, lisp.Int(2)), lisp.Divide(lisp.Int(-4), lisp.Int(3)), lisp.Complex(lisp.Int(0), one),
		lisp.Complex(one, minusOne), lisp.Str(""), lisp.Str("ab"), lisp.Char('a'), lisp.Char('b'),
	}
)

func (g *generator) value() lisp.Value {
	kind := g.favouredKind
	if g.IntN(2) == 0 {
		kind = g.IntN(g.kinds)
	}
	switch {
	case kind == 0:
		return lisp.Int(int64(g.IntN(3*g.size) - g.size/2))
	case kind == 1:
		return g.atom()
	case kind == 2 && len(g.values) > 0: // hypotheses often require similar values
		return g.vary(g.values[g.IntN(len(g.values))])
	case kind == 3:
		return g.tree(g.size)
	}
	if kind == 5 && g.IntN(2) == 0 {
		return otherAtoms[g.IntN(len(otherAtoms))]
	}
	list, elements := lisp.Nil, g.IntN(3)
	for range g.IntN(g.size + 1) {
		element := lisp.Int(int64(g.IntN(g.size + 1)))
		if kind == 5 {
			element = g.element(elements)
		}
		list = lisp.Cons(element, list)
	}
	return list
}

// element returns an element for a list of symbols, of characters or of pairs.
func (g *generator) element(kind int) lisp.Value {
	switch kind {
	case 0:
		return someSymbols[g.IntN(len(someSymbols))]
	case 1:
		return lisp.Char(byte('a' + g.IntN(3)))
	}
	return lisp.Cons(g.atom(), g.atom())
}

func (g *generator) atom() lisp.Value {
	switch n := g.IntN(3); {
	case n == 0 && len(g.constants) > 0:
		c := g.constants[g.IntN(len(g.constants))]
		if c.IsInteger() {
			return lisp.Add(c, lisp.Int(int64(g.IntN(3)-1)))
		}
		return c
	case n == 1:
		return lisp.Int(int64(g.IntN(4) - 1))
	}
	return someSymbols[g.IntN(len(someSymbols))]
}

func (g *generator) tree(size int) lisp.Value {
	if size == 0 || g.IntN(4) == 0 {
		return g.atom()
	}
	left := g.IntN(size)
	return lisp.Cons(g.tree(left), g.tree(size-1-left))
}

// vary returns v, a part of it, or a list that differs from it a little.
func (g *generator) vary(v lisp.Value) lisp.Value {
	switch n := g.IntN(6); {
	case n == 0:
		return v.Car()
	case n == 1:
		return v.Cdr()
	case n == 2:
		return lisp.Cons(g.atom(), v)
	case n == 3 && v.Cdr().IsCons():
		return lisp.Cons(v.Cdr().Car(), lisp.Cons(v.Car(), v.Cdr().Cdr()))
	}
	return v
}
