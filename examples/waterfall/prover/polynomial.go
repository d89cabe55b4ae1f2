package prover

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A polynomial is the normal form of terms made of +, *, - and /. Like those functions, it treats a non-number as
// 0. It does not depend on the facts, until it is passed to attempt.cancelled.
type polynomial struct {
	constant  lisp.Value
	monomials []monomial // in the order of their terms, and none with a coefficient of 0
}

type monomial struct {
	coefficient lisp.Value
	term        *term.Term // a factor, or a sorted product of factors; a factor is a reciprocal or is not arithmetic
}

var one, minusOne = lisp.Int(1), lisp.Int(-1)

func isArithmetic(t *term.Term) bool {
	return t.Fn == term.Plus || t.Fn == term.Times || t.Fn == term.Minus || t.Fn == term.Reciprocal
}

// summands returns the terms that t adds up, with constant factors split off.
func summands(t *term.Term) (ts []*term.Term) {
	if t.Fn != term.Plus && t.Fn != term.Minus && (t.Fn != term.Times || !t.Args[0].IsConst() && !t.Args[1].IsConst()) {
		return []*term.Term{t}
	}
	for _, arg := range t.Args {
		ts = append(ts, summands(arg)...)
	}
	return ts
}

// sameSum reports whether x and y are equal by algebra alone. It reports false if that takes too long to decide.
func sameSum(x, y *term.Term) (same bool) {
	defer catch(func(string) {})
	a := attempt{ctx: context.Background()}
	return a.difference(x, y).isZero()
}

// isNormalizer reports whether a rewrite rule only puts arithmetic into a library's own normal form, which would
// compete with this one. Such a rule has no other function on its left, and computes its variables with bind-free.
func isNormalizer(hyps []*term.Term, left, right *term.Term) bool {
	for t := range left.Subterms {
		if t.Fn != nil && !isArithmetic(t) && t.Fn != term.Less && t.Fn != term.Equal {
			return false
		}
	}
	return (isArithmetic(left) || right.Calls(term.Plus) || right.Calls(term.Times)) &&
		slices.ContainsFunc(hyps, func(hyp *term.Term) bool {
			return hyp.Fn != nil && hyp.Fn.Name == "synp" && hyp.Args[0] != term.Nil
		})
}

// unknownAlone returns the polynomial of one monomial's term.
func unknownAlone(t *term.Term) polynomial { return polynomial{monomials: []monomial{{one, t}}} }

// differenceOf returns the first argument of the comparison t minus the second.
func (a *attempt) differenceOf(t *term.Term) polynomial { return a.difference(t.Args[0], t.Args[1]) }

func (a *attempt) difference(x, y *term.Term) (p polynomial) {
	a.add(&p, one, x)
	a.add(&p, minusOne, y)
	return p
}

func (a *attempt) polynomialOf(t *term.Term) (p polynomial) {
	a.add(&p, one, t)
	return p
}

// add adds factor times t to p.
func (a *attempt) add(p *polynomial, factor lisp.Value, t *term.Term) {
	switch a.spend(1 + len(p.monomials)/8 + factor.Size()); {
	case t.IsConst():
		p.constant = lisp.Add(p.constant, lisp.Multiply(factor, t.Value))
	case t.Fn == term.Plus:
		a.add(p, factor, t.Args[0])
		a.add(p, factor, t.Args[1])
	case t.Fn == term.Minus:
		a.add(p, lisp.Negate(factor), t.Args[0])
	case t.Fn == term.Times && t.Args[0].IsConst():
		a.add(p, lisp.Multiply(factor, t.Args[0].Value), t.Args[1])
	case t.Fn == term.Times:
		a.addProduct(p, factor, a.polynomialOf(t.Args[0]), a.polynomialOf(t.Args[1]))
	case t.Fn == term.Reciprocal:
		a.addReciprocal(p, factor, a.polynomialOf(t.Args[0]))
	case smallExponent(t) > 0:
		base, power := a.polynomialOf(t.Args[0]), polynomial{constant: one}
		for range smallExponent(t) - 1 {
			var higher polynomial
			a.addProduct(&higher, one, power, base)
			power = higher
		}
		a.addProduct(p, factor, power, base)
	default:
		p.addMonomial(factor, t)
	}
}

