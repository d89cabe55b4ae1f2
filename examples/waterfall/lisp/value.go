// Package lisp defines the ACL2 values that the prover computes with, and reads ACL2 source text.
package lisp

import (
	"fmt"
	"hash/fnv"
	"math/big"
	"math/bits"
	"strings"
	"sync"
)

// A Value is an integer, a symbol or a cons. It is immutable, and the zero Value is 0. Small integers need no
// allocation, and symbols can be compared with ==.
type Value struct {
	small int64
	*cell
}

type cell struct {
	car, cdr Value
	atom     *atom  // nil in a cons
	hash     uint32 // in a cons, the lowest bit says that it is a true list
	size     int32
}

type atom struct {
	name string
	big  *big.Int // nil in a symbol
}

// MaxSize limits the number of conses in a value, counted as if none were shared.
const MaxSize = 1 << 21

var symbols sync.Map

// The two truth values. Anything but Nil counts as true.
var (
	Nil = Symbol("nil")
	T   = Symbol("t")
)

// Symbol returns the symbol with the given name.
func Symbol(name string) Value {
	c, ok := symbols.Load(name)
	if !ok {
		h := fnv.New32a()
		_, _ = h.Write([]byte(name))
		c, _ = symbols.LoadOrStore(name, &cell{atom: &atom{name: name}, hash: h.Sum32()})
	}
	return Value{cell: c.(*cell)}
}

// Bool returns T or Nil.
func Bool(b bool) Value {
	if b {
		return T
	}
	return Nil
}

// Cons returns a pair.
func Cons(car, cdr Value) Value {
	hash := (car.Hash()*0x9e3779b1 + bits.RotateLeft32(cdr.Hash(), 15)*0x85ebca6b + 2) &^ 1
	if cdr.IsList() {
		hash |= 1
	}
	return Value{cell: &cell{car: car, cdr: cdr, hash: hash, size: int32(min(1+car.Size()+cdr.Size(), MaxSize))}}
}

// IsCons reports whether v is a pair.
func (v Value) IsCons() bool { return v.cell != nil && v.atom == nil }

// IsSymbol reports whether v is a symbol.
func (v Value) IsSymbol() bool { return v.cell != nil && v.atom != nil && v.atom.big == nil }

// IsInteger reports whether v is an integer.
func (v Value) IsInteger() bool { return v.cell == nil || v.atom != nil && v.atom.big != nil }

// IsList reports whether v is a true list: one that ends in Nil.
func (v Value) IsList() bool { return v == Nil || v.IsCons() && v.hash&1 != 0 }

// Car returns the first element of a pair, or Nil if v is not a pair.
func (v Value) Car() Value {
	if v.IsCons() {
		return v.car
	}
	return Nil
}

// Cdr returns the second element of a pair, or Nil if v is not a pair.
func (v Value) Cdr() Value {
	if v.IsCons() {
		return v.cdr
	}
	return Nil
}

// Size returns the number of conses in v, up to MaxSize. An integer that does not fit in an int64 counts as its
// number of bits.
func (v Value) Size() int {
	if v.cell == nil {
		return 0
	}
	return int(v.size)
}

// Hash returns a hash that is the same for equal values, and on every run.
func (v Value) Hash() uint32 {
	if v.cell == nil {
		return uint32(v.small) ^ uint32(v.small>>32)
	}
	return v.hash
}

// Equal reports whether v and w are the same value.
func (v Value) Equal(w Value) bool {
	for ; v != w; v, w = v.cdr, w.cdr {
		switch {
		case v.cell == nil || w.cell == nil || v.hash != w.hash:
			return false
		case !v.IsCons() || !w.IsCons():
			return v.IsInteger() && w.IsInteger() && Compare(v, w) == 0
		case !v.car.Equal(w.car):
			return false
		}
	}
	return true
}

// Order compares v and w in a total order: integers come first, then symbols, then conses.
func Order(v, w Value) int {
	for ; v.IsCons() && w.IsCons() && v != w; v, w = v.cdr, w.cdr {
		if c := Order(v.car, w.car); c != 0 {
			return c
		}
	}
	switch {
	case v == w:
		return 0
	case v.IsInteger() && w.IsInteger():
		return Compare(v, w)
	case v.IsSymbol() && w.IsSymbol():
		return strings.Compare(v.atom.name, w.atom.name)
	case v.IsInteger() || w.IsCons():
		return -1
	}
	return 1
}

// String formats v in the syntax that [Read] accepts, truncated if it is very long.
func (v Value) String() string {
	var b strings.Builder
	v.print(&b)
	return b.String()
}

func (v Value) print(b *strings.Builder) {
	const maxLength, maxPrintedBits = 2000, 40_000 // any integer that the reader accepts has fewer bits
	switch {
	case b.Len() > maxLength:
		b.WriteString("...")
	case v.isBig() && v.Size() > maxPrintedBits:
		fmt.Fprintf(b, "#<an integer of %d bits>", v.Size())
	case v.IsInteger():
		b.WriteString(v.toBig().String())
	case v.IsSymbol():
		b.WriteString(v.atom.name)
	default:
		b.WriteByte('(')
		for v.car.print(b); v.cdr.IsCons() && b.Len() <= maxLength; v.car.print(b) {
			b.WriteByte(' ')
			v = v.cdr
		}
		if v.cdr != Nil {
			b.WriteString(" . ")
			v.cdr.print(b)
		}
		b.WriteByte(')')
	}
}
