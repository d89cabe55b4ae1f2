package roo

import "github.com/tarai/tarai/examples/prove/derivation"

// paramodulateAt paramodulates from and into an eligible literal of the given clause.
func (w *worker) paramodulateAt(c *clause, literal int32) {
	w.eachFrom(c, literal, func(from position) {
		w.walk.unifiable(&w.into.root, from.term(), 0, func(into *posting) bool {
			if into.clause.Turn() <= c.Turn() && !into.clause.Deleted() {
				w.paramodulate(from, into.position)
			}
			return c.Deleted()
		})
	})
	w.eachInto(c, literal, func(into position) {
		w.walk.unifiable(&w.from.root, into.term(), 0, func(from *posting) bool {
			if from.clause.Turn() < c.Turn() && !from.clause.Deleted() {
				w.paramodulate(from.position, into)
			}
			return c.Deleted()
		})
	})
}

// paramodulate replaces the subterm into with the other side of the equation from, if the two unify.
func (w *worker) paramodulate(from, into position) {
	base := into.clause.vars
	w.unifier.reserve(base + from.clause.vars)
	if !w.unifier.unify(into.term(), 0, from.term(), base) {
		return
	}
	if w.mayBeGreater(from, base) && w.mayBeGreater(into, 0) {
		flipped := from.inRightSide()
		_, right := from.atom().sides(flipped)
		d := w.begin(into.clause)
		d.addRewritten(into.clause.literals, 0, int(into.literal), int(into.at), binding{right, base})
		d.addExcept(from.clause.literals, base, int(from.literal))
		w.conclude(derivation.Paramodulation, link{from.clause.step, into.literal, into.at, from.literal, flipped})
	}
	w.unifier.undo(0)
}

// mayBeGreater reports whether the side of the equation that contains p can still be the greater side, under the
// unifier.
func (w *worker) mayBeGreater(p position, base int) bool {
	if p.oriented {
		return true
	}
	side, other := p.atom().sides(p.inRightSide())
	o := w.compareUnder(&w.unifier, binding{side, base}, binding{other, base})
	return o == greater || o == incomparable
}

// resolveEquation applies equality resolution: it unifies the sides of a negated equation, and drops the
// literal.
func (w *worker) resolveEquation(c *clause, literal int32) {
	if left, right := c.literals[literal].sides(false); w.unifier.unify(left, 0, right, 0) {
		w.begin(c).addExcept(c.literals, 0, int(literal))
		w.conclude(derivation.EqualityResolution, link{target: literal})
		w.unifier.undo(0)
	}
}

// factorEquation applies equality factoring: it unifies a side of a positive equation with each side of the
// clause's other positive equations.
func (w *worker) factorEquation(c *clause, literal int32) {
	w.eachSide(c, literal, func(p position) {
		s, t := p.atom().sides(p.inRightSide())
		for j, other := range c.literals {
			if j == int(literal) || other.head() != w.equals {
				continue
			}
			for _, flipped := range bothWays {
				u, v := other.sides(flipped)
				if w.unifier.unify(s, 0, u, 0) && w.mayBeGreater(p, 0) {
					d := w.begin(c)
					d.addExcept(c.literals[:literal], 0, -1)
					d.add(w.equation(w.equals.complement(), t, v), 0)
					d.addExcept(c.literals[literal+1:], 0, -1)
					w.conclude(derivation.EqualityFactoring, link{target: literal, at: p.at, literal: int32(j), flipped: flipped})
				}
				w.unifier.undo(0)
			}
		}
	})
}
