package sat

import "slices"

// The values of a literal; an open literal is an unassigned one. The numbers are chosen so that the sum of a
// triple's values shows how many of its literals are open, and whether one is true.
const (
	open    = 0
	isFalse = 1
	isTrue  = 4
)

// When Choose scores a variable, a clause with two open literals weighs five times as much as a longer one. A
// satisfied clause weighs nothing.
const shortWeight, longWeight = 5, 1

// tripleWeights gives the weight of a triple by the sum of its values.
var tripleWeights = [3*isTrue + 1]int32{open: longWeight, isFalse: shortWeight}

// A Solver is the state of a search: a partial assignment to the variables of a formula. It belongs to one
// worker at a time.
type Solver struct {
	formula *Formula
	visit   func()
	values  []uint8   // indexed by literal
	trail   []Literal // the true literals, in the order in which they were assigned
	weights []int32   // indexed by literal; scratch space for Choose
}

// NewSolver returns a solver with the assignment that the unit clauses of f force. If visit is not nil, the
// solver and its clones call it at every node of the search.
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

// Assume makes the open literal l true, and propagates unit clauses. It reports false if that leads to a
// conflict. Each call is one node of the search.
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

// propagate assigns the remaining literal of each unsatisfied clause that has only one open literal. It reports
// false if an unsatisfied clause has none.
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

// openLiterals reports whether c is satisfied. If c is not, it returns the last open literal of c, and how many
// there are.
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

// Choose returns the literal to try first, or false if every clause is satisfied. It picks the variable that
// occurs most often in short clauses with both signs, and then the sign that satisfies more clauses.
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

// A Mark records an earlier state of a [Solver]. The mark's trail is a prefix of the solver's trail. The solver
// does not change that prefix until it backtracks past the mark.
type Mark struct {
	solver *Solver
	trail  []Literal
}

// Mark records the current assignment. It copies nothing, so it is cheap enough to call at every fork.
func (s *Solver) Mark() Mark { return Mark{s, s.trail} }

// Undo unassigns every literal that was assigned after m was made.
func (s *Solver) Undo(m Mark) {
	for _, l := range s.trail[len(m.trail):] {
		s.values[l], s.values[l.Not()] = open, open
	}
	s.trail = s.trail[:len(m.trail)]
}

// Clone returns a new solver with the marked assignment. It runs on another worker while the original solver
// keeps searching, so it replays the marked trail and never reads the original's values.
func (m Mark) Clone() *Solver { return newSolver(m.solver.formula, m.solver.visit, m.trail) }
