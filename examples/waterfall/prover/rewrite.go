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
	return a.rewriteWithin(t, s, a.underIffIf(truthOnly))
}

func (a *attempt) underIffIf(truthOnly bool) relations {
	if truthOnly {
		return a.underIff()
	}
	return 0
}

// rewriteOf rewrites a call of f whose arguments are already rewritten.
func (a *attempt) rewriteOf(f *term.Function, args ...*term.Term) *term.Term {
	a.enter()
	t := a.rewriteCall(a.entryOf(f), f, nil, args, 0)
	a.nesting--
	return t
}

func (a *attempt) enter() {
	if a.nesting++; a.nesting > maxNesting {
		panic(givenUp("rewriting goes too deep, so a rule may loop"))
	}
}

// rewriteWithin rewrites a literal, the body of a definition or a part of a rule. It counts towards maxNesting.
func (a *attempt) rewriteWithin(t *term.Term, s term.Substitution, under relations) *term.Term {
	outer := a.frame
	a.enter()
	a.serial++
	a.frame = a.serial
	t = a.rewriteUnder(t, s, under)
	a.frame = outer
	a.nesting--
	return t
}

func (a *attempt) rewriteUnder(t *term.Term, s term.Substitution, under relations) *term.Term {
	if t.Size() < minMemoSize {
		return a.rewriteAfresh(t, s, under)
	}
	m := &a.caches.memos[t.Hash()%memoCount]
	if m.frame == a.frame && m.term.Equal(t) && under.allows(m.under) && m.facts <= len(a.facts) &&
		a.lastSerial(m.facts) == m.serial && (m.facts == len(a.facts) && m.under == under || !m.result.HasIf()) {
		return a.simplestUnder(m.result, under)
	}
	result := a.rewriteAfresh(t, s, under)
	*m = memo{t, result, under, a.frame, len(a.facts), a.lastSerial(len(a.facts))}
	return result
}

func (a *attempt) rewriteAfresh(t *term.Term, s term.Substitution, under relations) *term.Term {
	switch t.Fn {
	case nil:
		return a.rewriteLeaf(t, s, under)
	case term.If:
		return a.rewriteIf(t, s, under)
	}
	e := a.entryOf(t.Fn)
	switch e.role {
	case roleSyntax:
		return term.T
	case roleHide:
		return a.rewriteHide(e, s.Apply(t), under)
	case roleDoubleRewrite:
		return a.rewriteWithin(a.rewriteUnder(t.Args[0], s, under), nil, under)
	default:
	}
	args := make([]*term.Term, 0, 8)
	for i, arg := range t.Args {
		args = append(args, a.rewriteUnder(arg, s, a.relationsOfArg(e, i, under)))
	}
	return a.rewriteCall(e, t.Fn, t, args, under)
}

func (a *attempt) rewriteLeaf(t *term.Term, s term.Substitution, under relations) *term.Term {
	if t.IsVar() {
		if value := s.Lookup(t); value != nil {
			t = value
		}
	}
	// The value was rewritten where fewer relations may have been allowed.
	if t = a.simplestUnder(t, under); under != 0 && t.Fn != nil && !a.isKept(t) {
		if rewritten := a.applyRules(a.entryOf(t.Fn), t, under, true); rewritten != nil {
			return rewritten
		}
	}
	return t
}

func (a *attempt) rewriteHide(e *entry, t *term.Term, under relations) *term.Term {
	if rewritten := a.expandAsHinted(e, t, under); rewritten != nil {
		return rewritten
	} else if rewritten = a.applyRules(e, t, under, false); rewritten != nil {
		return rewritten
	}
	return a.simplestUnder(t, under)
}

// isKept reports whether the call t is to stay as it is, once its arguments have been rewritten.
func (a *attempt) isKept(t *term.Term) bool {
	return a.goal.keep.Has(t) || slices.Contains(a.goal.hints.HandsOff, t.Fn)
}

