package unify

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
)

// Unify extends b by the most general bindings that make x and y the same finite term.
// If there are none it reports false and leaves b as it was.
func (b *Bindings) Unify(x, y Ref) bool {
	before := b.Mark()
	ok := b.unify(x, y)
	if !ok {
		b.Undo(before)
	}
	return ok
}

// UnifyFresh declares vars variables for a new use of t, unifies that use with x, and returns the Base of the
// use. On failure it leaves b unchanged. It is faster than [Bindings.Declare] followed by [Bindings.Unify],
// because a new variable cannot occur in an old term, which makes most occurs checks unnecessary.
func (b *Bindings) UnifyFresh(x Ref, t *term.Term, vars int) (base int, ok bool) {
	before := b.Mark()
	base = b.Declare(vars)
	b.isolated = base
	ok = b.unify(x, Ref{t, base})
	b.isolated = none
	if !ok {
		b.Undo(before)
	}
	return base, ok
}

// Identical reports whether x and y are the same term under the current bindings.
func (b *Bindings) Identical(x, y Ref) bool {
	b.steps++
	x, y = b.Walk(x), b.Walk(y)
	switch {
	case x.Term.Symbol != y.Term.Symbol || b.Exhausted():
		return false
	case x.Term.IsVar():
		return x.variable() == y.variable()
	case x.Term.Ground() && y.Term.Ground():
		return b.sameGround(x.Term, y.Term)
	case x == y:
		return true
	}
	for i := range x.Term.Args {
		if !b.Identical(x.Arg(i), y.Arg(i)) {
			return false
		}
	}
	return true
}

func (b *Bindings) unify(x, y Ref) bool {
	b.steps++
	x, y = b.Walk(x), b.Walk(y)
	switch {
	case b.Exhausted():
		return false
	case x.Term.IsVar():
		return b.bind(x, y)
	case y.Term.IsVar():
		return b.bind(y, x)
	case x.Term.Symbol != y.Term.Symbol:
		return false
	case x.Term.Ground() && y.Term.Ground():
		return b.sameGround(x.Term, y.Term)
	case x == y:
		return true
	}
	for i := range x.Term.Args {
		if !b.unify(x.Arg(i), y.Arg(i)) {
			return false
		}
	}
	return true
}

// sameGround is like Term.Equal, but counts its steps, because one unification may compare two huge terms many
// times.
func (b *Bindings) sameGround(x, y *term.Term) bool {
	if x == y && !b.IgnoreSharing {
		return true
	}
	if x.Hash() != y.Hash() || x.Symbol != y.Symbol {
		return false
	}
	b.steps += int64(len(x.Args))
	return !b.Exhausted() && slices.EqualFunc(x.Args, y.Args, b.sameGround)
}

// bind binds the unbound variable x to value, which must be a result of Walk. It reports false if the occurs
// check fails.
func (b *Bindings) bind(x, value Ref) bool {
	v := x.variable()
	switch {
	case value.Term.IsVar():
		if v == value.variable() {
			return true
		}
		// Bind the newer variable to the older, so that a mere renaming does not count for Narrowed.
		if v < value.variable() {
			v, value = value.variable(), x
		}
	case value.Term.Ground(), v >= b.isolated && value.Base < b.isolated:
	case b.mayOccur(v, value):
		return false
	case v < b.isolated && value.Base >= b.isolated:
		b.isolated = none
	}
	b.values[v] = value
	b.trail = append(b.trail, v)
	return true
}

// mayOccur reports whether variable v occurs in r, or the steps ran out before that was known.
func (b *Bindings) mayOccur(v int, r Ref) bool {
	b.steps += int64(len(r.Term.Args))
	for i := range r.Term.Args {
		switch arg := b.Walk(r.Arg(i)); {
		case b.Exhausted():
			return true
		case arg.Term.IsVar():
			if arg.variable() == v {
				return true
			}
		case arg.Term.Ground():
		case b.mayOccur(v, arg):
			return true
		}
	}
	return false
}