// smallExponent returns n if t is (expt x n) for a constant n that is small or negative, and otherwise 0.
func smallExponent(t *term.Term) int64 {
	const maxExponent = 4
	if len(t.Args) == 2 && t.Args[1].IsConst() && t.Fn.Name == "expt" && t.Fn.Body != nil {
		if n, ok := t.Args[1].Value.Small(); ok && n <= maxExponent {
			return n
		}
	}
	return 0
}

// addProduct adds factor times x times y to p.
func (a *attempt) addProduct(p *polynomial, factor lisp.Value, x, y polynomial) {
	p.constant = lisp.Add(p.constant, lisp.Multiply(factor, lisp.Multiply(x.constant, y.constant)))
	for _, n := range y.monomials {
		p.addMonomial(lisp.Multiply(factor, lisp.Multiply(x.constant, n.coefficient)), n.term)
	}
	for _, m := range x.monomials {
		scale := lisp.Multiply(factor, m.coefficient)
		p.addMonomial(lisp.Multiply(scale, y.constant), m.term)
		for _, n := range y.monomials {
			a.spend(m.term.Size() + n.term.Size() + len(p.monomials)/8 + scale.Size())
			p.addFactors(lisp.Multiply(scale, n.coefficient), append(factorsOf(m.term), factorsOf(n.term)...))
		}
	}
}

// addReciprocal adds factor divided by x to p. The reciprocal of a product is the product of the reciprocals, even
// if a factor is 0, because the reciprocal of 0 is 0.
func (a *attempt) addReciprocal(p *polynomial, factor lisp.Value, x polynomial) {
	switch {
	case len(x.monomials) == 0:
		p.constant = lisp.Add(p.constant, lisp.Divide(factor, x.constant))
	case len(x.monomials) > 1 || x.constant.Sign() != 0:
		p.addMonomial(factor, term.Reciprocal.Of(x.term()))
	default:
		inverse := polynomial{constant: lisp.Divide(factor, x.monomials[0].coefficient)}
		for _, f := range factorsOf(x.monomials[0].term) {
			var longer polynomial
			if f.Fn == term.Reciprocal {
				a.addProduct(&longer, one, inverse, a.polynomialOf(f.Args[0]))
			} else {
				a.addProduct(&longer, one, inverse, unknownAlone(term.Reciprocal.Of(f)))
			}
			inverse = longer
		}
		a.addProduct(p, one, polynomial{constant: one}, inverse)
	}
}

// factorsOf returns the factors of a monomial's term.
func factorsOf(t *term.Term) (factors []*term.Term) {
	for ; t.Fn == term.Times; t = t.Args[1] {
		factors = append(factors, t.Args[0])
	}
	return append(factors, t)
}

// compareFactors is the order of the factors in a product. As in ACL2, (/ x) comes directly after x.
func compareFactors(x, y *term.Term) int {
	base := func(t *term.Term) *term.Term {
		if t.Fn == term.Reciprocal {
			return t.Args[0]
		}
		return t
	}
	return cmp.Or(term.Compare(base(x), base(y)), x.Size()-y.Size())
}

// addFactors adds the product of coefficient and factors to p. It sorts factors.
func (p *polynomial) addFactors(coefficient lisp.Value, factors []*term.Term) {
	if len(factors) == 0 {
		p.constant = lisp.Add(p.constant, coefficient)
		return
	}
	slices.SortFunc(factors, compareFactors)
	p.addMonomial(coefficient, term.Nest(factors, nil, func(a, b *term.Term) *term.Term { return term.Times.Of(a, b) }))
}

