package prover

import (
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

const (
	typeNonnegative = term.TypePositiveRational | term.TypeZero
	typeNonpositive = term.TypeNegativeRational | term.TypeZero
)

// addAxioms adds to s what follows about u from its types, and from the meaning of a built-in function.
func (a *attempt) addAxioms(s *system, u unknown) {
	a.addTypeBounds(s, u)
	switch t := u.term; {
	case t.Fn == nil:
	case t.Fn == term.Times:
		for _, factor := range factorsOf(t) {
			if factor.Fn == term.Floor {
				a.mention(s, unknownAlone(factor))
			}
		}
	case t.Fn == term.Floor:
		a.addFloor(s, t)
	case t.Fn == term.CharCode:
		a.addOrder(s, t, term.Int(255), atLeastZero)
	case t.Fn == term.Numerator && a.typesOf(t.Args[0]).Fixed().Within(term.TypeRational):
		a.addOrder(s, t, a.terms.Of(term.Times, t.Args[0], a.terms.Of(term.Denominator, t.Args[0])), equalsZero)
	case t.Fn.Body == nil:
	case t.Fn.Name == "mod":
		a.addOrder(s, t, a.terms.Apply(term.Pairs(t.Fn.Formals, t.Args), t.Fn.Body), equalsZero)
	case t.Fn.Name == "len":
		a.addSize(s, t, term.Cdr)
	case t.Fn.Name == "acl2-count":
		a.addSize(s, t, term.Car, term.Cdr)
		if ts := a.typesOf(t.Args[0]); ts.Within(term.TypeNatural) {
			a.addOrder(s, t, t.Args[0], equalsZero)
		}
	}
}

// addOrder adds to s that high - low has the given relation to 0.
func (a *attempt) addOrder(s *system, low, high *term.Term, relation relation) {
	a.constrain(s, constraint{a.cancelled(a.difference(high, low)), relation})
}

func (a *attempt) addTypeBounds(s *system, u unknown) {
	bound := func(sign lisp.Value, constant int64, strict bool) {
		c := constraint{polynomial{lisp.Int(constant), []monomial{{sign, u.term}}}, atLeastZero}
		if strict {
			c.relation = aboveZero
		}
		s.known = append(s.known, c)
	}
	switch ts := u.types; {
	case ts.Within(term.TypeAboveOne):
		bound(one, -2, false)
	case ts.Within(typeNonnegative):
		bound(one, 0, ts&term.TypeZero == 0)
	}
	switch ts := u.types; {
	case ts.Within(typeNonpositive):
		bound(minusOne, 0, ts&term.TypeZero == 0)
	case ts.Within(typeNonpositive | term.TypeOne):
		bound(minusOne, 1, false)
	}
	// The types may leave out a value between the bounds.
	if ts := u.types; ts&term.TypeZero == 0 && !ts.Within(typeNonnegative) && !ts.Within(typeNonpositive) {
		s.nonzero = append(s.nonzero, unknownAlone(u.term))
	}
	if ts := u.types; ts&term.TypeOne == 0 && !ts.Within(term.TypeAboveOne) && !ts.Within(typeNonpositive) {
		s.nonzero = append(s.nonzero, unknownAlone(u.term).plus(minusOne))
	}
}

// addFloor adds that the remainder x - y * (floor x y) lies between 0 and y, and the bounds on x / y, if x and y
// are rational.
func (a *attempt) addFloor(s *system, floor *term.Term) {
	x, y := floor.Args[0], floor.Args[1]
	xTypes, yTypes := a.typesOf(x).Fixed(), a.typesOf(y)
	if !y.IsConst() || !xTypes.Within(term.TypeRational) { // otherwise the bounds on the remainder say the same
		a.addQuotient(s, floor)
	}
	remainder := a.terms.Of(term.Plus, x, a.terms.Of(term.Minus, a.terms.Of(term.Times, y, floor)))
	switch {
	case !xTypes.Within(term.TypeRational):
	case yTypes.Within(term.TypeNegativeRational):
		a.addOrder(s, remainder, term.Zero, atLeastZero)
		a.addOrder(s, y, remainder, aboveZero)
	case yTypes.Within(term.TypePositiveRational):
		a.addOrder(s, term.Zero, remainder, atLeastZero)
		a.addOrder(s, remainder, y, aboveZero)
		if y.IsConst() || !xTypes.Within(typeNonnegative) {
			return
		}
		// These follow too, but not linearly.
		a.addOrder(s, term.Zero, floor, atLeastZero)
		a.addOrder(s, remainder, x, atLeastZero)
		if yTypes.Within(term.TypeAboveOne) {
			a.addOrder(s, a.terms.Of(term.Plus, floor, floor), x, atLeastZero)
		} else if yTypes.Within(term.TypePositive) {
			a.addOrder(s, floor, x, atLeastZero)
		}
	}
}

// addQuotient adds that floor is within 1 of the quotient that it rounds, if that is rational. If it may not be, floor
// still equals the other calls that round the same quotient.
func (a *attempt) addQuotient(s *system, floor *term.Term) {
	quotient, ts := a.quotientOf(floor)
	if ts.Within(term.TypeRational) {
		a.addOrder(s, floor, a.sumOf(quotient), atLeastZero)
		a.addOrder(s, a.sumOf(quotient), a.terms.Of(term.Plus, termOne, floor), aboveZero)
		return
	}
	for _, u := range s.unknowns[:s.gathered] {
		if u.term.Fn == term.Floor {
			if other, _ := a.quotientOf(u.term); other.equal(quotient) {
				a.addOrder(s, floor, u.term, equalsZero)
			}
		}
	}
}

// addRatios adds that each ratio among the facts lies strictly between two consecutive integers.
func (a *attempt) addRatios(s *system) {
	for _, f := range a.facts {
		if f.types&term.TypeInteger == 0 && f.types&term.TypeRatio != 0 && a.typesOf(f.term).Within(term.TypeRatio) {
			a.addOrder(s, a.terms.Of(term.Floor, f.term, termOne), f.term, aboveZero)
		}
	}
	a.gather(s)
}

// addPowers adds how the first few integer powers of constants above 1 compare with each other, and with 1.
func (a *attempt) addPowers(s *system) {
	const maxPowers = 4
	var powers []*term.Term
	for _, u := range s.unknowns {
		if t := u.term; isPower(t) && len(powers) < maxPowers && a.typesOf(t.Args[1]).Within(term.TypeInteger) &&
			t.Args[0].IsConst() && t.Args[0].Value.IsRational() && lisp.Compare(t.Args[0].Value, one) > 0 {
			powers = append(powers, t)
			a.mention(s, a.polynomialOf(t.Args[1]))
		}
	}
	a.gather(s)
	for i, t := range powers {
		base, exponent := t.Args[0], t.Args[1]
		a.comparePowers(s, base, t, termOne, a.polynomialOf(exponent))
		for _, other := range powers[:i] {
			if other.Args[0].Equal(base) {
				a.comparePowers(s, base, t, other, a.difference(exponent, other.Args[1]))
			}
		}
	}
}

// comparePowers adds how the powers x and y of base compare, given the exponent of x less that of y.
func (a *attempt) comparePowers(s *system, base, x, y *term.Term, gap polynomial) {
	for range 2 {
		if len(gap.monomials) == 0 && gap.constant == one {
			a.addOrder(s, term.Times.Of(base, y), x, equalsZero)
		} else if a.refutes(s, comparing(gap, true)) {
			lower := y
			for n := range int64(2) { // x is at least base or its square times y
				if a.refutes(s, constraint{gap.plus(lisp.Int(-n)).negated(), atLeastZero}) {
					lower = term.Times.Of(base, lower)
				}
			}
			a.addOrder(s, lower, x, atLeastZero)
		}
		x, y, gap = y, x, gap.negated()
	}
}

// addSize adds what is known about a call of len or acl2-count. The size of a cons is 1 more than the sum of the
// sizes of the given parts. The parts of an atom are nil, whose size is 0.
func (a *attempt) addSize(s *system, size *term.Term, parts ...*term.Function) {
	f, x := size.Fn, size.Args[0]
	a.addOrder(s, term.Zero, size, atLeastZero)
	if ts := a.typesOf(x); ts.Within(term.TypeCons) {
		a.addOrder(s, term.Zero, size, aboveZero)
	} else if ts.Within(term.TypeSymbol) || f.Name == "len" && ts&term.TypeCons == 0 {
		a.addOrder(s, term.Zero, size, equalsZero)
	}
	sum, isPart := term.Zero, false
	for _, part := range parts {
		isPart = isPart || x.Fn == part
	}
	if !isPart {
		return
	}
	whole := x.Args[0]
	for _, part := range parts {
		sum = a.terms.Of(term.Plus, a.terms.Of(f, a.terms.Of(part, whole)), sum)
	}
	if a.typesOf(whole).Within(term.TypeCons) {
		a.addOrder(s, a.terms.Of(term.Plus, termOne, sum), f.Of(whole), equalsZero)
		return
	}
	a.addOrder(s, sum, f.Of(whole), atLeastZero)
	if f.Name == "len" {
		a.addOrder(s, f.Of(whole), a.terms.Of(term.Plus, termOne, sum), atLeastZero)
	}
}

// isWeakerThanAFact reports whether t is an inequality that differs from one of the facts only in having a looser
// constant. That is most of what the hypotheses of rules about types need of linear arithmetic, and is much quicker.
func (a *attempt) isWeakerThanAFact(t *term.Term) bool {
	atom, positive := t.Atom()
	if atom.Fn != term.Less || a.caches == nil {
		return false
	}
	var claim *constraint
	a.spend(len(a.facts) / 8)
	for i := range a.facts {
		f := a.facts[i]
		if f.term.Fn != term.Less || !f.says(true) && !f.says(false) || !sharesSummand(atom, f.term) {
			continue
		}
		if claim == nil {
			claim = new(comparing(a.differenceOf(atom), positive))
		}
		if f.difference == nil {
			f.difference = new(a.differenceOf(f.term))
			a.facts[i].difference = f.difference
		}
		known := comparing(*f.difference, f.says(true))
		if !known.equal(constraint{polynomial{known.constant, claim.monomials}, known.relation}) {
			continue
		}
		if known.relation == aboveZero && a.hasTypes(known.polynomial, term.TypeInteger) {
			known = constraint{known.plus(minusOne), atLeastZero}
		}
		slack := lisp.Compare(claim.constant, known.constant)
		if slack > 0 || slack == 0 && known.relation >= claim.relation {
			return true
		}
	}
	return false
}

// sharesSummand reports whether the first unknown of the sum or comparison t occurs in other.
func sharesSummand(t, other *term.Term) bool {
	for t.Fn == term.Less || isArithmetic(t) {
		if t.Args[0].IsConst() {
			t = t.Args[len(t.Args)-1]
		} else {
			t = t.Args[0]
		}
	}
	return other.Contains(t)
}
