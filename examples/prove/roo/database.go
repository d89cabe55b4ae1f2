package roo

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
)

// A database holds the indexes, which all workers share. Only Keep and Activate write to it.
type database struct {
	*signature
	inputs []*term.Clause
	rules  Rules

	// These index the kept clauses.
	units     tree // the literal of each unit clause
	keys      tree // one literal of each longer clause, used to find the clauses that subsume a new one
	literals  tree // every literal of each longer clause
	rewriters tree // the sides of positive unit equations that can be the greater side
	subterms  tree // every subterm that is not a variable, if the problem has positive equations

	// These index the eligible literals of the given clauses.
	atoms tree // the literals that are not equations
	from  tree // the sides of positive equations that can be the greater side
	into  tree // the subterms that are not variables, except in the lesser side of an equation
}

func newDatabase(sig *signature, inputs []*term.Clause, rules Rules) *database {
	// A search for unifiable terms ignores repeated variables, so it gains little from a deep tree. The tree of
	// subterms is shallow too, because there are so many.
	const shallow = 12
	db := &database{signature: sig, inputs: inputs, rules: rules}
	db.units.depth, db.keys.depth, db.literals.depth, db.rewriters.depth = maxDepth, maxDepth, maxDepth, maxDepth
	db.subterms.depth, db.atoms.depth, db.from.depth, db.into.depth = shallow, shallow, shallow, shallow
	return db
}

// addToIndex adds p to t, and charges for the memory.
func (w *worker) addToIndex(t *tree, p position) {
	if w.desk.Spend(4 * t.depth) {
		w.desk.Charge(t.add(p, w.signature))
	}
}

// Keep adds a clause to the indexes for subsumption and simplification. It reports true for a unit clause, which
// may simplify other clauses.
func (w *worker) Keep(c *clause) (rewrites bool) {
	for i, l := range c.literals {
		for at := 1; w.equates && at < len(l) && w.desk.Spend(1); at++ {
			if !l[at].symbol.isVar() {
				w.addToIndex(&w.subterms, position{clause: c, literal: int32(i), at: int32(at)})
			}
		}
	}
	if len(c.literals) == 1 {
		w.addToIndex(&w.units, position{clause: c})
		w.eachRewriter(c, func(p position) { w.addToIndex(&w.rewriters, p) })
		return true
	}
	w.addToIndex(&w.keys, position{clause: c, literal: int32(keyOf(c))})
	for i := range c.literals {
		w.addToIndex(&w.literals, position{clause: c, literal: int32(i)})
	}
	return false
}

// keyOf returns the index of the literal of c that is likely to have the fewest instances.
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
			w.addToIndex(&w.atoms, position{clause: c, literal: i})
		}
		w.eachFrom(c, i, func(p position) { w.addToIndex(&w.from, p) })
		w.eachInto(c, i, func(p position) { w.addToIndex(&w.into, p) })
	}
}

// eachSide calls visit on each side of an equation that may be the greater side in some instance.
func (w *worker) eachSide(c *clause, literal int32, visit func(position)) {
	l := c.literals[literal]
	o := w.compare(l.sides(false))
	if o != less {
		visit(position{c, literal, int32(l.sideAt(false)), o == greater})
	}
	if o != greater {
		visit(position{c, literal, int32(l.sideAt(true)), o == less})
	}
}

// eachFrom calls visit on the sides of a literal from which to paramodulate.
func (w *worker) eachFrom(c *clause, literal int32, visit func(position)) {
	if c.literals[literal].head() == w.equals {
		w.eachSide(c, literal, visit)
	}
}

// eachInto calls visit on the subterms of a literal into which to paramodulate.
func (w *worker) eachInto(c *clause, literal int32, visit func(position)) {
	l := c.literals[literal]
	within := func(p position, end int32) {
		for ; p.at < end && w.desk.Spend(1); p.at++ {
			if !l[p.at].symbol.isVar() {
				visit(p)
			}
		}
	}
	switch {
	case !w.equates:
	case w.isEquation(l):
		w.eachSide(c, literal, func(side position) { within(side, side.at+l[side.at].size) })
	default:
		within(position{c, literal, 1, true}, int32(len(l)))
	}
}

// eachRewriter calls visit on each side of a unit equation that can be the left side of a rewrite rule. Such a
// side contains all the variables of the equation.
func (w *worker) eachRewriter(c *clause, visit func(position)) {
	w.eachFrom(c, 0, func(p position) {
		left, right := p.atom().sides(p.inRightSide())
		unbound := func(r cell) bool { return r.symbol.isVar() && (!w.desk.Spend(len(left)) || !slices.Contains(left, r)) }
		if p.oriented || !left.head().isVar() && !slices.ContainsFunc(right, unbound) {
			visit(p)
		}
	})
}
