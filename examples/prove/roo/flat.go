package roo

import (
	"iter"
	"slices"
)

// A symbol is a function, a signed predicate, or a variable. A function or predicate is twice the ID of its
// term.Symbol, plus one if it is negated. Variable n is ^n.
type symbol int32

// noSymbol is in no term.
const noSymbol symbol = 1<<31 - 2

func (s symbol) isVar() bool        { return s < 0 }
func (s symbol) variable() int      { return int(^s) }
func (s symbol) id() int            { return int(s >> 1) }
func (s symbol) negated() bool      { return s&1 != 0 }
func (s symbol) complement() symbol { return s ^ 1 }

// A cell is one symbol of a term, with the number of cells in the subterm that it starts.
type cell struct {
	symbol symbol
	size   int32
}

// A flat is a term or a literal, as an array of cells in written order. It may also be a row, which is several
// terms or literals in sequence. It has no pointers, so it can be built in a reused buffer, and the garbage
// collector need not scan it.
type flat []cell

func (f flat) head() symbol { return f[0].symbol }

// at returns the subterm that starts at cell i.
func (f flat) at(i int) flat { return f[i : i+int(f[i].size)] }

// args yields the arguments of a term, each with the cell at which it starts.
func (f flat) args() iter.Seq2[int, flat] {
	return func(yield func(int, flat) bool) {
		for i := 1; i < len(f) && yield(i, f.at(i)); {
			i += int(f[i].size)
		}
	}
}

// sides returns the sides of an equation, from right to left if flipped.
func (f flat) sides(flipped bool) (left, right flat) {
	left = f.at(1)
	right = f[1+len(left):]
	if flipped {
		return right, left
	}
	return left, right
}

// sideAt returns the cell at which the left side of an equation starts, or the right if flipped.
func (f flat) sideAt(flipped bool) int {
	if flipped {
		return 1 + int(f[1].size)
	}
	return 1
}

func (f flat) equal(g flat) bool { return slices.Equal(f, g) }

// split appends the terms of a row to terms.
func (f flat) split(terms []flat) []flat {
	for i := 0; i < len(f); i += int(f[i].size) {
		terms = append(terms, f.at(i))
	}
	return terms
}

// bothWays lists both values of flipped, which says that an equation is read from right to left.
var bothWays = [...]bool{false, true}

// scratch returns an empty buffer that is long enough to share no cache line with another worker's.
func scratch[T any]() []T { return make([]T, 0, 256) }

// atLeast extends buffer with zeros, if necessary, so that its length is at least n.
func atLeast[T any](buffer []T, n int) []T {
	if len(buffer) >= n {
		return buffer
	}
	return append(buffer, make([]T, max(n, 256))...)
}