func (p *polynomial) addMonomial(coefficient lisp.Value, t *term.Term) {
	i, found := slices.BinarySearchFunc(p.monomials, t, func(m monomial, t *term.Term) int {
		return term.Compare(m.term, t)
	})
	if found {
		coefficient = lisp.Add(coefficient, p.monomials[i].coefficient)
		p.monomials = slices.Delete(p.monomials, i, i+1)
	}
	if coefficient.Sign() != 0 {
		p.monomials = slices.Insert(p.monomials, i, monomial{coefficient, t})
	}
}

// cancelled returns p without the pairs of factors x and (/ x), where the facts say that x is not 0.
func (a *attempt) cancelled(p polynomial) polynomial {
	if !slices.ContainsFunc(p.monomials, func(m monomial) bool {
		return m.term.Fn == term.Times && m.term.Calls(term.Reciprocal)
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
		q.addFactors(m.coefficient, factors)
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
			multiplier.addFactors(lisp.Divide(m.coefficient, lead.coefficient), rest)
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

// times returns a copy of p, multiplied by a number that is not 0.
func (p polynomial) times(factor lisp.Value) polynomial {
	q := polynomial{lisp.Multiply(factor, p.constant), slices.Clone(p.monomials)}
	for i := range q.monomials {
		q.monomials[i].coefficient = lisp.Multiply(factor, q.monomials[i].coefficient)
	}
	return q
}

func (p polynomial) negated() polynomial { return p.times(minusOne) }

// plus returns p + n. The result shares its monomials with p.
func (p polynomial) plus(n lisp.Value) polynomial {
	return polynomial{lisp.Add(p.constant, n), p.monomials}
}

func (p polynomial) equal(q polynomial) bool {
	return p.constant.Equal(q.constant) && slices.EqualFunc(p.monomials, q.monomials, func(m, n monomial) bool {
		return m.coefficient.Equal(n.coefficient) && m.term.Equal(n.term)
	})
}

func (p polynomial) mentions(unknown *term.Term) bool {
	return slices.ContainsFunc(p.monomials, func(m monomial) bool { return m.term.Equal(unknown) })
}

// sides returns left and right with no negative coefficient, such that p is left - right.
func (p polynomial) sides() (left, right polynomial) {
	for _, m := range p.monomials {
		if m.coefficient.Sign() > 0 {
			left.monomials = append(left.monomials, m)
		} else {
			right.monomials = append(right.monomials, monomial{lisp.Negate(m.coefficient), m.term})
		}
	}
	if len(left.monomials) == 0 || len(right.monomials) > 0 && p.constant.Sign() > 0 {
		left.constant = p.constant
	} else {
		right.constant = lisp.Negate(p.constant)
	}
	return left, right
}

// term returns a term for p that is valid only as an argument of arithmetic. It may be a non-number where p is
// 0.
func (p polynomial) term() *term.Term {
	ts := make([]*term.Term, 0, 8)
	if p.constant.Sign() != 0 {
		ts = append(ts, term.Const(p.constant))
	}
	for _, m := range p.monomials {
		switch m.coefficient {
		case one:
			ts = append(ts, m.term)
		case minusOne:
			ts = append(ts, term.Minus.Of(m.term))
		default:
			ts = append(ts, term.Times.Of(term.Const(m.coefficient), m.term))
		}
	}
	return term.Nest(ts, term.Zero, func(a, b *term.Term) *term.Term { return term.Plus.Of(a, b) })
}

// number returns a term whose value is exactly the value of p.
func (a *attempt) number(p polynomial) *term.Term {
	t := p.term()
	if isArithmetic(t) {
		return t
	}
	switch ts := a.typesOf(t); {
	case ts.Within(term.TypeNumber):
		return t
	case ts&term.TypeNumber == 0:
		return term.Zero
	}
	return term.If.Of(term.Numberp.Of(t), t, term.Zero)
}
