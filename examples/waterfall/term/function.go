package term

import (
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// A Function is a primitive or a definition. It does not change once a proof can see it.
type Function struct {
	Name    string
	Formals []*Term
	Rank    int   // higher than the rank of every other function that it calls
	Body    *Term // nil in a primitive, and until it is admitted

	Recognizes Types  // if the function is a recognizer, the types for which it is true
	Result     Result // the prover infers more for a function with a body

	apply func(a, b lisp.Value) lisp.Value // set for a primitive that can be evaluated, and by UseNative
	types func(a, b Types) Types           // set for a primitive whose result type depends on its arguments

	definition *definition // nil until it is defined

	// applyIn replaces apply for a primitive whose value depends on the packages, and for an External function.
	applyIn func(ctx context.Context, a, b lisp.Value) (_ lisp.Value, ok bool)
}

// A Result says what a function may return: a value of one of the Types, one of the arguments in Returns, or a
// cons whose chain of cdrs reaches one of the arguments in Tails. In Returns and Tails, bit i stands for
// argument i.
type Result struct {
	Types          Types
	Returns, Tails uint64
}

// MaxArity is the most arguments that a Result can describe.
const MaxArity = 64

// TypesOf returns the possible types of a call of f on args, given what f may return. typesOf returns the possible
// types of an argument.
func (f *Function) TypesOf(args []*Term, result Result, typesOf func(*Term) Types) Types {
	switch {
	case f.Recognizes != 0:
		return typesOf(args[0]).Recognized(f.Recognizes)
	case f == Cons:
		return typesOf(args[1]).Consed()
	case f == Times && args[0].Equal(args[1]):
		return squareTypes(typesOf(args[0]))
	case f == Coerce && args[1].IsConst() && args[1].Value == listSymbol:
		return TypeList
	case f == Coerce && args[1].IsConst():
		return TypeString
	case f.types != nil && len(args) == 1:
		return f.types(typesOf(args[0]), 0)
	case f.types != nil:
		return f.types(typesOf(args[0]), typesOf(args[1]))
	}
	ts := result.Types
	for i, arg := range args {
		if returns, tail := result.Returns>>i&1 != 0, result.Tails>>i&1 != 0; returns || tail {
			argTypes := typesOf(arg)
			if returns {
				ts |= argTypes
			}
			if tail {
				ts |= argTypes.Consed()
			}
		}
	}
	return ts
}
