package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// A row is an inequality, stored as a coefficient for each unknown followed by the constant.
type row struct {
	cells  []lisp.Value
	strict bool
}

// infeasible reports true if Fourier–Motzkin elimination shows that s has no solution. It may report false for a
// system that has no solution in integers, and it gives up if there are too many rows.
func (a *attempt) infeasible(s *system) bool {
	const maxRows = 256
	n := len(s.unknowns)
	a.cells = a.cells[:0]
	rows, next := a.rows[0][:0], a.rows[1][:0]
	defer func() { a.rows = [2][]row{rows, next} }()
	for _, q := range s.known {
		r := a.newRow(n, q.strict)
		for _, m := range q.monomials {
			r.cells[slices.IndexFunc(s.unknowns, m.term.Equal)] = lisp.Multiply(m.coefficient, lisp.Int(q.sign))
		}
		r.cells[n] = lisp.Multiply(q.constant, lisp.Int(q.sign))
		if !keepRow(&rows, r, s.integer) {
			return true
		}
	}
	for len(rows) > 0 {
		u, made := cheapestUnknown(rows, n)
		if made+len(rows) > maxRows {
			return false
		}
		next = next[:0]
		for _, above := range rows {
			if above.cells[u].Sign() == 0 {
				next = append(next, above)
			}
			for _, below := range rows {
				if above.cells[u].Sign() <= 0 || below.cells[u].Sign() >= 0 {
					continue
				}
				r, p, q := a.newRow(n, above.strict || below.strict), lisp.Negate(below.cells[u]), above.cells[u]
				a.spend(p.Size() + q.Size())
				for i := range r.cells {
					r.cells[i] = lisp.Add(lisp.Multiply(p, above.cells[i]), lisp.Multiply(q, below.cells[i]))
				}
				if !keepRow(&next, r, s.integer) {
					return true
				}
			}
		}
		rows, next = next, rows
	}
	return false
}

func (a *attempt) newRow(unknowns int, strict bool) row {
	a.spend(1)
	start := len(a.cells)
	a.cells = append(a.cells, make([]lisp.Value, unknowns+1)...)
	return row{a.cells[start:], strict}
}

// keepRow tightens r and adds it to rows, unless r is redundant. It reports false if r is a contradiction.
func keepRow(rows *[]row, r row, integer []bool) bool {
	n := len(r.cells) - 1
	var divisor lisp.Value
	whole := true
	for i, c := range r.cells[:n] {
		if c.Sign() != 0 {
			divisor, whole = lisp.GCD(divisor, c), whole && integer[i]
		}
	}
	if whole && r.strict {
		r.cells[n], r.strict = lisp.Add(r.cells[n], lisp.Int(-1)), false
	}
	if divisor.Sign() == 0 {
		return r.cells[n].Sign() >= 0
	}
	if !whole { // the constant may be rounded down only if all the unknowns are integers
		divisor = lisp.GCD(divisor, r.cells[n])
	}
	for i := 0; i <= n && divisor != one; i++ {
		r.cells[i] = lisp.Floor(r.cells[i], divisor)
	}
	for i, other := range *rows {
		if slices.Equal(other.cells[:n], r.cells[:n]) {
			if c := lisp.Compare(r.cells[n], other.cells[n]); c < 0 || c == 0 && r.strict {
				(*rows)[i] = r
			}
			return true
		}
	}
	*rows = append(*rows, r)
	return true
}

// cheapestUnknown returns the unknown whose elimination makes the fewest rows, and how many.
func cheapestUnknown(rows []row, n int) (best, made int) {
	best = -1
	for u := range n {
		var signs [3]int
		for _, r := range rows {
			signs[r.cells[u].Sign()+1]++
		}
		if cost := signs[0] * signs[2]; signs[1] < len(rows) && (best < 0 || cost < made) {
			best, made = u, cost
		}
	}
	return best, made
}
