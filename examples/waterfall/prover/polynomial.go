package prover

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A polynomial is the normal form of terms made of +, * and -. Like those functions, it treats a non-number as
// 0.
type polynomial struct {
	constant  lisp.Value
	monomials []monomial // in the order of their terms, and none with a coefficient of 0
}

type monomial struct {
	coefficient lisp.Value
	term        *term.Term // a term that is not arithmetic, or a sorted product of such terms
}

var one = lisp.Int(1)

func isArithmetic(t *term.Term) bool {
	return t.Fn == term.Plus || t.Fn == term.Times || t.Fn == term.Minus
}

// summands returns the terms that t adds up, with constant factors split off.
func summands(t *term.Term) (ts []*term.Term) {
	if !isArithmetic(t) || t.Fn == term.Times && !t.Args[0].IsConst() {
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
	d := a.differenceOf(term.Equal.Of(x, y))
	return len(d.monomials) == 0 && d.constant.Sign() == 0
}

// differenceOf returns the first argument of the comparison t minus the second.
func (a *attempt) differenceOf(t *term.Term) polynomial {
	var p polynomial
	a.add(&p, one, t.Args[0])
	a.add(&p, lisp.Negate(one), t.Args[1])
	return p
}

func (a *attempt) polynomialOf(t *term.Term) (p polynomial) {
	a.add(&p, one, t)
	return p
}

// add adds factor times t to p.
func (a *attempt) add(p *polynomial, factor lisp.Value, t *term.Term) {
	switch a.spend(1 + len(p.monomials)/8 + factor.Size()); {
	case t.IsConst() && !term.TypeOf(t.Value).Within(term.TypeFraction):
		p.constant = lisp.Add(p.constant, lisp.Multiply(factor, t.Value))
	case t.Fn == term.Plus:
		a.add(p, factor, t.Args[0])
		a.add(p, factor, t.Args[1])
	case t.Fn == term.Minus:
		a.add(p, lisp.Negate(factor), t.Args[0])
	case t.Fn == term.Times:
		x, y := a.polynomialOf(t.Args[0]), a.polynomialOf(t.Args[1])
		p.constant = lisp.Add(p.constant, lisp.Multiply(factor, lisp.Multiply(x.constant, y.constant)))
		for _, n := range y.monomials {
			p.addMonomial(lisp.Multiply(factor, lisp.Multiply(x.constant, n.coefficient)), n.term)
		}
		for _, m := range x.monomials {
			scale := lisp.Multiply(factor, m.coefficient)
			p.addMonomial(lisp.Multiply(scale, y.constant), m.term)
			for _, n := range y.monomials {
				a.spend(m.term.Size() + n.term.Size() + len(p.monomials)/8 + scale.Size())
				p.addMonomial(lisp.Multiply(scale, n.coefficient), product(m.term, n.term))
			}
		}
	default:
		p.addMonomial(factor, t)
	}
}

func product(x, y *term.Term) *term.Term {
	var factors []*term.Term
	for _, t := range []*term.Term{x, y} {
		for ; t.Fn == term.Times; t = t.Args[1] {
			factors = append(factors, t.Args[0])
		}
		factors = append(factors, t)
	}
	slices.SortFunc(factors, term.Compare)
	return term.Nest(factors, nil, func(a, b *term.Term) *term.Term { return term.Times.Of(a, b) })
}

func (p *polynomial) addMonomial(coefficient lisp.Value, t *term.Term) {
	i, found := slices.BinarySearchFunc(p.monomials, t, func(m monomial, t *term.Term) int { return term.Compare(m.term, t) })
	if found {
		coefficient = lisp.Add(coefficient, p.monomials[i].coefficient)
		p.monomials = slices.Delete(p.monomials, i, i+1)
	}
	if coefficient.Sign() != 0 {
		p.monomials = slices.Insert(p.monomials, i, monomial{coefficient, t})
	}
}

func (p polynomial) negated() polynomial {
	q := polynomial{lisp.Negate(p.constant), slices.Clone(p.monomials)}
	for i := range q.monomials {
		q.monomials[i].coefficient = lisp.Negate(q.monomials[i].coefficient)
	}
	return q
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
		case lisp.Negate(one):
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
	switch ts := a.typesOf(t); {
	case ts.Within(term.TypeNumber):
		return t
	case ts&term.TypeNumber == 0:
		return term.Zero
	}
	return term.If.Of(term.Numberp.Of(t), t, term.Zero)
}
