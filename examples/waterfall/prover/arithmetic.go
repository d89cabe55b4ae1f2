package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// rewriteArithmetic returns the normal form of a sum, product, negation or reciprocal.
func (a *attempt) rewriteArithmetic(t *term.Term) *term.Term {
	if normal := a.number(a.cancelled(a.polynomialOf(t))); !normal.Equal(t) {
		return normal
	}
	return t
}

// withNormalSums returns ts with their arithmetic in the form that the simplifier will give it.
func (a *attempt) withNormalSums(ts []*term.Term) (normal []*term.Term) {
	for _, t := range ts {
		if t = t.With(a.withNormalSums(t.Args)...); isArithmetic(t) {
			t = a.sumOf(a.polynomialOf(t))
		}
		normal = append(normal, t)
	}
	return normal
}

// rewriteEqualNumbers simplifies a call of equal that has a number on at least one side. It takes the sides' types.
func (a *attempt) rewriteEqualNumbers(t *term.Term, left, right term.Types) *term.Term {
	d := a.cancelled(a.differenceOf(t))
	s := a.systemAbout(d)
	differ := a.refutes(s, constraint{d, equalsZero})
	same := !differ && a.isZero(s, d)
	if a.release(s); differ {
		return term.Nil
	}
	if !(left | right).Within(term.TypeNumber) {
		other := t.Args[0]
		if left.Within(term.TypeNumber) {
			other = t.Args[1]
		}
		switch {
		case same:
			return term.Numberp.Of(other)
		case d.mentions(other):
			return t
		}
		return term.If.Of(term.Numberp.Of(other), a.equalsZero(d), term.Nil) // other has cancelled out
	}
	switch {
	case same:
		return term.T
	case !isArithmetic(t.Args[0]) && !isArithmetic(t.Args[1]):
		return t
	}
	if simpler := a.equalsZero(d); !simpler.Equal(t) {
		return a.simplifyByFacts(simpler, false)
	}
	return t
}

// equalsZero returns a term that says whether d is 0.
func (a *attempt) equalsZero(d polynomial) *term.Term {
	if factor, rest := a.commonFactor(d, func(*term.Term) bool { return true }); factor != nil {
		isZero := a.terms.Of(term.Equal, a.number(unknownAlone(baseOf(factor))), term.Zero)
		return term.If.Of(isZero, term.T, a.equalsZero(rest))
	}
	left, right := d.scaledDown().sides()
	return a.terms.Of(term.Equal, a.number(left), a.number(right))
}

// commonFactor returns an acceptable factor of all the monomials of p, and p divided by it. It returns nil if there
// is none, or if p is linear.
func (a *attempt) commonFactor(p polynomial, acceptable func(*term.Term) bool) (factor *term.Term, rest polynomial) {
	if p.constant.Sign() != 0 || !slices.ContainsFunc(p.monomials, func(m monomial) bool {
		return isNonlinear(m.term)
	}) {
		return nil, p
	}
	for _, factor := range factorsOf(p.monomials[0].term) {
		var rest polynomial
		if acceptable(factor) && !slices.ContainsFunc(p.monomials, func(m monomial) bool {
			others, divides := without(factorsOf(m.term), []*term.Term{factor})
			rest.addFactors(a.terms, m.coefficient, others)
			return !divides
		}) {
			return factor, rest
		}
	}
	return nil, p
}

// scaledDown returns p divided by a positive rational, so that its coefficients are 1 or -1, if that is possible.
func (p polynomial) scaledDown() polynomial {
	if len(p.monomials) == 0 || !p.monomials[0].coefficient.IsRational() {
		return p
	}
	c := p.monomials[0].coefficient
	if c.Sign() < 0 {
		c = lisp.Negate(c)
	}
	if c == one || slices.ContainsFunc(p.monomials, func(m monomial) bool {
		return !m.coefficient.Equal(c) && !m.coefficient.Equal(lisp.Negate(c))
	}) {
		return p
	}
	return p.times(lisp.Reciprocal(c))
}

// rewriteLess simplifies a call of <.
func (a *attempt) rewriteLess(t *term.Term) *term.Term {
	d := a.cancelled(a.differenceOf(t))
	s := a.systemAbout(d)
	isTrue := a.refutes(s, comparing(d, false))
	isFalse := !isTrue && a.refutes(s, comparing(d, true))
	switch a.release(s); {
	case isTrue || isFalse:
		return term.Bool(isTrue)
	case !isArithmetic(t.Args[0]) && !isArithmetic(t.Args[1]):
		return t
	}
	isPositive := func(t *term.Term) bool { return a.typesOf(t).Within(term.TypePositiveRational) }
	if factor, rest := a.commonFactor(d, isPositive); factor != nil {
		return a.rewriteLess(a.terms.Of(term.Less, a.terms.Of(term.Plus, term.Zero, a.sumOf(rest)), term.Zero))
	}
	if scaled := d.scaledDown(); scaled.constant.IsInteger() || !d.constant.IsInteger() {
		d = scaled
	}
	left, right := d.sides()
	if simpler := a.terms.Of(term.Less, a.sumOf(left), a.sumOf(right)); !simpler.Equal(t) {
		return simpler
	}
	return t
}

func (p polynomial) isZero() bool { return len(p.monomials) == 0 && p.constant.Sign() == 0 }
