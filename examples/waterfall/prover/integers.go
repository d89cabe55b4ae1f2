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
		if !isArithmetic(f.term) || !f.types.Within(types) && f.types&types != 0 {
			continue
		}
		known := a.remainder(a.polynomialOf(f.term), types)
		if f.types.Within(types) {
			if gap, ok := a.gapToMultiple(rest, known, types); ok {
				return term.Bool(gap.isZero())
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
		return term.Not.Of(t.Fn.Of(rest.plus(lisp.Negate(half)).term())) // an integer is either even or odd
	case rest.constant.Sign() == 0 && (rest.monomials[0].coefficient == minusOne ||
		t.Fn == term.Rationalp && rest.monomials[0].coefficient.IsRational()):
		rest = unknownAlone(rest.monomials[0].term)
	}
	if simpler := t.Fn.Of(a.number(rest)); !simpler.Equal(t) {
		return simpler
	}
	return t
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
