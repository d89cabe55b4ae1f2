package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// fertilize substitutes with a hypothesis that is an equality or other equivalence, usually an induction
// hypothesis. It then drops the hypothesis, which leaves a more general goal.
func (a *attempt) fertilize() []plan {
	g := a.goal
	for i, literal := range g.Clause {
		equality, positive := literal.Atom()
		if positive || !a.isEquivalence(equality.Fn) {
			continue
		}
		options := a.fertilized(g.Clause.without(i), equality)
		k := slices.IndexFunc(options, func(c Clause) bool { return !a.isFalse(c) })
		if k < 0 {
			continue // the equality is still needed
		}
		plans := a.single("fertilize with "+equality.Brief(), options[k])
		if len(g.hints.Use) > 0 && !g.mayInduct { // a hinted equality may be meant either way, and trying is quick
			for _, c := range options[k+1:] {
				plans = append(plans, a.single(plans[0].step, c)...)
			}
		}
		return plans
	}
	return nil
}

// fertilized returns the clauses that result from substituting one side of equality for the other in c, best
// first.
func (a *attempt) fertilized(c Clause, equality *term.Term) (options []Clause) {
	// Prefer to eliminate the side with the more recently defined function.
	sides := []int{0, 1}
	if newestRank(equality.Args[1]) > newestRank(equality.Args[0]) {
		sides = []int{1, 0}
	}
	for _, side := range sides {
		old, replacement := equality.Args[side], equality.Args[1-side]
		if old.IsConst() || !c.contains(old) || replacement.Contains(old) && c.contains(replacement) {
			continue
		}
		if reintroduces(replacement, c) { // the simplifier has already used the equality in the other direction
			options = append(options, c)
		}
		// Cross-fertilization substitutes only in the corresponding side of an equality in the conclusion.
		crossed, all := slices.Clone(c), slices.Clone(c)
		for i, literal := range c {
			a.spend(literal.Size())
			all[i] = a.replaceUnder(literal, old, replacement, equality.Fn)
			if a.isEquivalence(literal.Fn) && all[i].Fn == literal.Fn &&
				literal.Args[0].Contains(old) && literal.Args[1].Contains(old) {
				args := slices.Clone(literal.Args)
				args[side] = all[i].Args[side]
				crossed[i] = literal.With(args...)
			}
		}
		if !crossed.equal(c) {
			options = append(options, crossed)
		}
		if !all.equal(c) {
			options = append(options, all)
		}
	}
	return options
}

// reintroduces reports whether t calls a defined function that c does not call, except in hypotheses that are
// equalities.
func reintroduces(t *term.Term, c Clause) bool {
	c = slices.DeleteFunc(slices.Clone(c), func(literal *term.Term) bool {
		return literal.Fn == term.Not && literal.Args[0].Fn == term.Equal
	})
	for u := range t.Subterms {
		if u.Fn != nil && u.Fn.Body != nil &&
			!slices.ContainsFunc(c, func(literal *term.Term) bool { return literal.Calls(u.Fn) }) {
			return true
		}
	}
	return false
}

func newestRank(t *term.Term) (rank int) {
	for u := range t.Subterms {
		if u.Fn != nil {
			rank = max(rank, u.Fn.Rank)
		}
	}
	return rank
}
