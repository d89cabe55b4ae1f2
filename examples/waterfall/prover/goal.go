package prover

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A Clause is true if any of its literals is. A hypothesis is a negated literal.
type Clause []*term.Term

// Term returns c as an implication.
func (c Clause) Term() *term.Term {
	if len(c) < 2 {
		return c.disjunction()
	}
	var hyps []*term.Term
	for _, literal := range c[:len(c)-1] {
		hyps = append(hyps, term.Negate(literal))
	}
	return term.Implies(term.And(hyps...), c[len(c)-1])
}

func (c Clause) disjunction() *term.Term {
	return term.Nest(c, term.Nil, func(a, b *term.Term) *term.Term { return term.If.Of(a, term.T, b) })
}

func (c Clause) equal(other Clause) bool { return slices.EqualFunc(c, other, (*term.Term).Equal) }

func (c Clause) contains(t *term.Term) bool {
	return slices.ContainsFunc(c, func(literal *term.Term) bool { return literal.Contains(t) })
}

func (c Clause) without(i int) Clause { return slices.Concat(c[:i], c[i+1:]) }

// subterms yields all the terms in c.
func (c Clause) subterms(yield func(*term.Term) bool) {
	for _, literal := range c {
		for t := range literal.Subterms {
			if !yield(t) {
				return
			}
		}
	}
}

// clauseOf turns the implications at the top of t into hypotheses.
func clauseOf(t *term.Term) (c Clause) {
	for t.Fn == term.If && t.Args[2] == term.T {
		for _, hyp := range conjuncts(t.Args[0]) {
			c = append(c, term.Negate(hyp))
		}
		t = term.And(conjuncts(t.Args[1])...)
	}
	return append(c, t)
}

func conjuncts(t *term.Term) []*term.Term { return appendConjuncts(nil, t) }

func appendConjuncts(ts []*term.Term, t *term.Term) []*term.Term {
	switch {
	case t == term.T:
		return ts
	case t.Fn == term.If && t.Args[2] == term.Nil:
		return appendConjuncts(appendConjuncts(ts, t.Args[0]), t.Args[1])
	}
	return append(ts, t)
}

// A Goal is a clause to prove and, afterwards, a node of the proof.
type Goal struct {
	Clause   Clause
	Step     string  // what was done to it
	Subgoals []*Goal // if the world keeps proofs; none is to the right of one that failed
	Reason   string  // why no step applied

	parent   *Goal
	hint     *term.Term // what to induct on at once
	fresh    bool       // it is the theorem, and simplifying that was not enough
	simplest bool       // simplification can do no more with it
	history
}

// history is what a goal hands on to its subgoals, so that steps do not undo each other.
type history struct {
	mayInduct                  bool
	depth, inductions, choices int
	expand, keep               term.Set // the calls that an induction was about: in its conclusion, and in its hypotheses
	eliminated                 term.Set // variables that stand for a car or cdr
}

func (g *Goal) child(c Clause) *Goal {
	child := &Goal{Clause: c, parent: g, history: g.history}
	child.depth++
	return child
}

// checkpoint returns the goal that best shows why a proof ended at g: the first under one
// induction that could not be simplified. Those below it are only guesses at what to try.
func (g *Goal) checkpoint() *Goal {
	best := g
	for p := g; p != nil; p = p.parent {
		if p.simplest && p.inductions == min(g.inductions, 1) {
			best = p
		}
	}
	return best
}

// record notes the plan that proved g, or that failed at culprit.
func (w *World) record(g *Goal, p plan, culprit *Goal) {
	for culprit != nil && culprit.parent != g {
		culprit = culprit.parent
	}
	if culprit != nil {
		p.subgoals = p.subgoals[:slices.Index(p.subgoals, culprit)+1]
	}
	g.Step = p.step
	if w.KeepProofs {
		g.Subgoals = p.subgoals
	}
}

// freshVar returns a variable that is named after like, and adds it to used.
func freshVar(like string, used *term.Set) *term.Term {
	for n := 1; ; n++ {
		if v := term.Var(strings.TrimRight(like, "0123456789") + strconv.Itoa(n)); !used.Has(v) {
			*used = append(*used, v)
			return v
		}
	}
}
