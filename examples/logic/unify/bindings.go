// Package unify unifies first-order terms without copying them.
//
// A proof uses a clause many times, each time with new variables. The package does not rename the clause for
// each use. A [Ref] pairs a term of the clause with the offset at which that use's variables begin in a
// [Bindings]. Every binding is recorded on a trail, so a search can undo a step in time proportional to the
// number of variables that the step bound. Nothing is allocated once the tables have grown.
package unify

import (
	"math"

	"github.com/tarai/tarai/examples/logic/term"
)

// A Ref is one use of a term: its variable i is variable Base+i of a [Bindings].
type Ref struct {
	Term *term.Term
	Base int
}

// Arg returns argument i of r.
func (r Ref) Arg(i int) Ref { return Ref{r.Term.Args[i], r.Base} }

// variable returns the number of r, which must be a variable.
func (r Ref) variable() int { return r.Base + r.Term.Index }

// Bindings is a substitution that is extended in place and restored on backtracking.
// Make one with [New]. It belongs to one goroutine at a time.
type Bindings struct {
	// IgnoreSharing makes a ground term be compared in full even with itself. Set it if the count of steps must
	// not depend on which equal terms happen to share memory.
	IgnoreSharing bool

	values []Ref // indexed by variable; Term is nil while the variable is unbound
	trail  []int // the bound variables, oldest binding first

	steps, maxSteps int64

	// The variables from isolated on do not occur in the value of any older variable. See [Bindings.UnifyFresh].
	isolated int

	// Padding. The field steps changes constantly, so it must not share a pair of cache lines with another
	// goroutine's data.
	_ [128]byte
}

// none is the value of Bindings.isolated when no variable is isolated.
const none = math.MaxInt

// New returns bindings with no variables and no limit on steps.
func New() *Bindings {
	// Tables this large fill whole cache lines, so two goroutines' bindings do not slow each other down.
	const capacity = 128
	return &Bindings{
		values:   make([]Ref, 0, capacity),
		trail:    make([]int, 0, capacity),
		maxSteps: math.MaxInt64,
		isolated: none,
	}
}

// Declare adds n unbound variables and returns the first, for use as the Base of a [Ref].
func (b *Bindings) Declare(n int) (base int) {
	base = len(b.values)
	for range n {
		b.values = append(b.values, Ref{})
	}
	b.steps += int64(n)
	return base
}

// Len returns the number of variables.
func (b *Bindings) Len() int { return len(b.values) }

// freeLinks is how many bindings Walk may follow before it starts to count them as steps.
const freeLinks = 8

// Walk follows bindings from r until it reaches a symbol or an unbound variable.
func (b *Bindings) Walk(r Ref) Ref {
	for links := 0; r.Term.IsVar(); links++ {
		value := b.values[r.variable()]
		if value.Term == nil {
			break
		}
		if links >= freeLinks {
			b.steps++
		}
		r = value
	}
	return r
}

// A Mark is an earlier state to which a [Bindings] can be restored.
type Mark struct{ variables, bound int }

// Mark returns the current state.
func (b *Bindings) Mark() Mark { return Mark{len(b.values), len(b.trail)} }

// Undo removes the bindings and variables that were added since m.
func (b *Bindings) Undo(m Mark) {
	for _, v := range b.trail[m.bound:] {
		b.values[v].Term = nil
	}
	b.values, b.trail = b.values[:m.variables], b.trail[:m.bound]
}

// Narrowed reports whether a variable that existed at m has been bound since.
func (b *Bindings) Narrowed(m Mark) bool {
	for _, v := range b.trail[m.bound:] {
		b.steps++
		if v < m.variables {
			return true
		}
	}
	return false
}

// Steps returns how many subterms and variables have been visited. Unlike time, this measure of work is the same
// on every run.
func (b *Bindings) Steps() int64 { return b.steps }

// Allow limits the operations that follow to n steps in total. Once they exceed the limit, unifications and
// comparisons report false and [Bindings.Exhausted] reports true, until the next call of Allow.
//
// A few dozen bindings can describe a term with billions of symbols, so a search that must stay interruptible
// should set a limit.
func (b *Bindings) Allow(n int64) { b.maxSteps = b.steps + n }

// Exhausted reports whether the limit set by [Bindings.Allow] has been exceeded. If so, a result of false may
// have meant "unknown".
func (b *Bindings) Exhausted() bool { return b.steps > b.maxSteps }

// Values returns the value of every variable, with all bindings applied; an unbound variable stands for itself.
// The terms share their subterms, so they take little memory however long they are in print.
func (b *Bindings) Values() []*term.Term {
	values := make([]*term.Term, len(b.values))
	var valueOf func(v int) *term.Term
	valueOf = func(v int) *term.Term {
		switch bound := b.values[v]; {
		case values[v] != nil:
		case bound.Term == nil:
			values[v] = term.Var(v)
		default:
			values[v] = bound.Term.Substitute(func(i int) *term.Term { return valueOf(bound.Base + i) })
		}
		return values[v]
	}
	for v := range values {
		valueOf(v)
	}
	return values
}
