package roo

import (
	"slices"

	"github.com/tarai/tarai/examples/prove/derivation"
)

// removeDuplicates removes repeated literals from the draft, by editing its last step. It reports false if the
// draft is a tautology or the run has ended.
func (w *worker) removeDuplicates() bool {
	d := &w.draft
	for i := 0; i < len(d.literals); i++ {
		l := d.literals[i]
		if l.head() == w.equals && flat.equal(l.sides(false)) || !w.desk.Spend(1+i+len(l)) {
			return false
		}
		j := slices.IndexFunc(d.literals[:i], func(earlier flat) bool { return w.sameAtom(earlier, l) })
		if j < 0 {
			continue
		}
		if d.literals[j].head() != l.head() {
			return false
		}
		from := 0
		for _, earlier := range d.literals[:i] {
			from += len(earlier)
		}
		w.desk.Spend(len(d.row))
		d.setRow(slices.Delete(d.row, from, from+len(l)), d.vars)
		d.steps[len(d.steps)-1].row = d.row
		i--
	}
	return true
}

func (w *worker) sameAtom(a, b flat) bool {
	if len(a) != len(b) || a.head().id() != b.head().id() {
		return false
	}
	return a[1:].equal(b[1:]) || w.isEquation(a) && a[1:].equal(w.orient(b, true)[1:])
}

// deleteLiterals removes each literal of the draft that is t != t, or is the complement of an instance of a unit
// clause.
func (w *worker) deleteLiterals() {
	d := &w.draft
	for i := len(d.literals) - 1; i >= 0 && d.mayGrow(); i-- {
		l := d.literals[i]
		if l.head() == w.equals.complement() && flat.equal(l.sides(false)) {
			w.dropLiteral(i, derivation.EqualityResolution, link{})
			continue
		}
		if len(d.literals) == 1 {
			break // conflicts handles the last literal
		}
		for _, flipped := range w.orientations(l) {
			if unit := w.generalizingUnit(l.head().complement(), w.orient(l, flipped)); unit != nil {
				w.dropLiteral(i, derivation.UnitDeletion, link{premise: unit.step, flipped: flipped})
				break
			}
		}
	}
}

func (w *worker) dropLiteral(i int, rule derivation.Rule, reason link) {
	d := &w.draft
	w.matcher.reserve(d.vars)
	d.begin(&w.matcher)
	d.addExcept(d.literals, 0, i)
	reason.target = int32(i)
	d.advance(rule, reason)
}

// generalizingUnit returns a kept unit clause that generalizes l, with head in place of the first symbol of l.
// It returns nil if there is none.
func (w *worker) generalizingUnit(head symbol, l flat) (unit *clause) {
	w.walk.generalizations(&w.units, head, l, func(p *posting) bool {
		// If the literal is no longer than the tree is deep, the tree has already matched all of it.
		if !p.clause.Deleted() && (len(l) <= w.units.depth || w.covers(p.clause, l)) {
			unit = p.clause
		}
		return unit != nil
	})
	return unit
}

func (w *worker) covers(unit *clause, l flat) bool {
	if unit.vars == 0 && len(unit.literals[0]) != len(l) {
		return false
	}
	defer w.matcher.undo(0)
	w.matcher.reserve(unit.vars)
	return w.matcher.matchArgs(unit.literals[0], false, 0, l)
}

// conflicts ends the search, and reports true, if the draft is a unit clause that contradicts a kept unit clause
// or the reflexivity of equality.
func (w *worker) conflicts() bool {
	d, m := &w.draft, &w.matcher
	if len(d.literals) != 1 {
		return false
	}
	l := d.literals[0]
	refute := func(rule derivation.Rule, reason link) bool {
		m.undo(0)
		d.begin(m)
		if d.advance(rule, reason) {
			w.solve()
		}
		return true
	}
	m.reserve(d.vars)
	if l.head() == w.equals.complement() {
		if left, right := l.sides(false); m.unify(left, 0, right, 0) {
			return refute(derivation.EqualityResolution, link{})
		}
	}
	return slices.ContainsFunc(w.orientations(l), func(flipped bool) bool {
		return w.walk.unifiable(w.units.root.child(l.head().complement()), w.orient(l, flipped)[1:], 0, func(p *posting) bool {
			m.reserve(d.vars + p.clause.vars)
			return m.unifyArgs(l, 0, p.atom(), d.vars, flipped) &&
				refute(derivation.Resolution, link{premise: p.clause.step, flipped: flipped})
		})
	})
}
