package prover

import (
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A span is a range of places on the number line. The place 2n is the integer n, for n from -1 to 2, and an odd place
// is the open interval between its neighbors. Spans relate comparisons to types.
type span struct{ low, high int }

const lowestPlace, highestPlace = -3, 5

var spansOfTypes = [...]struct {
	types term.Types
	span
}{
	{term.TypeZero | term.TypeAny&^term.TypeNumber, span{0, 0}},
	{term.TypeOne, span{2, 2}},
	{term.TypeAboveOne, span{4, highestPlace}},
	{term.TypeNegative, span{lowestPlace, -2}},
	{term.TypePositiveRatio, span{1, highestPlace}},
	{term.TypeNegativeRatio, span{lowestPlace, -1}},
	{term.TypeComplex, span{lowestPlace, highestPlace}},
}

// spanOf returns where t may be, as an argument of <.
func (a *attempt) spanOf(t *term.Term) span {
	if t.IsConst() && t.Value.IsInteger() {
		place := t.Value.Sign() * highestPlace
		if n, ok := t.Value.Small(); ok {
			place = 2 * int(min(max(n, lowestPlace), highestPlace))
		}
		place = min(max(place, lowestPlace), highestPlace)
		return span{place, place}
	}
	s, ts := span{highestPlace, lowestPlace}, a.typesOf(t)
	for _, kind := range spansOfTypes {
		if ts&kind.types != 0 {
			s = span{min(s.low, kind.low), max(s.high, kind.high)}
		}
	}
	return s
}

// mayCompare reports whether (< x y) may have the given truth value, for some x in s and y in other.
func (s span) mayCompare(other span, truth bool) bool {
	if truth {
		return s.low < other.high || s.low == other.high && s.low%2 != 0
	}
	return s.high >= other.low
}

// typesOfLess returns the possible values of (< x y).
func (a *attempt) typesOfLess(x, y *term.Term) (ts term.Types) {
	if x.IsConst() && y.IsConst() {
		return term.TypeOf(lisp.Bool(lisp.Compare(x.Value, y.Value) < 0))
	}
	left, right := a.spanOf(x), a.spanOf(y)
	if left.mayCompare(right, true) && !x.Equal(y) {
		ts |= term.TypeT
	}
	if left.mayCompare(right, false) {
		ts |= term.TypeNil
	}
	return ts
}

// assumeLess adds what follows for the types of x and y from the truth value of (< x y).
func (a *attempt) assumeLess(x, y *term.Term, truth bool) bool {
	left, right := a.spanOf(x), a.spanOf(y)
	var xTypes, yTypes term.Types
	for _, kind := range spansOfTypes {
		if kind.mayCompare(right, truth) {
			xTypes |= kind.types
		}
		if left.mayCompare(kind.span, truth) {
			yTypes |= kind.types
		}
	}
	return a.restrict(x, xTypes) && a.restrict(y, yTypes)
}

// typesOfFactor returns the types that x may have if (* c x) has the given types.
func typesOfFactor(c lisp.Value, product term.Types) term.Types {
	if c.Sign() == 0 {
		return term.TypeAny
	}
	ts := term.TypeOf(lisp.Reciprocal(c)).Times(product)
	if ts&term.TypeZero != 0 {
		ts |= term.TypeAny &^ term.TypeNumber
	}
	return ts
}
