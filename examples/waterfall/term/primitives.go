package term

import (
	"cmp"
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// Primitives lists the functions that have no definition. Their built-in rules are the prover's axioms.
var Primitives []*Function

type value = lisp.Value

func primitive(
	name string, arity int, result Types, apply func(a, b value) value, types func(a, b Types) Types,
) *Function {
	formals := []*Term{Var("x"), Var("y"), Var("z")}[:arity]
	f := &Function{Name: name, Formals: formals, Rank: len(Primitives) + 1, apply: apply, types: types}
	f.Result.Types = result
	Primitives = append(Primitives, f)
	return f
}

// unary returns a primitive of one argument. If types is not nil, it gives the result's types more exactly.
func unary(name string, result Types, apply func(value) value, types func(Types) Types) *Function {
	f := primitive(name, 1, result, func(a, _ value) value { return apply(a) }, nil)
	if types != nil {
		f.types = func(a, _ Types) Types { return types(a) }
	}
	return f
}

func recognizer(name string, types Types, test func(value) bool) *Function {
	f := primitive(name, 1, TypeBoolean, func(a, _ value) value { return lisp.Bool(test(a)) }, nil)
	f.Recognizes = types
	return f
}

func onPackages(
	name string, arity int, result Types, apply func(p *lisp.Packages, a, b value) (value, bool),
) *Function {
	f := primitive(name, arity, result, nil, nil)
	f.applyIn = func(ctx context.Context, a, b value) (value, bool) { return apply(packagesOf(ctx), a, b) }
	return f
}

// The primitives. They are ACL2's, and also not and floor, which ACL2 defines.
var (
	If    = primitive("if", 3, TypeAny, nil, nil)
	Equal = primitive("equal", 2, TypeBoolean, func(a, b value) value { return lisp.Bool(a.Equal(b)) }, nil)
	Cons  = primitive("cons", 2, TypeCons, lisp.Cons, nil)
	Car   = primitive("car", 1, TypeAny, func(a, _ value) value { return a.Car() }, carTypes)
	Cdr   = primitive("cdr", 1, TypeAny, func(a, _ value) value { return a.Cdr() }, cdrTypes)

	Not              = recognizer("not", TypeNil, func(a value) bool { return a == lisp.Nil })
	Consp            = recognizer("consp", TypeCons, value.IsCons)
	Symbolp          = recognizer("symbolp", TypeSymbol, value.IsSymbol)
	Integerp         = recognizer("integerp", TypeInteger, value.IsInteger)
	Numberp          = recognizer("acl2-numberp", TypeNumber, value.IsNumber)
	Stringp          = recognizer("stringp", TypeString, value.IsString)
	Rationalp        = recognizer("rationalp", TypeRational, value.IsRational)
	ComplexRationalp = recognizer("complex-rationalp", TypeComplex, value.IsComplex)
	Characterp       = recognizer("characterp", TypeCharacter, value.IsCharacter)

	Plus        = primitive("binary-+", 2, TypeNumber, lisp.Add, sumTypes)
	Times       = primitive("binary-*", 2, TypeNumber, lisp.Multiply, Types.Times)
	Minus       = unary("unary--", TypeNumber, lisp.Negate, Types.negated)
	Less        = primitive("<", 2, TypeBoolean, less, lessTypes)
	Floor       = primitive("floor", 2, TypeInteger, lisp.Floor, floorTypes)
	Reciprocal  = unary("unary-/", TypeNumber, lisp.Reciprocal, Types.inverted)
	Numerator   = unary("numerator", TypeInteger, value.Numerator, numeratorTypes)
	Denominator = unary("denominator", TypePositive, value.Denominator, denominatorTypes)
	Complex     = primitive("complex", 2, TypeNumber, lisp.Complex, complexTypes)
	RealPart    = unary("realpart", TypeRational, value.RealPart, realPartTypes)
	ImagPart    = unary("imagpart", TypeRational, value.ImagPart, imagPartTypes)

	CharCode = unary("char-code", TypeNatural, func(a value) value { return lisp.Int(int64(a.Code())) }, nil)
	CodeChar = unary("code-char", TypeCharacter, codeChar, nil)
	Coerce   = primitive("coerce", 2, TypeList|TypeString, coerce, nil)

	SymbolName        = unary("symbol-name", TypeString, func(a value) value { return lisp.Str(a.SymbolName()) }, nil)
	SymbolPackageName = unary("symbol-package-name", TypeString, packageName, nil)
	Intern            = onPackages("intern-in-package-of-symbol", 2, TypeSymbol, intern)
	PkgWitness        = onPackages("pkg-witness", 1, TypeOtherSymbol, pkgWitness)
	PkgImports        = onPackages("pkg-imports", 1, TypeList, pkgImports)

	// BadAtomLE orders the atoms that no book can write, so it is never evaluated.
	BadAtomLE = primitive("bad-atom<=", 2, TypeBoolean, nil, nil)
)

var listSymbol = lisp.Symbol("list")

func less(a, b value) value { return lisp.Bool(lisp.Compare(a, b) < 0) }

func packageName(symbol value) value { return lisp.Str(symbol.PackageName()) }

func codeChar(code value) value {
	if n, ok := code.Small(); ok && 0 <= n && n < 256 {
		return lisp.Char(byte(n))
	}
	return lisp.Char(0)
}

// coerce returns the characters of a string if kind is the symbol list, and otherwise the string of a list.
func coerce(x, kind value) value {
	if kind == listSymbol {
		list, text := lisp.Nil, x.Text()
		for i := len(text) - 1; i >= 0; i-- {
			list = lisp.Cons(lisp.Char(text[i]), list)
		}
		return list
	}
	var text []byte
	for ; x.IsCons(); x = x.Cdr() {
		text = append(text, x.Car().Code())
	}
	return lisp.Str(string(text))
}

func intern(p *lisp.Packages, name, symbol value) (value, bool) {
	if !name.IsString() || !symbol.IsSymbol() {
		return lisp.Nil, true
	}
	return p.Intern(name.Text(), symbol.PackageName())
}

func pkgWitness(p *lisp.Packages, pkg, _ value) (value, bool) {
	return p.Intern(lisp.WitnessName, cmp.Or(pkg.Text(), "ACL2"))
}

func pkgImports(p *lisp.Packages, pkg, _ value) (value, bool) {
	if !pkg.IsString() {
		return lisp.Nil, true
	}
	return p.Imports(pkg.Text())
}
