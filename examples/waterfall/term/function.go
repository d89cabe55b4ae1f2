package term

import "github.com/tarai/tarai/examples/waterfall/lisp"

// A Function is a primitive or a definition. It does not change once a proof can see it.
type Function struct {
	Name    string
	Formals []*Term
	Rank    int   // higher than the rank of every other function that it calls
	Body    *Term // nil in a primitive, and until it is admitted

	Recognizes Types // if the function is a recognizer, the types for which it is true
	Result     Result

	apply   func(a, b lisp.Value) lisp.Value // set for a primitive that can be evaluated
	types   func(a, b Types) Types           // set for a primitive whose result type depends on its arguments
	program *program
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

// TypesOf returns the possible types of a call of f on args. typesOf returns the possible types of an argument.
func (f *Function) TypesOf(args []*Term, typesOf func(*Term) Types) Types {
	switch {
	case f.Recognizes != 0:
		return typesOf(args[0]).Recognized(f.Recognizes)
	case f == Cons:
		return typesOf(args[1]).Consed()
	case f == Times && args[0].Equal(args[1]):
		ts := typesOf(args[0])
		return productTypes(ts, ts)&^ts.when(TypeInteger, TypeNegative) | ts.when(TypeFraction, TypeNumber)
	case f.types != nil && len(args) == 1:
		return f.types(typesOf(args[0]), 0)
	case f.types != nil:
		return f.types(typesOf(args[0]), typesOf(args[1]))
	}
	ts := f.Result.Types
	for i, arg := range args {
		if returns, tail := f.Result.Returns>>i&1 != 0, f.Result.Tails>>i&1 != 0; returns || tail {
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

// Primitives lists the functions that have no definition. Their built-in rules are the prover's axioms.
var Primitives []*Function

type value = lisp.Value

func primitive(name string, arity int, result Types, apply func(a, b value) value, types func(a, b Types) Types) *Function {
	f := &Function{Name: name, Formals: []*Term{Var("x"), Var("y"), Var("z")}[:arity], Rank: len(Primitives) + 1, apply: apply, types: types}
	f.Result.Types = result
	Primitives = append(Primitives, f)
	return f
}

func recognizer(name string, types Types, test func(value) bool) *Function {
	f := primitive(name, 1, TypeBoolean, func(a, _ value) value { return lisp.Bool(test(a)) }, nil)
	f.Recognizes = types
	return f
}

// The primitives.
var (
	If    = primitive("if", 3, TypeAny, nil, nil)
	Equal = primitive("equal", 2, TypeBoolean, func(a, b value) value { return lisp.Bool(a.Equal(b)) }, nil)
	Cons  = primitive("cons", 2, TypeCons, lisp.Cons, nil)
	Car   = primitive("car", 1, TypeAny, func(a, _ value) value { return a.Car() },
		func(a, _ Types) Types { return a.when(TypeAny, TypeNil) | a.when(TypeCons, TypeAny) })
	Cdr = primitive("cdr", 1, TypeAny, func(a, _ value) value { return a.Cdr() }, func(a, _ Types) Types {
		return a.when(^TypeCons, TypeNil) | a.when(TypeProperCons, TypeList) | a.when(TypeImproperCons, TypeAny&^TypeList)
	})

	Not      = recognizer("not", TypeNil, func(a value) bool { return a == lisp.Nil })
	Consp    = recognizer("consp", TypeCons, value.IsCons)
	Symbolp  = recognizer("symbolp", TypeSymbol, value.IsSymbol)
	Integerp = recognizer("integerp", TypeInteger, value.IsInteger)
	Numberp  = recognizer("acl2-numberp", TypeNumber, value.IsInteger)
	Stringp  = recognizer("stringp", TypeString, func(value) bool { return false })

	Plus  = primitive("binary-+", 2, TypeNumber, lisp.Add, sumTypes)
	Times = primitive("binary-*", 2, TypeNumber, lisp.Multiply, productTypes)
	Minus = primitive("unary--", 1, TypeNumber, func(a, _ value) value { return lisp.Negate(a) }, func(a, _ Types) Types { return a.negated() })
	Less  = primitive("<", 2, TypeBoolean, func(a, b value) value { return lisp.Bool(lisp.Compare(a, b) < 0) }, nil)
	Floor = primitive("floor", 2, TypeInteger, lisp.Floor, nil)

	// Only the result types of these two are known. They apply to values that a book cannot contain.
	_ = primitive("%size-of-atom", 1, TypeNatural, nil, nil)
	_ = primitive("%reverse-of-string", 1, TypeString, nil, nil)
)
