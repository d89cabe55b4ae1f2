package lisp

import (
	"cmp"
	"math/big"
)

// As in ACL2, numbers are exact and unbounded, and arithmetic treats any other value as 0. A ratio is in lowest
// terms, with a denominator above 1. The imaginary part of a complex number is not 0.

func compound(c class, first, second Value) Value {
	return pairValue(c, mix(first, second), first.Size()+second.Size(), first, second)
}

// ratio returns n / d, for integers n and d, where d is not 0.
func ratio(n, d Value) Value {
	if d.Sign() < 0 {
		n, d = Negate(n), Negate(d)
	}
	divisor := GCD(n, d)
	if n, d = floorIntegers(n, divisor), floorIntegers(d, divisor); d == Int(1) {
		return n
	}
	return compound(ratioClass, n, d)
}

// Complex returns the number with the given parts. A part that is not rational counts as 0.
func Complex(re, im Value) Value {
	if !re.IsRational() {
		re = Int(0)
	}
	if !im.IsRational() || im == Int(0) {
		return re
	}
	return compound(complexClass, re, im)
}

// IsRational reports whether v is an integer or a ratio.
func (v Value) IsRational() bool { return v.class() <= ratioClass }

// IsComplex reports whether v is a number that is not rational.
func (v Value) IsComplex() bool { return v.class() == complexClass }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v.class() <= complexClass }

// Numerator returns the numerator of v in lowest terms, or 0 if v is not rational.
func (v Value) Numerator() Value {
	switch {
	case v.IsInteger():
		return v
	case v.IsRational():
		return v.car()
	}
	return Int(0)
}

// Denominator returns the denominator of v in lowest terms, or 1 if v is not rational.
func (v Value) Denominator() Value {
	if v.class() == ratioClass {
		return v.cdr()
	}
	return Int(1)
}

// RealPart returns the real part of v, or 0 if v is not a number.
func (v Value) RealPart() Value {
	switch {
	case v.IsRational():
		return v
	case v.IsComplex():
		return v.car()
	}
	return Int(0)
}

// ImagPart returns the imaginary part of v, or 0 if v is not a number.
func (v Value) ImagPart() Value {
	if v.IsComplex() {
		return v.cdr()
	}
	return Int(0)
}

// Add returns a + b.
func Add(a, b Value) Value {
	switch {
	case bothSmall(a, b):
		return Int(a.word + b.word)
	case a == Int(0) && b.IsNumber():
		return b
	case b == Int(0) && a.IsNumber():
		return a
	case a.IsInteger() && b.IsInteger():
		return FromBig(new(big.Int).Add(a.Big(), b.Big()))
	case a.IsRational() && b.IsRational():
		x, y := crossProducts(a, b)
		return ratio(Add(x, y), Multiply(a.Denominator(), b.Denominator()))
	}
	return Complex(Add(a.RealPart(), b.RealPart()), Add(a.ImagPart(), b.ImagPart()))
}

// crossProducts returns the numerators of a and b over the product of their denominators.
func crossProducts(a, b Value) (x, y Value) {
	return Multiply(a.Numerator(), b.Denominator()), Multiply(b.Numerator(), a.Denominator())
}

// Multiply returns a · b.
func Multiply(a, b Value) Value {
	switch {
	case a.magnitude()+b.magnitude() < 64:
		return Int(a.word * b.word)
	case a == Int(1) && b.IsNumber():
		return b
	case b == Int(1) && a.IsNumber():
		return a
	case a.IsInteger() && b.IsInteger():
		return FromBig(new(big.Int).Mul(a.Big(), b.Big()))
	case a.IsRational() && b.IsRational():
		return ratio(Multiply(a.Numerator(), b.Numerator()), Multiply(a.Denominator(), b.Denominator()))
	}
	p, q, r, s := a.RealPart(), a.ImagPart(), b.RealPart(), b.ImagPart()
	return Complex(Add(Multiply(p, r), Negate(Multiply(q, s))), Add(Multiply(p, s), Multiply(q, r)))
}

// Negate returns -a.
func Negate(a Value) Value { return Multiply(a, Int(-1)) }

// Reciprocal returns 1 / a, or 0 if a is 0.
func Reciprocal(a Value) Value {
	switch {
	case a.Sign() == 0:
		return Int(0)
	case a.IsRational():
		return ratio(a.Denominator(), a.Numerator())
	}
	conjugate := Complex(a.car(), Negate(a.cdr()))
	return Divide(conjugate, Multiply(a, conjugate))
}

// Divide returns a / b, or 0 if b is 0.
func Divide(a, b Value) Value {
	if a.IsInteger() && b.IsInteger() && b != Int(0) {
		return ratio(a, b)
	}
	return Multiply(a, Reciprocal(b))
}

// Floor returns a / b rounded down, or 0 if that quotient is not rational.
func Floor(a, b Value) Value {
	if a.IsInteger() && b.IsInteger() && b.Sign() > 0 {
		return floorIntegers(a, b)
	}
	q := Divide(a, b)
	return floorIntegers(q.Numerator(), q.Denominator())
}

// Compare returns the sign of a - b. Like ACL2's <, it orders complex numbers by their real parts, and then by
// their imaginary parts.
func Compare(a, b Value) int {
	switch {
	case a.data == nil && b.data == nil:
		return cmp.Compare(a.word, b.word)
	case a.IsInteger() && b.IsInteger():
		return compareIntegers(a, b)
	case a.IsRational() && b.IsRational():
		return compareIntegers(crossProducts(a, b))
	}
	return cmp.Or(Compare(a.RealPart(), b.RealPart()), Compare(a.ImagPart(), b.ImagPart()))
}

// Sign returns -1, 0 or 1, as v compares with 0.
func (v Value) Sign() int {
	if n, ok := v.Small(); ok {
		return cmp.Compare(n, 0)
	}
	return Compare(v, Int(0))
}
