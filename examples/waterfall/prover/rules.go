package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A rule rewrites left to right if its hypotheses hold. In a linear lemma, left is the trigger term, and right
// is the inequality.
type rule struct {
	hyps        []*term.Term
	left, right *term.Term
	truthOnly   bool // the sides are equivalent under iff, but may not be equal
	permutes    bool // the rule could undo itself, so it applies only if it gives a lesser term
}

// Making a rule cannot be interrupted, so no rule is made from a claim that is too large ever to apply.
const maxRuleHyps, maxRuleSize = 100, 10_000

// Learn makes rules from the theorem that o proved. It does nothing if o is a failure.
func (w *World) Learn(o Outcome) {
	if o.theorem != nil {
		w.learn(nil, o.theorem)
	}
}

func (w *World) learn(hyps []*term.Term, t *term.Term) {
	given := func(more ...*term.Term) []*term.Term { return slices.Concat(hyps, more) }
	atom, positive := t.Atom()
	r := &rule{hyps: hyps, left: atom, right: term.Bool(positive), truthOnly: positive}
	switch {
	case atom.Fn == nil, len(hyps) > maxRuleHyps, atom.Fn != term.If && atom.Size() > maxRuleSize:
		return
	case atom.Fn == term.If && positive && atom.Args[2] == term.Nil:
		w.learn(hyps, atom.Args[0])
		w.learn(hyps, atom.Args[1])
		return
	case atom.Fn == term.If:
		test, yes, no := branches(atom, positive)
		w.learn(given(conjuncts(test)...), yes)
		w.learn(given(term.Negate(test)), no)
		return
	case atom.Fn == term.Less:
		w.addLinearLemma(hyps, t)
	case positive && (atom.Fn == term.Equal || atom.Fn == w.Functions["iff"]) && atom.Args[0].Fn != nil:
		r.left, r.right, r.truthOnly = atom.Args[0], atom.Args[1], atom.Fn != term.Equal
		if isArithmetic(r.left) && isArithmetic(r.right) && sameSum(r.left, r.right) {
			return // the simplifier already knows this, and has its own normal form
		}
	}
	r.left = withConstantsFirst(r.left)
	_, forth := term.Substitution{}.Match(r.left, r.right)
	_, back := term.Substitution{}.Match(r.right, r.left)
	r.permutes = forth && back
	Set(&w.Trail, w.rules, r.left.Fn, append(w.rules[r.left.Fn], r))
}

// withConstantsFirst turns (+ n 1) into (+ 1 n), as the simplifier does, so that a rule can match.
func withConstantsFirst(t *term.Term) *term.Term {
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = withConstantsFirst(arg)
	}
	switch {
	case t.Fn == term.Minus && args[0].IsConst():
		return term.Const(lisp.Negate(args[0].Value))
	case (t.Fn == term.Plus || t.Fn == term.Times) && args[1].IsConst():
		slices.Reverse(args)
	}
	return t.With(args...)
}

// addLinearLemma indexes an inequality under its triggers: the largest calls in it that contain all its
// variables.
func (w *World) addLinearLemma(hyps []*term.Term, inequality *term.Term) {
	atom, _ := inequality.Atom()
	var triggers term.Set
	for _, side := range atom.Args {
		for _, t := range summands(side) {
			if t.Fn != nil && len(term.Vars(t)) == len(term.Vars(atom)) {
				triggers = triggers.With(t)
			}
		}
	}
	for _, t := range triggers {
		if !slices.ContainsFunc(triggers, func(other *term.Term) bool { return other.Size() > t.Size() }) {
			Set(&w.Trail, w.lemmas, t.Fn, append(w.lemmas[t.Fn], &rule{hyps: hyps, left: t, right: inequality}))
		}
	}
}

// applyRules returns t rewritten by the newest rule that applies, or nil.
func (a *attempt) applyRules(t *term.Term, truthOnly bool) *term.Term {
	for _, r := range slices.Backward(a.rules[t.Fn]) {
		a.spend(1)
		s, ok := match(make(term.Substitution, 0, 8), r.left, t)
		if !ok || r.truthOnly && !truthOnly && !a.typesOf(t).Within(term.TypeBoolean) {
			continue
		}
		if r.permutes && term.Compare(s.Apply(r.right), t) >= 0 {
			continue
		}
		if s, ok = a.relieve(r.hyps, slices.Clone(s)); !ok {
			continue
		}
		right := a.rewriteWithin(r.right, s, truthOnly || r.truthOnly)
		if r.truthOnly && !truthOnly {
			return a.makeIf(right, term.T, term.Nil, false)
		}
		return right
	}
	return nil
}

// match is like Substitution.Match, but also tries an equality with its sides swapped.
func match(s term.Substitution, pattern, t *term.Term) (term.Substitution, bool) {
	extended, ok := s.Match(pattern, t)
	if !ok && pattern.Fn == term.Equal && t.Fn == term.Equal {
		if extended, ok = s.Match(pattern.Args[0], t.Args[1]); ok {
			return extended.Match(pattern.Args[1], t.Args[0])
		}
	}
	return extended, ok
}

// relieve proves the hypotheses hyps under s. It binds free variables, which s lacks, by matching a hypothesis
// against the facts.
func (a *attempt) relieve(hyps []*term.Term, s term.Substitution) (term.Substitution, bool) {
	if len(hyps) == 0 {
		return s, true
	}
	hyp := hyps[0]
	if isBound(hyp, s) {
		if !a.holds(hyp, s) {
			return nil, false
		}
		return a.relieve(hyps[1:], s)
	}
	if hyp.Fn == term.Equal && hyp.Args[0].IsVar() && isBound(hyp.Args[1], s) {
		return a.relieve(hyps[1:], append(s, term.Pair{Old: hyp.Args[0], New: a.rewriteWithin(hyp.Args[1], s, false)}))
	}
	atom, positive := hyp.Atom()
	for _, f := range slices.Backward(a.facts) {
		if a.spend(1); !f.says(positive) {
			continue
		}
		if extended, ok := match(s, atom, f.term); ok {
			if extended, ok = a.relieve(hyps[1:], extended); ok {
				return extended, true
			}
		}
	}
	return nil, false
}

func isBound(t *term.Term, s term.Substitution) bool {
	if t.IsVar() {
		return s.Lookup(t) != nil
	}
	return !slices.ContainsFunc(t.Args, func(arg *term.Term) bool { return !isBound(arg, s) })
}

// holds tries to prove one hypothesis by rewriting (backchaining). It gives up if the backchaining seems to
// loop.
func (a *attempt) holds(hyp *term.Term, s term.Substitution) bool {
	const maxChain = 6
	instance := s.Apply(hyp)
	if truth, known := a.truthOf(instance); known {
		return truth
	}
	atom, _ := instance.Atom()
	if len(a.backchain) == maxChain || slices.ContainsFunc(a.backchain, func(outer *term.Term) bool {
		return outer.Equal(atom) || outer.Fn == atom.Fn && outer.Size() < atom.Size()
	}) {
		return false
	}
	a.backchain = append(a.backchain, atom)
	result := a.rewriteWithin(hyp, s, true)
	a.backchain = a.backchain[:len(a.backchain)-1]
	return result == term.T
}