// rewriteCall rewrites the call of f on args, which are already rewritten. If old is not nil, it is a call of f that
// may have the same arguments.
func (a *attempt) rewriteCall(
	e *entry, f *term.Function, old *term.Term, args []*term.Term, under relations,
) *term.Term {
	// These are the most common simplifications, so they are done before the call is allocated.
	switch value := a.evaluate(e, args); {
	case value != nil:
		return a.simplestUnder(value, under)
	case f == term.Car && args[0].Fn == term.Cons:
		return a.simplestUnder(args[0].Args[0], under)
	case f == term.Cdr && args[0].Fn == term.Cons:
		return a.simplestUnder(args[0].Args[1], under)
	}
	t := old
	if t == nil || !slices.Equal(args, t.Args) {
		t = a.terms.Of(f, args...)
	}
	if t.Size() >= term.MaxSize {
		panic(givenUp("a term grows too large"))
	}
	if isArithmetic(t) {
		return a.rewriteSum(e, t, under)
	}
	if known := a.simplestUnder(t, under); known != t || a.isKept(t) {
		return known
	} else if rewritten := a.expandAsHinted(e, t, under); rewritten != nil {
		return rewritten
	}
	if rewritten := a.applyRules(e, t, under, false); rewritten != nil {
		return rewritten
	}
	switch {
	case f == term.Equal:
		return a.rewriteNormalized(t, a.rewriteEqual(t), under)
	case f == term.Less:
		return a.rewriteNormalized(t, a.rewriteLess(t), under)
	case f == term.Integerp || f == term.Rationalp:
		return a.rewriteNormalized(t, a.rewriteNumberTest(t), under)
	case f == term.Floor || f == term.Numerator || f == term.RealPart:
		return a.rewriteNumberPart(t)
	case f == term.Not && under.allows(iffRelation):
		return a.terms.Negate(t.Args[0])
	}
	return a.open(e, t, under)
}

// rewriteSum rewrites a call of an arithmetic primitive. Rules come first, since they expect ACL2's normal form.
func (a *attempt) rewriteSum(e *entry, t *term.Term, under relations) *term.Term {
	if rewritten := a.applyRules(e, t, under, false); rewritten != nil {
		return rewritten
	}
	return a.simplestUnder(a.rewriteNormalized(t, a.rewriteArithmetic(t), under), under)
}

// rewriteNormalized gives the rules, which have failed on t, a chance at its normal form.
func (a *attempt) rewriteNormalized(t, normal *term.Term, under relations) *term.Term {
	if normal.Fn == t.Fn && !normal.Equal(t) || isArithmetic(normal) && normal.Fn != t.Fn {
		if rewritten := a.applyRules(a.entryOf(normal.Fn), normal, under, false); rewritten != nil {
			return rewritten
		}
	}
	return normal
}

// evaluate returns the value of a call on constants, or nil.
func (a *attempt) evaluate(e *entry, args []*term.Term) *term.Term {
	values := make([]lisp.Value, 0, 8)
	for _, arg := range args {
		if !arg.IsConst() {
			return nil
		}
		values = append(values, arg.Value)
	}
	if e.function == nil || e.body != nil && e.role == noRole && !a.enabled(e.executableID) {
		return nil
	}
	fuel, costOfFailure := int64(math.MaxInt64), maxSteps/3
	if e.mayNotEvaluate {
		fuel, costOfFailure = 10_000, 100
	}
	v, ok := e.function.Call(a.ctx, fuel, values...)
	if !ok {
		a.spend(costOfFailure)
		return nil
	}
	// Arithmetic on large integers takes time and memory, and a primitive does not check for abort.
	words := 0
	if v.IsNumber() {
		words = v.Size() / 64
	}
	a.spend(words)
	return a.terms.Const(v)
}

func (a *attempt) rewriteIf(t *term.Term, s term.Substitution, under relations) *term.Term {
	test, yes, no := a.rewriteUnder(t.Args[0], s, a.underIff()), t.Args[1], t.Args[2]
	truthOnly := under.allows(iffRelation)
	if truthOnly {
		_, yes, no = branches(a.terms, t, true)
	}
	branch := func(t *term.Term, truth bool) (rewritten *term.Term) {
		mark := len(a.facts)
		if a.assume(test, truth) {
			rewritten = a.rewriteUnder(t, s, under)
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
	case no == term.Nil && yes.Equal(test):
		return test
	case yes == term.Nil && no == term.T:
		return a.terms.Of(term.Not, test)
	}
	return a.terms.Of(term.If, test, yes, no)
}
