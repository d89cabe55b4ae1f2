// Package sat is a small DPLL solver: unit propagation and backtracking, with no clause learning. It shows how
// to parallelize a search whose tree is irregular and whose state is changed in place.
//
// search.go finds the leftmost model or any model, and count.go counts the models. Both files have the serial
// search next to the parallel ones. solver.go has the state, with the methods Mark, Undo and Clone that
// specmv.Backtrack needs.
package sat

import "slices"

// A Literal is twice the index of a variable, counted from zero, plus one if the variable is negated.
type Literal int32

// Not returns the opposite literal.
func (l Literal) Not() Literal { return l ^ 1 }

// Number returns l as DIMACS writes it: variables count from one, and a negated one is negative.
func (l Literal) Number() int { return (int(l)/2 + 1) * (1 - 2*int(l&1)) }

// A Formula is a conjunction of clauses. It is immutable, so workers can share it. Clauses of three literals are
// the most common. They are stored separately, because they can be examined without a loop.
type Formula struct {
	triples [][3]Literal
	// partners holds, for each literal, the other two literals of every triple that contains it.
	partners [][][2]Literal

	others [][]Literal // the clauses that are not triples
	// occurrences holds, for each literal, the clauses in others that contain it. It is nil if others is empty.
	occurrences [][][]Literal

	forced  []Literal // the literals that unit propagation assigns before any choice
	refuted bool      // that propagation found a conflict, or a clause is empty
}

// newFormula builds a formula from clauses, which it keeps and modifies. It removes repeated literals, and
// clauses that are always true.
func newFormula(variables int, clauses [][]Literal) *Formula {
	f := &Formula{partners: make([][][2]Literal, 2*variables)}
	inClause := make([]bool, 2*variables)
	for _, c := range clauses {
		alwaysTrue := false
		c = slices.DeleteFunc(c, func(l Literal) (repeated bool) {
			repeated, inClause[l] = inClause[l], true
			alwaysTrue = alwaysTrue || inClause[l.Not()]
			return repeated
		})
		for _, l := range c {
			inClause[l] = false
		}
		if !alwaysTrue {
			f.add(c)
		}
	}
	s := NewSolver(f, nil)
	for _, c := range f.others {
		if len(c) == 0 || len(c) == 1 && s.values[c[0]] != isTrue && (s.values[c[0]] == isFalse || !s.Assume(c[0])) {
			// Return a formula with no clauses, so that every search ends at once.
			return &Formula{partners: make([][][2]Literal, 2*variables), refuted: true}
		}
	}
	f.forced = s.Model()
	return f
}

func (f *Formula) add(c []Literal) {
	if len(c) == 3 {
		f.triples = append(f.triples, [3]Literal(c))
		for i, l := range c {
			f.partners[l] = append(f.partners[l], [2]Literal{c[(i+1)%3], c[(i+2)%3]})
		}
		return
	}
	if f.others = append(f.others, c); f.occurrences == nil {
		f.occurrences = make([][][]Literal, len(f.partners))
	}
	for _, l := range c {
		f.occurrences[l] = append(f.occurrences[l], c)
	}
}

// Variables returns how many variables f has.
func (f *Formula) Variables() int { return len(f.partners) / 2 }

// A Model lists true literals, in the order in which the search assigned them.
// The variables that it leaves out may have either value.
type Model []Literal

// SatisfiedBy reports whether m is consistent and makes some literal of every clause true.
func (f *Formula) SatisfiedBy(m Model) bool {
	holds := make([]bool, len(f.partners))
	for _, l := range m {
		if holds[l] = true; holds[l.Not()] {
			return false
		}
	}
	fails := func(c []Literal) bool { return !slices.ContainsFunc(c, func(l Literal) bool { return holds[l] }) }
	return !f.refuted && !slices.ContainsFunc(f.others, fails) && !slices.ContainsFunc(f.triples, func(c [3]Literal) bool { return fails(c[:]) })
}
