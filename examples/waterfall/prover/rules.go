package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A Rule says how the prover is to use a theorem. Only Rune and Formula are required.
type Rule struct {
	Rune
	Formula *term.Term

	BackchainLimits []int        // for each hypothesis, or one for all; a negative number means no limit
	MatchOnce       bool         // a free variable takes only its first match
	LoopStopper     []LoopStop   // nil for the default; empty for none
	TriggerTerms    []*term.Term // of :linear and :forward-chaining
	TypedTerm       *term.Term   // of :type-prescription
	Controllers     []bool       // of :definition: for each argument, whether it controls the recursion

	Pattern, Condition, Scheme *term.Term // of :induction
}

// A LoopStop lets a rule apply only if it replaces the value of Old with a lesser value of New.
type LoopStop struct{ Old, New *term.Term }

// A rule is one of the implications in a Rule's formula. A rewrite rule replaces left with right if its hypotheses
// hold. In a linear lemma, left is the trigger term, and right is the inequality.
type rule struct {
	spec        *Rule
	id          runeID
	hyps        []*term.Term
	left, right *term.Term
	truthOnly   bool // the sides are equivalent under iff, but may not be equal
	permutes    bool // the rule could undo itself, so it applies only if it gives a lesser term
}

// Making a rule cannot be interrupted, so no rule is made from a claim that is too large ever to apply.
const maxRuleHyps, maxRuleSize = 100, 10_000

// AddRule returns w with the rule r, enabled. It trusts that r.Formula is a theorem. If the formula does not have the
// form that its class needs, the error says so, and the world has the rune but no rule.
func (w *World) AddRule(r Rule) (*World, error) {
	w = new(*w)
	w.addRune(r.Rune)
	if r.Class == ClassRewrite || r.Class == ClassLinear {
		w.learn(&r, nil, r.Formula)
	}
	return w, nil
}

func (w *World) newRule(spec *Rule, hyps []*term.Term, left, right *term.Term) *rule {
	return &rule{spec: spec, id: spec.id(), hyps: hyps, left: left, right: right}
}

func (w *World) learn(spec *Rule, hyps []*term.Term, t *term.Term) {
	given := func(more ...*term.Term) []*term.Term { return slices.Concat(hyps, more) }
	atom, positive := t.Atom()
	r := w.newRule(spec, hyps, atom, term.Bool(positive))
	r.truthOnly = positive
	switch {
	case atom.Fn == nil, len(hyps) > maxRuleHyps, atom.Fn != term.If && atom.Size() > maxRuleSize:
		return
	case atom.Fn == term.If && positive && atom.Args[2] == term.Nil:
		w.learn(spec, hyps, atom.Args[0])
		w.learn(spec, hyps, atom.Args[1])
		return
	case atom.Fn == term.If:
		test, yes, no := branches(atom, positive)
		w.learn(spec, given(conjuncts(test)...), yes)
		w.learn(spec, given(term.Negate(test)), no)
		return
	case atom.Fn == term.Less:
		w.addLinearLemma(spec, hyps, t)
	case positive && (atom.Fn == term.Equal || atom.Fn == w.Function("iff")) && atom.Args[0].Fn != nil:
		r.left, r.right, r.truthOnly = atom.Args[0], atom.Args[1], atom.Fn != term.Equal
		if isArithmetic(r.left) && isArithmetic(r.right) && sameSum(r.left, r.right) {
			return // the simplifier already knows this, and has its own normal form
		}
	}
	r.left = withConstantsFirst(r.left)
	_, forth := term.Substitution{}.Match(r.left, r.right)
	_, back := term.Substitution{}.Match(r.right, r.left)
	r.permutes = forth && back
	e := w.edit(r.left.Fn)
	e.rewrites = extended(e.rewrites, r)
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

// applyRules returns t rewritten by the newest rule that applies, or nil.
func (a *attempt) applyRules(t *term.Term, truthOnly bool) *term.Term {
	for _, r := range slices.Backward(a.entryOf(t.Fn).rewrites) {
		a.spend(1)
		s, ok := match(make(term.Substitution, 0, 8), r.left, t)
		if !ok || !a.enabled(r.id) || r.truthOnly && !truthOnly && !a.typesOf(t).Within(term.TypeBoolean) {
			continue
		}
		if r.permutes && term.Compare(s.Apply(r.right), t) >= 0 {
			continue
		}
		if s, ok = a.relieve(r, slices.Clone(s)); !ok {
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

// relieve proves the hypotheses of r under s, and returns s with the free variables bound.
func (a *attempt) relieve(r *rule, s term.Substitution) (term.Substitution, bool) {
	return a.relieveAll(r.hyps, s)
}

// relieveAll proves the hypotheses hyps under s. It binds free variables, which s lacks, by matching a hypothesis
// against the facts.
func (a *attempt) relieveAll(hyps []*term.Term, s term.Substitution) (term.Substitution, bool) {
	if len(hyps) == 0 {
		return s, true
	}
	hyp := hyps[0]
	if isBound(hyp, s) {
		if !a.holds(hyp, s) {
			return nil, false
		}
		return a.relieveAll(hyps[1:], s)
	}
	if hyp.Fn == term.Equal && hyp.Args[0].IsVar() && isBound(hyp.Args[1], s) {
		return a.relieveAll(hyps[1:], append(s, term.Pair{Old: hyp.Args[0], New: a.rewriteWithin(hyp.Args[1], s, false)}))
	}
	atom, positive := hyp.Atom()
	for _, f := range slices.Backward(a.facts) {
		if a.spend(1); !f.says(positive) {
			continue
		}
		if extended, ok := match(s, atom, f.term); ok {
			if extended, ok = a.relieveAll(hyps[1:], extended); ok {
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
