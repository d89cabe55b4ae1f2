package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A fact is an assumption about the types of a term. The facts of an attempt are what ACL2 calls the type-alist.
// This file has all the reasoning about types.
type fact struct {
	term       *term.Term
	types      term.Types
	difference *polynomial // for a comparison, its left side minus its right; computed when linear arithmetic needs it
}

func (f fact) says(truth bool) bool { return f.types.Within(typesOfTruth(truth)) }

func typesOfTruth(truth bool) term.Types {
	if truth {
		return term.TypeAny &^ term.TypeNil
	}
	return term.TypeNil
}

// typesOf returns the types that t may have, given the facts.
func (a *attempt) typesOf(t *term.Term) term.Types {
	if t.IsConst() {
		return term.TypeOf(t.Value)
	}
	a.spend(1 + len(a.facts)/64)
	ts := term.TypeAny
	for i := len(a.facts) - 1; i >= 0; i-- {
		f := a.facts[i].term
		if f.Fn == t.Fn && (f.Equal(t) || t.Fn == term.Equal && f.Args[0].Equal(t.Args[1]) && f.Args[1].Equal(t.Args[0])) {
			ts = a.facts[i].types
			break
		}
	}
	switch t.Fn {
	case nil:
		return ts
	case term.If:
		var either term.Types
		a.eachBranch(t, func(branch *term.Term) { either |= a.typesOf(branch) })
		return ts & either
	}
	return ts & t.Fn.TypesOf(t.Args, a.typesOf)
}

// eachBranch calls fn on each reachable branch of the if t, with the test assumed true or false accordingly.
func (a *attempt) eachBranch(t *term.Term, fn func(branch *term.Term)) {
	for i, truth := range []bool{true, false} {
		mark := len(a.facts)
		if a.assume(t.Args[0], truth) {
			fn(t.Args[1+i])
		}
		a.facts = a.facts[:mark]
	}
}

func (a *attempt) truthOf(t *term.Term) (truth, known bool) {
	ts := a.typesOf(t)
	return ts&term.TypeNil == 0, ts&term.TypeNil == 0 || ts == term.TypeNil
}

// assume adds the facts that follow from t having the given truth value. It reports false if that contradicts
// the facts.
func (a *attempt) assume(t *term.Term, truth bool) bool {
	t, positive := t.Atom()
	if truth = truth == positive; !a.restrict(t, typesOfTruth(truth)) {
		return false
	}
	switch {
	case t.Fn == nil:
	case t.Fn.Recognizes != 0 && truth:
		return a.restrict(t.Args[0], t.Fn.Recognizes)
	case t.Fn.Recognizes != 0:
		return a.restrict(t.Args[0], ^t.Fn.Recognizes)
	case t.Fn == term.Equal:
		return a.assumeEqual(t.Args[0], t.Args[1], truth) && a.assumeEqual(t.Args[1], t.Args[0], truth)
	case t.Fn == term.Less && t.Args[0].IsConst():
		return a.assumeSign(t.Args[1], t.Args[0].Value, truth, truth)
	case t.Fn == term.Less && t.Args[1].IsConst():
		return a.assumeSign(t.Args[0], t.Args[1].Value, !truth, truth)
	case t.Fn == term.If:
		switch test, yes, no := branches(t, truth); term.Nil {
		case no:
			return a.assume(test, true) && a.assume(yes, true)
		case yes:
			return a.assume(test, false) && a.assume(no, true)
		}
	}
	return true
}

// branches returns the test and the branches of the if t or, if positive is false, of its negation. The results
// preserve only whether t is nil.
func branches(t *term.Term, positive bool) (test, yes, no *term.Term) {
	test, yes, no = t.Args[0], t.Args[1], t.Args[2]
	if yes.Equal(test) {
		yes = term.T
	}
	if !positive {
		return test, term.Negate(yes), term.Negate(no)
	}
	return test, yes, no
}

func (a *attempt) assumeEqual(x, y *term.Term, truth bool) bool {
	ts := a.typesOf(y)
	if truth {
		return a.restrict(x, ts)
	}
	return onlyValue(ts) == nil || a.restrict(x, ^ts)
}

// onlyValue returns the value of the types ts if they have exactly one value, and otherwise nil.
func onlyValue(ts term.Types) *term.Term {
	switch ts {
	case term.TypeNil:
		return term.Nil
	case term.TypeT:
		return term.T
	case term.TypeZero:
		return term.Zero
	}
	return nil
}

// assumeSign adds what follows for the sign of x from x being above or below bound.
func (a *attempt) assumeSign(x *term.Term, bound lisp.Value, above, strictly bool) bool {
	sign, same, opposite := bound.Sign(), term.TypePositive, term.TypeNegative
	if !above {
		sign, same, opposite = -sign, opposite, same
	}
	switch {
	case sign > 0 || sign == 0 && strictly:
		return a.restrict(x, same|term.TypeFraction)
	case sign == 0:
		return a.restrict(x, ^opposite)
	}
	return true
}

// restrict adds the fact that t has one of the given types.
func (a *attempt) restrict(t *term.Term, types term.Types) bool {
	before := a.typesOf(t)
	ts := before & types
	if ts == 0 || ts == before {
		return ts != 0
	}
	a.facts = append(a.facts, fact{term: t, types: ts})
	if t.Fn != term.Car && t.Fn != term.Cdr {
		return true
	}
	whole := term.TypeCons
	if t.Fn == term.Cdr {
		whole = ts.Consed()
	}
	if ts&term.TypeNil != 0 {
		whole |= ^term.TypeCons
	}
	return a.restrict(t.Args[0], whole)
}

// simplifyByFacts returns the simplest term that the facts show to be equal to t.
func (a *attempt) simplifyByFacts(t *term.Term, truthOnly bool) *term.Term {
	ts := a.typesOf(t)
	if truthOnly && ts&term.TypeNil == 0 {
		return term.T
	}
	if value := onlyValue(ts); value != nil {
		return value
	}
	for _, f := range slices.Backward(a.facts) {
		if f.term.Fn != term.Equal || !f.says(true) {
			continue
		}
		for i, side := range f.term.Args {
			if other := f.term.Args[1-i]; side.Equal(t) && !other.HasIf() && term.Compare(other, t) < 0 {
				return a.simplifyByFacts(other, truthOnly)
			}
		}
	}
	return t
}
