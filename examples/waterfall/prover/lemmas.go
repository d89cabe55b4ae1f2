package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// addLinearLemma indexes a conclusion under its triggers, if it is an inequality or an equality.
func (w *World) addLinearLemma(spec *Rule, hyps []*term.Term, conclusion *term.Term) {
	atom, positive := conclusion.Atom()
	switch {
	case atom.Fn == term.Less, atom.Fn == term.Equal && positive:
	case atom.Fn != nil && atom.Fn.Body != nil && w.recursionOf(atom.Fn) == nil && atom.Size() < maxRuleSize/100:
		body := term.Pairs(atom.Fn.Formals, atom.Args).Apply(atom.Fn.Body) // such as natp
		if !positive {
			body = term.Negate(body)
		}
		for _, part := range conjuncts(body) {
			if inner, _ := part.Atom(); inner.Fn == term.Less || inner.Fn == term.Equal {
				w.addLinearLemma(spec, hyps, part)
			}
		}
		return
	default:
		return
	}
	triggers := spec.TriggerTerms
	if triggers == nil {
		triggers = maximalTerms(hyps, atom)
	}
	for _, t := range triggers {
		if t.Fn != nil {
			e := w.edit(t.Fn)
			e.linear = extended(e.linear, w.newRule(spec, hyps, t, conclusion))
		}
	}
}

// maximalTerms returns ACL2's triggers for a comparison. Those are the calls that it adds up which, together with the
// hypotheses, have all its variables, and than which no other such call is always larger.
func maximalTerms(hyps []*term.Term, comparison *term.Term) term.Set {
	var calls term.Set
	needed, inHyps := term.Vars(comparison), term.Vars(hyps...)
	for _, t := range append(summands(comparison.Args[0]), summands(comparison.Args[1])...) {
		if t.Fn != nil && isSubset(needed, term.Vars(t).With(inHyps...)) {
			calls = calls.With(t)
		}
	}
	return slices.DeleteFunc(slices.Clone(calls), func(t *term.Term) bool {
		return slices.ContainsFunc(calls, func(other *term.Term) bool {
			return other.Size() > t.Size() && isSubset(term.Vars(t), term.Vars(other))
		})
	})
}

func isSubset(some, all term.Set) bool {
	return !slices.ContainsFunc(some, func(t *term.Term) bool { return !all.Has(t) })
}

// instances are the instances of the linear lemmas that an unknown triggers under certain facts.
type instances struct {
	trigger     *term.Term
	facts       uint32 // the serial number of the last fact
	nesting     int    // within how many hypotheses of rules they were found
	constraints []constraint
}

// addLemmas adds the instances of the linear lemmas that u triggers, if their hypotheses can be proved.
func (a *attempt) addLemmas(s *system, u unknown) {
	const maxNested, maxChained, fewLemmas, maxRemembered = 2, 3, 4, 64
	lemmas, nesting := a.entryOf(u.term.Fn).linear, len(a.triggers)+len(a.backchain)
	if len(lemmas) == 0 || u.lemmas >= maxChained {
		return
	}
	facts := a.lastSerial(len(a.facts))
	i := slices.IndexFunc(a.instances, func(known instances) bool {
		return known.facts == facts && known.nesting <= nesting && known.trigger.Equal(u.term)
	})
	if i < 0 {
		if len(a.triggers) >= maxNested || nesting > 1 && len(lemmas) > fewLemmas || a.triggers.Has(u.term) {
			return
		}
		found := instances{u.term, facts, nesting, a.instantiate(lemmas, u.term)}
		if len(a.instances) == maxRemembered {
			a.instances = slices.Delete(a.instances, 0, maxRemembered/2)
		}
		i, a.instances = len(a.instances), append(a.instances, found)
	}
	s.lemmas = u.lemmas + 1
	for _, c := range a.instances[i].constraints {
		a.constrain(s, c)
	}
}

func (a *attempt) instantiate(lemmas []*rule, trigger *term.Term) (constraints []constraint) {
	a.triggers = append(a.triggers, trigger)
	for _, r := range slices.Backward(lemmas) {
		if a.spend(1); !a.enabled(r.id) {
			continue
		}
		bound, ok := match(nil, r.left, trigger)
		if ok {
			bound, ok = a.relieve(r, bound)
		}
		if !ok {
			continue
		}
		atom, positive := r.right.Atom()
		d := a.cancelled(a.difference(a.instance(atom.Args[0], r.left, bound), a.instance(atom.Args[1], r.left, bound)))
		if atom.Fn == term.Equal {
			constraints = append(constraints, constraint{d, equalsZero})
		} else {
			constraints = append(constraints, comparing(d, positive))
		}
	}
	a.triggers = a.triggers[:len(a.triggers)-1]
	return constraints
}

// instance returns one side of a lemma under s. It rewrites the calls other than the trigger, so that they have the
// form that they would have in the goal.
func (a *attempt) instance(t, trigger *term.Term, s term.Substitution) *term.Term {
	switch {
	case t.Fn == nil || t.Equal(trigger):
		return s.Apply(t)
	case !isArithmetic(t):
		if rewritten := a.rewrite(t, s, false); !rewritten.HasIf() {
			return rewritten
		}
		return s.Apply(t)
	}
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = a.instance(arg, trigger, s)
	}
	return t.With(args...)
}
