package prover

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A choice has a measure for each member of a clique.
type choice []*term.Term

// choices returns the measures to try, best first. The first is the one that ACL2 would guess.
func (ad *admitter) choices() []choice {
	const maxChoices = 8
	all := []choice{nil}
	for k := range ad.Members {
		var longer []choice
		guesses := ad.guesses(k)
		for _, c := range all {
			for _, measure := range guesses {
				longer = append(longer, append(slices.Clip(c), measure))
			}
		}
		all = longer[:min(len(longer), maxChoices)]
	}
	return all
}

// guesses returns the possible measures of member k: the size of each argument that is tested before every
// recursive call, and changed in it.
func (ad *admitter) guesses(k int) (measures []*term.Term) {
	m, r := ad.Members[k], ad.recursions[k]
	if m.Measure != nil {
		return []*term.Term{m.Measure}
	}
	if !r.occursIn(m.Eager) {
		return []*term.Term{term.Zero}
	}
	size := ad.world.Function("acl2-count")
	if size == nil { // it is acl2-count itself, or a function that acl2-count calls; their recursion is structural
		size = &term.Function{Name: "acl2-count", Result: term.Result{Types: term.TypeNatural}}
	}
	var untested []*term.Term
	for i, formal := range m.Function.Formals {
		keeps := func(_ branch, call *term.Term) bool { return i < len(call.Args) && call.Args[i].Equal(formal) }
		switch {
		case r.anyCallOf(keeps):
		case r.anyCallOf(func(b branch, _ *term.Term) bool { return !Clause(b.tests).contains(formal) }):
			untested = append(untested, size.Of(formal))
		default:
			measures = append(measures, size.Of(formal))
		}
	}
	if measures == nil { // the first of these fails, unless the calls cannot be reached, and the failure shows why
		return untested[:min(len(untested), 1)]
	}
	return measures
}

// measureOf returns the measure of the arguments of a recursive call.
func (ad *admitter) measureOf(c choice, call *term.Term) *term.Term {
	return term.Pairs(call.Fn.Formals, call.Args).Apply(c[slices.Index(ad.functions, call.Fn)])
}

// isStructural reports whether c measures sizes, and each call plainly takes a part of the measured argument. Most
// definitions are like this, and need no proof.
func (ad *admitter) isStructural(c choice) bool {
	if ad.Relation != nil || slices.ContainsFunc(c, func(m *term.Term) bool {
		return m.Fn == nil || m.Fn.Name != "acl2-count"
	}) {
		return false
	}
	for k, r := range ad.recursions {
		if r.anyCallOf(func(b branch, call *term.Term) bool {
			return !isSmaller(ad.measureOf(c, call).Args[0], c[k].Args[0], b.tests)
		}) {
			return false
		}
	}
	return true
}

// isSmaller reports whether arg applies one or more cars and cdrs to v, and tests say that v is a cons, or whether
// arg is v - 1, and tests say that v is a positive integer.
func isSmaller(arg, v *term.Term, tests []*term.Term) bool {
	whole := arg
	for whole.Fn == term.Car || whole.Fn == term.Cdr {
		whole = whole.Args[0]
	}
	if whole != arg {
		return whole.Equal(v) && someTest(tests, func(atom *term.Term, truth bool) bool {
			return len(atom.Args) == 1 && atom.Args[0].Equal(v) &&
				(truth && atom.Fn == term.Consp || !truth && (atom.Fn.Name == "endp" || atom.Fn.Name == "atom"))
		})
	}
	return isArithmetic(arg) && sameSum(arg, term.Plus.Of(term.Int(-1), v)) &&
		someTest(tests, func(atom *term.Term, truth bool) bool {
			return !truth && len(atom.Args) == 1 && atom.Fn.Name == "zp" && atom.Args[0].Equal(v)
		})
}

// someTest reports whether fn accepts an atom whose truth value plainly follows from tests.
func someTest(tests []*term.Term, fn func(atom *term.Term, truth bool) bool) bool {
	return slices.ContainsFunc(tests, func(test *term.Term) bool {
		atom, truth := test.Atom()
		if atom.Fn != term.If {
			return fn(atom, truth)
		}
		switch first, yes, no := branches(nil, atom, truth); term.Nil {
		case no:
			return someTest([]*term.Term{first, yes}, fn)
		case yes:
			return someTest([]*term.Term{term.Negate(first), no}, fn)
		}
		return false
	})
}

// decreases returns the conjecture that the measures are in the domain of the well-founded relation, and are smaller
// in each recursive call.
func (ad *admitter) decreases(ctx context.Context, c choice) *term.Term {
	less, domain := ad.Relation, ad.Domain
	if less == nil || less.Name == "o<" {
		less, domain = term.Less, nil
		mayBeCons := func(m *term.Term) bool { return ad.world.typesInGeneral(ctx, m)&term.TypeCons != 0 }
		if isOrdinal := ad.world.Function("o-p"); isOrdinal != nil && slices.ContainsFunc(c, mayBeCons) {
			less, domain = ad.world.Function("o<"), isOrdinal
		}
	}
	var claims term.Set
	size := 0
	for k, measure := range c {
		if domain == nil {
			claims = claims.With(term.Integerp.Of(measure), term.Negate(term.Less.Of(measure, term.Zero)))
		} else {
			claims = claims.With(domain.Of(measure))
		}
		for _, b := range ad.recursions[k].branches {
			for _, call := range b.calls {
				claim := term.Implies(term.And(b.tests...), less.Of(ad.measureOf(c, call), measure))
				if claims.Has(claim) {
					continue
				}
				if claims, size = append(claims, claim), size+claim.Size(); size >= term.MaxSize {
					return term.And(claims...) // Prove rejects a conjecture this large, so the rest cannot matter
				}
			}
		}
	}
	return withStandIns(term.And(claims...), ad.functions)
}

// withStandIns replaces the functions in t with undefined functions of the same names. A proof of termination may
// assume nothing about the functions being defined, even if it runs after they have got their bodies.
func withStandIns(t *term.Term, functions []*term.Function) *term.Term {
	standIns := map[*term.Function]*term.Function{}
	for _, f := range functions {
		standIns[f] = &term.Function{Name: f.Name, Formals: f.Formals, Rank: f.Rank}
		standIns[f].Result.Types = term.TypeAny
	}
	var replace func(*term.Term) *term.Term
	replace = func(t *term.Term) *term.Term {
		args := make([]*term.Term, len(t.Args))
		for i, arg := range t.Args {
			args[i] = replace(arg)
		}
		if standIn := standIns[t.Fn]; standIn != nil {
			return standIn.Of(args...)
		}
		return t.With(args...)
	}
	return replace(t)
}
