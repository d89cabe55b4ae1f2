package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// An inequality says that a polynomial is at least 0, or more than 0.
type inequality struct {
	polynomial
	strict bool
}

// A system is the linear facts that are relevant to one query. Its unknowns are the terms of their monomials.
type system struct {
	unknowns term.Set
	integer  []bool
	known    []scaled
	nonzero  []polynomial
}

// scaled is an inequality whose polynomial is to be multiplied by sign.
type scaled struct {
	polynomial
	sign   int64
	strict bool
}

const maxUnknowns = 32

// refutes reports whether the inequalities contradict the facts.
func (a *attempt) refutes(inequalities ...inequality) bool {
	s := &a.system
	if a.inLemma { // a.system is in use by the enclosing query
		s = new(system)
	}
	*s = system{s.unknowns[:0], s.integer[:0], s.known[:0], s.nonzero[:0]}
	for _, q := range inequalities {
		s.add(q.polynomial, 1, q.strict)
	}
	a.gather(s)
	if len(s.unknowns) > maxUnknowns {
		return false
	}
	// If a polynomial is not 0 and cannot be positive, it is negative, and vice versa.
	for i := 0; !a.infeasible(s); {
		for found := false; !found; i++ {
			if i == len(s.nonzero) {
				return false
			}
			for _, sign := range []int64{1, -1} {
				n := len(s.known)
				s.known = append(s.known, scaled{s.nonzero[i], sign, true})
				if found = a.infeasible(s); found {
					s.known[n].sign = -sign
					s.nonzero, i = slices.Delete(s.nonzero, i, i+1), -1
					break
				}
				s.known = s.known[:n]
			}
		}
	}
	return true
}

func (s *system) add(p polynomial, sign int64, strict bool) {
	s.mention(p)
	s.known = append(s.known, scaled{p, sign, strict})
}

func (s *system) mention(p polynomial) {
	for _, m := range p.monomials {
		s.unknowns = s.unknowns.With(m.term)
	}
}

// addComparison adds that (< x y) is true or false, given x - y.
func (s *system) addComparison(difference polynomial, truth bool) {
	if truth {
		s.add(difference, -1, true)
	} else {
		s.add(difference, 1, false)
	}
}

// gather adds to s all that is known about its unknowns, and about the further unknowns that those facts
// mention.
func (a *attempt) gather(s *system) {
	for n := 0; n < len(s.unknowns) && n < maxUnknowns; n++ {
		u := s.unknowns[n]
		for i := range a.facts {
			if d := a.comparison(&a.facts[i]); d != nil && firstMentioned(s.unknowns[:n+1], *d) == n {
				a.addFact(s, a.facts[i], *d)
			}
		}
		ts := a.typesOf(u).Fixed()
		s.integer = append(s.integer, ts.Within(term.TypeInteger))
		if ts.Within(term.TypeNatural) {
			s.add(polynomial{monomials: []monomial{{one, u}}}, 1, ts.Within(term.TypePositive))
		}
		if ts.Within(term.TypeNegative | term.TypeZero) {
			s.add(polynomial{monomials: []monomial{{one, u}}}, -1, ts == term.TypeNegative)
		}
		if u.Fn == term.Floor {
			a.addFloor(s, u)
		}
		if !a.inLemma && n < maxUnknowns/2 {
			a.addLemmas(s, u)
		}
	}
}

// comparison returns the difference of the sides of f, if f compares numbers.
func (a *attempt) comparison(f *fact) *polynomial {
	if f.difference == nil && (f.term.Fn == term.Less || f.term.Fn == term.Equal) {
		f.difference = new(a.differenceOf(f.term))
	}
	return f.difference
}

func firstMentioned(unknowns term.Set, p polynomial) int {
	return slices.IndexFunc(unknowns, func(u *term.Term) bool {
		return slices.ContainsFunc(p.monomials, func(m monomial) bool { return m.term.Equal(u) })
	})
}

func (a *attempt) addFact(s *system, f fact, difference polynomial) {
	switch truth := f.says(true); {
	case f.term.Fn == term.Less:
		s.addComparison(difference, truth)
	case truth:
		s.add(difference, 1, false)
		s.add(difference, -1, false)
	case (a.typesOf(f.term.Args[0]) | a.typesOf(f.term.Args[1])).Within(term.TypeNumber):
		s.mention(difference)
		s.nonzero = append(s.nonzero, difference)
	}
}

// addFloor adds that 0 <= x - y * (floor x y) < y, if x is an integer and y a positive one.
func (a *attempt) addFloor(s *system, floor *term.Term) {
	x, y := floor.Args[0], floor.Args[1]
	if a.typesOf(x).Within(term.TypeInteger) && a.typesOf(y).Within(term.TypePositive) {
		remainder := term.Plus.Of(x, term.Minus.Of(term.Times.Of(y, floor)))
		s.add(a.polynomialOf(remainder), 1, false)
		s.addComparison(a.differenceOf(term.Less.Of(remainder, y)), true)
	}
}

// addLemmas adds the instances of the linear lemmas that unknown triggers, if their hypotheses can be proved.
func (a *attempt) addLemmas(s *system, unknown *term.Term) {
	a.inLemma = true
	for _, r := range a.entryOf(unknown.Fn).linear {
		bound, ok := term.Substitution{}.Match(r.left, unknown)
		if ok = ok && a.enabled(r.id); ok {
			bound, ok = a.relieve(r, bound)
		}
		if ok {
			atom, positive := bound.Apply(r.right).Atom()
			s.addComparison(a.differenceOf(atom), positive)
		}
	}
	a.inLemma = false
}

// impliedEquality returns a hypothesis (equal v t), where v is a variable, that follows from the bounds on v. It
// returns nil if there is none. The caller must have assumed all the goal's literals false.
func (a *attempt) impliedEquality() *term.Term {
	for i := range a.facts {
		f := a.facts[i]
		if f.term.Fn != term.Less {
			continue
		}
		// The fact says that d >= 0. Test whether d must be 0.
		d := *a.comparison(&a.facts[i])
		if f.says(true) {
			d = d.negated()
			d.constant = lisp.Add(d.constant, lisp.Negate(one))
		}
		left, right := d.sides()
		x, y := a.number(left), a.number(right)
		if (x.IsVar() && !y.Contains(x) || y.IsVar() && !x.Contains(y)) && !x.HasIf() && !y.HasIf() &&
			a.refutes(inequality{d, true}) && a.refutes(inequality{d.negated(), true}) {
			return term.Equal.Of(x, y)
		}
	}
	return nil
}
