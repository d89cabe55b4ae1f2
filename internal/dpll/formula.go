// Package dpll is a small SAT solver for random 3-SAT. Benchmarks and tests use it as a typical
// search for the leftmost solution: its tree is irregular, and its state is changed in place.
package dpll

import "slices"

// clausesPer100Variables is the threshold at which half of all random 3-SAT formulas are
// satisfiable, and at which they are hardest.
const clausesPer100Variables = 426

// A Literal is twice the number of a variable, plus one if the variable is negated.
type Literal int32

// Not returns the opposite literal.
func (l Literal) Not() Literal { return l ^ 1 }

type clause [3]Literal

// A Formula is a conjunction of clauses of three literals. It never changes.
type Formula struct {
	clauses []clause
	// partners holds, for each literal, the other two literals of every clause that contains it.
	partners [][][2]Literal
}

// Random returns the formula at the threshold that seed selects. It needs at least three variables.
func Random(variables int, seed uint64) *Formula {
	f := &Formula{partners: make([][][2]Literal, 2*variables)}
	random := splitMix(seed)
	for len(f.clauses) < variables*clausesPer100Variables/100 {
		var c clause
		for i := range c {
			c[i] = Literal(random.next() % uint64(2*variables))
		}
		if c[0]/2 == c[1]/2 || c[0]/2 == c[2]/2 || c[1]/2 == c[2]/2 {
			continue
		}
		f.clauses = append(f.clauses, c)
		for i, l := range c {
			f.partners[l] = append(f.partners[l], [2]Literal{c[(i+1)%3], c[(i+2)%3]})
		}
	}
	return f
}

// Variables returns how many variables f has.
func (f *Formula) Variables() int { return len(f.partners) / 2 }

// An Instance is a satisfiable formula, with what the serial search makes of it.
type Instance struct {
	*Formula
	Seed  uint64
	Model Model // the leftmost solution
	Nodes int   // visited on the way to it
}

// Satisfiable returns the first count satisfiable formulas that [Random] gives from firstSeed on.
func Satisfiable(variables, count int, firstSeed uint64) []Instance {
	var instances []Instance
	for seed := firstSeed; len(instances) < count; seed++ {
		f, nodes := Random(variables, seed), 0
		if model, found := NewSolver(f, func() { nodes++ }).Serial(); found {
			instances = append(instances, Instance{f, seed, model, nodes})
		}
	}
	return instances
}

// A Model lists true literals, in the order in which the search assigned them.
type Model []Literal

// SatisfiedBy reports whether m is consistent and has a literal of every clause.
func (f *Formula) SatisfiedBy(m Model) bool {
	holds := func(l Literal) bool { return slices.Contains(m, l) && !slices.Contains(m, l.Not()) }
	return !slices.ContainsFunc(f.clauses, func(c clause) bool { return !slices.ContainsFunc(c[:], holds) })
}

// splitMix is the SplitMix64 generator, which a benchmark in another language can easily repeat.
type splitMix uint64

func (s *splitMix) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
