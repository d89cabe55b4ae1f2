package term

import (
	"math/big"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// UseNative makes the evaluation of f run Go code, if there is such code for the built-in function of f's name. The
// caller vouches that f is that function. Only the callers of f that are defined later run the Go code.
func (f *Function) UseNative() (isNative bool) {
	apply, isNative := natives[f.Name]
	if isNative {
		f.apply = apply
	}
	return isNative
}

var natives = map[string]func(a, b value) value{
	"atom":       isAtom,
	"endp":       isAtom,
	"eq":         Equal.apply,
	"eql":        Equal.apply,
	"=":          Equal.apply,
	"implies":    func(a, b value) value { return lisp.Bool(a == lisp.Nil || b != lisp.Nil) },
	"natp":       func(a, _ value) value { return lisp.Bool(a.IsInteger() && a.Sign() >= 0) },
	"zp":         func(a, _ value) value { return lisp.Bool(!a.IsInteger() || a.Sign() <= 0) },
	"true-listp": func(a, _ value) value { return lisp.Bool(a.IsList()) },
	"lexorder":   func(a, b value) value { return lisp.Bool(lisp.Order(a, b) <= 0) },

	"len":           length,
	"binary-append": appendLists,
	"member-equal":  member,
	"assoc-equal":   assoc,

	"union-equal":          func(a, b value) value { return prependMissing(a, b, b) },
	"set-difference-equal": func(a, b value) value { return prependMissing(a, b, lisp.Nil) },

	"expt":                         expt,
	"nonnegative-integer-quotient": quotient,
	"integer-length":               integerLength,
	"binary-logand":                logand,
}

func isAtom(a, _ value) value { return lisp.Bool(!a.IsCons()) }

func logand(a, b value) value {
	if x, ok := a.Small(); ok {
		if y, ok := b.Small(); ok {
			return lisp.Int(x & y)
		}
	}
	return lisp.FromBig(new(big.Int).And(a.Big(), b.Big()))
}

func length(list, _ value) value { return lisp.Int(int64(list.Len())) }

func appendLists(front, back value) value {
	elements := make([]value, 0, 16)
	for ; front.IsCons(); front = front.Cdr() {
		elements = append(elements, front.Car())
	}
	for _, element := range slices.Backward(elements) {
		back = lisp.Cons(element, back)
	}
	return back
}

func member(x, list value) value {
	for ; list.IsCons(); list = list.Cdr() {
		if x.Equal(list.Car()) {
			return list
		}
	}
	return lisp.Nil
}

// prependMissing puts before tail the elements of list that are not in others. Packages are defined by such operations
// on thousands of symbols.
func prependMissing(list, others, tail value) value {
	byHash := make(map[uint32]value, others.Len())
	for rest := others; rest.IsCons(); rest = rest.Cdr() {
		byHash[rest.Car().Hash()] = rest.Car()
	}
	for _, x := range slices.Backward(list.Elements()) {
		if y, ok := byHash[x.Hash()]; !ok || !x.Equal(y) && member(x, others) == lisp.Nil {
			tail = lisp.Cons(x, tail)
		}
	}
	return tail
}

func assoc(key, alist value) value {
	for alist.IsCons() && !key.Equal(alist.Car().Car()) {
		alist = alist.Cdr()
	}
	return alist.Car()
}

// expt stops at the first power that is too large, and returns that power, which makes the evaluation fail.
func expt(base, exponent value) value {
	if exponent.Big().Sign() < 0 {
		base = lisp.Reciprocal(base)
	}
	power, n := lisp.Int(1), new(big.Int).Abs(exponent.Big())
	for i := n.BitLen() - 1; i >= 0 && power.Size() < lisp.MaxSize; i-- {
		if power = lisp.Multiply(power, power); n.Bit(i) == 1 {
			power = lisp.Multiply(power, base)
		}
	}
	return power
}

func quotient(i, j value) value {
	if !i.IsInteger() || !j.IsInteger() || i.Sign() <= 0 || j.Sign() <= 0 {
		return lisp.Int(0)
	}
	return lisp.Floor(i, j)
}

func integerLength(i, _ value) value {
	n := i.Big()
	if n.Sign() < 0 {
		n = new(big.Int).Not(n)
	}
	return lisp.Int(int64(n.BitLen()))
}
