package lisp

import (
	"cmp"
	"math/big"
	"strconv"
)

// As in ACL2, integers are unbounded, and arithmetic treats any other value as 0.

// Int returns an integer.
func Int(n int64) Value { return Value{small: n} }

func fromBig(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return Value{cell: &cell{atom: &atom{big: n}, hash: uint32(n.Bits()[0]), size: int32(min(n.BitLen(), MaxSize))}}
}

// parseInteger returns the value of decimal digits, which may have a sign.
func parseInteger(text string) Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n)
	}
	n, _ := new(big.Int).SetString(text, 10)
	return fromBig(n)
}

func (v Value) isBig() bool { return v.cell != nil && v.atom != nil && v.atom.big != nil }

func (v Value) toBig() *big.Int {
	if v.isBig() {
		return v.atom.big
	}
	return big.NewInt(v.small)
}

// Small returns v as an int64, and reports whether it fits in 32 bits. Arithmetic on two such values cannot
// overflow.
func (v Value) Small() (n int64, ok bool) {
	return v.small, int64(int32(v.small)) == v.small && !v.isBig()
}

func bothSmall(a, b Value) bool {
	_, aFits := a.Small()
	_, bFits := b.Small()
	return aFits && bFits
}

// Add returns a + b.
func Add(a, b Value) Value {
	if bothSmall(a, b) {
		return Int(a.small + b.small)
	}
	return fromBig(new(big.Int).Add(a.toBig(), b.toBig()))
}

// Multiply returns a · b.
func Multiply(a, b Value) Value {
	if bothSmall(a, b) {
		return Int(a.small * b.small)
	}
	return fromBig(new(big.Int).Mul(a.toBig(), b.toBig()))
}

// Negate returns -a.
func Negate(a Value) Value { return Multiply(a, Int(-1)) }

// Floor returns a / b rounded down, or 0 if b is 0.
func Floor(a, b Value) Value {
	switch {
	case b.Sign() == 0:
		return Int(0)
	case b.Sign() < 0:
		return Floor(Negate(a), Negate(b))
	case !bothSmall(a, b):
		return fromBig(new(big.Int).Div(a.toBig(), b.toBig()))
	case a.small < 0:
		return Int((a.small - b.small + 1) / b.small)
	}
	return Int(a.small / b.small)
}

// GCD returns the greatest common divisor of a and b.
func GCD(a, b Value) Value {
	if !bothSmall(a, b) {
		return fromBig(new(big.Int).GCD(nil, nil, a.toBig(), b.toBig()))
	}
	x, y := a.small, b.small
	for y != 0 {
		x, y = y, x%y
	}
	return Int(max(x, -x))
}

// Compare returns the sign of a - b.
func Compare(a, b Value) int {
	if a.isBig() || b.isBig() {
		return a.toBig().Cmp(b.toBig())
	}
	return cmp.Compare(a.small, b.small)
}

// Sign returns -1, 0 or 1.
func (v Value) Sign() int { return Compare(v, Int(0)) }
