package prover

import (
	"cmp"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// This file multiplies and cancels the factors of monomials.

// firstFactor returns the first factor of a monomial's term, and the product of the others or nil.
func firstFactor(t *term.Term) (factor, rest *term.Term) {
	if t.Fn == term.Times {
		return t.Args[0], t.Args[1]
	}
	return t, nil
}

// factorsOf returns the factors of a monomial's term.
func factorsOf(t *term.Term) []*term.Term {
	factors := make([]*term.Term, 0, 8)
	for ; t.Fn == term.Times; t = t.Args[1] {
		factors = append(factors, t.Args[0])
	}
	return append(factors, t)
}

// productOf returns the product of the terms of two monomials, with its factors in order.
func (a *attempt) productOf(x, y *term.Term) *term.Term {
	first, rest := firstFactor(x)
	if other, otherRest := firstFactor(y); compareFactors(first, other) > 0 {
		first, rest, y = other, otherRest, x
	}
	if rest != nil {
		y = a.productOf(rest, y)
	}
	return a.terms.Of(term.Times, first, y)
}

// baseOf returns x if factor is (/ x), and otherwise factor.
func baseOf(factor *term.Term) *term.Term {
	if factor.Fn == term.Reciprocal {
		return factor.Args[0]
	}
	return factor
}

// compareFactors is the order of the factors in a product. As in ACL2, (/ x) comes directly after x.
func compareFactors(x, y *term.Term) int {
	return cmp.Or(term.Compare(baseOf(x), baseOf(y)), x.Size()-y.Size())
}

// addFactors adds the product of coefficient and factors to p. It sorts factors.
func (p *polynomial) addFactors(terms *term.Cache, coefficient lisp.Value, factors []*term.Term) {
	if len(factors) == 0 {
		p.constant = lisp.Add(p.constant, coefficient)
		return
	}
	slices.SortFunc(factors, compareFactors)
	p.addMonomial(coefficient, nested(terms, term.Times, factors))
}

// cancelled returns p without the pairs of factors x and (/ x), where the facts say that x is not 0.
func (a *attempt) cancelled(p polynomial) polynomial {
	if !slices.ContainsFunc(p.monomials, func(m monomial) bool {
		return m.term.Fn == term.Times &&
			slices.ContainsFunc(factorsOf(m.term), func(f *term.Term) bool { return f.Fn == term.Reciprocal })
	}) {
		return p
	}
	q := polynomial{constant: p.constant}
	for _, m := range p.monomials {
		factors := factorsOf(m.term)
		for i := 1; i < len(factors); i++ {
			x, inverse := factors[i-1], factors[i]
			if inverse.Fn == term.Reciprocal && inverse.Args[0].Equal(x) && a.isNonzero(x) {
				factors, i = slices.Delete(factors, i-1, i+1), 0
			}
		}
		q.addFactors(a.terms, m.coefficient, factors)
	}
	return a.cancelledSums(q)
}

// cancelledSums cancels (/ d) against a multiple of the sum d, which has been multiplied out. For example, it turns
// x/(1+x) + 1/(1+x) into 1.
func (a *attempt) cancelledSums(p polynomial) polynomial {
	for _, m := range p.monomials {
		factors := factorsOf(m.term)
		for i, inverse := range factors {
			if inverse.Fn != term.Reciprocal || inverse.Args[0].Fn != term.Plus {
				continue
			}
			// If m is rest * lead * inverse, where lead is the last monomial of d, add c * rest * (1 - d * inverse).
			d := a.polynomialOf(inverse.Args[0])
			if len(d.monomials) == 0 { // a fact may not have been simplified yet
				continue
			}
			lead := d.monomials[len(d.monomials)-1]
			rest, divides := without(slices.Delete(slices.Clone(factors), i, i+1), factorsOf(lead.term))
			if !divides || !a.isNonzero(inverse.Args[0]) {
				continue
			}
			zero := polynomial{constant: one}
			a.addProduct(&zero, minusOne, d, unknownAlone(inverse))
			var multiplier polynomial
			multiplier.addFactors(a.terms, lisp.Divide(m.coefficient, lead.coefficient), rest)
			q := p.times(one)
			if a.addProduct(&q, one, multiplier, zero); len(q.monomials) < len(p.monomials) {
				return a.cancelled(q)
			}
		}
	}
	return p
}

// without returns factors less those in divisor, and reports whether they were all there. It changes factors.
func without(factors, divisor []*term.Term) (_ []*term.Term, divides bool) {
	for _, f := range divisor {
		i := slices.IndexFunc(factors, f.Equal)
		if i < 0 {
			return nil, false
		}
		factors = slices.Delete(factors, i, i+1)
	}
	return factors, true
}

func (a *attempt) isNonzero(t *term.Term) bool { return a.typesOf(t).Fixed()&term.TypeZero == 0 }
