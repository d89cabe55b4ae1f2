// Package term defines the terms and functions of the logic, and evaluates and prints them.
package term

import (
	"cmp"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// A Term is a variable, a constant or a call. Terms are immutable, so workers share them freely. There is no
// global table of terms for workers to contend for.
type Term struct {
	Fn    *Function // nil unless it is a call
	Args  []*Term
	Value lisp.Value // the value of a constant, or the name of a variable
	hash  uint32
	size  uint32
	marks marks
}

type marks uint8

const (
	isVar marks = 1 << iota
	hasVar
	hasDefined
	hasIf
)

// MaxSize is where Size stops counting.
const MaxSize = 1 << 18

// The usual constants.
var (
	Nil  = &Term{Value: lisp.Nil, hash: lisp.Nil.Hash(), size: 1}
	T    = &Term{Value: lisp.T, hash: lisp.T.Hash(), size: 1}
	Zero = &Term{size: 1}
)

// Var returns a variable.
func Var(name string) *Term {
	symbol := lisp.Symbol(name)
	return &Term{Value: symbol, hash: ^symbol.Hash(), size: 1, marks: isVar | hasVar}
}

// Const returns a constant.
func Const(v lisp.Value) *Term {
	switch v {
	case lisp.Nil:
		return Nil
	case lisp.T:
		return T
	case lisp.Int(0):
		return Zero
	}
	return &Term{Value: v, hash: v.Hash(), size: 1}
}

// Bool returns T or Nil.
func Bool(b bool) *Term { return Const(lisp.Bool(b)) }

// Of returns a call of f. It copies args.
func (f *Function) Of(args ...*Term) *Term {
	var t *Term
	switch n := len(args); { // use one allocation, because allocation dominates a prover's time
	case n <= 2:
		both := new(struct {
			term Term
			args [2]*Term
		})
		t, both.term.Args = &both.term, both.args[:n:n]
	case n <= 4:
		both := new(struct {
			term Term
			args [4]*Term
		})
		t, both.term.Args = &both.term, both.args[:n:n]
	default:
		t = &Term{Args: make([]*Term, n)}
	}
	t.Fn, t.hash, t.size = f, hashOfCall(f, args), 1
	for i, arg := range args {
		t.Args[i] = arg
		t.size = min(t.size+arg.size, MaxSize)
		t.marks |= arg.marks &^ isVar
	}
	if f == If {
		t.marks |= hasIf
	} else if f.Rank > len(Primitives) {
		t.marks |= hasDefined
	}
	return t
}

func hashOfCall(f *Function, args []*Term) uint32 {
	hash := uint32(f.Rank) * 0x9e3779b1
	for _, arg := range args {
		hash = (hash>>15 ^ hash + arg.hash) * 0x85ebca6b
	}
	return hash
}

// IsVar reports whether t is a variable.
func (t *Term) IsVar() bool { return t.marks&isVar != 0 }

// IsConst reports whether t is a constant.
func (t *Term) IsConst() bool { return t.Fn == nil && !t.IsVar() }

// HasIf reports whether there is an if anywhere in t.
func (t *Term) HasIf() bool { return t.marks&hasIf != 0 }

// Size counts the symbols of t, up to MaxSize.
func (t *Term) Size() int { return int(t.size) }

// Hash returns a hash that is the same for equal terms.
func (t *Term) Hash() uint32 { return t.hash }

// Equal reports whether t and u are the same term.
func (t *Term) Equal(u *Term) bool { return t == u || t.hash == u.hash && t.sameParts(u) }

func (t *Term) sameParts(u *Term) bool {
	return t.Fn == u.Fn && t.marks == u.marks && t.Value.Equal(u.Value) &&
		slices.EqualFunc(t.Args, u.Args, (*Term).Equal)
}

// Compare compares t and u in a total order. Constants come first, and then terms that call only primitives.
// Within each group, smaller terms come first.
func Compare(t, u *Term) int {
	if t == u {
		return 0
	}
	const group = hasVar | hasDefined
	if c := cmp.Or(cmp.Compare(t.marks&group, u.marks&group), cmp.Compare(t.size, u.size)); c != 0 {
		return c
	}
	switch {
	case t.Fn == nil && u.Fn == nil:
		return lisp.Order(t.Value, u.Value)
	case t.Fn == nil:
		return -1
	case u.Fn == nil:
		return 1
	case t.Fn != u.Fn:
		if t.Fn.Rank != u.Fn.Rank {
			return cmp.Compare(t.Fn.Rank, u.Fn.Rank)
		}
		return cmp.Or(cmp.Compare(len(t.Args), len(u.Args)), cmp.Compare(t.Fn.Name, u.Fn.Name))
	}
	return slices.CompareFunc(t.Args, u.Args, Compare)
}

// Contains reports whether part is t or is within it.
func (t *Term) Contains(part *Term) bool {
	if t.size <= part.size {
		return t.Equal(part)
	}
	return slices.ContainsFunc(t.Args, func(arg *Term) bool { return arg.Contains(part) })
}

// Subterms yields t and all within it, outermost and leftmost first.
func (t *Term) Subterms(yield func(*Term) bool) { t.visit(yield) }

func (t *Term) visit(yield func(*Term) bool) bool {
	return yield(t) && !slices.ContainsFunc(t.Args, func(arg *Term) bool { return !arg.visit(yield) })
}

// Calls reports whether f is called anywhere in t.
func (t *Term) Calls(f *Function) bool { return !t.visit(func(u *Term) bool { return u.Fn != f }) }

// Negate returns a term that is true exactly when t is false.
func Negate(t *Term) *Term { return (*Cache)(nil).Negate(t) }

// Atom returns t without its leading nots, and reports whether their number was even.
func (t *Term) Atom() (atom *Term, positive bool) {
	for positive = true; t.Fn == Not; t = t.Args[0] {
		positive = !positive
	}
	return t, positive
}

// A Set is a small set of terms, in the order in which they were added.
type Set []*Term

// Has reports whether t is in s.
func (s Set) Has(t *Term) bool { return slices.ContainsFunc(s, t.Equal) }

// Meets reports whether s and other have a term in common.
func (s Set) Meets(other Set) bool { return slices.ContainsFunc(s, other.Has) }

// With returns the union of s and ts. Like append, it may write beyond the end of s.
func (s Set) With(ts ...*Term) Set {
	for _, t := range ts {
		if !s.Has(t) {
			s = append(s, t)
		}
	}
	return s
}

// Vars returns the variables of ts.
func Vars(ts ...*Term) (vars Set) {
	for _, t := range ts {
		for u := range t.Subterms {
			if u.IsVar() {
				vars = vars.With(u)
			}
		}
	}
	return vars
}
