package term

import "github.com/tarai/tarai/examples/waterfall/lisp"

// Types is a set of the kinds of value that a term might have, like ACL2's type-set. A book cannot contain
// fractions, strings or characters as values, but ACL2's variables range over them, so a proof must allow for
// them.
type Types uint16

// The kinds, of which each value has exactly one.
const (
	TypeNil Types = 1 << iota
	TypeT
	TypeOtherSymbol
	TypeZero
	TypePositive
	TypeNegative
	TypeFraction // or a complex number
	TypeProperCons
	TypeImproperCons
	TypeString
	TypeOtherAtom
)

// Some unions.
const (
	TypeBoolean = TypeNil | TypeT
	TypeSymbol  = TypeBoolean | TypeOtherSymbol
	TypeNatural = TypeZero | TypePositive
	TypeInteger = TypeNatural | TypeNegative
	TypeNumber  = TypeInteger | TypeFraction
	TypeCons    = TypeProperCons | TypeImproperCons
	TypeList    = TypeNil | TypeProperCons
	TypeAny     = TypeOtherAtom<<1 - 1
)

// TypeOf returns the kind of v.
func TypeOf(v lisp.Value) Types {
	switch {
	case v == lisp.Nil:
		return TypeNil
	case v == lisp.T:
		return TypeT
	case v.IsSymbol():
		return TypeOtherSymbol
	case v.IsInteger():
		return [...]Types{TypeNegative, TypeZero, TypePositive}[v.Sign()+1]
	case v.IsList():
		return TypeProperCons
	}
	return TypeImproperCons
}

// Within reports whether every kind of ts is one of other.
func (ts Types) Within(other Types) bool { return ts&^other == 0 }

// when returns result if ts and some have a type in common, and otherwise the empty set.
func (ts Types) when(some, result Types) Types {
	if ts&some == 0 {
		return 0
	}
	return result
}

// Recognized returns the possible results of a recognizer for types, applied to a value whose possible types are
// ts.
func (ts Types) Recognized(types Types) Types {
	return ts.when(types, TypeT) | ts.when(^types, TypeNil)
}

// Consed returns the possible types of a cons whose cdr has the types ts.
func (ts Types) Consed() Types {
	return ts.when(TypeList, TypeProperCons) | ts.when(^TypeList, TypeImproperCons)
}

// Fixed returns the possible types of a value of ts once arithmetic has replaced a non-number with 0, as ACL2's
// fix does.
func (ts Types) Fixed() Types { return ts&TypeNumber | ts.when(^TypeNumber, TypeZero) }

func (ts Types) negated() Types {
	return ts.Fixed()&(TypeZero|TypeFraction) | ts.when(TypePositive, TypeNegative) | ts.when(TypeNegative, TypePositive)
}

func sumTypes(a, b Types) Types {
	a, b = a.Fixed(), b.Fixed()
	return a.when(TypeZero, b) | b.when(TypeZero, a) |
		a.when(TypePositive, b&TypePositive|b.when(TypeNegative, TypeInteger)) |
		a.when(TypeNegative, b&TypeNegative|b.when(TypePositive, TypeInteger)) |
		(a|b).when(TypeFraction, TypeNumber)
}

func productTypes(a, b Types) Types {
	a, b = a.Fixed(), b.Fixed()
	return a&TypeZero | a.when(TypePositive, b) | a.when(TypeNegative, b.negated()) | (a|b).when(TypeFraction, TypeNumber)
}
