// Package proof describes, checks and prints closed connection tableaux. It shares no code with the search that
// finds them, so a bug in the search cannot also be in the check.
//
// A tableau refutes a set of clauses by cases. It starts from an instance of one clause. One literal of that
// clause must be true, and the tableau shows that each is impossible. A literal that is to be refuted is called
// a goal. A goal is assumed to be true in all the steps below it.
package proof

import "github.com/tarai/tarai/examples/logic/term"

// A Proof is a tree of steps, listed in preorder. Step 0 is the [Start].
type Proof []Step

// A Rule is a way to show that a goal is impossible.
type Rule uint8

// The rules.
const (
	Start     Rule = iota // has no goal; every literal of a clause becomes a goal
	Extension             // a clause contains the goal's complement, and its other literals become goals
	Reduction             // the goal's complement is assumed by a step above
	Lemma                 // the same goal was refuted earlier, from assumptions that still hold
)

// A Step refutes one goal.
type Step struct {
	Rule   Rule
	Parent int          // the step that made the goal
	Goal   term.Literal // any variable in it stands for one arbitrary term throughout the proof

	Clause *term.Clause // for Start and Extension
	Values []*term.Term // the values of the clause's variables
	Target int          // for Reduction and Lemma: the step referred to
}

// instance returns the literals of the step's clause, with Values substituted for the variables.
func (s Step) instance() []term.Literal {
	literals := make([]term.Literal, len(s.Clause.Literals))
	for i, l := range s.Clause.Literals {
		literals[i] = term.Literal{Atom: l.Atom.Substitute(func(v int) *term.Term { return s.Values[v] }), Negated: l.Negated}
	}
	return literals
}
