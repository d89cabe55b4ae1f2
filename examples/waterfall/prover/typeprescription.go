package prover

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// typesInGeneral returns the types that t may have, with nothing assumed.
func (w *World) typesInGeneral(ctx context.Context, t *term.Term) (ts term.Types) {
	defer catch(func(string) { ts = term.TypeAny })
	return w.newAttempt(ctx, nil).typesOf(t)
}

// inferResults computes what each function may return, like ACL2's type prescription. It starts from the empty sets,
// and widens them until the result of each body stays within its set. By induction on the recursion, every result is
// then in its set.
func (w *World) inferResults(ctx context.Context, members []Member) {
	defer catch(func(string) {
		for _, m := range members {
			m.Function.Result = term.Result{Types: term.TypeAny}
		}
	})
	a := w.newAttempt(ctx, nil)
	bodies := make([]*term.Term, len(members))
	for k, m := range members {
		bodies[k], m.Function.Result = a.unfolded(m.Body), term.Result{}
	}
	for widened := true; widened; {
		widened = false
		for k, m := range members {
			f := m.Function
			if wider := union(f.Result, a.resultOf(bodies[k], f.Formals)); wider != f.Result {
				f.Result, widened = wider, true
			}
		}
	}
}

// unfolded expands the calls of small non-recursive functions in t. A body gives more information than a Result
// can, such as that the abs of an integer is an integer.
func (a *attempt) unfolded(t *term.Term) *term.Term {
	const small = 30
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = a.unfolded(arg)
	}
	t = t.With(args...)
	if t.Fn != nil && t.Fn.Body != nil && a.recursionOf(t.Fn) == nil && max(t.Size(), t.Fn.Body.Size()) < small {
		return term.Pairs(t.Fn.Formals, args).Apply(t.Fn.Body)
	}
	return t
}

func union(r, s term.Result) term.Result {
	return term.Result{Types: r.Types | s.Types, Returns: r.Returns | s.Returns, Tails: r.Tails | s.Tails}
}

func consed(r term.Result) term.Result {
	return term.Result{Types: r.Types.Consed(), Tails: r.Returns | r.Tails}
}

func (a *attempt) resultOf(t *term.Term, formals []*term.Term) (r term.Result) {
	switch {
	case t.IsVar():
		// If the tests have narrowed the types of a formal, those types are more informative.
		if ts := a.typesOf(t); ts&term.TypeString == 0 || ts == term.TypeString {
			return term.Result{Types: ts}
		}
		return term.Result{Returns: 1 << slices.IndexFunc(formals, t.Equal)}
	case t.Fn == term.If:
		a.eachBranch(t, func(branch *term.Term) { r = union(r, a.resultOf(branch, formals)) })
		return r
	case t.Fn == term.Cons:
		return consed(a.resultOf(t.Args[1], formals))
	case t.Fn == nil || t.Fn.Result.Returns|t.Fn.Result.Tails == 0:
		return term.Result{Types: a.typesOf(t)}
	}
	r.Types = t.Fn.Result.Types
	for i, arg := range t.Args {
		if returns, tail := t.Fn.Result.Returns>>i&1 != 0, t.Fn.Result.Tails>>i&1 != 0; returns || tail {
			passed := a.resultOf(arg, formals)
			if returns {
				r = union(r, passed)
			}
			if tail {
				r = union(r, consed(passed))
			}
		}
	}
	return r
}
