// Package term defines the terms, literals and clauses of first-order logic.
//
// They are all immutable, so any number of goroutines may share them.
package term

import (
	"iter"
	"slices"
)

// A Term is a variable, or a symbol applied to arguments. Make one with [Var] or [New].
type Term struct {
	Symbol *Symbol // nil in a variable
	Args   []*Term
	Index  int // in a variable, its number; variables are numbered from zero within a clause or formula
	hash   uint32
	ground bool
}

// Var returns the variable with this index.
func Var(index int) *Term {
	return &Term{Index: index, hash: mix(1, uint32(index))}
}

// New returns the term that applies sym to args. The term keeps the slice args.
func New(sym *Symbol, args ...*Term) *Term {
	t := &Term{Symbol: sym, Args: args, hash: mix(2, uint32(sym.ID)), ground: true}
	for _, arg := range args {
		t.hash = mix(t.hash, arg.hash)
		t.ground = t.ground && arg.ground
	}
	return t
}

func mix(hash, value uint32) uint32 {
	const golden = 0x9e3779b1 // 2^32 divided by the golden ratio, which spreads consecutive values well
	hash = (hash*golden + value) * golden
	return hash ^ hash>>15
}

// IsVar reports whether t is a variable.
func (t *Term) IsVar() bool { return t.Symbol == nil }

// Ground reports whether t has no variables. It takes constant time.
func (t *Term) Ground() bool { return t.ground }

// Hash returns a hash that is the same for equal terms, and on every run. It takes constant time.
func (t *Term) Hash() uint32 { return t.hash }

// Equal reports whether t and u are the same term, with the same variables.
func (t *Term) Equal(u *Term) bool {
	return t == u || t.hash == u.hash && t.Symbol == u.Symbol && t.Index == u.Index &&
		slices.EqualFunc(t.Args, u.Args, (*Term).Equal)
}

// Substitute returns t with each variable replaced by value(index). Ground subterms are shared, not copied.
func (t *Term) Substitute(value func(index int) *Term) *Term {
	switch {
	case t.ground:
		return t
	case t.IsVar():
		return value(t.Index)
	}
	args := make([]*Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = arg.Substitute(value)
	}
	return New(t.Symbol, args...)
}

// Subterms yields t and every term inside it, in the order in which they are written.
func (t *Term) Subterms() iter.Seq[*Term] {
	return func(yield func(*Term) bool) { t.visit(yield) }
}

func (t *Term) visit(yield func(*Term) bool) bool {
	if !yield(t) {
		return false
	}
	for _, arg := range t.Args {
		if !arg.visit(yield) {
			return false
		}
	}
	return true
}
