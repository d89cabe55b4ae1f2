package term

import (
	"context"
	"sync/atomic"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// This file has the functions that are only evaluated, and that no proof sees.

// Opaque stands for a value that only an [External] function knows. An evaluation may pass it on, test that it is not
// nil, and make it the car of a cons. Any other use makes the evaluation fail. The reader never produces this symbol.
var Opaque = lisp.Symbol("<state>")

// inspectsOpaque reports whether the result of applying f to a and b may depend on what Opaque stands for.
func inspectsOpaque(f *Function, a, b lisp.Value) bool {
	return b == Opaque || a == Opaque && f != Cons && f != Not
}

// External returns a function of two arguments that Go code evaluates. If apply reports false, the evaluation fails.
func External(name string, apply func(ctx context.Context, a, b lisp.Value) (_ lisp.Value, ok bool)) *Function {
	return &Function{Name: name, Formals: []*Term{Var("x"), Var("y")}, applyIn: apply}
}

// A laterProgram is compiled when it is first run. Goroutines that race to do so get equal programs.
type laterProgram struct {
	body     func(context.Context) *Term
	compiled atomic.Pointer[program]
}

// DefineLater is like [Function.Define], but calls body only when f is first evaluated, and leaves f.Body nil. body must
// always return the same term, or nil if its context ends.
func (f *Function) DefineLater(body func(context.Context) *Term) { f.later = &laterProgram{body: body} }

// compileLater returns the program of a function that Define has not been called on, or nil if it has none.
func (f *Function) compileLater(ctx context.Context) *program {
	if f.later == nil {
		return nil
	}
	if f.later.compiled.Load() == nil {
		if body := f.later.body(ctx); body != nil {
			defined := Function{Formals: f.Formals}
			defined.Define(body)
			f.later.compiled.Store(defined.program)
		}
	}
	return f.later.compiled.Load()
}
