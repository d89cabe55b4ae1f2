package prover

import (
	"cmp"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// induct is the last step. Each call of a recursive function on variables suggests an induction that follows the
// function's recursion. The inductions that suit the most calls come first.
func (a *attempt) induct() []plan {
	c := a.goal.Clause
	if len(c) == 0 || a.goal.repeatsInduction() {
		return nil
	}
	return a.inductions(a.suggestions(false, append(Clause{c[len(c)-1]}, c[:len(c)-1]...)...), nil)
}

// inductOnTheorem returns the plans for a theorem that needs induction. Its simplified forms are seldom a good start,
// so the best induction on the theorem itself comes first. The exceptions are a conclusion that is blocked by a
// destructor, and a conjunction of implications, such as a proof of termination or of guards needs, whose parts have
// little to do with each other.
func (a *attempt) inductOnTheorem() []plan {
	g, plans := a.goal, a.induct()
	conclusion, place := g.Clause[len(g.Clause)-1], min(len(plans), 1)
	if parts := conjuncts(conclusion); a.isBlockedByDestructor(conclusion) ||
		len(parts) > 1 && slices.ContainsFunc(parts, func(t *term.Term) bool { return len(clauseOf(t)) > 1 }) {
		place = 0
	}
	plans = slices.Insert(plans, place, a.single("as it stands", g.Clause)...)
	return plans[:min(len(plans), plansAfter[g.choices])]
}

// isBlockedByDestructor reports whether the conclusion t suggests no induction, but might once its destructors have
// been eliminated.
func (a *attempt) isBlockedByDestructor(t *term.Term) bool {
	return (t.Calls(term.Cdr) || t.Calls(term.Car)) && a.suggestions(false, t) == nil
}

// inductAsHinted returns the induction that the goal's hint suggests, or else the prover's own choice.
func (a *attempt) inductAsHinted() []plan {
	const hintedPlans = 2
	own := a.suggestions(false, a.goal.Clause...)
	plans := a.inductions(a.suggestions(true, a.goal.hint), own)
	if plans == nil {
		return a.inductOnTheorem()
	}
	return plans[:min(len(plans), hintedPlans)]
}

// repeatsInduction reports whether g is an instance of a goal whose proof by induction led to g.
func (g *Goal) repeatsInduction() bool {
	for p := g; p.parent != nil; p = p.parent {
		if p.parent.inductions == p.inductions {
			continue
		}
		var s term.Substitution
		if slices.EqualFunc(p.parent.Clause, g.Clause, func(general, literal *term.Term) (ok bool) {
			s, ok = s.Match(general, literal)
			return ok && !slices.ContainsFunc(s, func(p term.Pair) bool { return !p.New.IsVar() })
		}) {
			return true
		}
	}
	return false
}

// suggestions returns the schemes that the calls in sources suggest. In a hint, even a function whose induction is
// disabled suggests one, and so does the body of a function that is not recursive.
func (a *attempt) suggestions(inHint bool, sources ...*term.Term) []*scheme {
	c := collector{attempt: a, inHint: inHint}
	for _, t := range sources {
		c.collect(t, 0)
	}
	return c.schemes
}

type collector struct {
	*attempt
	inHint  bool
	schemes []*scheme
}

// collect adds the schemes of the calls in source, which has come from depth :induction rules or definitions.
func (c *collector) collect(source *term.Term, depth int) {
	const maxSuggestions, maxDepth = 64, 3
	for t := range source.Subterms {
		if t.Fn == nil || len(c.schemes) >= maxSuggestions || depth > maxDepth {
			continue
		}
		c.spend(1 + len(c.schemes))
		e, before := c.entryOf(t.Fn), len(c.schemes)
		if i := slices.IndexFunc(c.schemes, func(s *scheme) bool { return s.calls.Has(t) }); i >= 0 {
			c.schemes[i].score += c.schemes[i].scoreOfCall
			continue
		}
		for _, r := range slices.Backward(e.inductions) {
			s, ok := term.Substitution{}.Match(r.left, t)
			if ok && c.enabled(r.id) && c.isPlausible(s.ApplyAll(r.hyps)) {
				c.collect(s.Apply(r.right), depth+1)
			}
		}
		for _, s := range c.schemes[before:] {
			s.calls = append(term.Set{t}, s.calls...)
		}
		switch r := e.recursion; {
		case r != nil && (c.inHint || depth > 0 || c.enabled(e.inductionID)) && r.suggests(t):
			c.schemes = append(c.schemes, r.scheme(t))
		case r == nil && c.inHint && len(c.schemes) == 0 && t.Fn.Body != nil:
			c.collect(term.Pairs(t.Fn.Formals, t.Args).Apply(t.Fn.Body), depth+1)
		}
	}
}

// isPlausible reports whether the goal's hypotheses plainly imply the conditions of an :induction rule.
func (c *collector) isPlausible(conditions []*term.Term) bool {
	if len(conditions) == 0 || !c.assumeFalse(c.goal.Clause) {
		return true
	}
	return !slices.ContainsFunc(conditions, func(condition *term.Term) bool {
		truth, known := c.truthOf(condition)
		return (!known || !truth) && (condition.Fn == nil || condition.Fn.Name != "synp")
	})
}

// inductions merges the suggested schemes, and returns the best as plans. A plan also opens those calls of the
// schemes in others that it suits as it is.
func (a *attempt) inductions(suggested, others []*scheme) (plans []plan) {
	var candidates []*scheme
	for _, s := range suggested {
		a.spend(len(suggested))
		candidates = append(candidates, s.mergedWith(suggested, false))
		isRival := func(t *scheme) bool { return s.changed.Meets(t.changed) && s.conflictsWith(t) }
		if slices.ContainsFunc(suggested, isRival) {
			candidates = append(candidates, s.mergedWith(suggested, true))
		}
	}
	slices.SortStableFunc(candidates, func(s, t *scheme) int {
		return cmp.Or(s.flaws-t.flaws, t.unusual-s.unusual, t.score-s.score, len(t.changed)-len(s.changed),
			t.ownChanges-s.ownChanges, len(t.cases)-len(s.cases))
	})
	for i, s := range candidates {
		if len(plans) == plansAfter[a.goal.choices] || slices.ContainsFunc(candidates[:i], s.sameCases) {
			continue
		}
		for _, other := range others {
			if larger := *s; larger.absorb(other) && larger.sameCases(s) {
				s.calls = slices.Clip(s.calls).With(other.calls...)
			}
		}
		plans = append(plans, a.applyScheme(s))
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
		sub.history = history{mayInduct: true, depth: sub.depth, inductions: g.inductions + 1}
		sub.isNewCase = g.inductions == 0
		calls := s.calls
		if len(c.hypotheses) == 0 {
			calls = slices.DeleteFunc(slices.Clone(calls), s.sometimesKeeps)
		}
		sub.expand, sub.keep = a.withNormalSums(calls), a.withNormalSums(keep)
		p.subgoals = append(p.subgoals, sub)
	}
	return p
}
