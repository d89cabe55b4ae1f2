package prover

import (
	"context"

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

// An Outcome is the result of trying to prove a conjecture.
type Outcome struct {
	Proof          *Goal
	Stuck          *Goal             // nil if it was proved
	Reason         string            // why the proof ended, at Stuck or below it
	Counterexample term.Substitution // to the conjecture, if one was found; empty if it has no variables
}

// Prove tries to prove a conjecture. It returns an error only if ctx ends.
func (w *World) Prove(ctx context.Context, conjecture *term.Term, hints Hints) (o Outcome, err error) {
	if conjecture.Size() >= term.MaxSize {
		g := &Goal{Clause: Clause{conjecture}, Reason: tooLarge}
		return Outcome{Proof: g, Stuck: g, Reason: tooLarge}, nil
	}
	try := func(g Goal) (stuck *Goal) {
		g.Clause, o.Proof = clauseOf(conjecture), &g
		stuck, _, err = w.prove(ctx, &g)
		return stuck
	}
	induct := hints.Induct
	if o.Stuck = try(Goal{hint: induct, history: history{mayInduct: induct != nil}}); o.Stuck != nil {
		o.Counterexample = counterexample(ctx, conjecture, manyTrials)
		if o.Counterexample == nil && induct == nil {
			o.Stuck = try(Goal{retried: true, history: history{mayInduct: true}})
		}
	}
	if err != nil {
		return Outcome{}, err
	}
	if o.Stuck != nil {
		o.Stuck, o.Reason = o.Stuck.checkpoint(), o.Stuck.Reason
	}
	return o, nil
}
