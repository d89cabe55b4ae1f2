package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// rewriteNumberTest simplifies a call of integerp or rationalp on a number. It drops the summands that
// have the type in question, because those cannot change the answer.
func (a *attempt) rewriteNumberTest(t *term.Term) *term.Term {
	arg, types := t.Args[0], t.Fn.Recognizes
	if !isArithmetic(arg) && !a.typesOf(arg).Within(term.TypeNumber) {
		return t
	}
	rest := a.remainder(a.polynomialOf(arg), types)
	for _, f := range slices.Backward(a.facts) {
		if f.term.Fn == term.Equal && f.says(true) && len(rest.monomials) > 0 {
			if gap := a.remainder(a.reducedBy(rest, a.differenceOf(f.term)), types); len(gap.monomials) == 0 {
				return term.Bool(gap.isZero())
			}
		}
		if !isArithmetic(f.term) || !f.types.Within(types) && f.types&types != 0 {
			continue
		}
		whole := a.polynomialOf(f.term)
		known := a.remainder(whole, types)
		if f.types.Within(types) {
			if gap, ok := a.gapToMultiple(rest, known, types); ok {
				return term.Bool(gap.isZero())
			}
			if multiple, ok := a.multipleTowards(rest, whole, types); ok {
				if gap, ok := a.gapToMultiple(rest, multiple, types); ok {
					return term.Bool(gap.isZero())
				}
			}
		} else if gap, ok := a.gapToMultiple(known, rest, types); ok && gap.isZero() {
			return term.Nil
		}
	}
	if !isArithmetic(arg) {
		return t
	}
	half := lisp.Reciprocal(lisp.Int(2))
	switch {
	case len(rest.monomials) == 0:
		return term.Bool(rest.isZero())
	case len(rest.monomials) > 1:
	case rest.constant.Equal(half) && rest.monomials[0].coefficient.Equal(half) &&
		a.typesOf(rest.monomials[0].term).Within(term.TypeInteger):
		return term.Not.Of(t.Fn.Of(a.sumOf(rest.plus(lisp.Negate(half))))) // an integer is either even or odd
	case rest.constant.Sign() == 0 && (rest.monomials[0].coefficient == minusOne ||
		t.Fn == term.Rationalp && rest.monomials[0].coefficient.IsRational()):
		rest = unknownAlone(rest.monomials[0].term)
	}
	if simpler := t.Fn.Of(a.number(rest)); !simpler.Equal(t) {
		return simpler
	}
	return t
}

// multipleTowards returns known times the factors that the product p has and known lacks, and times the divisors that
// known has and p lacks. It reports false unless there are some, and all have the given types. So the result has those
// types if known has.
func (a *attempt) multipleTowards(p, known polynomial, types term.Types) (multiple polynomial, ok bool) {
	if len(p.monomials) != 1 || len(known.monomials) != 1 ||
		!isNonlinear(p.monomials[0].term) && !isNonlinear(known.monomials[0].term) {
		return known, false
	}
	factors := factorsOf(p.monomials[0].term)
	for _, f := range factorsOf(known.monomials[0].term) {
		if i := slices.IndexFunc(factors, f.Equal); i >= 0 {
			factors = slices.Delete(factors, i, i+1)
		} else if f.Fn == term.Reciprocal {
			factors = append(factors, f.Args[0])
		} else {
			return known, false
		}
	}
	lacksTypes := func(f *term.Term) bool { return !a.typesOf(f).Within(types) }
	if len(factors) == 0 || slices.ContainsFunc(factors, lacksTypes) {
		return known, false
	}
	a.addProduct(&multiple, one, known, a.polynomialOf(nested(a.terms, term.Times, factors)))
	return a.cancelled(multiple), true
}

// reducedBy returns p less the multiple of zero that cancels the first monomial of p, if there is one.
func (a *attempt) reducedBy(p, zero polynomial) polynomial {
	first := p.monomials[0]
	for _, m := range zero.monomials {
		if m.term.Equal(first.term) {
			p = p.times(one)
			a.addProduct(&p, minusOne, polynomial{constant: lisp.Divide(first.coefficient, m.coefficient)}, zero)
		}
	}
	return p
}

