package term

import "github.com/tarai/tarai/examples/waterfall/lisp"

// Types is a set of the kinds of value that a term might have, like ACL2's type-set.
type Types uint16

// The kinds, of which each value has exactly one.
const (
	TypeNil Types = 1 << iota
	TypeT
	TypeOtherSymbol
	TypeZero
	TypeOne
	TypeAboveOne // an integer
	TypeNegative // an integer
	TypePositiveRatio
	TypeNegativeRatio
	TypeComplex
	TypeProperCons
	TypeImproperCons
	TypeString
	TypeCharacter
	TypeOtherAtom // no book can write such a value, but ACL2's axioms allow that there are some
)

// Some unions.
const (
	TypeBoolean          = TypeNil | TypeT
	TypeSymbol           = TypeBoolean | TypeOtherSymbol
	TypeBit              = TypeZero | TypeOne
	TypePositive         = TypeOne | TypeAboveOne // an integer
	TypeNatural          = TypeZero | TypePositive
	TypeInteger          = TypeNatural | TypeNegative
	TypeRatio            = TypePositiveRatio | TypeNegativeRatio
	TypePositiveRational = TypePositive | TypePositiveRatio
	TypeNegativeRational = TypeNegative | TypeNegativeRatio
	TypeRational         = TypeInteger | TypeRatio
	TypeFraction         = TypeRatio | TypeComplex // a number that is not an integer
	TypeNumber           = TypeInteger | TypeFraction
	TypeCons             = TypeProperCons | TypeImproperCons
	TypeList             = TypeNil | TypeProperCons
	TypeAny              = TypeOtherAtom<<1 - 1
)

// TypeOf returns the kind of v.
func TypeOf(v lisp.Value) Types {
	switch {
	case v == lisp.Nil:
		return TypeNil
	case v == lisp.T:
		return TypeT
	case v == lisp.Int(1):
		return TypeOne
	case v.IsInteger():
		return [...]Types{TypeNegative, TypeZero, TypeAboveOne}[v.Sign()+1]
	case v.IsList():
		return TypeProperCons
	case v.IsCons():
		return TypeImproperCons
	case v.IsSymbol():
		return TypeOtherSymbol
	case v.IsString():
		return TypeString
	case v.IsCharacter():
		return TypeCharacter
	case v.IsComplex():
		return TypeComplex
	case v.Sign() > 0:
		return TypePositiveRatio
	}
	return TypeNegativeRatio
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

func carTypes(a, _ Types) Types { return a.when(TypeAny, TypeNil) | a.when(TypeCons, TypeAny) }

func cdrTypes(a, _ Types) Types {
	return a.when(^TypeCons, TypeNil) | a.when(TypeProperCons, TypeList) | a.when(TypeImproperCons, TypeAny&^TypeList)
}
