package prover

import (
	"math"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// rewrite returns a simpler term that, given the facts, equals t under the substitution s. The terms in s must
// already be rewritten. If truthOnly is true, the result need only be nil exactly when t is nil, as in ACL2's
// iff context.
func (a *attempt) rewrite(t *term.Term, s term.Substitution, truthOnly bool) *term.Term {
	switch t.Fn {
	case nil:
		if value := s.Lookup(t); value != nil {
			t = value
		}
		return a.simplifyByFacts(t, truthOnly)
	case term.If:
		return a.rewriteIf(t, s, truthOnly)
	}
	args := make([]*term.Term, 0, 8)
	for _, arg := range t.Args {
		args = append(args, a.rewrite(arg, s, t.Fn == term.Not))
	}
	if value := a.evaluate(t.Fn, args); value != nil {
		return a.simplifyByFacts(value, truthOnly)
	}
	// This is the most common simplification, so it is done before the call is allocated.
	if t.Fn == term.Car && args[0].Fn == term.Cons {
		return a.simplifyByFacts(args[0].Args[0], truthOnly)
	} else if t.Fn == term.Cdr && args[0].Fn == term.Cons {
		return a.simplifyByFacts(args[0].Args[1], truthOnly)
	}
	return a.rewriteCall(t.With(args...), truthOnly)
}

// rewriteWithin is like rewrite, for the body of a definition or a part of a rule. It counts towards maxNesting.
func (a *attempt) rewriteWithin(t *term.Term, s term.Substitution, truthOnly bool) *term.Term {
	if a.nesting++; a.nesting > maxNesting {
		panic(givenUp("rewriting goes too deep, so a rule may loop"))
	}
	t = a.rewrite(t, s, truthOnly)
	a.nesting--
	return t
}

// rewriteOf rewrites a call of f whose arguments are already rewritten.
func (a *attempt) rewriteOf(f *term.Function, args ...*term.Term) *term.Term {
	return a.rewriteWithin(f.Of(f.Formals...), term.Pairs(f.Formals, args), false)
}

// evaluate returns the value of a call on constants, or nil.
func (a *attempt) evaluate(f *term.Function, args []*term.Term) *term.Term {
	values := make([]lisp.Value, 0, 8)
	for _, arg := range args {
		if !arg.IsConst() {
			return nil
		}
		values = append(values, arg.Value)
	}
	v, ok := f.Call(a.ctx, math.MaxInt64, values...)
	if !ok {
		a.spend(maxSteps / 3) // the failed evaluation may have taken long
		return nil
	}
	// Arithmetic on large integers takes time and memory, and a primitive does not check for abort.
	words := 0
	if v.IsNumber() {
		words = v.Size() / 64
	}
	a.spend(words)
	return term.Const(v)
}

func (a *attempt) rewriteCall(t *term.Term, truthOnly bool) *term.Term {
	if t.Size() >= term.MaxSize {
		panic(givenUp("a term grows too large"))
	}
	if isArithmetic(t) {
		if t = a.number(a.polynomialOf(t)); !isArithmetic(t) {
			return a.simplifyByFacts(t, truthOnly)
		}
	}
	if known := a.simplifyByFacts(t, truthOnly); known != t || a.goal.keep.Has(t) {
		return known
	}
	if rewritten := a.applyRules(t, truthOnly); rewritten != nil {
		return rewritten
	}
	switch t.Fn {
	case term.Equal:
		return a.rewriteEqual(t)
	case term.Less:
		return a.rewriteLess(t)
	case term.Not:
		if truthOnly {
			return term.Negate(t.Args[0])
		}
		return t
	}
	return a.open(t, truthOnly)
}

func (a *attempt) rewriteIf(t *term.Term, s term.Substitution, truthOnly bool) *term.Term {
	test, yes, no := a.rewrite(t.Args[0], s, true), t.Args[1], t.Args[2]
	if truthOnly {
		_, yes, no = branches(t, true)
	}
	branch := func(t *term.Term, truth bool) (rewritten *term.Term) {
		mark := len(a.facts)
		if a.assume(test, truth) {
			rewritten = a.rewrite(t, s, truthOnly)
		}
		a.facts = a.facts[:mark]
		return rewritten
	}
	switch yes, no := branch(yes, true), branch(no, false); {
	case yes == nil && no == nil: // the facts contradict each other, so any result is correct
		return term.Nil
	case yes == nil:
		return no
	case no == nil:
		return yes
	case slices.Equal(t.Args, []*term.Term{test, yes, no}):
		return t
	default:
		return a.makeIf(test, yes, no, truthOnly)
	}
}

func (a *attempt) makeIf(test, yes, no *term.Term, truthOnly bool) *term.Term {
	switch {
	case test == term.Nil:
		return no
	case test.IsConst() || yes.Equal(no):
		return yes
	case yes == term.T && no == term.Nil && (truthOnly || a.typesOf(test).Within(term.TypeBoolean)):
		return test
	case yes == term.Nil && no == term.T:
		return term.Not.Of(test)
	}
	return term.If.Of(test, yes, no)
}
