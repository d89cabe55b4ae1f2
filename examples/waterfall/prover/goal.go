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

// A Goal is a clause to prove. After the proof, it is also a node of the proof tree.
type Goal struct {
	Clause   Clause
	Step     string  // the step that was applied
	Subgoals []*Goal // set if the world keeps proofs; a subgoal that failed is the last
	Reason   string  // why no step applied

	parent  *Goal
	hint    *term.Term // if not nil, the goal starts with the induction that this term suggests
	retried bool       // it is the original theorem, tried again because a proof without induction failed
	stable  bool       // simplification cannot change it

	hints     *Hints  // never nil; subgoals inherit them
	isAdvised bool    // it got new hints
	isNewCase bool    // it is a case of the first induction or of a :cases hint, and has not been simplified
	looping   []*rule // the rules that have been seen to loop; subgoals inherit them

	// If the parent split into cases before it had rewritten all its literals, resume is the index of the first of
	// those, and beforeSplit is the parent's clause.
	resume      int
	beforeSplit Clause

	// If nextHeuristic is not 0, the goal is its parent again, for the heuristics from that one on.
	nextHeuristic, plansLeft int
	// A goal that has laterPlans has itself again as one more plan, for the steps after simplification.
	hasLaterPlans, isPastLaterPlans bool
	history
	budget
}

// history is what subgoals inherit from a goal, so that steps do not undo each other.
type history struct {
	unapplied                  *Hints   // hints whose theorems and cases have yet to be applied
	forced                     term.Set // the forced hypotheses that have been split on
	isRenamedApart             bool     // a variable has been replaced with two since the last induction
	mayInduct                  bool
	preprocesses               bool // that is its first step after the hints
	depth, inductions, choices int
	// These are the calls that suggested the last induction, as they occur in its conclusion (expand) and in its
	// hypotheses (keep). The simplifier opens the first, and leaves the second alone.
	expand, keep term.Set
	eliminated   term.Set // variables that stand for a car or cdr
}

func (g *Goal) child(c Clause) *Goal {
	child := &Goal{Clause: c, parent: g, hints: g.hints, looping: g.looping, history: g.history}
	child.depth++
	return child
}

// checkpoint returns the goal that best shows why a proof failed at g. That is the topmost goal on the path to g
// that could not be simplified and is under one induction (or under none, if g is). The goals below it come from
// heuristic steps, and so say less about the theorem.
func (g *Goal) checkpoint() *Goal {
	best := g
	for p := g; p != nil; p = p.parent {
		if p.stable && p.inductions == min(g.inductions, 1) {
			best = p
		}
	}
	return best
}

// subgoalAbove returns the subgoal of g that is or leads to the given goal, or nil.
func (g *Goal) subgoalAbove(below *Goal) *Goal {
	for below != nil && below.parent != g {
		below = below.parent
	}
	return below
}

// record stores in g the plan that proved g or, if culprit is not nil, the plan that failed at culprit.
func (w *World) record(g *Goal, p plan, culprit *Goal) {
	switch culprit {
	case nil:
		g.plans = nil
	case g: // it has reached its limit, and how far its subgoals got depends on timing
		return
	default:
		p.subgoals = p.subgoals[:slices.Index(p.subgoals, g.subgoalAbove(culprit))+1]
	}
	if p.step == "" { // the plan only put off the other heuristics
		p = plan{p.subgoals[0].Step, p.subgoals[0].Subgoals}
	}
	g.Step = p.step
	if w.keepProofs {
		g.Subgoals = p.subgoals
	}
}

// freshVar returns a new variable whose name is based on like, and adds it to used.
func freshVar(like string, used *term.Set) *term.Term {
	for n := 1; ; n++ {
		if v := term.Var(strings.TrimRight(like, "0123456789") + strconv.Itoa(n)); !used.Has(v) {
			*used = append(*used, v)
			return v
		}
	}
}
