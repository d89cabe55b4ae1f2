package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// fertilize uses a hypothesis that is an equality, usually that of an induction, and throws
// it away, leaving a more general goal.
func (a *attempt) fertilize() []plan {
	g := a.goal
	for i, literal := range g.Clause {
		equality, positive := literal.Atom()
		if positive || equality.Fn != term.Equal {
			continue
		}
		options := fertilized(g.Clause.without(i), equality)
		k := slices.IndexFunc(options, func(c Clause) bool { return !a.isFalse(c) })
		if k < 0 {
			continue // the equality is still needed
		}
		return a.single("fertilize with "+equality.Brief(), options[k])
	}
	return nil
}

// fertilized returns the ways to put one side of an equality for the other in c, best first.
func fertilized(c Clause, equality *term.Term) (options []Clause) {
	// Getting rid of the newer function comes first.
	sides := []int{0, 1}
	if newestRank(equality.Args[1]) > newestRank(equality.Args[0]) {
		sides = []int{1, 0}
	}
	for _, side := range sides {
		old, replacement := equality.Args[side], equality.Args[1-side]
		if old.IsConst() || replacement.Contains(old) || !c.contains(old) {
			continue
		}
		if bringsBack(replacement, c) { // the simplifier has used it the other way already
			options = append(options, c)
		}
		// Cross-fertilization touches only the same side of an equality in the conclusion.
		s := term.Substitution{{Old: old, New: replacement}}
		crossed := slices.Clone(c)
		for i, literal := range c {
			if literal.Fn == term.Equal && literal.Args[0].Contains(old) && literal.Args[1].Contains(old) {
				args := slices.Clone(literal.Args)
				args[side] = s.Apply(args[side])
				crossed[i] = literal.With(args...)
			}
		}
		if !crossed.equal(c) {
			options = append(options, crossed)
		}
		options = append(options, s.ApplyAll(c))
	}
	return options
}

// bringsBack reports whether t calls a defined function that c has only in other such equalities.
func bringsBack(t *term.Term, c Clause) bool {
	c = slices.DeleteFunc(slices.Clone(c), func(literal *term.Term) bool { return literal.Fn == term.Not && literal.Args[0].Fn == term.Equal })
	for u := range t.Subterms {
		if u.Fn != nil && u.Fn.Body != nil && !slices.ContainsFunc(c, func(literal *term.Term) bool { return literal.Calls(u.Fn) }) {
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
