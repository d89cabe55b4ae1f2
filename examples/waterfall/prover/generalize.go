package prover

import (
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// inductOrGeneralizeApart returns the inductions. After the best of them comes a generalization that few books need.
func (a *attempt) inductOrGeneralizeApart() []plan {
	plans := a.induct()
	if !a.allows("generalize") {
		return plans
	}
	general := a.generalizeApart()
	if general == nil {
		general = a.generalizeCalls(a.sharedCalls(a.isBlockingSum))
	}
	return slices.Insert(plans, min(len(plans), 1), general...)
}

// isBlockingSum reports whether t is a sum such as (+ -1 n), which keeps a recursive call from suggesting an induction.
func (a *attempt) isBlockingSum(t *term.Term) bool {
	if t.Fn != term.Plus || !t.Args[0].IsConst() || !t.Args[1].IsVar() {
		return false
	}
	for call := range a.goal.Clause.subterms {
		if a.spend(1); term.Set(call.Args).Has(t) && a.recursionOf(call.Fn) != nil {
			return true
		}
	}
	return false
}

// generalizeApart replaces one variable with two.
func (a *attempt) generalizeApart() []plan {
	if a.goal.isRenamedApart { // doing it again mostly makes a false goal that testing fails to refute
		return nil
	}
	for _, v := range term.Vars(a.goal.Clause...) {
		if c, ok := a.renameApart(v); ok && !a.isFalse(c) {
			plans := a.single("generalize apart the uses of "+v.String(), c)
			plans[0].subgoals[0].isRenamedApart = true
			return plans
		}
	}
	return nil
}

// generalize replaces calls that two parts of the goal share with variables. The more general goal gives a stronger
// induction hypothesis, but it may be false, so it is tested first.
func (a *attempt) generalize() []plan { return a.generalizeCalls(a.sharedCalls(a.isGeneralizable)) }

func (a *attempt) generalizeCalls(shared term.Set) []plan {
	const maxSingles = 6
	smallest := slices.DeleteFunc(slices.Clone(shared), func(t *term.Term) bool {
		return slices.ContainsFunc(shared, func(u *term.Term) bool { return u != t && t.Contains(u) })
	})
	options := []term.Set{smallest}
	for _, t := range shared[:min(len(shared), maxSingles)] {
		if len(smallest) > 1 || t != smallest[0] {
			options = append(options, term.Set{t})
		}
	}
	for _, calls := range options {
		if len(calls) == 0 {
			break
		}
		c, s := a.restricted(a.goal.Clause, calls, term.Nil)
		if c = s.ApplyAll(c); !a.isFalse(c) {
			return a.single("generalize "+briefly(calls), c)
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

// sharedCalls returns the eligible calls that occur in two literals, or on both sides of a
// comparison.
func (a *attempt) sharedCalls(isEligible func(*term.Term) bool) (shared term.Set) {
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
			if !isEligible(t) || shared.Has(t) {
				continue
			}
			if a.checkSize(parts[i+1:]); parts[i+1:].contains(t) {
				shared = append(shared, t)
			}
		}
	}
	return shared
}

// isGeneralizable reports whether t is a call of a function that is neither a primitive nor a destructor.
func (a *attempt) isGeneralizable(t *term.Term) bool {
	return t.Fn != nil && t.Fn.Rank > len(term.Primitives) && a.entryOf(t.Fn).elims == nil
}

// restricted returns c with hypotheses that keep what is known about calls: their types, and the instances of the
// :generalize rules about them. It also returns a new variable for each call, which occurs neither there nor in other.
func (a *attempt) restricted(c Clause, calls term.Set, other *term.Term) (_ Clause, s term.Substitution) {
	consistent := a.assumeFalse(c)
	var known term.Set
	for _, call := range calls {
		if consistent {
			known = known.With(a.typeTests(call, a.typesOf(call))...)
		}
		for _, r := range a.generalizers {
			for pattern := range r.right.Subterms {
				if a.spend(1); pattern.Fn != call.Fn || !a.enabled(r.id) {
					continue
				}
				if instance, ok := (term.Substitution{}).Match(pattern, call); ok {
					known = known.With(instance.Apply(r.right))
					break
				}
			}
		}
	}
	var hyps Clause
	for _, t := range known {
		hyps = append(hyps, term.Negate(t))
	}
	c = Clause(term.Set(hyps).With(c...))
	used := term.Vars(append(Clause{other}, c...)...).With(a.goal.eliminated...)
	for _, call := range calls {
		s = append(s, term.Pair{Old: call, New: freshVar("v", &used)})
	}
	return c, s
}

// typeTests returns some formulas that hold if t has the types ts.
func (a *attempt) typeTests(t *term.Term, ts term.Types) (tests []*term.Term) {
	described := term.TypeAny
	for _, test := range []*term.Function{
		term.Integerp, term.Rationalp, term.Numberp, term.Consp, a.Function("true-listp"), term.Symbolp, term.Stringp,
		term.Characterp,
	} {
		if test != nil && ts.Within(test.Recognizes) && !described.Within(test.Recognizes) {
			tests, described = append(tests, test.Of(t)), described&test.Recognizes
		}
	}
	switch {
	case ts.Within(term.TypeBoolean):
		return []*term.Term{term.If.Of(t, term.Equal.Of(t, term.T), term.T)}
	case ts.Within(term.TypePositiveRational):
		return append(tests, term.Less.Of(term.Zero, t))
	case ts.Within(typeNonnegative):
		return append(tests, term.Negate(term.Less.Of(t, term.Zero)))
	case ts.Within(term.TypeNegativeRational):
		return append(tests, term.Less.Of(t, term.Zero))
	}
	return tests
}

func briefly(ts []*term.Term) string {
	printed := make([]string, len(ts))
	for i, t := range ts {
		printed[i] = t.Brief()
	}
	return strings.Join(printed, " and ")
}
