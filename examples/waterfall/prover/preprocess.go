package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// preprocess applies only the rules and definitions that ACL2 calls abbreviations. ACL2 starts every proof so. It
// seldom matters, but a newer rule or an equality may otherwise change a term before an abbreviation has had its turn.
func (a *attempt) preprocess() []plan {
	g := a.goal
	var c Clause
	for _, literal := range g.Clause {
		c = append(c, a.withoutAbbreviations(literal, nil))
	}
	if a.checkSize(c); c.equal(g.Clause) {
		g.Reason = "no step applies"
		return nil
	} else if !a.assumeEachFalse(c) {
		return []plan{{step: "preprocess"}}
	}
	plans := a.single("preprocess", c)
	plans[0].subgoals[0].preprocesses = false
	return plans
}

func (a *attempt) withoutAbbreviations(t *term.Term, s term.Substitution) *term.Term {
	e := a.entryOf(t.Fn)
	if a.spend(1); t.Fn == nil || e.role == roleHide || e.role == roleSyntax {
		return s.Apply(t)
	}
	args := make([]*term.Term, 0, 8)
	for _, arg := range t.Args {
		args = append(args, a.withoutAbbreviations(arg, s))
	}
	t = a.terms.Of(t.Fn, args...)
	right, s := a.abbreviationOf(e, t)
	if right == nil {
		return t
	}
	a.enter()
	t = a.withoutAbbreviations(right, s)
	a.nesting--
	return t
}

// abbreviationOf returns a term that equals call under a substitution, and that has no if and no more occurrences of
// variables than the pattern from which it comes. It returns nil if no enabled rule or definition gives one.
func (a *attempt) abbreviationOf(e *entry, call *term.Term) (*term.Term, term.Substitution) {
	variables := func(t *term.Term) int {
		var w weight
		w.add(t)
		return w.vars
	}
	for _, r := range slices.Backward(e.rewrites) {
		if a.spend(1); len(r.hyps)+len(r.stops) > 0 || r.relation != 0 || r.recursion != nil || r.right.HasIf() ||
			!a.enabled(r.id) {
			continue
		}
		if s, ok := match(nil, r.left, call); ok && variables(r.right) <= variables(r.left) {
			return r.right, s
		}
	}
	if e.body != nil && e.recursion == nil && a.enabled(e.definitionID) && !e.body.HasIf() &&
		e.body.Size() < maxRuleSize && variables(e.body) <= len(call.Args) {
		return e.body, term.Pairs(call.Fn.Formals, call.Args)
	}
	return nil, nil
}
