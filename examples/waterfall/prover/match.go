package prover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

const roomSize = 8

// takeRoom returns an empty substitution that can grow without allocation. It is valid until the matching freeRoom.
func (a *attempt) takeRoom() term.Substitution {
	n := len(a.bindings)
	a.bindings = slices.Grow(a.bindings, roomSize)[:n+roomSize]
	return a.bindings[n : n : n+roomSize]
}

func (a *attempt) freeRoom() { a.bindings = a.bindings[:len(a.bindings)-roomSize] }

// match extends s so that it turns pattern into a term that equals t. It knows that equal, + and * commute, and that
// a constant may be a cons, a sum or a negation.
func match(s term.Substitution, pattern, t *term.Term) (term.Substitution, bool) {
	switch {
	case pattern.Fn == nil:
		return s.Match(pattern, t)
	case pattern.Fn != t.Fn:
		if t.IsConst() {
			return matchConstant(s, pattern, t.Value)
		}
		return s, false
	}
	longer, ok := s, true
	for i := 0; ok && i < len(t.Args); i++ {
		longer, ok = match(longer, pattern.Args[i], t.Args[i])
	}
	if !ok && (t.Fn == term.Equal || t.Fn == term.Plus || t.Fn == term.Times) {
		return matchPair(s, pattern, t.Args[1], t.Args[0])
	}
	return longer, ok
}

func matchPair(s term.Substitution, pattern, first, second *term.Term) (term.Substitution, bool) {
	s, ok := match(s, pattern.Args[0], first)
	if !ok {
		return s, false
	}
	return match(s, pattern.Args[1], second)
}

// matchConstant binds variables only to constants that are simpler than v, so that a rule cannot apply without end.
func matchConstant(s term.Substitution, pattern *term.Term, v lisp.Value) (term.Substitution, bool) {
	switch {
	case pattern.Fn == term.Cons && v.IsCons():
		return matchPair(s, pattern, term.Const(v.Car()), term.Const(v.Cdr()))
	case pattern.Fn == term.Minus && v.IsInteger() && v.Sign() < 0:
		return match(s, pattern.Args[0], term.Const(lisp.Negate(v)))
	case pattern.Fn == term.Plus && v.IsInteger() && pattern.Args[0].IsConst() && pattern.Args[0].Value.IsInteger():
		addend := pattern.Args[0].Value
		if rest := lisp.Add(v, lisp.Negate(addend)); addend.Sign() != 0 && rest.Sign() != -addend.Sign() {
			return match(s, pattern.Args[1], term.Const(rest))
		}
	}
	return s, false
}

// subsumesInstance reports whether some instance of the clause general has only literals of c.
func subsumesInstance(general, c Clause) bool {
	tries := 10_000
	var search func(Clause, term.Substitution) bool
	search = func(rest Clause, s term.Substitution) bool {
		return len(rest) == 0 || slices.ContainsFunc(c, func(literal *term.Term) bool {
			if tries--; tries < 0 {
				return false
			}
			longer, ok := match(s, rest[0], literal)
			return ok && search(rest[1:], longer)
		})
	}
	return search(general, nil)
}

// termOrder is ACL2's order of terms, on which the normal forms of books depend. It compares the numbers of
// variables, then the numbers of calls, then the sizes of the constants, and then the text.
func termOrder(t, u *term.Term) int {
	if t.Equal(u) {
		return 0
	}
	var x, y weight
	x.add(t)
	y.add(u)
	if c := cmp.Or(x.vars-y.vars, x.calls-y.calls, x.constants-y.constants); c != 0 {
		return c
	}
	return textOrder(t, u)
}

type weight struct{ vars, calls, constants int }

func (w *weight) add(t *term.Term) {
	switch {
	case t.IsVar():
		w.vars++
	case t.IsConst():
		w.constants += constructedSize(t)
	default:
		w.calls++
		for _, arg := range t.Args {
			w.add(arg)
		}
	}
}

func textOrder(t, u *term.Term) int {
	head := func(t *term.Term) string {
		if t.Fn != nil {
			return t.Fn.Name
		} else if t.IsConst() {
			return "quote"
		}
		return ""
	}
	if c := strings.Compare(head(t), head(u)); c != 0 {
		return c
	} else if t.Fn == nil {
		return lisp.Order(t.Value, u.Value)
	}
	return slices.CompareFunc(t.Args, u.Args, textOrder)
}
