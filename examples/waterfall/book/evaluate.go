package book

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// An evaluation is one run of a book's own code, such as the expansion of a macro. The external functions that the
// code calls find it in their context.
type evaluation struct {
	*scope
	obstacle  string // why it failed, if an external function knows
	readWorld bool
}

type evaluationKey struct{}

// external returns a function that Go code evaluates. If that calls refuse, the evaluation fails.
func external(name string, apply func(tr translator, a, b lisp.Value) lisp.Value) *functionInfo {
	f := newInfo(term.External(name, func(ctx context.Context, a, b lisp.Value) (v lisp.Value, ok bool) {
		e, ok := ctx.Value(evaluationKey{}).(*evaluation)
		if !ok { // the prover is evaluating a syntaxp hypothesis
			return v, false
		}
		tr := e.translator(ctx)
		tr.evaluation = e
		if refusal := catchRefusal(func() { v = apply(tr, a, b) }); refusal != nil {
			e.obstacle, ok = refusal.Message, false
		}
		return v, ok
	}))
	f.isProgram, f.maySignal, f.values = true, true, anyCount
	return f
}

// failure makes an evaluation fail. Its first argument says why.
var failure = external("%fail", func(_ translator, why, _ lisp.Value) lisp.Value {
	panic(&lisp.Error{Message: why.Text()})
})

// failing returns a term whose evaluation fails for the given reason.
func failing(why string) *term.Term { return failure.fn.Of(term.Const(lisp.Str(why)), term.Nil) }

// whyFailed describes the failure of the latest evaluation.
func (e *evaluation) whyFailed() string {
	if e.obstacle != "" {
		return fmt.Sprintf("fails (%s)", e.obstacle)
	}
	return "signals an error, calls a function that cannot be run, or is too large or too deep"
}

// run calls fn. It reports false if the evaluation fails, and ends the translation if time runs out.
func (tr translator) run(fn *term.Function, fuel int64, args ...lisp.Value) (lisp.Value, bool) {
	tr.evaluation.obstacle = ""
	v, ok := fn.Call(context.WithValue(tr.ctx, evaluationKey{}, tr.evaluation), fuel, args...)
	tr.spend(lisp.Form{}, 0)
	return v, ok
}

// evaluate returns the value of a form that has no free variables. It may call functions in program mode.
func (tr translator) evaluate(f lisp.Form) lisp.Value { return tr.evaluateIn(f) }

var stateVariable, worldVariable = term.Var("state"), term.Var("world")

// evaluateIn is like evaluate, where each of vars stands for ACL2's state or its logical world.
func (tr translator) evaluateIn(f lisp.Form, vars ...*term.Term) lisp.Value {
	tr.allowsProgram, tr.free, tr.bound = true, nil, vars
	e := tr.expr(f)
	if tr.wantValues(1, e); e.kind == leafExpr && e.leaf.IsConst() {
		return e.leaf.Value
	} else if len(vars) == 0 {
		return tr.valueOf(f, e)
	}
	return checkPlain(f, tr.valueOf(f, e))
}

// valueOf evaluates e, the translation of f. Each of the variables tr.bound is opaque.
func (tr translator) valueOf(f lisp.Form, e *expr) lisp.Value {
	fn := term.Function{Formals: tr.bound}
	fn.Define(tr.executable(e))
	v, ok := tr.run(&fn, math.MaxInt64, slices.Repeat([]lisp.Value{term.Opaque}, len(tr.bound))...)
	if !ok {
		refuse(f, "the evaluation of %s %s", describe(f), tr.evaluation.whyFailed())
	}
	return v
}

// checkPlain returns v, the value of f. It refuses f if v has the state or the world in it.
func checkPlain(f lisp.Form, v lisp.Value) lisp.Value {
	if hasOpaque(v) {
		unsupported(f, "the state or the world as a part of a value")
	}
	return v
}

func hasOpaque(v lisp.Value) bool {
	for ; v.IsCons(); v = v.Cdr() {
		if hasOpaque(v.Car()) {
			return true
		}
	}
	return v == term.Opaque
}
