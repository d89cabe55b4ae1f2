package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// isNonlinear reports whether the monomial's term t is a product or a reciprocal of unknowns.
func isNonlinear(t *term.Term) bool {
	return t.Fn == term.Times && !t.Args[0].IsConst() || t.Fn == term.Reciprocal
}

// contradictoryProducts reports whether the facts are contradictory once pairs of them have been multiplied together.
// That is slow, so it is tried only on goals that simplification cannot change.
func (a *attempt) contradictoryProducts() bool {
	if !a.assumeSigns() {
		return true
	}
	s := a.wholeSystem()
	defer a.release(s)
	a.addRatios(s)
	a.addPowers(s)
	var targets [][]*term.Term // the factors of each product in the facts
	for _, u := range s.unknowns {
		if isNonlinear(u.term) {
			targets = append(targets, factorsOf(u.term))
		}
	}
	if targets == nil {
		return a.splitsAway(s, s.nonzero)
	}
	var factors []polynomial
	for _, f := range operandsToSign(s) {
		factors = append(factors, a.polynomialOf(f))
		a.mention(s, factors[len(factors)-1])
	}
	a.gather(s)
	before := len(s.known)
	if a.multipliesAway(s, factors, targets) {
		return true
	}
	// An equation in the conclusion may follow from two inequalities.
	for _, p := range slices.Backward(s.nonzero) {
		if slices.ContainsFunc(factors, func(f polynomial) bool {
			return len(f.monomials) == 1 && p.mentions(f.monomials[0].term)
		}) {
			return !slices.ContainsFunc([]polynomial{p, p.negated()}, func(p polynomial) bool {
				s.known = append(s.known[:before], constraint{p, aboveZero})
				return !a.multipliesAway(s, factors, targets)
			})
		}
	}
	return false
}

// multipliesAway reports whether adding products of its constraints makes s unsatisfiable.
func (a *attempt) multipliesAway(s *system, factors []polynomial, targets [][]*term.Term) bool {
	const rounds = 2
	for range rounds {
		var novel []constraint // these have new unknowns, which make elimination slower
		for _, c := range a.products(s, factors, targets) {
			if slices.ContainsFunc(c.monomials, func(m monomial) bool { return s.index(m.term) < 0 }) {
				novel = append(novel, c)
			} else {
				a.constrain(s, c)
			}
		}
		if a.unsatisfiable(s) {
			return true
		}
		for _, c := range novel {
			a.constrain(s, c)
		}
		if a.gather(s); novel != nil && a.unsatisfiable(s) {
			return true
		}
	}
	return false
}

// splitsAway reports whether s is infeasible for every choice of signs for a few of the polynomials that are not 0.
func (a *attempt) splitsAway(s *system, nonzero []polynomial) bool {
	const maxSplits = 4
	if infeasible := a.infeasible(s); infeasible || len(nonzero) == 0 {
		return infeasible
	}
	mark := len(s.known)
	defer func() { s.known = s.known[:mark] }()
	for _, p := range []polynomial{nonzero[0], nonzero[0].negated()} {
		s.known = append(s.known[:mark], constraint{p, aboveZero})
		if !a.splitsAway(s, nonzero[1:min(len(nonzero), maxSplits)]) {
			return false
		}
	}
	return true
}

// operandsToSign returns the terms whose signs matter to the products, reciprocals and floors in s.
func operandsToSign(s *system) (ts term.Set) {
	for _, u := range s.unknowns {
		if u.term.Fn == term.Floor {
			ts = ts.With(u.term.Args...)
		}
		if !isNonlinear(u.term) {
			continue
		}
		for _, f := range factorsOf(u.term) {
			if f.Fn == term.Reciprocal {
				ts = ts.With(f.Args[0])
			}
			ts = ts.With(f)
		}
	}
	return slices.DeleteFunc(ts, (*term.Term).IsConst)
}

