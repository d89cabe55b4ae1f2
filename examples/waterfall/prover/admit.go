package prover

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A Refusal says why a definition was not admitted.
type Refusal struct {
	Why     string
	Outcome // the failed termination proof for the first measure tried, if there was one
}

// A Definition is a function that has been proved to terminate.
type Definition struct {
	function  *term.Function
	recursion *recursion
	inference *inference
}

// Definition returns the definition of f, which must have been added to w.
func (w *World) Definition(f *term.Function) Definition {
	return Definition{f, w.recursionOf(f), w.entryOf(f).inference}
}

// A Clique is one or more functions that are defined together, and may call each other.
type Clique struct {
	Members []Member

	// Relation is the relation by which the measures decrease, or nil for o<. The caller must know that it is well
	// founded on the values that satisfy Domain.
	Relation, Domain *term.Function

	// Trusted says that termination has been proved before, by the given measures or by ones that Admit guesses.
	Trusted bool

	// HidesMeasures says that a trusted clique's given measures only have the same variables as the real ones.
	HidesMeasures bool

	// Prove, if it is not nil, replaces World.Prove when Admit chooses among the measures of an untrusted clique.
	Prove func(conjecture *term.Term) (Outcome, error)
}

// A Member is a function of a clique.
type Member struct {
	Function *term.Function
	Body     *term.Term

	// The recursive calls are taken from Eager, if it is not nil. That is the same term as Body, except where a let
	// binds a recursive call v that its body may not use: there Eager has (if v rest rest), so that the call counts.
	Eager *term.Term

	Measure   *term.Term // nil to have Admit guess it
	AllRulers bool       // the tests of all ifs govern the recursive calls, not only those at the top of the body
}

// An Admission is a clique's definitions, and what remains to be proved about them.
type Admission struct {
	Definitions []Definition

	// Termination is nil, or a conjecture that the caller must prove in the world that the clique was admitted to.
	// Until then, nothing that is proved with the definitions can be believed.
	Termination *term.Term

	Theorem *term.Term // the termination conjecture, even if it needs no proof
	Measure string     // the measures, for a message
}

// An admitter is the state of one call of Admit.
type admitter struct {
	Clique
	world      *World
	functions  []*term.Function
	recursions []*recursion
}

// Admit gives the functions of c their bodies and result types, and chooses the measures that c does not give. It
// returns an error only if ctx ends.
func (w *World) Admit(ctx context.Context, c Clique) (Admission, *Refusal, error) {
	c.Members = slices.Clone(c.Members)
	ad, result := admitter{Clique: c, world: w}, Admission{Theorem: term.T}
	for k, m := range c.Members {
		ad.functions, c.Members[k].Eager = append(ad.functions, m.Function), cmp.Or(m.Eager, m.Body)
		result.Definitions = append(result.Definitions, Definition{function: m.Function})
	}
	if len(c.Members) > 1 || c.Members[0].Eager.Calls(ad.functions[0]) {
		for k, m := range c.Members {
			r := newRecursion(ctx, m, ad.functions)
			if r == nil {
				why := fmt.Sprintf("it has more than %d branches or recursive calls", maxBranches)
				return Admission{}, &Refusal{Why: why}, abort.Check(ctx)
			}
			ad.recursions, result.Definitions[k].recursion = append(ad.recursions, r), r
		}
		if refusal, err := ad.chooseMeasures(ctx, &result); refusal != nil || err != nil {
			return Admission{}, refusal, err
		}
	}
	in := &inference{world: w, functions: ad.functions}
	for k, m := range c.Members {
		m.Function.Define(m.Body)
		m.Function.Result, result.Definitions[k].inference = term.Result{Types: term.TypeAny}, in
	}
	if !c.Trusted {
		in.get(ctx) // within the time limit of the definition
	}
	return result, nil, abort.Check(ctx)
}

// chooseMeasures finds the measured arguments, and fills in what result says about termination.
func (ad *admitter) chooseMeasures(ctx context.Context, result *Admission) (*Refusal, error) {
	choices := ad.choices()
	if len(choices) == 0 {
		return &Refusal{Why: "no argument changes in every recursive call, so it needs a :measure"}, nil
	}
	take := func(c choice) {
		if !ad.HidesMeasures {
			result.Theorem, result.Measure = ad.decreases(ctx, c), briefly(c)
		}
		ad.markMeasured(c)
	}
	if len(choices) == 1 {
		if take(choices[0]); !ad.Trusted && !ad.isStructural(choices[0]) {
			result.Termination = result.Theorem
		}
		return nil, nil
	}
	var refusal *Refusal
	for _, c := range choices {
		if ad.isStructural(c) {
			take(c)
			return nil, nil
		}
		o, err := ad.prove(ctx, ad.decreases(ctx, c))
		if err != nil {
			return nil, err
		}
		if o.Stuck == nil {
			take(c)
			return nil, nil
		}
		refusal = cmp.Or(refusal, &Refusal{"no proof that it ends, by the measure " + briefly(c), o})
	}
	if !ad.Trusted {
		return refusal, nil
	}
	// One of the choices is right, so an induction is sound if it treats the arguments of them all as measured.
	for _, c := range choices {
		ad.markMeasured(c)
	}
	return nil, nil
}

func (ad *admitter) prove(ctx context.Context, conjecture *term.Term) (Outcome, error) {
	if ad.Trusted { // the proof only makes inductions stronger, and the local lemmas that it may need are gone
		return ad.world.proveBriefly(ctx, conjecture)
	} else if ad.Prove != nil {
		return ad.Prove(conjecture)
	}
	return ad.world.Prove(ctx, conjecture, Hints{})
}

func (ad *admitter) markMeasured(c choice) {
	for k, r := range ad.recursions {
		for i, formal := range ad.functions[k].Formals {
			if c[k].Contains(formal) && !slices.Contains(r.measured, i) {
				r.measured = append(r.measured, i)
			}
		}
	}
}
