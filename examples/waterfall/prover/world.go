package prover

import (
	"context"
	"maps"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A World is the definitions and theorems so far. It changes only between proofs.
type World struct {
	Functions  map[string]*term.Function
	KeepProofs bool  // fill in Goal.Subgoals
	Trail      Trail // the changes that Add and Learn have made

	recursions map[*term.Function]*recursion
	rules      map[*term.Function][]*rule // by the function on the left, oldest first
	lemmas     map[*term.Function][]*rule // linear lemmas, by the function of their trigger
}

// NewWorld returns a world of the primitives alone. Recursive definitions need acl2-count
// to be defined first, and measures that are not numbers need o-p and o<.
func NewWorld() *World {
	w := &World{
		Functions:  map[string]*term.Function{},
		recursions: map[*term.Function]*recursion{},
		rules:      map[*term.Function][]*rule{},
		lemmas:     map[*term.Function][]*rule{},
	}
	for _, f := range term.Primitives {
		w.Functions[f.Name] = f
	}
	return w
}

// Clone returns a copy of w that can be extended without changing w.
func (w *World) Clone() *World {
	return &World{
		Functions: maps.Clone(w.Functions), KeepProofs: w.KeepProofs,
		recursions: maps.Clone(w.recursions), rules: cloneRules(w.rules), lemmas: cloneRules(w.lemmas),
	}
}

// cloneRules clips each list, so that appending to the copy cannot write into the original.
func cloneRules(rules map[*term.Function][]*rule) map[*term.Function][]*rule {
	clone := make(map[*term.Function][]*rule, len(rules))
	for f, list := range rules {
		clone[f] = slices.Clip(list)
	}
	return clone
}

// An Outcome is the result of trying to prove a conjecture.
type Outcome struct {
	Proof          *Goal
	Stuck          *Goal             // nil if it was proved
	Reason         string            // why the proof ended, at Stuck or below it
	Counterexample term.Substitution // to the conjecture, if one was found; empty if it has no variables
	theorem        *term.Term
}

// Prove tries to prove a conjecture. If induct is not nil, the proof starts with the induction that the term
// induct suggests or, if induct is term.T, with the prover's own choice of induction. Prove returns an error
// only if ctx ends.
func (w *World) Prove(ctx context.Context, conjecture, induct *term.Term) (o Outcome, err error) {
	if conjecture.Size() >= term.MaxSize {
		g := &Goal{Clause: Clause{conjecture}, Reason: tooLarge}
		return Outcome{Proof: g, Stuck: g, Reason: tooLarge}, nil
	}
	try := func(g Goal) (stuck *Goal) {
		g.Clause, o.Proof = clauseOf(conjecture), &g
		stuck, _, err = w.prove(ctx, &g)
		return stuck
	}
	if o.Stuck = try(Goal{hint: induct, history: history{mayInduct: induct != nil}}); o.Stuck != nil {
		o.Counterexample = counterexample(ctx, conjecture, manyTrials)
		if o.Counterexample == nil && induct == nil {
			o.Stuck = try(Goal{retried: true, history: history{mayInduct: true}})
		}
	}
	if err != nil {
		return Outcome{}, err
	}
	if o.Stuck == nil {
		o.theorem = conjecture
	} else {
		o.Stuck, o.Reason = o.Stuck.checkpoint(), o.Stuck.Reason
	}
	return o, nil
}