// assumeSigns adds to the facts the signs that linear arithmetic finds for the operands of products. It reports false
// if that gives a contradiction.
func (a *attempt) assumeSigns() bool {
	s := a.wholeSystem()
	defer a.release(s)
	for _, t := range operandsToSign(s) {
		a.mention(s, a.polynomialOf(t))
		a.gather(s)
		for _, comparison := range []*term.Term{term.Less.Of(term.Zero, t), term.Less.Of(t, term.Zero)} {
			for _, truth := range []bool{true, false} {
				if a.refutes(s, comparing(a.differenceOf(comparison), !truth)) && !a.assume(comparison, truth) {
					return false
				}
			}
		}
	}
	return true
}

// isRational reports whether p has a rational value.
func (a *attempt) isRational(p polynomial) bool { return a.hasTypes(p, term.TypeRational) }

// hasTypes reports whether all the coefficients and unknowns of p have the given types.
func (a *attempt) hasTypes(p polynomial, ts term.Types) bool {
	return term.TypeOf(p.constant).Within(ts) && !slices.ContainsFunc(p.monomials, func(m monomial) bool {
		return !(term.TypeOf(m.coefficient) | a.typesOf(m.term).Fixed()).Within(ts)
	})
}

// products returns the new constraints that come from multiplying two inequalities of s, or an equation of s and a
// factor, where that may say something about one of the targets.
func (a *attempt) products(s *system, factors []polynomial, targets [][]*term.Term) (made []constraint) {
	const maxProducts = 48
	multiply := func(x, y polynomial, relation relation) {
		if len(made) == maxProducts || !a.leadsTo(x, y, targets) {
			return
		}
		var p polynomial
		a.addProduct(&p, one, x, y)
		c := constraint{a.cancelled(p), relation}
		if !slices.ContainsFunc(made, c.equal) && !slices.ContainsFunc(s.known, c.equal) {
			made = append(made, c)
		}
	}
	var inequalities []constraint
	for _, c := range s.known {
		if c.relation == aboveZero && a.hasTypes(c.polynomial, term.TypeInteger) {
			c = constraint{c.plus(minusOne), atLeastZero}
		}
		if c.relation == equalsZero {
			for _, f := range factors {
				multiply(c.polynomial, f, equalsZero)
			}
		} else if !slices.ContainsFunc(inequalities, c.equal) {
			inequalities = append(inequalities, c)
		}
	}
	for i, x := range inequalities {
		isRational := a.isRational(x.polynomial)
		for _, y := range inequalities[i:] {
			if isRational || a.isRational(y.polynomial) { // the product of two positive complex numbers may be negative
				multiply(x.polynomial, y.polynomial, min(x.relation, y.relation))
			}
		}
	}
	// The square of a difference is not negative.
	for i, x := range factors {
		for _, y := range factors[:i] {
			for _, sign := range []polynomial{{constant: one}, {constant: minusOne}} {
				d := x.times(one)
				a.addProduct(&d, one, sign, y)
				if a.isRational(d) && a.leadsTo(x, x, targets) && a.leadsTo(x, y, targets) {
					multiply(d, d, atLeastZero)
				}
			}
		}
	}
	return made
}

// leadsTo reports whether the product of x and y has a monomial that divides a target, or in which a reciprocal
// cancels.
func (a *attempt) leadsTo(x, y polynomial, targets [][]*term.Term) bool {
	for _, m := range x.monomials {
		for _, n := range y.monomials {
			a.spend(1 + len(targets))
			both := append(factorsOf(m.term), factorsOf(n.term)...)
			if cancels(m.term, n.term) || cancels(n.term, m.term) ||
				slices.ContainsFunc(targets, func(target []*term.Term) bool {
					_, divides := without(append(make([]*term.Term, 0, 8), target...), both)
					return divides
				}) {
				return true
			}
		}
	}
	return false
}

// cancels reports whether the product x has the reciprocal of a factor of y, or of a sum with such a factor in it.
func cancels(x, y *term.Term) bool {
	return slices.ContainsFunc(factorsOf(x), func(f *term.Term) bool {
		return f.Fn == term.Reciprocal && term.Set(summands(f.Args[0])).Meets(factorsOf(y))
	})
}

func (c constraint) equal(other constraint) bool {
	return c.relation == other.relation && c.polynomial.equal(other.polynomial)
}
