package roo

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
)

// A database is what the workers share. Only Keep and Activate write to it.
type database struct {
	*signature
	inputs []*term.Clause
	rules  Rules

	// These index the kept clauses.
	units     tree // the literal of each unit
	keys      tree // one literal of each longer clause, by which it is found as a subsumer
	literals  tree // every literal of each longer clause
	rewriters tree // the sides of positive unit equations that can be the greater
	subterms  tree // every subterm but variables, if there are equations to rewrite with

	// These index the eligible literals of the given clauses.
	atoms tree // those that are not equations
	from  tree // the sides of positive equations that can be the greater
	into  tree // the subterms but variables, except in the lesser side of an equation
}

func newDatabase(sig *signature, inputs []*term.Clause, rules Rules) *database {
	// A walk for unifiable terms ignores repeated variables, so it gains little from depth, and subterms are many.
	const shallow = 12
	db := &database{signature: sig, inputs: inputs, rules: rules}
	db.units.depth, db.keys.depth, db.literals.depth, db.rewriters.depth = maxDepth, maxDepth, maxDepth, maxDepth
	db.subterms.depth, db.atoms.depth, db.from.depth, db.into.depth = shallow, shallow, shallow, shallow
	return db
}

func (w *worker) file(t *tree, p place) {
	if w.desk.Spend(4 * t.depth) {
		w.desk.Charge(t.add(p, w.signature))
	}
}

// Keep indexes a clause for the tests. A unit may simplify others.
func (w *worker) Keep(c *clause) (rewrites bool) {
	for i, l := range c.literals {
		for at := 1; w.equates && at < len(l) && w.desk.Spend(1); at++ {
			if !l[at].symbol.isVar() {
				w.file(&w.subterms, place{clause: c, literal: int32(i), at: int32(at)})
			}
		}
	}
	if len(c.literals) == 1 {
		w.file(&w.units, place{clause: c})
		w.eachRewriter(c, func(p place) { w.file(&w.rewriters, p) })
		return true
	}
	w.file(&w.keys, place{clause: c, literal: int32(keyOf(c))})
	for i := range c.literals {
		w.file(&w.literals, place{clause: c, literal: int32(i)})
	}
	return false
}

// keyOf returns the literal of c that the fewest others are likely to be instances of.
func keyOf(c *clause) int {
	key, most := 0, 0
	for i, l := range c.literals {
		if n := functionsIn(l); n > most || n == most && l.head() > c.literals[key].head() {
			key, most = i, n
		}
	}
	return key
}

func functionsIn(t flat) (n int) {
	for _, c := range t {
		if !c.symbol.isVar() {
			n++
		}
	}
	return n
}

// Activate chooses the eligible literals of a given clause, and indexes them.
func (w *worker) Activate(c *clause) {
	c.eligible = w.eligible(c)
	for _, i := range c.eligible {
		if !w.isEquation(c.literals[i]) {
			w.file(&w.atoms, place{clause: c, literal: i})
		}
		w.eachFrom(c, i, func(p place) { w.file(&w.from, p) })
		w.eachInto(c, i, func(p place) { w.file(&w.into, p) })
	}
}

// eachSide calls visit on those sides of an equation that are the greater in some instance.
func (w *worker) eachSide(c *clause, literal int32, visit func(place)) {
	l := c.literals[literal]
	o := w.compare(l.sides(false))
	if o != less {
		visit(place{c, literal, int32(l.sideAt(false)), o == greater})
	}
	if o != greater {
		visit(place{c, literal, int32(l.sideAt(true)), o == less})
	}
}

// eachFrom calls visit on the sides of a literal from which to paramodulate.
func (w *worker) eachFrom(c *clause, literal int32, visit func(place)) {
	if c.literals[literal].head() == w.equals {
		w.eachSide(c, literal, visit)
	}
}

// eachInto calls visit on the subterms of a literal into which to paramodulate.
func (w *worker) eachInto(c *clause, literal int32, visit func(place)) {
	l := c.literals[literal]
	within := func(p place, end int32) {
		for ; p.at < end && w.desk.Spend(1); p.at++ {
			if !l[p.at].symbol.isVar() {
				visit(p)
			}
		}
	}
	switch {
	case !w.equates:
	case w.isEquation(l):
		w.eachSide(c, literal, func(side place) { within(side, side.at+l[side.at].size) })
	default:
		within(place{c, literal, 1, true}, int32(len(l)))
	}
}

// eachRewriter calls visit on the sides of a unit with which to rewrite: those that have all its variables.
func (w *worker) eachRewriter(c *clause, visit func(place)) {
	w.eachFrom(c, 0, func(p place) {
		left, right := p.atom().sides(p.inRightSide())
		unbound := func(r cell) bool { return r.symbol.isVar() && (!w.desk.Spend(len(left)) || !slices.Contains(left, r)) }
		if p.oriented || !left.head().isVar() && !slices.ContainsFunc(right, unbound) {
			visit(p)
		}
	})
}
