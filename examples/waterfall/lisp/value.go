// Package lisp defines the ACL2 values that the prover computes with, and reads ACL2 source text.
package lisp

import (
	"cmp"
	"math/big"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

// A Value is a number, a character, a string, a symbol or a cons. It is immutable, and the zero Value is 0.
// Integers that fit in an int64 need no allocation. They, symbols and characters can be compared with ==.
type Value struct {
	// If data is nil, word is the value of an integer. Otherwise it holds the hash, the size and the class, so that a
	// cons takes only the memory of its halves, and most tests on a value need not read that memory.
	word int64
	data unsafe.Pointer // a *pair in a cons, a ratio or a complex number, and otherwise an *atom
}

// The low half of a word has the size and then the class. In a cons, the lowest bit of the hash says that it is a true
// list.
const classBits, hashShift = 3, 32

type pair struct{ car, cdr Value }

type atom struct {
	big  *big.Int
	text string // the bytes of a string or a character, or the symbol-name of a symbol
	name string // a symbol as it is written in the package ACL2
	home string // the package of a symbol, or "" if it is accessible in the package ACL2
}

func wordOf(c class, hash uint32, size int) int64 {
	return int64(hash)<<hashShift | int64(min(size, MaxSize))<<classBits | int64(c)
}

func pairValue(c class, hash uint32, size int, car, cdr Value) Value {
	return Value{wordOf(c, hash, size), unsafe.Pointer(&pair{car, cdr})}
}

func atomValue(c class, hash uint32, size int, a *atom) Value {
	return Value{wordOf(c, hash, size), unsafe.Pointer(a)}
}

// The callers of these three must know that v is of a class that has such data.
func (v Value) car() Value  { return (*pair)(v.data).car }
func (v Value) cdr() Value  { return (*pair)(v.data).cdr }
func (v Value) atom() *atom { return (*atom)(v.data) }

// A class is a kind of value. The classes are listed in lexorder, except that integers and ratios interleave.
type class uint8

const (
	integerClass class = iota
	ratioClass
	complexClass
	characterClass
	stringClass
	symbolClass
	consClass
)

func (v Value) class() class {
	if v.data == nil {
		return integerClass
	}
	return class(v.word & (1<<classBits - 1))
}

// MaxSize limits the number of conses in a value, counted as if none were shared.
const MaxSize = 1 << 21

// Bool returns T or Nil.
func Bool(b bool) Value {
	if b {
		return T
	}
	return Nil
}

// Cons returns a pair.
func Cons(car, cdr Value) Value {
	hash := mix(car, cdr) &^ 1
	if cdr.IsList() {
		hash |= 1
	}
	return pairValue(consClass, hash, 1+car.Size()+cdr.Size(), car, cdr)
}

func mix(a, b Value) uint32 {
	return a.Hash()*0x9e3779b1 + bits.RotateLeft32(b.Hash(), 15)*0x85ebca6b + 2
}

// ListOf returns the true list of the elements.
func ListOf(elements ...Value) Value {
	list := Nil
	for _, element := range slices.Backward(elements) {
		list = Cons(element, list)
	}
	return list
}

// Len returns the number of elements of the list v.
func (v Value) Len() (n int) {
	for ; v.IsCons(); v = v.cdr() {
		n++
	}
	return n
}

// Elements returns the elements of the list v, and ignores the atom that ends it.
func (v Value) Elements() []Value {
	elements := make([]Value, 0, v.Len())
	for ; v.IsCons(); v = v.cdr() {
		elements = append(elements, v.car())
	}
	return elements
}

// IsCons reports whether v is a pair.
func (v Value) IsCons() bool { return v.class() == consClass }

// IsList reports whether v is a true list: one that ends in Nil.
func (v Value) IsList() bool { return v == Nil || v.IsCons() && v.word>>hashShift&1 != 0 }

// Car returns the first element of a pair, or Nil if v is not a pair.
func (v Value) Car() Value {
	if v.IsCons() {
		return v.car()
	}
	return Nil
}

// Cdr returns the second element of a pair, or Nil if v is not a pair.
func (v Value) Cdr() Value {
	if v.IsCons() {
		return v.cdr()
	}
	return Nil
}

// Size returns the number of conses in v, up to MaxSize. An integer that does not fit in an int64 counts as its
// number of bits, and a string as its length.
func (v Value) Size() int {
	if v.data == nil {
		return 0
	}
	return int(uint32(v.word) >> classBits)
}

// Hash returns a hash that is the same for equal values, and on every run.
func (v Value) Hash() uint32 {
	if v.data == nil {
		return uint32(v.word) ^ uint32(v.word>>32)
	}
	return uint32(v.word >> hashShift)
}

// Equal reports whether v and w are the same value.
func (v Value) Equal(w Value) bool { return v.word == w.word && (v.data == w.data || v.sameData(w)) }

func (v Value) sameData(w Value) bool {
	for ; v != w; v, w = v.cdr(), w.cdr() {
		switch {
		case v.word != w.word:
			return false
		case !v.IsCons() || !w.IsCons():
			return Order(v, w) == 0
		case !v.car().Equal(w.car()):
			return false
		}
	}
	return true
}

// Order compares v and w in ACL2's lexorder: rationals come first, and then complex numbers, characters, strings,
// symbols and conses.
func Order(v, w Value) int {
	for ; v.IsCons() && w.IsCons() && v != w; v, w = v.cdr(), w.cdr() {
		if c := Order(v.car(), w.car()); c != 0 {
			return c
		}
	}
	switch {
	case v == w:
		return 0
	case v.IsRational() && w.IsRational() || v.IsComplex() && w.IsComplex():
		return Compare(v, w)
	case v.class() != w.class():
		return cmp.Compare(v.class(), w.class())
	case v.atom().text != w.atom().text || !v.IsSymbol():
		return strings.Compare(v.atom().text, w.atom().text)
	}
	return cmp.Or(strings.Compare(v.PackageName(), w.PackageName()), strings.Compare(v.atom().name, w.atom().name))
}
