package dpll

import "slices"

// The value of a literal. The sum of a clause's values tells how many of its literals are open,
// and whether one is true.
const (
	open    = 0
	isFalse = 1
	isTrue  = 4
)

// clauseWeights gives the weight of a clause in the choice of a variable, by the sum of its values.
// A clause with two open literals counts for five with three, and a satisfied one for nothing.
var clauseWeights = [3*isTrue + 1]int32{open: 1, isFalse: 5}

// A Solver is a partial assignment to the variables of a formula, with the trail that undoes it.
type Solver struct {
	formula *Formula
	visit   func()
	values  []uint8 // by literal
	trail   []Literal
	weights []int32 // by literal; scratch space for Choose
}

// NewSolver returns the empty assignment for f. Unless visit is nil, the solver and its clones
// call it at every node of the search.
func NewSolver(f *Formula, visit func()) *Solver {
	literals := len(f.partners)
	return &Solver{f, visit, make([]uint8, literals), make([]Literal, 0, literals/2), make([]int32, literals)}
}

func (s *Solver) assign(l Literal) {
	s.values[l], s.values[l.Not()] = isTrue, isFalse
	s.trail = append(s.trail, l)
}

// Assume is one node of the search. It makes l true, propagates unit clauses, and reports whether
// that ended without a conflict.
func (s *Solver) Assume(l Literal) bool {
	if s.visit != nil {
		s.visit()
	}
	next := len(s.trail)
	for s.assign(l); next < len(s.trail); next++ {
		for _, rest := range s.formula.partners[s.trail[next].Not()] {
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
	}
	return true
}

// Choose returns the literal to try first, or false if every clause is satisfied. It takes the
// variable that occurs most in short clauses with both signs, and the sign that satisfies more.
func (s *Solver) Choose() (best Literal, ok bool) {
	clear(s.weights)
	values, weights, clauses := s.values, s.weights, s.formula.clauses
	for i := range clauses {
		a, b, c := clauses[i][0], clauses[i][1], clauses[i][2]
		weight := clauseWeights[values[a]+values[b]+values[c]]
		weights[a] += weight
		weights[b] += weight
		weights[c] += weight
	}
	var bestScore int32
	for l := Literal(0); int(l) < len(s.values); l += 2 {
		positive, negative := s.weights[l], s.weights[l.Not()]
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
func (m Mark) Clone() *Solver {
	s := NewSolver(m.solver.formula, m.solver.visit)
	for _, l := range m.trail {
		s.assign(l)
	}
	return s
}
