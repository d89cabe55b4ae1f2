package prover

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// typesInGeneral returns the types that t may have, with nothing assumed.
func (w *World) typesInGeneral(ctx context.Context, t *term.Term) (ts term.Types) {
	defer catch(func(string) { ts = term.TypeAny })
	return w.newAttempt(ctx).typesOf(t)
}

// An inference says what the functions of a clique may return, like ACL2's type prescription. It is made when it is
// first needed, since most functions of an included book are in no proof. Goroutines that race get equal results.
type inference struct {
	world     *World // before the clique
	functions []*term.Function
	results   atomic.Pointer[[]term.Result]
}

// result returns what f, whose entry is e, may return.
func (e *entry) result(ctx context.Context, f *term.Function) term.Result {
	if e.inference == nil {
		return f.Result
	}
	return e.inference.get(ctx)[slices.Index(e.inference.functions, f)]
}

func (in *inference) get(ctx context.Context) []term.Result {
	if known := in.results.Load(); known != nil {
		return *known
	}
	results := in.infer(ctx)
	if !abort.Requested(ctx) {
		in.results.Store(&results)
	}
	return results
}

// infer starts from the empty sets, and widens them until the result of each body stays within its set. By induction
// on the recursion, every result is then in its set.
func (in *inference) infer(ctx context.Context) (results []term.Result) {
	defer catch(func(string) { results = slices.Repeat([]term.Result{{Types: term.TypeAny}}, len(results)) })
	results = make([]term.Result, len(in.functions))
	w, soFar := new(*in.world), &inference{functions: in.functions}
	soFar.results.Store(&results)
	for _, f := range in.functions {
		e := w.edit(f)
		e.inference, e.recursion = soFar, new(recursion) // so that f is not unfolded
	}
	a := w.newAttempt(ctx)
	bodies := make([]*term.Term, len(results))
	for k, f := range in.functions {
		bodies[k] = a.unfolded(f.Body)
	}
	for widened := true; widened; {
		widened = false
		for k, f := range in.functions {
			if wider := union(results[k], a.resultOf(bodies[k], f)); wider != results[k] {
				results[k], widened = wider, true
			}
		}
	}
	return results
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

func (a *attempt) resultOf(t *term.Term, f *term.Function) (r term.Result) {
	switch {
	case t.IsVar():
		// If the tests have narrowed the types of a formal, those types are more informative. That it is an atom is
		// not, if f also makes conses.
		if ts := a.typesOf(t); ts&term.TypeString == 0 || ts == term.TypeString ||
			ts&term.TypeCons == 0 && !f.Body.Calls(term.Cons) {
			return term.Result{Types: ts}
		}
		return term.Result{Returns: 1 << slices.IndexFunc(f.Formals, t.Equal)}
	case t.Fn == term.If:
		a.eachBranch(t, func(branch *term.Term) { r = union(r, a.resultOf(branch, f)) })
		return r
	case t.Fn == term.Cons:
		return consed(a.resultOf(t.Args[1], f))
	case t.Fn == nil:
		return term.Result{Types: a.typesOf(t)}
	}
	called := a.entryOf(t.Fn).result(a.ctx, t.Fn)
	if called.Returns|called.Tails == 0 {
		return term.Result{Types: a.typesOf(t)}
	}
	r.Types = called.Types
	for i, arg := range t.Args {
		if returns, tail := called.Returns>>i&1 != 0, called.Tails>>i&1 != 0; returns || tail {
			passed := a.resultOf(arg, f)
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
