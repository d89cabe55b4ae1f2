package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// Linear arithmetic is sound for all of ACL2's numbers. Its < orders complex numbers by their real parts and then by
// their imaginary parts, and that order is preserved by addition, and by multiplication with a positive rational.

// A constraint compares a polynomial with 0.
type constraint struct {
	polynomial
	relation relation
}

type relation uint8

const (
	atLeastZero relation = iota
	aboveZero
	equalsZero
	notZero
)

// comparing returns the constraint that (< x y) is true or false, given x - y.
func comparing(difference polynomial, truth bool) constraint {
	if truth {
		return constraint{difference.negated(), aboveZero}
	}
	return constraint{difference, atLeastZero}
}

// A system is the linear facts that are relevant to some queries. Its unknowns are the terms of their monomials.
type system struct {
	unknowns []unknown
	known    []constraint
	nonzero  []polynomial
	pending  []int // the indices of the facts that share no unknown with the system so far
	gathered int   // how many unknowns have had their facts added
	lemmas   int   // how many lemmas lead from the query to the unknowns that are added now
}

type unknown struct {
	term   *term.Term
	types  term.Types // of its value as a number
	lemmas int        // how many lemmas lead from the query to it
}

// linearState is the part of an attempt that belongs to linear arithmetic.
type linearState struct {
	spareSystems []*system
	triggers     term.Set // the unknowns whose lemmas are having their hypotheses proved, outermost first
	instances    []instances
	matrix       matrix
}

const maxUnknowns = 48 // no more than there are bits in columns

// newSystem returns a system in which all the facts are pending. The caller should pass it to release.
func (a *attempt) newSystem() *system {
	var s *system
	if n := len(a.spareSystems); n > 0 {
		s, a.spareSystems = a.spareSystems[n-1], a.spareSystems[:n-1]
		*s = system{unknowns: s.unknowns[:0], known: s.known[:0], nonzero: s.nonzero[:0], pending: s.pending[:0]}
	} else {
		s = new(system)
	}
	for i := range a.facts {
		switch f := &a.facts[i]; {
		case f.difference != nil:
		case (f.term.Fn == term.Less || f.term.Fn == term.Equal && mayBeNumbers(f.term.Args)) &&
			(f.says(true) || f.says(false)):
			f.difference = new(a.differenceOf(f.term))
		case isArithmetic(f.term) && f.types.Within(term.TypeInteger):
			// The whole term becomes an unknown too, since an unknown can be known to be an integer.
			f.difference = new(a.polynomialOf(f.term))
			f.difference.addMonomial(minusOne, f.term)
		default:
			continue
		}
		s.pending = append(s.pending, i)
	}
	return s
}

func mayBeNumbers(ts []*term.Term) bool {
	return !slices.ContainsFunc(ts, func(t *term.Term) bool {
		return t.Fn == term.Cons || t.IsConst() && !t.Value.IsNumber()
	})
}

func (a *attempt) release(s *system) { a.spareSystems = append(a.spareSystems, s) }

// systemAbout returns a system with all that is known about the unknowns of p.
func (a *attempt) systemAbout(p polynomial) *system {
	s := a.newSystem()
	a.mention(s, p)
	a.gather(s)
	return s
}

// wholeSystem returns a system with all the facts.
func (a *attempt) wholeSystem() *system {
	s := a.newSystem()
	for _, i := range s.pending {
		a.addFact(s, a.facts[i])
	}
	s.pending = s.pending[:0]
	for _, f := range a.facts {
		if isNonlinear(f.term) && f.types.Within(term.TypeInteger) {
			a.mention(s, a.polynomialOf(f.term))
		}
	}
	a.gather(s)
	return s
}

// addFact adds to s what f, whose difference has been computed, says about numbers.
func (a *attempt) addFact(s *system, f fact) {
	c, truth := constraint{a.cancelled(*f.difference), equalsZero}, f.says(true)
	switch f.term.Fn {
	case term.Less:
		c = comparing(c.polynomial, truth)
	case term.Equal:
		x, y := a.typesOf(f.term.Args[0]), a.typesOf(f.term.Args[1])
		if x&term.TypeNumber == 0 || y&term.TypeNumber == 0 || !truth && !differAsNumbers(x, y) {
			return
		}
		if !truth {
			c.relation = notZero
		}
	}
	a.constrain(s, c)
}

