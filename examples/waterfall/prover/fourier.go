package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A row is a constraint, stored as an integer coefficient for each unknown, followed by the constant.
type row struct {
	cells    []lisp.Value
	relation relation // never notZero
}

// A matrix is the state of one elimination. An attempt reuses it, to avoid allocation.
type matrix struct {
	cells      []lisp.Value
	rows, next []row
	integer    []bool // for each unknown
}

// infeasible reports true if Fourier–Motzkin elimination shows that s.known has no solution. It may report false for
// a system that has no solution in integers, and it gives up if there are too many rows.
func (a *attempt) infeasible(s *system) bool {
	const maxRows = 400
	m := &a.matrix
	m.cells, m.next, m.integer = m.cells[:0], m.next[:0], m.integer[:0]
	for _, u := range s.unknowns {
		m.integer = append(m.integer, u.types.Within(term.TypeInteger))
	}
	for _, c := range s.known {
		if !m.keep(a.rowOf(s, c)) {
			return true
		}
	}
	for len(m.next) > 0 {
		m.rows, m.next = m.next, m.rows[:0]
		a.spend(len(m.rows))
		if i := slices.IndexFunc(m.rows, func(r row) bool { return r.relation == equalsZero }); i >= 0 {
			if !a.substitute(i) {
				return true
			}
			continue
		}
		u, made := m.cheapestUnknown()
		if made+len(m.rows) > maxRows {
			return false
		}
		if !a.eliminate(u) {
			return true
		}
	}
	return false
}

func (a *attempt) newRow(relation relation) row {
	m := &a.matrix
	a.spend(1 + len(m.integer)/4)
	start := len(m.cells)
	m.cells = append(m.cells, make([]lisp.Value, len(m.integer)+1)...)
	return row{m.cells[start:], relation}
}

func (a *attempt) rowOf(s *system, c constraint) row {
	r, scale := a.newRow(c.relation), one
	for _, m := range c.monomials {
		if !m.coefficient.IsInteger() {
			scale = lisp.Multiply(scale, lisp.Multiply(scale, m.coefficient).Denominator())
		}
	}
	for _, m := range c.monomials {
		r.cells[s.index(m.term)] = lisp.Multiply(m.coefficient, scale)
	}
	r.cells[len(s.unknowns)] = lisp.Multiply(c.constant, scale)
	return r
}

// combined returns p times x plus q times y.
func (a *attempt) combined(p lisp.Value, x row, q lisp.Value, y row, relation relation) row {
	r := a.newRow(relation)
	a.spend(p.Size() + q.Size())
	for i := range r.cells {
		if x.cells[i] != (lisp.Value{}) || y.cells[i] != (lisp.Value{}) {
			r.cells[i] = lisp.Add(lisp.Multiply(p, x.cells[i]), lisp.Multiply(q, y.cells[i]))
		}
	}
	return r
}

// substitute uses the equation in row i to remove one unknown from the other rows. It reports false if that gives a
// contradiction.
func (a *attempt) substitute(i int) bool {
	m := &a.matrix
	equation := m.rows[i]
	// To keep what is known about integers, prefer an unknown that need not be one, and then a coefficient of 1.
	u, best := 0, -1
	for k, c := range equation.cells[:len(m.integer)] {
		merit := 0
		if !m.integer[k] {
			merit = 2
		} else if c == one || c == minusOne {
			merit = 1
		}
		if c.Sign() != 0 && merit > best {
			u, best = k, merit
		}
	}
	sign := lisp.Int(int64(equation.cells[u].Sign()))
	for k, r := range m.rows {
		switch {
		case k == i:
		case r.cells[u].Sign() == 0:
			m.next = append(m.next, r)
		default:
			p, q := lisp.Multiply(sign, equation.cells[u]), lisp.Negate(lisp.Multiply(sign, r.cells[u]))
			if !m.keep(a.combined(p, r, q, equation, r.relation)) {
				return false
			}
		}
	}
	return true
}

// eliminate combines each lower bound on unknown u with each upper bound. It reports false if that gives a
// contradiction.
func (a *attempt) eliminate(u int) bool {
	m := &a.matrix
	for _, lower := range m.rows {
		sign := lower.cells[u].Sign()
		if sign == 0 {
			m.next = append(m.next, lower)
		}
		if sign <= 0 {
			continue
		}
		for _, upper := range m.rows {
			relation := max(lower.relation, upper.relation)
			if upper.cells[u].Sign() < 0 &&
				!m.keep(a.combined(lisp.Negate(upper.cells[u]), lower, lower.cells[u], upper, relation)) {
				return false
			}
		}
	}
	return true
}

// keep tightens r and adds it to m.next, unless r is redundant. It reports false if r is a contradiction.
func (m *matrix) keep(r row) bool {
	n := len(m.integer)
	var divisor lisp.Value
	constant := &r.cells[n]
	whole := constant.IsRational()
	for i, c := range r.cells[:n] {
		if c != (lisp.Value{}) {
			divisor, whole = lisp.GCD(divisor, c), whole && m.integer[i]
		}
	}
	if divisor.Sign() == 0 {
		sign := constant.Sign()
		return sign > 0 && r.relation != equalsZero || sign == 0 && r.relation != aboveZero
	}
	for i := 0; i <= n && divisor != one; i++ {
		if r.cells[i] != (lisp.Value{}) {
			r.cells[i] = lisp.Divide(r.cells[i], divisor)
		}
	}
	switch {
	case !whole:
	case r.relation == equalsZero && !constant.IsInteger():
		return false
	case r.relation == aboveZero && constant.IsInteger():
		*constant, r.relation = lisp.Add(*constant, minusOne), atLeastZero
	case !constant.IsInteger():
		*constant, r.relation = lisp.Floor(*constant, one), atLeastZero
	}
	for i, other := range m.next {
		if r.relation != equalsZero && other.relation != equalsZero && slices.Equal(other.cells[:n], r.cells[:n]) {
			if c := lisp.Compare(*constant, other.cells[n]); c < 0 || c == 0 && r.relation == aboveZero {
				m.next[i] = r
			}
			return true
		}
	}
	m.next = append(m.next, r)
	return true
}

// cheapestUnknown returns the unknown whose elimination makes the fewest rows, and how many.
func (m *matrix) cheapestUnknown() (best, made int) {
	best = -1
	for u := range m.integer {
		var signs [3]int
		for _, r := range m.rows {
			if r.cells[u] != (lisp.Value{}) {
				signs[r.cells[u].Sign()+1]++
			}
		}
		// Among equals, an integer goes last, so that its bounds can be tightened.
		cost := signs[0] * signs[2]
		if signs[0]+signs[2] > 0 && (best < 0 || cost < made || cost == made && m.integer[best] && !m.integer[u]) {
			best, made = u, cost
		}
	}
	return best, made
}
