package lisp

import (
	"cmp"
	"math/big"
	"math/bits"
)

// Int returns an integer.
func Int(n int64) Value { return Value{word: n} }

// FromBig returns an integer. The caller must not change n afterwards.
func FromBig(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return atomValue(integerClass, uint32(n.Bits()[0]), n.BitLen(), &atom{big: n})
}

// IsInteger reports whether v is an integer.
func (v Value) IsInteger() bool { return v.class() == integerClass }

func (v Value) isBig() bool { return v.data != nil && v.IsInteger() }

// Big returns an integer, or 0 if v is not an integer. The caller must not change the result.
func (v Value) Big() *big.Int {
	switch {
	case v.isBig():
		return v.atom().big
	case v.IsInteger():
		return big.NewInt(v.word)
	}
	return new(big.Int)
}

// Small returns v as an int64, and reports whether it is an integer that fits in 32 bits. Arithmetic on two such
// values cannot overflow.
func (v Value) Small() (n int64, ok bool) {
	if v.data != nil {
		return 0, false
	}
	return v.word, int64(int32(v.word)) == v.word
}

// magnitude returns the number of bits in the absolute value of v if it fits in an int64, and otherwise 64.
func (v Value) magnitude() int {
	if v.data != nil {
		return 64
	}
	return bits.Len64(uint64(max(v.word, -v.word)))
}

// bothSmall reports whether a and b are integers that can be added and divided as int64s.
func bothSmall(a, b Value) bool { return max(a.magnitude(), b.magnitude()) < 63 }

// floorIntegers returns a / b rounded down, for a positive b.
func floorIntegers(a, b Value) Value {
	switch {
	case !bothSmall(a, b):
		return FromBig(new(big.Int).Div(a.Big(), b.Big()))
	case a.word < 0:
		return Int((a.word - b.word + 1) / b.word)
	}
	return Int(a.word / b.word)
}

// GCD returns the greatest common divisor of the integers a and b.
func GCD(a, b Value) Value {
	if !bothSmall(a, b) {
		return FromBig(new(big.Int).GCD(nil, nil, a.Big(), b.Big()))
	}
	x, y := a.word, b.word
	for y != 0 {
		x, y = y, x%y
	}
	return Int(max(x, -x))
}

func compareIntegers(a, b Value) int {
	if a.isBig() || b.isBig() {
		return a.Big().Cmp(b.Big())
	}
	return cmp.Compare(a.word, b.word)
}
