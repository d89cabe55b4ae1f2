package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// Hints are advice on how to prove a conjecture. The zero Hints give none.
type Hints struct {
	Use []*term.Term // theorems to assume, already instantiated; the prover trusts them
	By  *term.Term   // a theorem of which the goal is an instance; the prover trusts it

	Theory      *Theory    // replaces the world's theory
	Induct      *term.Term // suggests the induction to start with; term.T leaves the choice to the prover
	Expand      []Expansion
	Cases       []*term.Term
	DoNot       []string // ACL2's names of steps, such as "generalize" and "eliminate-destructors"
	DoNotInduct bool
	HandsOff    []*term.Function // their calls are not rewritten
	Restrict    []Restriction
	Nonlinear   bool

	// Later has the hints for subgoals, in the book's order. ACL2's names for subgoals mean nothing here, so these
	// are tried on goals that simplification cannot change.
	Later []Hints

	unrolls bool // open even the calls that onlyCounts and staysClosed put off
}

// An Expansion asks for a call to be opened wherever it occurs.
type Expansion struct {
	Call *term.Term
	Free []*term.Term // the variables of Call that match any term
	With string       // the name of a :definition or :rewrite rule to use in place of the definition, or ""
}

// A Restriction limits a rule to the instances that extend one of the substitutions.
type Restriction struct {
	Name      string
	Instances []term.Substitution
}

// substituted returns h with s applied to its terms, so that they keep up with a goal to which s is applied.
func (h *Hints) substituted(s term.Substitution) *Hints {
	if len(h.Expand)+len(h.Later)+len(h.Use)+len(h.Cases) == 0 {
		return h
	}
	h = new(*h)
	h.Use, h.Cases = s.ApplyAll(h.Use), s.ApplyAll(h.Cases)
	h.Expand, h.Later = slices.Clone(h.Expand), slices.Clone(h.Later)
	for i := range h.Later {
		h.Later[i] = *h.Later[i].substituted(s)
	}
	for i, x := range h.Expand {
		if !slices.ContainsFunc(s, func(p term.Pair) bool { return term.Set(x.Free).Has(p.Old) }) {
			h.Expand[i].Call = s.Apply(x.Call)
		}
	}
	return h
}

// allows reports whether the hints allow the step that has the given name in ACL2.
func (a *attempt) allows(step string) bool { return !slices.Contains(a.goal.hints.DoNot, step) }

// prepared returns h with its terms in the simplifier's form, and with By as one more theorem to use.
func (w *World) prepared(h Hints, goal Clause) *Hints {
	each := func(ts []*term.Term) (results []*term.Term) {
		for _, t := range ts {
			results = append(results, w.unabbreviated(t))
		}
		return results
	}
	h.Use, h.Cases, h.Expand, h.Later = each(h.Use), each(h.Cases), slices.Clone(h.Expand), slices.Clone(h.Later)
	if h.By != nil {
		h.By = w.unabbreviated(h.By)
		_, conclusion := implicationOf(h.By)
		s, ok := match(nil, conclusion, goal[len(goal)-1])
		if !ok {
			s = nil
		}
		h.Use = append(h.Use, s.Apply(h.By))
	}
	for i, x := range h.Expand {
		h.Expand[i].Call = withConstantsFirst(w.unabbreviated(x.Call))
	}
	for i, later := range h.Later {
		h.Later[i] = *w.prepared(later, goal)
	}
	return &h
}

// advise gives g the hints h. Its induction, or else its theorems and cases, will be g's first step.
func (g *Goal) advise(h *Hints) *Goal {
	g.hints, g.hint, g.isAdvised = h, h.Induct, true
	g.mayInduct = g.mayInduct || h.Induct != nil
	switch {
	case len(h.Use)+len(h.Cases) == 0:
	case h.Induct == nil:
		g.unapplied = h
	default:
		g.hints = new(*h)
		g.hints.Later = slices.Concat([]Hints{{Use: h.Use, Cases: h.Cases}}, h.Later)
	}
	return g
}