// differAsNumbers reports whether different values of the types x and y still differ when non-numbers count as 0.
func differAsNumbers(x, y term.Types) bool {
	const nonzero = term.TypeNumber &^ term.TypeZero
	return (x | y).Within(term.TypeNumber) || x.Within(nonzero) || y.Within(nonzero)
}

// constrain adds c to s, unless it has a complex coefficient or too many new unknowns.
func (a *attempt) constrain(s *system, c constraint) {
	switch {
	case !a.mention(s, c.polynomial):
	case c.relation == notZero:
		s.nonzero = append(s.nonzero, c.polynomial)
	default:
		s.known = append(s.known, c)
	}
}

// mention adds the unknowns of p to s, and reports whether s can express p.
func (a *attempt) mention(s *system, p polynomial) bool {
	for _, m := range p.monomials {
		if !m.coefficient.IsRational() {
			return false
		}
		if s.index(m.term) >= 0 {
			continue
		}
		if len(s.unknowns) == maxUnknowns {
			return false
		}
		s.unknowns = append(s.unknowns, unknown{m.term, a.typesOf(m.term).Fixed(), s.lemmas})
	}
	return true
}

func (s *system) index(t *term.Term) int {
	for i := range s.unknowns {
		if s.unknowns[i].term.Equal(t) {
			return i
		}
	}
	return -1
}

// gather adds to s all that is known about its unknowns, and about the further unknowns that those facts
// mention.
func (a *attempt) gather(s *system) {
	for ; s.gathered < len(s.unknowns); s.gathered++ {
		u := s.unknowns[s.gathered]
		a.spend(1 + len(s.pending)/4)
		s.lemmas = 0
		s.pending = slices.DeleteFunc(s.pending, func(i int) bool {
			relevant := a.facts[i].difference.mentions(u.term)
			if relevant {
				a.addFact(s, a.facts[i])
			}
			return relevant
		})
		s.lemmas = u.lemmas
		a.addAxioms(s, u)
		a.addLemmas(s, u)
	}
}

// refutes reports whether c contradicts s.
func (a *attempt) refutes(s *system, c constraint) bool {
	if !a.mention(s, c.polynomial) {
		return false
	}
	mark := len(s.known)
	defer func() { s.known = s.known[:mark] }()
	s.known = append(s.known, c)
	return a.unsatisfiable(s)
}

// unsatisfiable is like infeasible, but also uses the polynomials that are not 0. If one of those cannot be
// positive, it is negative, and vice versa. It may add such constraints to s.
func (a *attempt) unsatisfiable(s *system) bool { return a.unsatisfiableBy(s, fewNonzero) }

const fewNonzero, manyNonzero = 24, 300

func (a *attempt) unsatisfiableBy(s *system, maxNonzero int) bool {
	if a.infeasible(s) {
		return true
	}
	open := append(make([]polynomial, 0, fewNonzero), s.nonzero[:min(len(s.nonzero), maxNonzero)]...)
	for i := 0; i < len(open); i++ {
		above, below := constraint{open[i], aboveZero}, constraint{open[i].negated(), aboveZero}
		switch canRise, canFall := !a.infeasibleWith(s, above), !a.infeasibleWith(s, below); {
		case canRise && canFall:
			continue
		case canRise:
			s.known = append(s.known, above)
		case canFall:
			s.known = append(s.known, below)
		default:
			return true
		}
		if a.infeasible(s) {
			return true
		}
		open, i = slices.Delete(open, i, i+1), -1
	}
	return false
}

// isZero reports whether s implies that p is 0.
func (a *attempt) isZero(s *system, p polynomial) bool {
	return a.refutes(s, constraint{p, aboveZero}) && a.refutes(s, constraint{p.negated(), aboveZero})
}

// contradictory reports whether linear arithmetic finds a contradiction among the facts.
func (a *attempt) contradictory() bool {
	s := a.wholeSystem()
	defer a.release(s)
	return a.unsatisfiableBy(s, manyNonzero) // a table may have a case for each integer in a range
}
