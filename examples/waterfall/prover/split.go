package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// split returns clauses without ifs whose conjunction, given the facts, is equivalent to the clause literals.
// After maxCases clauses, it leaves the remaining ifs for the subgoals to split.
func (a *attempt) split(literals Clause) []Clause {
	s := splitter{attempt: a}
	s.add(nil, literals)
	return s.cases
}

const maxCases = 128

type splitter struct {
	*attempt
	cases []Clause
}

// add adds the cases of the clause that consists of done and pending. The literals in done are finished, and are
// assumed false.
func (s *splitter) add(done, pending Clause) {
	mark := len(s.facts)
	defer func() { s.facts = s.facts[:mark] }()
	for ; len(pending) > 0; pending = pending[1:] {
		literal := pending[0]
		switch truth, known := s.truthOf(literal); {
		case known && truth:
			return
		case known:
			continue
		case literal.HasIf() && len(s.cases) < maxCases:
			s.addIf(done, literal, pending[1:])
			return
		case !s.assume(literal, false):
			return
		}
		atom, positive := literal.Atom()
		if !positive {
			atom = s.terms.Negate(atom)
		}
		done = append(done, atom)
	}
	if !slices.ContainsFunc(s.cases, func(c Clause) bool { return subsumes(c, done) }) {
		s.cases = append(s.cases, slices.Clone(done))
	}
}

func subsumes(c, longer Clause) bool {
	return !slices.ContainsFunc(c, func(literal *term.Term) bool { return !term.Set(longer).Has(literal) })
}

func (s *splitter) addIf(done Clause, literal *term.Term, rest Clause) {
	s.spend(literal.Size())
	atom, positive := literal.Atom()
	test, yes, no := branches(s.terms, s.liftIf(atom), positive)
	with := func(literals ...*term.Term) { s.add(done, append(literals, rest...)) }
	switch truth, known := s.truthOf(test); {
	case known && truth:
		with(yes)
	case known:
		with(no)
	case no == term.Nil:
		with(test)
		with(yes)
	case yes == term.Nil:
		with(s.terms.Negate(test))
		with(no)
	case yes == term.T:
		with(test, no)
	default:
		with(s.terms.Negate(test), yes)
		with(test, no)
	}
}

// liftIf returns t with its outermost, leftmost if at the top.
func (a *attempt) liftIf(t *term.Term) *term.Term {
	inner := t
	for inner.Fn != term.If {
		inner = inner.Args[slices.IndexFunc(inner.Args, (*term.Term).HasIf)]
	}
	if inner == t {
		return t
	}
	branch := func(i int) *term.Term { return a.terms.Apply(term.Substitution{{Old: inner, New: inner.Args[i]}}, t) }
	return a.terms.Of(term.If, inner.Args[0], branch(1), branch(2))
}
