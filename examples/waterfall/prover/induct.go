package prover

import (
	"cmp"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// induct is the last step. Each call of a recursive function on variables suggests an induction that follows the
// function's recursion. The inductions that suit the most calls come first.
func (a *attempt) induct() []plan { return a.inductOn(a.goal.Clause) }

func (a *attempt) inductAsHinted() []plan {
	var plans []plan
	if hint := a.goal.hint; hint == term.T {
		plans = a.induct()
	} else {
		plans = a.inductOn(Clause{hint})
	}
	if len(plans) == 0 {
		panic(givenUp("the hint suggests no induction: it needs a recursive function, called on variables"))
	}
	return plans[:1]
}

func (a *attempt) inductOn(source Clause) (plans []plan) {
	const maxSuggestions = 64
	var suggested []*scheme
	var seen term.Set
	for t := range source.subterms {
		if r := a.recursionOf(t.Fn); r != nil && len(suggested) < maxSuggestions && !seen.Has(t) {
			a.spend(len(seen))
			if seen = append(seen, t); r.suggests(t) {
				suggested = append(suggested, r.scheme(t))
			}
		}
	}
	var candidates []*scheme
	for _, s := range suggested {
		a.spend(len(suggested))
		candidates = append(candidates, s.mergedWith(suggested))
	}
	slices.SortStableFunc(candidates, func(s, t *scheme) int {
		return cmp.Or(s.flaws-t.flaws, len(t.calls)-len(s.calls), len(t.changed)-len(s.changed), len(t.cases)-len(s.cases))
	})
	for i, s := range candidates {
		if len(plans) < plansAfter[a.goal.choices] && !slices.ContainsFunc(candidates[:i], s.sameCases) {
			plans = append(plans, a.applyScheme(s))
		}
	}
	return plans
}

// applyScheme returns the plan of an induction, which has a subgoal for each case of s. Each subgoal assumes the
// goal's clause for smaller values.
func (a *attempt) applyScheme(s *scheme) plan {
	g := a.goal
	p := plan{step: "induct on " + s.calls[0].Brief()}
	for _, c := range s.cases {
		var clause Clause
		var keep term.Set
		for _, test := range c.tests {
			clause = append(clause, term.Negate(test))
		}
		for _, smaller := range c.hypotheses {
			clause = append(clause, term.Negate(smaller.Apply(g.Clause.disjunction())))
			keep = keep.With(slices.DeleteFunc(smaller.ApplyAll(s.calls), s.calls.Has)...)
		}
		sub := g.child(append(clause, g.Clause...))
		a.checkSize(sub.Clause)
		sub.history = history{mayInduct: true, depth: sub.depth, inductions: g.inductions + 1, expand: s.calls, keep: keep}
		p.subgoals = append(p.subgoals, sub)
	}
	return p
}
