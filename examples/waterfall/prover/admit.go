package prover

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A recursion is how a function calls itself.
type recursion struct {
	branches []branch
	measured []int  // the arguments in the measure that proved it to end
	changes  []bool // for each argument, whether any call changes it
	anyCall  *term.Term
}

// A branch is one way through the ifs at the top of a body, and the calls made on it.
type branch struct {
	tests []*term.Term
	calls term.Set
}

// A Refusal says why a definition was not admitted.
type Refusal struct {
	Measure *term.Term // the first that was tried; nil if no argument changes in every call
	Outcome            // of the proof that it decreases
}

// A Definition is a function that is known to end.
type Definition struct {
	function  *term.Function
	recursion *recursion
}

// Add makes a definition known in w.
func (w *World) Add(d Definition) {
	w.Functions[d.function.Name], w.recursions[d.function] = d.function, d.recursion
}

// Admit gives f its body, if it can prove that f ends: that measure, or if that is nil the
// size of an argument, decreases in each recursive call. It fails only if ctx ends.
func (w *World) Admit(ctx context.Context, f *term.Function, body, measure *term.Term) (Definition, *Refusal, error) {
	d := Definition{function: f}
	if body.Calls(f) {
		r := &recursion{branches: branchesOf(f, body, nil, nil), changes: make([]bool, len(f.Formals)), anyCall: f.Of()}
		measure, refusal, err := w.findMeasure(ctx, f, r, measure)
		if measure == nil {
			return Definition{}, refusal, err
		}
		for i, formal := range f.Formals {
			r.changes[i] = r.anyCallOf(func(_ branch, call *term.Term) bool { return !call.Args[i].Equal(formal) })
			if measure.Contains(formal) {
				r.measured = append(r.measured, i)
			}
		}
		d.recursion = r
	}
	w.inferResult(f, body)
	f.Define(body)
	return d, nil, nil
}

func branchesOf(f *term.Function, t *term.Term, tests []*term.Term, calls term.Set) []branch {
	with := func(t *term.Term) term.Set {
		all := slices.Clone(calls)
		for u := range t.Subterms {
			if u.Fn == f {
				all = all.With(u)
			}
		}
		return all
	}
	if t.Fn != term.If || !t.Args[1].Calls(f) && !t.Args[2].Calls(f) {
		return []branch{{tests, with(t)}}
	}
	test := t.Args[0]
	return append(
		branchesOf(f, t.Args[1], append(slices.Clip(tests), test), with(test)),
		branchesOf(f, t.Args[2], append(slices.Clip(tests), term.Negate(test)), with(test))...)
}

func (r *recursion) anyCallOf(fn func(branch, *term.Term) bool) bool {
	return slices.ContainsFunc(r.branches, func(b branch) bool {
		return slices.ContainsFunc(b.calls, func(call *term.Term) bool { return fn(b, call) })
	})
}

// findMeasure returns a measure that is proved to decrease, or else nil.
func (w *World) findMeasure(ctx context.Context, f *term.Function, r *recursion, given *term.Term) (*term.Term, *Refusal, error) {
	measures := []*term.Term{given}
	if given == nil {
		measures = nil
		size := w.Functions["acl2-count"]
		if size == nil { // f is acl2-count itself
			size = f
		}
		for i, formal := range f.Formals {
			if !r.anyCallOf(func(b branch, call *term.Term) bool { return !isProperPart(call.Args[i], formal, b.tests) }) {
				return size.Of(formal), nil, nil
			}
			if !r.anyCallOf(func(_ branch, call *term.Term) bool { return call.Args[i].Equal(formal) }) {
				measures = append(measures, size.Of(formal))
			}
		}
	}
	refusal := new(Refusal)
	for _, measure := range measures {
		o, err := w.Prove(ctx, w.decreases(f, r, measure), nil)
		if err != nil {
			return nil, nil, err
		}
		if o.Stuck == nil {
			return measure, nil, nil
		}
		if refusal.Measure == nil {
			*refusal = Refusal{measure, o}
		}
	}
	return nil, refusal, nil
}

// isProperPart reports that arg is reached by cars and cdrs from v, which tests say is a cons.
func isProperPart(arg, v *term.Term, tests []*term.Term) bool {
	whole := arg
	for whole.Fn == term.Car || whole.Fn == term.Cdr {
		whole = whole.Args[0]
	}
	return whole != arg && whole.Equal(v) && term.Set(tests).Has(term.Consp.Of(v))
}

// decreases returns the conjecture that measure is a natural number or an ordinal, and is
// less in each call. f has no definition yet, so nothing is assumed of it.
func (w *World) decreases(f *term.Function, r *recursion, measure *term.Term) *term.Term {
	less, claims := term.Less, []*term.Term{term.Integerp.Of(measure), term.Negate(term.Less.Of(measure, term.Zero))}
	if w.typesInGeneral(measure)&term.TypeCons != 0 {
		less, claims = w.Functions["o<"], []*term.Term{w.Functions["o-p"].Of(measure)}
	}
	for _, b := range r.branches {
		for _, call := range b.calls {
			smaller := term.Pairs(f.Formals, call.Args).Apply(measure)
			claims = append(claims, term.Implies(term.And(b.tests...), less.Of(smaller, measure)))
		}
	}
	return term.And(claims...)
}
