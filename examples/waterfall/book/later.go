package book

import (
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A macro or a function in program mode says nothing in the logic. So one that is taken on trust is translated only
// when it is first run, and a part of it that cannot be translated fails only an evaluation that reaches that part.

// translatesLater reports whether the macros and program-mode functions that r defines are taken on trust.
func (r *runner) translatesLater() bool { return r.isIncluded || r.inPrelude && r.skipProofs }

// defineLater makes body the definition of fn. It is translated in the scope as that is now, when fn is first run.
func (s *scope) defineLater(fn *term.Function, body func(translator) *expr) {
	snapshot := *s
	fn.DefineLater(func(ctx context.Context) (t *term.Term) {
		defer catch(func(interruption) {})
		tr := snapshot.translator(ctx)
		tr.allowsProgram, tr.runsRaw, tr.isLenient, tr.bound = true, true, true, fn.Formals
		if refusal := catchRefusal(func() { t = tr.executable(body(tr)) }); refusal != nil {
			t = failing(refusal.Message)
		}
		return t
	})
}

// declareLater adds the functions of a clique in program mode. The number of their values stays unknown.
func (r *runner) declareLater(c clique) {
	for _, f := range c {
		f.maySignal = true
		r.declare(f)
	}
	for _, f := range c {
		r.defineLater(f.fn, func(tr translator) *expr { return tr.expr(f.source.bodyForm()) })
	}
}

// leniently translates f or, if that is refused, returns an expr whose evaluation fails for the same reason.
func (tr translator) leniently(f lisp.Form) (e *expr) {
	if refusal := catchRefusal(func() { e = tr.strictly(f) }); refusal != nil {
		e = tr.callWith(f, failure, leaf(f, term.Const(lisp.Str(refusal.Message))), leaf(f, term.Nil))
	}
	return e
}
