// Package proof describes, checks and prints closed connection tableaux. It shares no code with the search that
// finds them, so a fault there cannot hide itself here.
//
// A tableau refutes a set of clauses by cases. It starts from an instance of one clause, one of whose literals must be
// true, and shows each of them to be impossible. A literal so taken up is a goal, and is assumed in all steps below it.
package proof

import "github.com/tarai/tarai/examples/logic/term"

// A Proof is a tree of steps, listed so that the steps below each one follow it directly. Step 0 is the [Start].
type Proof []Step

// A Rule is a way to show that a goal is impossible.
type Rule uint8

// The rules.
const (
	Start     Rule = iota // no goal: every literal of a clause becomes one
	Extension             // a clause holds the goal's complement, and its other literals become goals
	Reduction             // the goal's complement is assumed by a step above
	Lemma                 // the same goal was refuted earlier, from assumptions that still stand
)

// A Step refutes one goal.
type Step struct {
	Rule   Rule
	Parent int          // the step that made the goal
	Goal   term.Literal // any variable in it stands for one arbitrary term throughout the proof

	Clause *term.Clause // for Start and Extension
	Values []*term.Term // of the clause's variables
	Target int          // for Reduction and Lemma: the step referred to
}

// instance returns the literals of the step's clause with its values put in.
func (s Step) instance() []term.Literal {
	literals := make([]term.Literal, len(s.Clause.Literals))
	for i, l := range s.Clause.Literals {
		literals[i] = term.Literal{Atom: l.Atom.Substitute(func(v int) *term.Term { return s.Values[v] }), Negated: l.Negated}
	}
	return literals
}
