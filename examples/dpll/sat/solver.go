package sat

import "slices"

// The value of a literal. The sum of a triple's values tells how many of its literals are open,
// and whether one is true.
const (
	open    = 0
	isFalse = 1
	isTrue  = 4
)

// In the choice of a variable, a clause with two open literals counts for five with more, and a satisfied one for nothing.
const shortWeight, longWeight = 5, 1

// tripleWeights gives the weight of a triple by the sum of its values.
var tripleWeights = [3*isTrue + 1]int32{open: longWeight, isFalse: shortWeight}

// A Solver is a partial assignment to the variables of a formula, with the trail that undoes it.
type Solver struct {
	formula *Formula
	visit   func()
	values  []uint8 // by literal
	trail   []Literal
	weights []int32 // by literal; scratch space for Choose
}

// NewSolver returns the assignment that the unit clauses of f force. Unless visit is nil, the solver and
// its clones call it at every node of the search.
func NewSolver(f *Formula, visit func()) *Solver { return newSolver(f, visit, f.forced) }

func newSolver(f *Formula, visit func(), assigned []Literal) *Solver {
	literals := len(f.partners)
	s := &Solver{f, visit, make([]uint8, literals), make([]Literal, 0, literals/2), make([]int32, literals)}
	for _, l := range assigned {
		s.assign(l)
	}
	return s
}

func (s *Solver) assign(l Literal) {
	s.values[l], s.values[l.Not()] = isTrue, isFalse
	s.trail = append(s.trail, l)
}

// Assume is one node of the search. It makes the open literal l true, propagates unit clauses, and reports whether
// that ended without a conflict.
func (s *Solver) Assume(l Literal) bool {
	if s.visit != nil {
		s.visit()
	}
	next := len(s.trail)
	for s.assign(l); next < len(s.trail); next++ {
		falsified := s.trail[next].Not()
		for _, rest := range s.formula.partners[falsified] {
			switch a, b := s.values[rest[0]], s.values[rest[1]]; {
			case a+b == 2*isFalse:
				return false
			case a+b != isFalse:
			case a == open:
				s.assign(rest[0])
			default:
				s.assign(rest[1])
			}
		}
		if s.formula.occurrences != nil && !s.propagate(s.formula.occurrences[falsified]) {
			return false
		}
	}
	return true
}

// propagate satisfies each of the clauses that has one literal left, and reports false if one has none.
func (s *Solver) propagate(clauses [][]Literal) bool {
	for _, c := range clauses {
		switch last, n, satisfied := s.openLiterals(c); {
		case satisfied:
		case n == 0:
			return false
		case n == 1:
			s.assign(last)
		}
	}
	return true
}

// openLiterals counts those of a clause that is not satisfied, and returns the last.
func (s *Solver) openLiterals(c []Literal) (last Literal, n int, satisfied bool) {
	for _, l := range c {
		switch s.values[l] {
		case isTrue:
			return 0, 0, true
		case open:
			last, n = l, n+1
		}
	}
	return last, n, false
}

// Choose returns the literal to try first, or false if every clause is satisfied. It takes the
// variable that occurs most in short clauses with both signs, and the sign that satisfies more.
func (s *Solver) Choose() (best Literal, ok bool) {
	clear(s.weights)
	values, weights, clauses := s.values, s.weights, s.formula.triples
	for i := range clauses {
		a, b, c := clauses[i][0], clauses[i][1], clauses[i][2]
		weight := tripleWeights[values[a]+values[b]+values[c]]
		weights[a] += weight
		weights[b] += weight
		weights[c] += weight
	}
	for _, c := range s.formula.others {
		if _, n, satisfied := s.openLiterals(c); !satisfied {
			weight := int32(longWeight)
			if n == 2 {
				weight = shortWeight
			}
			for _, l := range c {
				weights[l] += weight
			}
		}
	}
	var bestScore int64
	for l := Literal(0); int(l) < len(s.values); l += 2 {
		positive, negative := int64(s.weights[l]), int64(s.weights[l.Not()])
		if score := positive*negative + positive + negative; s.values[l] == open && score > bestScore {
			best, bestScore = l, score
			if negative > positive {
				best = l.Not()
			}
		}
	}
	return best, bestScore > 0
}

// Model returns a copy of the assignment.
func (s *Solver) Model() Model { return slices.Clone(s.trail) }

// A Mark is an earlier state of a [Solver]. Its trail is a prefix of the solver's, which stays
// as it is until the solver backtracks past the mark.
type Mark struct {
	solver *Solver
	trail  []Literal
}

// Mark notes the assignment as it is now.
func (s *Solver) Mark() Mark { return Mark{s, s.trail} }

// Undo takes back all that was assigned since the mark.
func (s *Solver) Undo(m Mark) {
	for _, l := range s.trail[len(m.trail):] {
		s.values[l], s.values[l.Not()] = open, open
	}
	s.trail = s.trail[:len(m.trail)]
}

// Clone returns a new solver with the marked assignment.
func (m Mark) Clone() *Solver { return newSolver(m.solver.formula, m.solver.visit, m.trail) }
