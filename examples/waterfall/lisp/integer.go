package lisp

import (
	"cmp"
	"math/big"
)

// Int returns an integer.
func Int(n int64) Value { return Value{small: n} }

// FromBig returns an integer. The caller must not change n afterwards.
func FromBig(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	hash := uint32(n.Bits()[0])
	return Value{cell: &cell{atom: &atom{big: n}, hash: hash, size: int32(min(n.BitLen(), MaxSize))}}
}

// IsInteger reports whether v is an integer.
func (v Value) IsInteger() bool { return v.class() == integerClass }

func (v Value) isBig() bool { return v.cell != nil && v.IsInteger() }

// Big returns an integer, or 0 if v is not an integer. The caller must not change the result.
func (v Value) Big() *big.Int {
	if v.isBig() {
		return v.atom.big
	}
	return big.NewInt(v.small)
}

// Small returns v as an int64, and reports whether it is an integer that fits in 32 bits. Arithmetic on two such
// values cannot overflow.
func (v Value) Small() (n int64, ok bool) {
	return v.small, int64(int32(v.small)) == v.small && v.cell == nil
}

func bothSmall(a, b Value) bool {
	_, aFits := a.Small()
	_, bFits := b.Small()
	return aFits && bFits
}

// floorIntegers returns a / b rounded down, for a positive b.
func floorIntegers(a, b Value) Value {
	switch {
	case !bothSmall(a, b):
		return FromBig(new(big.Int).Div(a.Big(), b.Big()))
	case a.small < 0:
		return Int((a.small - b.small + 1) / b.small)
	}
	return Int(a.small / b.small)
}

// GCD returns the greatest common divisor of the integers a and b.
func GCD(a, b Value) Value {
	if !bothSmall(a, b) {
		return FromBig(new(big.Int).GCD(nil, nil, a.Big(), b.Big()))
	}
	x, y := a.small, b.small
	for y != 0 {
		x, y = y, x%y
	}
	return Int(max(x, -x))
}

func compareIntegers(a, b Value) int {
	if a.isBig() || b.isBig() {
		return a.Big().Cmp(b.Big())
	}
	return cmp.Compare(a.small, b.small)
}
