package prover

import (
	"context"
	"slices"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A recursion describes how a function calls itself and the rest of its clique. ACL2 calls this the function's
// induction machine.
type recursion struct {
	clique   []*term.Function // the functions that were defined together, with this one
	branches []branch
	measured []int  // the arguments that occur in the measure that proved termination
	changes  []bool // for each argument, whether any call of the function itself changes it
	unusual  bool   // see isUnusual
}

// A branch is one path through the ifs at the top of a body, with the recursive calls on that path.
type branch struct {
	tests []*term.Term
	calls term.Set
}

const maxBranches = 1000

// newRecursion returns the recursion of m, with no measured arguments yet. It returns nil if there are too many
// branches, or if ctx ends.
func newRecursion(ctx context.Context, m Member, clique []*term.Function) *recursion {
	f := m.Function
	r := &recursion{clique: clique, changes: make([]bool, len(f.Formals))}
	if !r.addBranches(ctx, m.AllRulers, m.Eager, nil, nil) {
		return nil
	}
	for i, formal := range f.Formals {
		r.changes[i] = r.anyCallOf(func(_ branch, call *term.Term) bool {
			return call.Fn == f && !call.Args[i].Equal(formal)
		})
	}
	r.unusual = r.isUnusual(f)
	return r
}

// isUnusual reports whether f changes an argument other than by taking a part of it or by subtracting a constant.
func (r *recursion) isUnusual(f *term.Function) bool {
	return r.anyCallOf(func(_ branch, call *term.Term) bool {
		for i, arg := range call.Args {
			for arg.Fn == term.Car || arg.Fn == term.Cdr || arg.Fn == term.Plus && arg.Args[0].IsConst() {
				arg = arg.Args[len(arg.Args)-1]
			}
			if call.Fn == f && !arg.Equal(f.Formals[i]) && !sameSum(arg, term.Plus.Of(term.Int(-1), f.Formals[i])) {
				return true
			}
		}
		return false
	})
}

// occursIn reports whether t calls a function of the clique.
func (r *recursion) occursIn(t *term.Term) bool { return slices.ContainsFunc(r.clique, t.Calls) }

// isRuler reports whether t is an if whose test decides whether a recursive call is made.
func (r *recursion) isRuler(t *term.Term) bool {
	return t.Fn == term.If && (r.occursIn(t.Args[1]) || r.occursIn(t.Args[2]))
}

// liftRuler returns a term equal to t, with the first ruler that is always evaluated at the top, if there is one.
func (r *recursion) liftRuler(t *term.Term) *term.Term {
	var ruler *term.Term
	for u := range t.Subterms {
		if r.isRuler(u) && (ruler == nil || ruler.Args[0].Contains(u)) {
			ruler = u
		}
	}
	if ruler == nil || ruler == t {
		return t
	}
	taking := func(i int) *term.Term { return term.Substitution{{Old: ruler, New: ruler.Args[i]}}.Apply(t) }
	return term.If.Of(ruler.Args[0], taking(1), taking(2))
}

// addBranches adds the branches of t, which is reached when tests hold and after calls have been made. It
// reports false if there are too many branches, or if ctx ends.
func (r *recursion) addBranches(
	ctx context.Context, allRulers bool, t *term.Term, tests []*term.Term, calls term.Set,
) bool {
	if allRulers {
		t = r.liftRuler(t)
	}
	isLast, first := !r.isRuler(t), t
	if !isLast {
		first = t.Args[0]
	}
	for u := range first.Subterms {
		if len(calls) <= maxBranches && slices.Contains(r.clique, u.Fn) {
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
		return r.addBranches(ctx, allRulers, t.Args[1], tests, calls)
	}
	return r.addBranches(ctx, allRulers, t.Args[1], append(tests, first), calls) &&
		r.addBranches(ctx, allRulers, t.Args[2], append(tests, term.Negate(first)), calls)
}

func (r *recursion) anyCallOf(fn func(branch, *term.Term) bool) bool {
	return slices.ContainsFunc(r.branches, func(b branch) bool {
		return slices.ContainsFunc(b.calls, func(call *term.Term) bool { return fn(b, call) })
	})
}