// rewriteNumberPart simplifies a call of floor, numerator or realpart.
func (a *attempt) rewriteNumberPart(t *term.Term) *term.Term {
	switch ts := a.typesOf(t.Args[0]); {
	case t.Fn == term.Floor:
		return a.rewriteFloor(t)
	case ts.Within(term.TypeInteger), t.Fn == term.RealPart && ts.Within(term.TypeRational):
		return t.Args[0]
	}
	return t
}

// quotientOf returns the quotient that a call of floor rounds, and its types.
func (a *attempt) quotientOf(floor *term.Term) (quotient polynomial, ts term.Types) {
	x, y := floor.Args[0], floor.Args[1]
	quotient = a.cancelled(a.polynomialOf(a.terms.Of(term.Times, a.terms.Of(term.Reciprocal, y), x)))
	return quotient, a.typesOf(a.sumOf(quotient)).Fixed()
}

// rewriteFloor simplifies a call of floor on rationals. It moves the multiples of the divisor out of the dividend.
func (a *attempt) rewriteFloor(t *term.Term) *term.Term {
	x, y := t.Args[0], t.Args[1]
	switch quotient, ts := a.quotientOf(t); {
	case ts.Within(term.TypeInteger):
		return a.number(quotient)
	case ts&term.TypeRational == 0:
		return term.Zero
	}
	if !a.typesOf(x).Fixed().Within(term.TypeRational) || !a.typesOf(y).Within(term.TypeRational&^term.TypeZero) {
		return t
	}
	dividend, inverse := a.polynomialOf(x), a.polynomialOf(term.Reciprocal.Of(y))
	var whole, rest polynomial
	move := func(part polynomial) {
		var quotient polynomial
		a.addProduct(&quotient, one, part, inverse)
		if quotient = a.cancelled(quotient); a.hasTypes(quotient, term.TypeInteger) {
			a.addProduct(&whole, one, polynomial{constant: one}, quotient)
		} else {
			a.addProduct(&rest, one, polynomial{constant: one}, part)
		}
	}
	move(polynomial{constant: dividend.constant})
	for i := range dividend.monomials {
		move(polynomial{monomials: dividend.monomials[i : i+1]})
	}
	s := a.systemAbout(rest)
	room := a.difference(y, a.sumOf(rest))
	a.mention(s, room)
	a.gather(s)
	isSmall := rest.isZero() ||
		a.refutes(s, comparing(rest, true)) && a.refutes(s, constraint{room.negated(), atLeastZero})
	switch a.release(s); {
	case isSmall:
		return a.number(whole)
	case whole.isZero():
		return t
	}
	return a.rewriteOf(term.Plus, a.sumOf(whole), a.rewriteOf(term.Floor, a.number(rest), y))
}

// gapToMultiple returns the remainder of p less an integer multiple of q, and reports whether that is a constant.
func (a *attempt) gapToMultiple(p, q polynomial, types term.Types) (gap polynomial, isConstant bool) {
	if len(p.monomials) == 0 || len(q.monomials) == 0 {
		return p, false
	}
	for _, k := range []lisp.Value{one, minusOne, lisp.Divide(p.monomials[0].coefficient, q.monomials[0].coefficient)} {
		gap = p.times(one)
		a.addProduct(&gap, minusOne, polynomial{constant: k}, q)
		if gap = a.remainder(gap, types); k.IsInteger() && len(gap.monomials) == 0 {
			return gap, true
		}
	}
	return p, false
}

// remainder returns p less the parts of it that are integers or, if types has more, less those that are rational.
func (a *attempt) remainder(p polynomial, types term.Types) (rest polynomial) {
	reduced := func(c lisp.Value) lisp.Value {
		switch {
		case !c.IsRational():
			return c
		case types == term.TypeInteger:
			return lisp.Add(c, lisp.Negate(lisp.Floor(c, one)))
		}
		return lisp.Int(0)
	}
	rest.constant = reduced(p.constant)
	for _, m := range p.monomials {
		if a.typesOf(m.term).Fixed().Within(types) {
			m.coefficient = reduced(m.coefficient)
		}
		rest.addMonomial(m.coefficient, m.term)
	}
	return rest
}
