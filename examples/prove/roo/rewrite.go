package roo

import "github.com/tarai/tarai/examples/prove/derivation"

// maxHistory limits the cells in all the steps of a draft. A draft that reaches it is not simplified further,
// which does not affect completeness.
const maxHistory = 1 << 20

func (d *draft) mayGrow() bool { return len(d.cells) < maxHistory && len(d.row) <= maxCells }

// rewrite demodulates the draft with the unit equations. It goes from the last cell to the first, so arguments
// are rewritten before the term that contains them, and everything after a rewritten subterm stays in normal
// form.
func (w *worker) rewrite() {
	if !w.equates {
		return
	}
	d := &w.draft
	for i := len(d.literals) - 1; i >= 0; i-- {
		for at := len(d.literals[i]) - 1; at > 0 && d.mayGrow() && w.desk.Spend(4); at-- {
			if d.literals[i][at].symbol.isVar() {
				continue
			}
			t := d.literals[i].at(at)
			if w.walk.generalizations(&w.rewriters, t.head(), t, func(p *posting) bool { return w.rewriteWith(p.position, i, at) }) {
				at += int(d.literals[i][at].size)
			}
		}
	}
}

// rewriteWith rewrites a subterm of the draft with one side of a unit equation, if the result makes the draft
// redundant. It reports whether it did.
func (w *worker) rewriteWith(rule position, literal, at int) bool {
	if rule.clause.Deleted() {
		return false
	}
	d, m := &w.draft, &w.matcher
	defer m.undo(0)
	l, flipped := d.literals[literal], rule.inRightSide()
	left, right := rule.atom().sides(flipped)
	result := binding{right, d.vars}
	m.reserve(d.vars + rule.clause.vars)
	if !m.match(left, d.vars, l.at(at)) || !rule.oriented && w.compareUnder(m, binding{l.at(at), 0}, result) != greater {
		return false
	}
	// If a whole side of a positive equation is a variant of the rule's left side, the rule must be the smaller
	// equation. Otherwise two equations could replace each other. This is the encompassment condition of Duarte
	// and Korovin.
	if l.head() == w.equals && (at == 1 || at == l.sideAt(true)) && m.renames(0) {
		if _, other := l.sides(at != 1); w.compareUnder(m, binding{other, 0}, result) != greater {
			return false
		}
	}
	d.begin(m)
	d.addRewritten(d.literals, 0, literal, at, result)
	return d.advance(derivation.Demodulation, link{rule.clause.step, int32(literal), int32(at), 0, flipped})
}

// BackRewrite replaces the kept clauses that a new unit clause rewrites or shortens.
func (w *worker) BackRewrite(unit *clause) {
	w.eachRewriter(unit, func(rule position) {
		w.walk.instances(&w.subterms, rule.term().head(), rule.term(), func(p *posting) {
			if p.clause != unit && !p.clause.Deleted() {
				if w.draft.load(p.clause); w.draft.mayGrow() && w.rewriteWith(rule, int(p.literal), int(p.at)) {
					w.found = append(w.found, p.clause)
				}
			}
		})
	})
	l := unit.literals[0]
	for _, flipped := range w.orientations(l) {
		w.walk.instances(&w.literals, l.head().complement(), w.orient(l, flipped), func(p *posting) {
			if !p.clause.Deleted() {
				w.found = append(w.found, p.clause)
			}
		})
	}
	for _, c := range w.found {
		if !c.Deleted() && w.desk.Spend(len(c.step.row)) {
			w.resimplify(c)
		}
	}
	w.found = w.found[:0]
}

// resimplify replaces c if it can be simplified. Each step makes c smaller in a well-founded order, and uses a
// unit clause that is smaller than c. So two clauses that are simplified at the same time cannot each justify
// deleting the other.
func (w *worker) resimplify(c *clause) {
	d := &w.draft
	d.load(c)
	d.exempt = true
	w.desk.BeginTest()
	w.rewrite()
	w.deleteLiterals()
	if len(d.steps) > 0 && w.desk.Replace(c) {
		w.test()
	}
}
