package prover

import (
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
	const allowed = 20_000 // it may be called for each part of a definition or a theorem, and cannot be interrupted
	defer catch(func(string) {})
	a := attempt{ctx: context.Background(), steps: maxSteps - allowed}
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
	a.reserve(p)
	a.spendOnNumbers(factor.Size())
	switch a.spend(1 + len(p.monomials)/8); {
	case t.IsConst():
		p.constant = lisp.Add(p.constant, lisp.Multiply(factor, t.Value))
	case t.Fn == term.Plus:
		a.add(p, factor, t.Args[0])
		a.add(p, factor, t.Args[1])
	case t.Fn == term.Minus:
		a.add(p, lisp.Negate(factor), t.Args[0])
	case t.Fn == term.Times && t.Args[0].IsConst():
		a.add(p, lisp.Multiply(factor, t.Args[0].Value), t.Args[1])
	case isMonomial(t):
		p.addMonomial(factor, t)
	case t.Fn == term.Times:
		a.addProduct(p, factor, a.polynomialOf(t.Args[0]), a.polynomialOf(t.Args[1]))
	case t.Fn == term.Reciprocal:
		a.addReciprocal(p, factor, a.polynomialOf(t.Args[0]))
	default:
		base, power := a.polynomialOf(t.Args[0]), polynomial{constant: one}
		for range smallExponent(t) - 1 {
			var higher polynomial
			a.addProduct(&higher, one, power, base)
			power = higher
		}
		a.addProduct(p, factor, power, base)
	}
}

// spendOnNumbers counts the work on numbers of the given total size. It gives up on those that are too large to
// evaluate, since one multiplication cannot be interrupted.
func (a *attempt) spendOnNumbers(size int) {
	if a.spend(size / 8); size >= lisp.MaxSize {
		panic(givenUp("a number grows too large"))
	}
}

// largestNumber returns the size of the largest coefficient or constant of p.
func (p polynomial) largestNumber() int {
	size := p.constant.Size()
	for _, m := range p.monomials {
		size = max(size, m.coefficient.Size())
	}
	return size
}

// isMonomial reports whether t is plainly in the form of a monomial's term.
func isMonomial(t *term.Term) bool {
	isAtom := func(t *term.Term) bool { return !t.IsConst() && !isArithmetic(t) && smallExponent(t) <= 0 }
	for previous := (*term.Term)(nil); t != nil; {
		factor, rest := firstFactor(t)
		if !isAtom(baseOf(factor)) || previous != nil && compareFactors(previous, factor) > 0 {
			return false
		}
		previous, t = factor, rest
	}
	return true
}

func isPower(t *term.Term) bool { return len(t.Args) == 2 && t.Fn.Name == "expt" && t.Fn.Body != nil }

// smallExponent returns n if t is (expt x n) for a constant n that is small or negative, and otherwise 0.
func smallExponent(t *term.Term) int64 {
	const maxExponent = 4
	if isPower(t) && t.Args[1].IsConst() {
		if n, ok := t.Args[1].Value.Small(); ok && n <= maxExponent {
			return n
		}
	}
	return 0
}

// addProduct adds factor times x times y to p.
func (a *attempt) addProduct(p *polynomial, factor lisp.Value, x, y polynomial) {
	a.reserve(p)
	a.spendOnNumbers(factor.Size() + x.largestNumber() + y.largestNumber())
	p.constant = lisp.Add(p.constant, lisp.Multiply(factor, lisp.Multiply(x.constant, y.constant)))
	for _, n := range y.monomials {
		p.addMonomial(lisp.Multiply(factor, lisp.Multiply(x.constant, n.coefficient)), n.term)
	}
	for _, m := range x.monomials {
		scale := lisp.Multiply(factor, m.coefficient)
		p.addMonomial(lisp.Multiply(scale, y.constant), m.term)
		for _, n := range y.monomials {
			a.spend(m.term.Size() + n.term.Size() + len(p.monomials)/8 + scale.Size()/8)
			p.addMonomial(lisp.Multiply(scale, n.coefficient), a.productOf(m.term, n.term))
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
		p.addMonomial(factor, term.Reciprocal.Of(a.sumOf(x)))
	default:
		inverse := polynomial{constant: lisp.Divide(factor, x.monomials[0].coefficient)}
		for _, f := range factorsOf(x.monomials[0].term) {
			var longer polynomial
			if f.Fn == term.Reciprocal {
				a.addProduct(&longer, one, inverse, a.polynomialOf(f.Args[0]))
			} else {
				a.addProduct(&longer, one, inverse, unknownAlone(a.terms.Of(term.Reciprocal, f)))
			}
			inverse = longer
		}
		a.addProduct(p, one, polynomial{constant: one}, inverse)
	}
}

// nested returns the sum or product of ts, or 0 if there are none.
func nested(terms *term.Cache, f *term.Function, ts []*term.Term) *term.Term {
	return term.Nest(ts, term.Zero, func(x, y *term.Term) *term.Term { return terms.Of(f, x, y) })
}

func (p *polynomial) addMonomial(coefficient lisp.Value, t *term.Term) {
	if coefficient.Sign() == 0 {
		return
	}
	i, found := slices.BinarySearchFunc(p.monomials, t, func(m monomial, t *term.Term) int {
		return term.Compare(m.term, t)
	})
	if !found {
		if p.monomials == nil {
			p.monomials = make([]monomial, 0, 2)
		}
		p.monomials = slices.Insert(p.monomials, i, monomial{coefficient, t})
	} else if m := &p.monomials[i]; m.coefficient.Equal(lisp.Negate(coefficient)) {
		p.monomials = slices.Delete(p.monomials, i, i+1)
	} else {
		m.coefficient = lisp.Add(m.coefficient, coefficient)
	}
}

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

// sumOf returns a term for p that is valid only as an argument of arithmetic. It may be a non-number where p is
// 0.
func (a *attempt) sumOf(p polynomial) *term.Term {
	ts := make([]*term.Term, 0, 8)
	if p.constant.Sign() != 0 {
		ts = append(ts, a.terms.Const(p.constant))
	}
	for _, m := range p.monomials {
		switch m.coefficient {
		case one:
			ts = append(ts, m.term)
		case minusOne:
			ts = append(ts, a.terms.Of(term.Minus, m.term))
		default:
			ts = append(ts, a.terms.Of(term.Times, a.terms.Const(m.coefficient), m.term))
		}
	}
	return nested(a.terms, term.Plus, ts)
}

// number returns a term whose value is exactly the value of p.
func (a *attempt) number(p polynomial) *term.Term {
	t := a.sumOf(p)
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
