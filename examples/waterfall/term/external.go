package term

import (
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// This file has the functions that are only evaluated, and that no proof sees.

// Opaque stands for a value that only an [External] function knows. An evaluation may pass it on, test that it is not
// nil, and make it the car of a cons. Any other use makes the evaluation fail. The reader never produces this symbol.
var Opaque = lisp.Symbol("<STATE>")

// inspectsOpaque reports whether the result of applying f to a and b may depend on what Opaque stands for.
func inspectsOpaque(f *Function, a, b lisp.Value) bool {
	return b == Opaque || a == Opaque && f != Cons && f != Not
}

// External returns a function of two arguments that Go code evaluates. If apply reports false, the evaluation fails.
func External(name string, apply func(ctx context.Context, a, b lisp.Value) (_ lisp.Value, ok bool)) *Function {
	return &Function{Name: name, Formals: []*Term{Var("x"), Var("y")}, applyIn: apply}
}
