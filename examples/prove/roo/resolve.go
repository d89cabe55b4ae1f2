package roo

import (
	"github.com/tarai/tarai/examples/prove/derivation"
)

// A clash is a resolution in progress. Every selected literal of one clause, the nucleus, is to be resolved with
// an eligible literal of another clause, a satellite. With one selected literal this is binary resolution, and
// with more it is hyperresolution.
type clash struct {
	given      *clause
	nucleus    *clause // its variables are at base 0
	givenAt    int32   // the first literal of the nucleus that the given clause resolves; -1 if the given clause is the nucleus
	resolved   []bool  // indexed by literal of the nucleus; all false between clashes
	links      []link
	satellites []satellite
}

type satellite struct {
	clause *clause
	base   int
}

// Infer draws every conclusion whose latest premise is c.
func (w *worker) Infer(c *clause) {
	w.unifier.reserve(c.vars)
	w.clash.given = c
	for n, i := range c.eligible {
		if c.Deleted() || !w.desk.Spend(1) {
			return
		}
		switch l := c.literals[i]; {
		case l.head() == w.equals:
			w.factorEquation(c, i)
		case w.isEquation(l):
			w.resolveEquation(c, i)
		case !l.head().negated():
			w.factor(c, i, c.eligible[n+1:])
			w.asSatellite(c, i)
		case n == 0:
			w.beginClash(c, -1)
			w.extendClash(c.vars)
		}
		w.paramodulateAt(c, i)
	}
}

// factor unifies the positive literal i of c with each of the literals in others.
func (w *worker) factor(c *clause, i int32, others []int32) {
	for _, j := range others {
		if w.unifier.unify(c.literals[i], 0, c.literals[j], 0) {
			w.begin(c).addExcept(c.literals, 0, -1)
			w.conclude(derivation.Factoring, link{target: i, literal: j})
			w.unifier.undo(0)
		}
	}
}

// asSatellite resolves a positive literal of the given clause with each nucleus.
func (w *worker) asSatellite(c *clause, i int32) {
	l := c.literals[i]
	w.walk.unifiable(w.atoms.root.child(l.head().complement()), l[1:], 0, func(p *posting) bool {
		if p.clause.Turn() < c.Turn() && !p.clause.Deleted() {
			w.beginClash(p.clause, p.literal)
			w.join(p.literal, position{clause: c, literal: i}, p.clause.vars)
		}
		return c.Deleted()
	})
}

func (w *worker) beginClash(nucleus *clause, givenAt int32) {
	k := &w.clash
	k.nucleus, k.givenAt, k.resolved = nucleus, givenAt, atLeast(k.resolved, len(nucleus.literals))
}

// join resolves the literal target of the nucleus with p, whose variables it puts at base, and then continues
// with the remaining literals.
func (w *worker) join(target int32, p position, base int) {
	k, mark := &w.clash, w.unifier.mark()
	w.unifier.reserve(base + p.clause.vars)
	if !w.unifier.unifyArgs(k.nucleus.literals[target], 0, p.atom(), base, false) {
		return
	}
	n := len(k.links)
	k.links = append(k.links, link{premise: p.clause.step, target: target, literal: p.literal})
	k.satellites = append(k.satellites, satellite{p.clause, base})
	k.resolved[target] = true
	w.extendClash(base + p.clause.vars)
	k.links, k.satellites, k.resolved[target] = k.links[:n], k.satellites[:n], false
	w.unifier.undo(mark)
}

// extendClash tries each satellite for the next selected literal. The variables from base on are unused.
func (w *worker) extendClash(base int) {
	k := &w.clash
	if len(k.links) == len(k.nucleus.eligible) {
		w.finishClash()
		return
	}
	target := w.mostBound()
	// The given clause may be the satellite for several literals. To make each clash only once, it may not be
	// used for a literal before givenAt.
	latest := k.given.Turn()
	if target < k.givenAt {
		latest--
	}
	l, length := k.nucleus.literals[target], len(w.queries.cells)
	w.queries.begin(&w.unifier)
	w.queries.add(l, 0)
	query, ok := w.queries.end()
	if !ok || len(w.queries.cells) > maxHistory {
		w.queries.cutTo(length)
		query = l // the uninstantiated literal is a weaker filter, but still correct
	}
	w.walk.unifiable(w.atoms.root.child(l.head().complement()), query[1:], 0, func(p *posting) bool {
		if p.clause.Turn() <= latest && !p.clause.Deleted() {
			w.join(target, p.position, base)
		}
		return k.given.Deleted()
	})
	w.queries.cutTo(length)
}

// mostBound returns the unresolved selected literal with the fewest unbound variables, so that a hopeless clash
// fails early.
func (w *worker) mostBound() int32 {
	k := &w.clash
	best, fewest := int32(-1), 0
	for _, i := range k.nucleus.eligible {
		if k.resolved[i] {
			continue
		}
		l, unbound := k.nucleus.literals[i], 0
		w.desk.Spend(len(l))
		for _, c := range l {
			if c.symbol.isVar() && w.unifier.values[c.symbol.variable()].term == nil {
				unbound++
			}
		}
		if best < 0 || unbound < fewest {
			best, fewest = i, unbound
		}
	}
	return best
}

// finishClash draws the conclusion of a clash in which every selected literal is resolved.
func (w *worker) finishClash() {
	k := &w.clash
	d := w.begin(k.nucleus)
	for i, l := range k.nucleus.literals {
		if !k.resolved[i] {
			d.add(l, 0)
		}
	}
	for i, s := range k.satellites {
		d.addExcept(s.clause.literals, s.base, int(k.links[i].literal))
	}
	w.conclude(derivation.Resolution, k.links...)
}
