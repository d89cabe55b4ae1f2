package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// dropIrrelevance drops each group of literals that shares no variable with the rest of the goal, if the group
// on its own seems to be false. Such literals could only mislead an induction.
func (a *attempt) dropIrrelevance() []plan {
	c := a.goal.Clause
	kept := slices.Clone(c)
	for rest := c; len(rest) > 0; {
		var group Clause
		if group, rest = firstGroup(rest); len(group) < len(kept) && (isCallOnVariables(group) || a.isFalse(group)) {
			kept = slices.DeleteFunc(kept, term.Set(group).Has)
		}
	}
	if len(kept) == len(c) {
		return nil
	}
	return a.single("drop irrelevant literals", kept)
}

// firstGroup splits c into the literals that are linked to the first literal through shared variables, and the
// rest.
func firstGroup(c Clause) (group, rest Clause) {
	group, rest = Clause{c[0]}, slices.Clone(c[1:])
	for i := 0; i < len(group); i++ {
		vars := term.Vars(group[i])
		rest = slices.DeleteFunc(rest, func(literal *term.Term) bool {
			linked := vars.Meets(term.Vars(literal))
			if linked {
				group = append(group, literal)
			}
			return linked
		})
	}
	return group, rest
}

// isCallOnVariables reports whether c is one call on distinct variables, or its negation. That is seldom a theorem.
func isCallOnVariables(c Clause) bool {
	atom, _ := c[0].Atom()
	return len(c) == 1 && len(atom.Args) > 0 && slices.EqualFunc(atom.Args, term.Vars(atom), (*term.Term).Equal)
}
