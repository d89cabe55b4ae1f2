package roo

import (
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/derivation"
	"github.com/tarai/tarai/examples/prove/given"
)

// A worker is the given.Calculus of one of the pool's workers. It has the shared database, and its own scratch
// space.
type worker struct {
	_ given.Padding
	*database
	desk *given.Desk[*clause]
	walk walker

	// An inference keeps its bindings in unifier while its conclusion is tested, so the tests use matcher.
	unifier, matcher substitution

	draft          draft
	clash          clash
	queries        builder   // a stack of the queries of a hyperresolution
	trial          builder   // instances that are built only to be compared
	equationBuffer flat      // the result of the last call of equation
	surplus        []int     // for balance, indexed by variable; all zero between comparisons
	taken          []bool    // indexed by literal; all false between subsumption tests
	patterns       []flat    // the literals of the clause that may subsume
	attempts       int       // the matches left for the current subsumption test
	found          []*clause // the clauses that BackRewrite will try to simplify
	_              given.Padding
}

func newWorker(db *database, desk *given.Desk[*clause]) *worker {
	newSubstitution := func() substitution {
		return substitution{meter: &desk.Meter, lost: desk.Lost, trail: scratch[int]()}
	}
	return &worker{
		database: db, desk: desk, walk: walker{meter: &desk.Meter},
		unifier: newSubstitution(), matcher: newSubstitution(),
		draft:   draft{body: body{literals: scratch[flat]()}, steps: scratch[step](), links: scratch[link](), builder: newBuilder()},
		clash:   clash{links: scratch[link](), satellites: scratch[satellite]()},
		queries: newBuilder(), trial: newBuilder(), equationBuffer: scratch[cell](), patterns: scratch[flat](),
	}
}

// Seed offers the problem's clauses.
func (w *worker) Seed() {
	for _, c := range w.inputs {
		if !w.read(c) {
			return
		}
		w.desk.BeginTest()
		w.test()
	}
}

// read sets the draft to an input clause. It reports false if the run has ended.
func (w *worker) read(c *term.Clause) bool {
	d := &w.draft
	d.reset(nil, true)
	for _, l := range c.Literals {
		at := len(d.cells)
		if !w.flatten(l.Atom) {
			return false
		}
		if l.Negated {
			d.cells[at].symbol = d.cells[at].symbol.complement()
		}
	}
	d.steps = append(d.steps, step{row: d.cells, rule: derivation.Input, input: c})
	d.setRow(d.cells, c.Vars)
	return true
}

func (w *worker) flatten(t *term.Term) bool {
	head := ^symbol(t.Index)
	if !t.IsVar() {
		head = symbolOf(t.Symbol)
	}
	at := w.draft.open(head)
	for _, arg := range t.Args {
		if !w.flatten(arg) {
			return false
		}
	}
	w.draft.close(at)
	return w.desk.Spend(4)
}

// begin starts a conclusion under the unifier, which the caller then writes to the draft.
func (w *worker) begin(main *clause) *draft {
	w.draft.reset(main.step, false)
	w.draft.begin(&w.unifier)
	return &w.draft
}

// conclude simplifies and tests the conclusion that has been written to the draft.
func (w *worker) conclude(rule derivation.Rule, links ...link) {
	w.desk.Generated()
	if w.draft.advance(rule, links...) {
		w.test()
	} else if w.desk.Spend(0) {
		w.desk.Lost()
	}
}

// test simplifies the draft, and offers it unless it is redundant or too heavy.
func (w *worker) test() {
	d := &w.draft
	w.rewrite()
	if !w.removeDuplicates() {
		return
	}
	w.deleteLiterals()
	switch {
	case len(d.literals) == 0:
		w.solve()
	case !d.exempt && !w.desk.Fits(len(d.row)):
		w.conflicts() // Recheck does this for the clauses that are offered
	case w.subsumed():
		w.desk.Subsumed()
	default:
		c, bytes := d.save()
		w.desk.Offer(c, len(d.row), bytes)
	}
}

// Recheck is the writer's test of a candidate. If a newer clause simplifies the candidate, the simplified clause
// is tested and offered as a new candidate.
func (w *worker) Recheck(c *clause, since int) bool {
	d := &w.draft
	d.load(c)
	w.walk.since = int32(since)
	subsumed := w.subsumed()
	if !subsumed {
		w.rewrite()
		w.deleteLiterals()
	}
	w.walk.since = 0
	switch {
	case subsumed:
		w.desk.Subsumed()
		return false
	case len(d.steps) > 0:
		w.desk.BeginTest()
		w.test()
		return false
	}
	return !w.conflicts() && (c.exempt || w.desk.Fits(len(d.row)))
}

// solve ends the search with the draft, which is the empty clause.
func (w *worker) solve() {
	c, _ := w.draft.save()
	w.desk.Solve(c)
}

// orient returns literal, with its sides swapped if flipped is true. The result is valid until the next call of
// orient or equation.
func (w *worker) orient(literal flat, flipped bool) flat {
	if !flipped {
		return literal
	}
	left, right := literal.sides(true)
	return w.equation(literal.head(), left, right)
}

// equation builds the literal with this head and these sides. The result is valid until the next call.
func (w *worker) equation(head symbol, left, right flat) flat {
	w.equationBuffer = append(w.equationBuffer[:0], cell{head, int32(1 + len(left) + len(right))})
	w.equationBuffer = append(append(w.equationBuffer, left...), right...)
	return w.equationBuffer
}
