package prover

import (
	"math/bits"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// columns is a set of the unknowns of a system, with one bit for each.
type columns uint64

// first returns the set of the first unknown of cs.
func (cs columns) first() columns { return cs & -cs }

func (cs columns) index() int { return bits.TrailingZeros64(uint64(cs)) }

// A row is a constraint with integer coefficients.
type row struct {
	coefficients       []lisp.Value // those that are not 0, in the order of their unknowns
	positive, negative columns      // the unknowns, by the signs of their coefficients
	constant           lisp.Value
	relation           relation // never notZero
	isSuspect          bool     // a contradiction must come from at least one such row
}

func (r *row) unknowns() columns { return r.positive | r.negative }

// coefficient returns the coefficient of the one unknown in u.
func (r *row) coefficient(u columns) lisp.Value {
	if r.unknowns()&u == 0 {
		return lisp.Value{}
	}
	return r.coefficients[bits.OnesCount64(uint64(r.unknowns()&(u-1)))]
}

// A matrix is the state of one elimination. An attempt reuses it, to avoid allocation.
type matrix struct {
	cells      []lisp.Value // the memory of the rows' coefficients
	known      []row        // the system's own constraints
	knownCells int          // how many of the cells those take
	rows, next []row
	integers   columns
	work       int
}

// infeasible reports true if Fourier–Motzkin elimination shows that s.known has no solution. It may report false for
// a system that has no solution in integers, and it gives up if there are too many rows.
func (a *attempt) infeasible(s *system) bool {
	m := &a.matrix
	*m = matrix{cells: m.cells[:0], known: m.known[:0], rows: m.rows, next: m.next[:0]}
	for i, u := range s.unknowns {
		if u.types.Within(term.TypeInteger) {
			m.integers |= 1 << i
		}
	}
	for _, c := range s.known {
		if !m.addConstraint(s, c) {
			return true
		}
	}
	for _, r := range m.next {
		r.isSuspect = false
		m.known = append(m.known, r)
	}
	m.knownCells = len(m.cells)
	return a.eliminatesAway()
}

// infeasibleWith reports whether c contradicts s. The last call of infeasible must have been on s, and reported false.
func (a *attempt) infeasibleWith(s *system, c constraint) bool {
	m := &a.matrix
	m.cells, m.next = m.cells[:m.knownCells], append(m.next[:0], m.known...)
	return !m.addConstraint(s, c) || a.eliminatesAway()
}

// eliminatesAway reports whether eliminating the unknowns of the next rows leads to a contradiction.
func (a *attempt) eliminatesAway() bool {
	const maxRows = 400
	m := &a.matrix
	for feasible := true; ; {
		a.spend(m.work + len(m.next))
		m.rows, m.next, m.work = m.next, m.rows[:0], 0
		if !feasible || !m.dropUnbounded() {
			return !feasible
		}
		if i := slices.IndexFunc(m.rows, func(r row) bool { return r.relation == equalsZero }); i >= 0 {
			feasible = m.substitute(&m.rows[i])
		} else if u := m.bestUnknown(maxRows - len(m.rows)); u != 0 {
			feasible = m.eliminate(u)
		}
	}
}

// put gives r, which must be the newest row, a coefficient for u, which must come after its other unknowns.
func (m *matrix) put(r *row, u columns, coefficient lisp.Value) {
	switch coefficient.Sign() {
	case 0:
		return
	case 1:
		r.positive |= u
	default:
		r.negative |= u
	}
	m.cells = append(m.cells, coefficient)
	r.coefficients = m.cells[len(m.cells)-len(r.coefficients)-1:]
	m.work += coefficient.Size() / 4
}

// addConstraint adds c to m.next. Like the other methods that add rows, it reports false at a contradiction.
func (m *matrix) addConstraint(s *system, c constraint) bool {
	var unknowns columns
	var places [maxUnknowns]uint8 // for each unknown, the index of its monomial
	scale := one
	for i, n := range c.monomials {
		k := s.index(n.term)
		unknowns, places[k] = unknowns|1<<k, uint8(i)
		if !n.coefficient.IsInteger() {
			scale = lisp.Multiply(scale, lisp.Multiply(scale, n.coefficient).Denominator())
		}
	}
	r := row{constant: lisp.Multiply(c.constant, scale), relation: c.relation, isSuspect: true}
	for ; unknowns != 0; unknowns &^= unknowns.first() {
		m.put(&r, unknowns.first(), lisp.Multiply(c.monomials[places[unknowns.index()]].coefficient, scale))
	}
	return m.keep(r)
}

// addSum adds p times x plus q times y to m.next.
func (m *matrix) addSum(p lisp.Value, x *row, q lisp.Value, y *row, relation relation) bool {
	sum := func(a, b lisp.Value) lisp.Value { return lisp.Add(lisp.Multiply(p, a), lisp.Multiply(q, b)) }
	r := row{constant: sum(x.constant, y.constant), relation: relation, isSuspect: x.isSuspect || y.isSuspect}
	for rest := x.unknowns() | y.unknowns(); rest != 0; rest &^= rest.first() {
		m.put(&r, rest.first(), sum(x.coefficient(rest.first()), y.coefficient(rest.first())))
	}
	return m.keep(r)
}

// dropUnbounded drops the rows with an unknown that has no lower bound or no upper bound, since that unknown can always
// satisfy them. It reports whether a suspect row is left.
func (m *matrix) dropUnbounded() bool {
	for {
		var lower, upper columns
		hasSuspect := false
		for i := range m.rows {
			r := &m.rows[i]
			if lower, upper = lower|r.positive, upper|r.negative; r.relation == equalsZero {
				lower, upper = lower|r.negative, upper|r.positive
			}
			hasSuspect = hasSuspect || r.isSuspect
		}
		if lower == upper || !hasSuspect {
			return hasSuspect
		}
		m.rows = slices.DeleteFunc(m.rows, func(r row) bool { return r.unknowns()&(lower^upper) != 0 })
	}
}

// substitute uses an equation among the rows to remove one unknown from the other rows.
func (m *matrix) substitute(equation *row) bool {
	// To keep what is known about integers, prefer an unknown that need not be one, and then a coefficient of 1.
	u := (equation.unknowns() &^ m.integers).first()
	for rest := equation.unknowns(); u == 0 && rest != 0; rest &^= rest.first() {
		if isUnit(equation.coefficient(rest.first())) {
			u = rest.first()
		}
	}
	if u == 0 {
		u = equation.unknowns().first()
	}
	sign := lisp.Int(int64(equation.coefficient(u).Sign()))
	for i := range m.rows {
		switch r := &m.rows[i]; {
		case r == equation:
		case r.unknowns()&u == 0:
			m.next = append(m.next, *r)
		default:
			p, q := lisp.Multiply(sign, equation.coefficient(u)), lisp.Negate(lisp.Multiply(sign, r.coefficient(u)))
			if !m.addSum(p, r, q, equation, r.relation) {
				return false
			}
		}
	}
	return true
}

func isUnit(v lisp.Value) bool { return v == one || v == minusOne }

// eliminate combines each lower bound on the unknown u with each upper bound.
func (m *matrix) eliminate(u columns) bool {
	for i := range m.rows {
		lower := &m.rows[i]
		if lower.unknowns()&u == 0 {
			m.next = append(m.next, *lower)
		}
		for k := 0; k < len(m.rows) && lower.positive&u != 0; k++ {
			if upper := &m.rows[k]; upper.negative&u != 0 && !m.addSum(lisp.Negate(upper.coefficient(u)), lower,
				lower.coefficient(u), upper, max(lower.relation, upper.relation)) {
				return false
			}
		}
	}
	return true
}

// isWhole reports whether r says something only of integers, so that its constant can be rounded.
func (m *matrix) isWhole(r *row) bool {
	return r.unknowns()&^m.integers == 0 && r.constant.IsRational()
}

// keep tightens r and adds it to m.next, unless r is redundant, or has a coefficient that is too slow to divide.
func (m *matrix) keep(r row) bool {
	const maxBits = 1 << 15
	m.work += 2 + len(r.coefficients)/4 + len(m.next)/32
	if len(r.coefficients) == 0 {
		sign := r.constant.Sign()
		return sign > 0 && r.relation != equalsZero || sign == 0 && r.relation != aboveZero
	}
	if slices.ContainsFunc(r.coefficients, func(c lisp.Value) bool { return c.Size() > maxBits }) {
		return true
	}
	switch divisor := r.reduce(); {
	case !m.isWhole(&r) || r.relation == equalsZero:
		if r.constant = lisp.Divide(r.constant, divisor); m.isWhole(&r) && !r.constant.IsInteger() {
			return false
		}
	case r.relation == aboveZero && r.constant.IsInteger():
		r.constant, r.relation = lisp.Floor(lisp.Add(r.constant, minusOne), divisor), atLeastZero
	default:
		r.constant, r.relation = lisp.Floor(r.constant, divisor), atLeastZero
	}
	for i := 0; i < len(m.next) && r.relation != equalsZero; i++ {
		if other := &m.next[i]; other.positive == r.positive && other.negative == r.negative &&
			other.relation != equalsZero && slices.EqualFunc(other.coefficients, r.coefficients, lisp.Value.Equal) {
			if c := lisp.Compare(r.constant, other.constant); c < 0 || c == 0 && r.relation > other.relation {
				*other = r
			}
			return true
		}
	}
	m.next = append(m.next, r)
	return true
}

// reduce divides the coefficients of r, but not its constant, by their greatest common divisor, and returns that.
func (r *row) reduce() (divisor lisp.Value) {
	for _, c := range r.coefficients {
		if divisor = lisp.GCD(divisor, c); divisor == one {
			return one
		}
	}
	for i, c := range r.coefficients {
		r.coefficients[i] = lisp.Floor(c, divisor)
	}
	return divisor
}

// bestUnknown returns the unknown to eliminate, or none if each would make more than limit rows. Eliminating an integer
// forgets that it is one, unless all its lower bounds or all its upper bounds are integers too. So such an unknown
// goes last. Otherwise, the best unknown is the one that makes the fewest rows.
func (m *matrix) bestUnknown(limit int) (best columns) {
	var lowers, uppers [maxUnknowns]int
	var all, roughLower, roughUpper columns
	for i := range m.rows {
		r := &m.rows[i]
		all |= r.unknowns()
		rest, rough := r.unknowns(), columns(0)
		for _, c := range r.coefficients {
			u := rest.first()
			if rest &^= u; r.positive&u != 0 {
				lowers[u.index()]++
			} else {
				uppers[u.index()]++
			}
			if !isUnit(c) || !m.isWhole(r) {
				rough |= u
			}
		}
		roughLower, roughUpper = roughLower|rough&r.positive, roughUpper|rough&r.negative
	}
	const roughness = 24 // how many more rows it is worth making to keep what is known about integers
	for least := 0; all != 0; all &^= all.first() {
		u := all.first()
		cost := lowers[u.index()] * uppers[u.index()]
		if cost > limit {
			continue
		} else if u&m.integers&roughLower&roughUpper != 0 {
			cost += roughness
		}
		if best == 0 || cost < least {
			best, least = u, cost
		}
	}
	return best
}
