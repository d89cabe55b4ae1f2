package prover

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A recursion describes how a function calls itself. ACL2 calls this the function's induction machine.
type recursion struct {
	branches []branch
	measured []int      // the arguments that occur in the measure that proved termination
	changes  []bool     // for each argument, whether any call changes it
	anyCall  *term.Term // a call with no arguments, which stands for every call of the function in attempt.opening
}

// A branch is one path through the ifs at the top of a body, with the recursive calls on that path.
type branch struct {
	tests []*term.Term
	calls term.Set
}

// A Refusal says why a definition was not admitted.
type Refusal struct {
	Why     string
	Outcome // the failed termination proof for the first measure tried, if there was one
}

// A Definition is a function that has been proved to terminate.
type Definition struct {
	function  *term.Function
	recursion *recursion
}

// Definition returns the definition of f, which must have been added to w.
func (w *World) Definition(f *term.Function) Definition { return Definition{f, w.recursionOf(f)} }

// Admit gives f its body, if it can prove that f terminates. It must prove that measure decreases in each
// recursive call or, if measure is nil, that the size of some argument does. It returns an error only if ctx
// ends.
//
// The recursive calls are taken from eager. That is the same term as body, except where a let binds a recursive
// call v that its body may not use: there eager has (if v rest rest), so that the call counts.
func (w *World) Admit(ctx context.Context, f *term.Function, body, eager, measure *term.Term) (Definition, *Refusal, error) {
	d := Definition{function: f}
	if eager.Calls(f) {
		r := &recursion{changes: make([]bool, len(f.Formals)), anyCall: f.Of()}
		if !r.addBranches(ctx, f, eager, nil, nil) {
			return d, &Refusal{Why: fmt.Sprintf("it has more than %d branches or recursive calls", maxBranches)}, abort.Check(ctx)
		}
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
	w.inferResult(ctx, f, body)
	f.Define(body)
	return d, nil, abort.Check(ctx)
}

const maxBranches = 1000

// addBranches adds the branches of t, which is reached when tests hold and after calls have been made. It
// reports false if there are too many branches, or if ctx ends.
func (r *recursion) addBranches(ctx context.Context, f *term.Function, t *term.Term, tests []*term.Term, calls term.Set) bool {
	isLast, first := t.Fn != term.If || !t.Args[1].Calls(f) && !t.Args[2].Calls(f), t
	if !isLast {
		first = t.Args[0]
	}
	for u := range first.Subterms {
		if u.Fn == f && len(calls) <= maxBranches {
			calls = slices.Clip(calls).With(u)
		}
	}
	switch tests = slices.Clip(tests); {
	case max(len(r.branches), len(tests), len(calls)) >= maxBranches || abort.Requested(ctx):
		return false
	case isLast:
		r.branches = append(r.branches, branch{tests, calls})
		return true
	case t.Args[1] == t.Args[2]:
		return r.addBranches(ctx, f, t.Args[1], tests, calls)
	}
	return r.addBranches(ctx, f, t.Args[1], append(tests, first), calls) &&
		r.addBranches(ctx, f, t.Args[2], append(tests, term.Negate(first)), calls)
}

func (r *recursion) anyCallOf(fn func(branch, *term.Term) bool) bool {
	return slices.ContainsFunc(r.branches, func(b branch) bool {
		return slices.ContainsFunc(b.calls, func(call *term.Term) bool { return fn(b, call) })
	})
}

// findMeasure returns a measure that is proved to decrease in every recursive call, or nil. If given is not nil,
// it is the only measure tried.
func (w *World) findMeasure(ctx context.Context, f *term.Function, r *recursion, given *term.Term) (*term.Term, *Refusal, error) {
	measures := []*term.Term{given}
	if given == nil {
		measures = nil
		size := w.Function("acl2-count")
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
	refusal := &Refusal{Why: "no argument changes in every recursive call, so it needs a :measure"}
	for _, measure := range measures {
		o, err := w.Prove(ctx, w.decreases(ctx, f, r, measure), Hints{})
		if err != nil {
			return nil, nil, err
		}
		if o.Stuck == nil {
			return measure, nil, nil
		}
		if refusal.Stuck == nil {
			*refusal = Refusal{"no proof that it ends, by the measure " + measure.Brief(), o}
		}
	}
	return nil, refusal, nil
}

// isProperPart reports whether arg applies one or more cars and cdrs to v, and tests say that v is a cons.
func isProperPart(arg, v *term.Term, tests []*term.Term) bool {
	whole := arg
	for whole.Fn == term.Car || whole.Fn == term.Cdr {
		whole = whole.Args[0]
	}
	return whole != arg && whole.Equal(v) && term.Set(tests).Has(term.Consp.Of(v))
}

// decreases returns the conjecture that measure is a natural number or an ordinal, and is smaller in each
// recursive call. f has no definition yet, so the proof can assume nothing about f.
func (w *World) decreases(ctx context.Context, f *term.Function, r *recursion, measure *term.Term) *term.Term {
	less, claims := term.Less, []*term.Term{term.Integerp.Of(measure), term.Negate(term.Less.Of(measure, term.Zero))}
	if w.typesInGeneral(ctx, measure)&term.TypeCons != 0 {
		less, claims = w.Function("o<"), []*term.Term{w.Function("o-p").Of(measure)}
	}
	size := 0
	for _, b := range r.branches {
		for _, call := range b.calls {
			smaller := term.Pairs(f.Formals, call.Args).Apply(measure)
			claim := term.Implies(term.And(b.tests...), less.Of(smaller, measure))
			if claims, size = append(claims, claim), size+claim.Size(); size >= term.MaxSize {
				return term.And(claims...) // Prove rejects a conjecture this large, so the rest cannot matter
			}
		}
	}
	return term.And(claims...)
}
