package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// impliedEquality returns a hypothesis (equal v t), where v is a variable, that follows from the bounds on v. It
// returns nil if there is none. The caller must have assumed all the goal's literals false.
func (a *attempt) impliedEquality() *term.Term {
	x, y := a.impliedEqualSides(func(x, _ *term.Term) bool { return x.IsVar() })
	if x == nil {
		return nil
	}
	return term.Equal.Of(x, y)
}

// impliedEqualSides returns an acceptable pair of terms that the inequalities among the facts force to be equal, or
// nil. The second term does not contain the first.
func (a *attempt) impliedEqualSides(acceptable func(x, y *term.Term) bool) (x, y *term.Term) {
	if !slices.ContainsFunc(a.facts, func(f fact) bool { return f.term.Fn == term.Less }) {
		return nil, nil
	}
	s := a.wholeSystem()
	defer a.release(s)
	for _, c := range slices.Clone(s.known) {
		d := c.polynomial
		if c.relation == aboveZero {
			if d = d.plus(minusOne); !a.hasTypes(d, term.TypeInteger) {
				continue
			}
		}
		left, right := d.scaledDown().sides()
		if c.relation != equalsZero {
			left, right = solvedForVariable(left, right)
		}
		x, y = a.number(left), a.number(right)
		if term.Compare(x, y) < 0 {
			x, y = y, x
		}
		for range 2 {
			if !x.HasIf() && !y.HasIf() && !y.Contains(x) && acceptable(x, y) && a.isZero(s, d) {
				return x, y
			}
			x, y = y, x
		}
	}
	return nil, nil
}

// solvedForVariable returns an equation that has a variable alone on its left, if both sides of the given one are
// sums, and it can easily be rearranged so.
func solvedForVariable(left, right polynomial) (_, _ polynomial) {
	isAlone := func(p polynomial) bool { return len(p.monomials) == 1 && p.constant.Sign() == 0 }
	i := slices.IndexFunc(left.monomials, func(m monomial) bool { return m.term.IsVar() && m.coefficient == one })
	if i < 0 || isAlone(left) || isAlone(right) {
		return left, right
	}
	solution := right.times(one).plus(lisp.Negate(left.constant))
	for k, m := range left.monomials {
		if k != i {
			solution.addMonomial(lisp.Negate(m.coefficient), m.term)
		}
	}
	return unknownAlone(left.monomials[i].term), solution
}

// reasonFurther finishes or simplifies a goal by means that are too slow for the simplifier, or that would keep rules
// from applying if they came sooner. Its subgoals are equivalent to the goal.
func (a *attempt) reasonFurther() []plan {
	c := a.goal.Clause
	if !a.assumeFalse(c) || a.contradictoryProducts() {
		return []plan{{step: "arithmetic"}}
	}
	var replaced Clause
	if x, _ := a.impliedEqualSides(func(x, y *term.Term) bool {
		if replaced = nil; isArithmetic(x) || term.Compare(y, x) >= 0 {
			return false
		}
		for _, literal := range c {
			replaced = append(replaced, a.replaceInCalls(literal, term.Substitution{{Old: x, New: y}}, false))
		}
		return !a.goal.repeats(replaced)
	}); x != nil {
		return a.single("arithmetic", replaced)
	}
	if plans := a.splitDivisor(); plans != nil {
		return plans
	}
	return a.splitBooleans()
}

// splitDivisor splits on whether a divisor is 0, if it is also a factor. They cancel in the case where it is not.
func (a *attempt) splitDivisor() []plan {
	g := a.goal
	var divisors, factors term.Set
	for t := range g.Clause.subterms {
		if t.Fn == term.Reciprocal || t.Fn == term.Floor {
			divisors = divisors.With(t.Args[len(t.Args)-1])
		}
		if t.Fn == term.Times || t.Fn == term.Floor {
			factors = factors.With(t.Args...)
		}
	}
	for _, d := range divisors {
		ts := a.typesOf(d).Fixed()
		isZero := term.Equal.Of(term.Plus.Of(term.Zero, d), term.Zero)
		if !isArithmetic(d) && factors.Has(d) && ts&term.TypeZero != 0 && ts != term.TypeZero &&
			!g.Clause.contains(isZero) {
			return []plan{{"split on the divisor " + d.Brief(), g.cases(g.Clause, isZero)}}
		}
	}
	return nil
}

// splitBooleans splits on a Boolean side of an equality. Where an induction may follow, it splits only on a
// primitive, because two implications can be harder to prove by induction than one equality.
func (a *attempt) splitBooleans() []plan {
	g := a.goal
	for i, literal := range g.Clause {
		equality, _ := literal.Atom()
		if equality.Fn != term.Equal {
			continue
		}
		for _, side := range equality.Args {
			if side.Fn == nil || g.mayInduct && side.Fn.Body != nil || !a.typesOf(side).Within(term.TypeBoolean) {
				continue
			}
			if literal != equality && !a.isBooleanWithout(i, side) {
				continue // its cases would lose the hypothesis that makes it Boolean
			}
			p := plan{step: "split on " + side.Brief()}
			for _, value := range []*term.Term{term.T, term.Nil} {
				c := slices.Insert(slices.Clone(g.Clause), i, side)
				if value == term.T {
					c[i] = term.Negate(side)
				}
				c[i+1] = term.Substitution{{Old: side, New: value}}.Apply(literal)
				p.subgoals = append(p.subgoals, g.child(c))
			}
			return []plan{p}
		}
	}
	return nil
}

// replaceInCalls applies s to the arguments of the calls in t, other than to those of arithmetic and comparisons at
// the top of t, from which s may have been derived. So are tests of types, and an equality in a hypothesis or with a
// constant.
func (w *World) replaceInCalls(t *term.Term, s term.Substitution, inHypothesis bool) *term.Term {
	isComparison := t.Fn == term.Less ||
		t.Fn == term.Equal && (inHypothesis || t.Args[0].IsConst() || t.Args[1].IsConst())
	if !isComparison && !isArithmetic(t) && (t.Fn == nil || t.Fn.Recognizes == 0 && !w.isTypeTest(t.Fn)) {
		return t.With(s.ApplyAll(t.Args)...)
	}
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = w.replaceInCalls(arg, s, t.Fn == term.Not)
	}
	return t.With(args...)
}

// isBooleanWithout reports whether the goal's literals other than literal i make t Boolean. It leaves them all assumed.
func (a *attempt) isBooleanWithout(i int, t *term.Term) bool {
	defer a.assumeFalse(a.goal.Clause)
	return !a.assumeFalse(a.goal.Clause.without(i)) || a.typesOf(t).Within(term.TypeBoolean)
}
