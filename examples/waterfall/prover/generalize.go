package prover

import (
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// generalize replaces calls that two parts of the goal share with variables, or replaces one variable with two.
// The more general goal gives a stronger induction hypothesis, but it may be false, so it is tested first.
func (a *attempt) generalize() []plan { return append(a.generalizeCalls(), a.generalizeApart()...) }

func (a *attempt) generalizeApart() []plan {
	for _, v := range term.Vars(a.goal.Clause...) {
		if c, ok := a.renameApart(v); ok && !a.isFalse(c) {
			return a.single("generalize apart the uses of "+v.String(), c)
		}
	}
	return nil
}

func (a *attempt) generalizeCalls() []plan {
	const maxSingles = 6
	shared := a.sharedCalls()
	smallest := slices.DeleteFunc(slices.Clone(shared), func(t *term.Term) bool {
		return slices.ContainsFunc(shared, func(u *term.Term) bool { return u != t && t.Contains(u) })
	})
	options := []term.Set{smallest}
	for _, t := range shared[:min(len(shared), maxSingles)] {
		options = append(options, term.Set{t})
	}
	for _, calls := range options {
		if c, names := a.generalized(calls); len(calls) > 0 && !a.isFalse(c) {
			return a.single("generalize "+names, c)
		}
	}
	return nil
}

// renameApart returns the goal with a new variable in place of v in every argument that no recursion measures.
// It reports whether v is both recursed on and passed in such an argument, which spoils an induction on v.
func (a *attempt) renameApart(v *term.Term) (c Clause, spoiled bool) {
	used := term.Vars(a.goal.Clause...)
	other := term.Substitution{{Old: v, New: freshVar("v", &used)}}
	recursedOn, passed := false, false
	var rename func(*term.Term) *term.Term
	rename = func(t *term.Term) *term.Term {
		args, r := slices.Clone(t.Args), a.recursionOf(t.Fn)
		for i, arg := range args {
			if r == nil || slices.Contains(r.measured, i) {
				recursedOn = recursedOn || r != nil && arg.Equal(v)
				args[i] = rename(arg)
			} else {
				args[i], passed = other.Apply(arg), passed || arg.Contains(v)
			}
		}
		return t.With(args...)
	}
	for _, literal := range a.goal.Clause {
		a.spend(literal.Size())
		c = append(c, rename(literal))
	}
	return c, recursedOn && passed
}

// sharedCalls returns the calls of defined functions that occur in two literals, or on both sides of a
// comparison.
func (a *attempt) sharedCalls() (shared term.Set) {
	var parts Clause
	for _, literal := range a.goal.Clause {
		if atom, _ := literal.Atom(); atom.Fn == term.Equal || atom.Fn == term.Less {
			parts = append(parts, atom.Args...)
		} else {
			parts = append(parts, atom)
		}
	}
	for i, part := range parts {
		for t := range part.Subterms {
			if t.Fn == nil || t.Fn.Body == nil || shared.Has(t) {
				continue
			}
			if a.checkSize(parts[i+1:]); parts[i+1:].contains(t) {
				shared = append(shared, t)
			}
		}
	}
	return shared
}

// generalized returns the goal with new variables in place of calls, and with hypotheses that keep what is known
// about the types of the calls.
func (a *attempt) generalized(calls term.Set) (c Clause, names string) {
	a.facts = a.facts[:0]
	used := term.Vars(a.goal.Clause...)
	var s term.Substitution
	var printed []string
	for _, call := range calls {
		v := freshVar("v", &used)
		s, printed = append(s, term.Pair{Old: call, New: v}), append(printed, call.Brief())
		ts := a.typesOf(call)
		for _, name := range []string{"integerp", "consp", "true-listp"} {
			if test := a.Function(name); test != nil && ts.Within(test.Recognizes) {
				c = append(c, term.Negate(test.Of(v)))
			}
		}
		switch {
		case ts.Within(term.TypeNatural):
			c = append(c, term.Less.Of(v, term.Zero))
		case ts.Within(term.TypeNumber) && !ts.Within(term.TypeInteger):
			c = append(c, term.Negate(term.Numberp.Of(v)))
		}
	}
	return append(c, s.ApplyAll(a.goal.Clause)...), strings.Join(printed, " and ")
}
