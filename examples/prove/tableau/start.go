package tableau

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/proof"
)

// A startRule picks the clauses from which a tableau may start.
type startRule uint8

// Every unsatisfiable set has a refutation that starts from a clause with only negative literals, and one that starts
// from a clause with only positive ones. Starting from the conjecture misses a contradiction among the axioms alone.
const (
	negative startRule = iota
	positive
	conjecture // the same as negative if no clause comes from a conjecture
	startRules // how many there are
)

// startMoves lists the start moves for each rule. In each list, the clauses from the conjecture come first.
func startMoves(clauses []*term.Clause) [startRules][]move {
	var starts [startRules][]move
	for _, fromGoal := range []bool{true, false} {
		for _, clause := range clauses {
			if clause.Goal != fromGoal {
				continue
			}
			length := int32(len(clause.Literals))
			start := move{rule: proof.Start, via: &connection{clause: clause, literals: literalsOf(clause), entry: length, goals: length}}
			for rule := range startRules {
				if rule.admits(clause) {
					starts[rule] = append(starts[rule], start)
				}
			}
		}
	}
	if len(starts[conjecture]) == 0 {
		starts[conjecture] = starts[negative]
	}
	return starts
}

func (r startRule) admits(clause *term.Clause) bool {
	if r == conjecture {
		return clause.Goal
	}
	return !slices.ContainsFunc(clause.Literals, func(l term.Literal) bool { return l.Negated == (r == positive) })
}
