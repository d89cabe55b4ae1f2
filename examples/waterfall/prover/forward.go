package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// An activation is a forward-chaining rule whose trigger matches a term of the goal, or of a derived fact.
type activation struct {
	rule    *rule
	trigger *term.Term
	s       term.Substitution
	round   int // how many derivations led to the trigger

	// These are the instances of the rule's parts, if its hypotheses are plain and have no free variables.
	hyps       []*term.Term
	conclusion *term.Term

	isExplored bool // the terms of the conclusion have been searched for triggers
	hasFired   bool // under the current facts
}

const maxActivations, maxRounds, maxDerived = 200, 5, 200

func (w *World) addForwardRule(spec *Rule, formula *term.Term) {
	hyps, conclusion := implicationOf(formula)
	if len(hyps) > maxRuleHyps || conclusion.Size() > maxRuleSize {
		return
	}
	triggers := spec.TriggerTerms
	if len(triggers) == 0 && len(hyps) > 0 {
		triggers = hyps[:1]
	}
	for _, t := range triggers {
		if w.entryOf(t.Fn).role == roleForce {
			t = t.Args[0]
		}
		if t, _ = w.unabbreviated(t).Atom(); t.Fn != nil {
			e := w.edit(t.Fn)
			e.forward = extended(e.forward, w.newRule(spec, hyps, withConstantsFirst(t), conclusion))
		}
	}
}

// activate adds the activations that the terms in t trigger.
func (a *attempt) activate(t *term.Term, round int) {
	if t.Fn == nil || round == maxRounds {
		return
	}
	for _, r := range a.entryOf(t.Fn).forward {
		isKnown := func(other *activation) bool { return other.rule == r && other.trigger.Equal(t) }
		if !a.enabled(r.id) || len(a.activations) == maxActivations || slices.ContainsFunc(a.activations, isKnown) {
			continue
		}
		if s, ok := match(nil, r.left, t); ok {
			act := &activation{rule: r, trigger: t, s: slices.Clip(s), round: round}
			needsSearch := func(c condition) bool { return c.test != nil || !isBound(c.term, s) }
			if !slices.ContainsFunc(r.conditions, needsSearch) {
				for _, c := range r.conditions {
					act.hyps = append(act.hyps, a.terms.Apply(s, c.term))
				}
				act.conclusion = a.terms.Apply(s, r.right)
			}
			a.activations = append(a.activations, act)
		}
	}
	for _, arg := range t.Args {
		a.activate(arg, round)
	}
}

// chainForward adds the facts that the activations derive from the facts. It reports false if it finds a
// contradiction.
func (a *attempt) chainForward() bool {
	for _, act := range a.activations {
		act.hasFired = false
	}
	start := len(a.facts)
	for round, before := 0, -1; round < maxRounds && before < len(a.facts); round++ {
		before = len(a.facts)
		for i := 0; i < len(a.activations) && len(a.facts)-start < maxDerived; i++ {
			if act := a.activations[i]; !act.hasFired && !a.fire(act) {
				return false
			}
		}
	}
	return true
}

// fire assumes the conclusions of act whose hypotheses hold. It reports false if it finds a contradiction.
func (a *attempt) fire(act *activation) bool {
	if act.conclusion == nil {
		return a.fireForEachMatch(act)
	}
	for _, hyp := range act.hyps {
		if truth, known := a.truthOf(hyp); !truth && (known || !a.isTrueByEvaluation(hyp)) {
			return true
		}
	}
	if act.hasFired = true; !act.isExplored {
		act.isExplored = true
		a.activate(act.conclusion, act.round+1)
	}
	return a.assume(act.conclusion, true)
}

func (a *attempt) fireForEachMatch(act *activation) bool {
	const maxMatches = 16
	var conclusions term.Set
	a.relieveFrom(&relief{rule: act.rule, typesOnly: true, each: func(s term.Substitution) {
		if len(conclusions) < maxMatches {
			conclusions = conclusions.With(a.terms.Apply(s, act.rule.right))
		}
	}}, act.rule.conditions, act.s)
	for _, t := range conclusions {
		if a.activate(t, act.round+1); !a.assume(t, true) {
			return false
		}
	}
	return true
}