// applyHints is the step that assumes the theorems of a hint, and splits into its cases.
func (a *attempt) applyHints() []plan {
	g, h := a.goal, a.goal.unapplied
	if h.By != nil && subsumesInstance(clauseOf(h.By), g.Clause) {
		return []plan{{step: "by the hinted theorem"}}
	}
	var c Clause
	for _, theorem := range h.Use {
		if subsumes(clauseOf(theorem), g.Clause) {
			return []plan{{step: "by the hinted theorem"}}
		}
		c = append(c, term.Negate(theorem))
	}
	subgoals := g.cases(append(c, g.Clause...), h.Cases...)
	for _, sub := range subgoals {
		sub.unapplied, sub.isNewCase = nil, len(h.Cases) > 0
	}
	return []plan{{"apply hints", subgoals}}
}

// laterPlans returns a plan for each of the hints for subgoals, and one for all of them together. Most of them do not
// suit the goal, so they may not lead to an induction unless they ask for one. The last plan opens the calls that
// the simplifier has put off.
func (a *attempt) laterPlans() (plans []plan) {
	const maxSingles, maxNested = 12, 3
	g := a.goal
	all := g.hints.Later
	var merged Hints
	for i, later := range all[:min(len(all), maxSingles)] {
		var rest []Hints
		if len(all) <= maxNested {
			rest = all[i+1:]
		}
		plans = append(plans, g.tryHints(tryLaterHint, later, rest))
		merged.Use, merged.Expand = term.Set(merged.Use).With(later.Use...), append(merged.Expand, later.Expand...)
		if merged.Theory == nil {
			merged.Theory = later.Theory
		}
	}
	if len(all) > maxNested && len(merged.Use) <= maxSingles {
		plans = append(plans, g.tryHints(tryLaterHint, merged, nil))
	}
	if a.mayUnroll {
		g.startGuessing()
		plans = append(plans, g.tryHints("open more calls", Hints{unrolls: true}, all))
	}
	return plans
}

// plansForNewCase returns a plan to go on as usual, and then one for each hint for a subgoal that has a theory or an
// expansion. Such a hint may be about a case of an induction, and come too late once that has been simplified.
func (g *Goal) plansForNewCase() (plans []plan) {
	const few = 4
	all := g.hints.Later
	for i, later := range all[:min(len(all), few)] {
		if later.Theory != nil || later.Expand != nil {
			plans = append(plans, g.tryHints(tryLaterHint, later, all[i+1:]))
		}
	}
	if plans == nil {
		return nil
	}
	g.hasLaterPlans = true
	return append([]plan{{subgoals: []*Goal{g.child(g.Clause)}}}, plans...)
}

const tryLaterHint = "try a hint for a subgoal"

// tryHints returns a plan to prove g by the hints later, and rest for its subgoals. It inducts only if those say so.
func (g *Goal) tryHints(step string, later Hints, rest []Hints) plan {
	sub := g.child(g.Clause)
	sub.mayInduct = false
	return plan{step, []*Goal{sub.advise(g.hints.overriddenBy(later, rest))}}
}

// inductionAfterHint returns a plan that follows the first hint for a subgoal, and may then induct. It is worth trying
// only if the book has few such hints, and only on the first goal that simplification cannot change.
func (g *Goal) inductionAfterHint() []plan {
	const few = 2
	all := g.hints.Later
	if !g.mayInduct || len(all) == 0 || len(all) > few || all[0].Induct != nil || g.inductions > 1 {
		return nil
	}
	for p := g.parent; p != nil && p.inductions == g.inductions; p = p.parent {
		if p.stable {
			return nil
		}
	}
	return []plan{{tryLaterHint, []*Goal{g.child(g.Clause).advise(g.hints.overriddenBy(all[0], all[1:]))}}}
}

// overriddenBy returns the hints of a subgoal that has the hints later, and rest for its own subgoals.
func (h *Hints) overriddenBy(later Hints, rest []Hints) *Hints {
	if later.Theory == nil {
		later.Theory = h.Theory
	}
	later.Expand, later.HandsOff = slices.Concat(later.Expand, h.Expand), slices.Concat(later.HandsOff, h.HandsOff)
	later.Restrict, later.DoNot = slices.Concat(later.Restrict, h.Restrict), slices.Concat(later.DoNot, h.DoNot)
	later.Nonlinear, later.unrolls, later.Later = later.Nonlinear || h.Nonlinear, later.unrolls || h.unrolls, rest
	return &later
}
