package prover

import (
	"errors"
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
// hold. In a linear lemma or a forward-chaining rule, left is the trigger term, and right is the conclusion.
type rule struct {
	spec        *Rule
	id          runeID
	hyps        []*term.Term
	conditions  []condition // the hypotheses, prepared for relieve
	left, right *term.Term

	relation  relations  // the equivalence between the sides of a rewrite rule; 0 for equal
	stops     []LoopStop // set if the rule could undo itself
	recursion *recursion // set in a :definition rule that is recursive

	types  term.Types // of a :type-prescription rule: left has one of these types, or equals one of equals
	equals []*term.Term
}

// Making a rule cannot be interrupted, so no rule is made from a claim that is too large ever to apply.
const maxRuleHyps, maxRuleSize = 100, 10_000

// AddRule returns w with the rule r, enabled. It trusts that r.Formula is a theorem. If the formula does not have the
// form that its class needs, the error says so, and the world has the rune but no rule.
func (w *World) AddRule(r Rule) (*World, error) {
	w = new(*w)
	w.addRune(r.Rune)
	if r.Formula.Size() >= term.MaxSize {
		return w, nil
	}
	spec, formula := &r, w.unabbreviated(r.Formula)
	w.markSought(formula)
	switch r.Class {
	case ClassRewrite:
		eachImplication(nil, formula, func(hyps []*term.Term, t *term.Term) { w.addRewrite(spec, hyps, t) })
	case ClassLinear:
		eachImplication(nil, formula, func(hyps []*term.Term, t *term.Term) { w.addLinearLemma(spec, hyps, t) })
	case ClassDefinition:
		return w, w.addDefinitionRule(spec, formula)
	case ClassTypePrescription:
		w.addTypePrescription(spec, formula)
	case ClassCompoundRecognizer:
		return w, w.addRecognizer(spec, formula)
	case ClassForwardChaining:
		w.addForwardRule(spec, formula)
	case ClassEquivalence:
		return w, w.addEquivalence(formula)
	case ClassRefinement:
		return w, w.addRefinement(formula)
	case ClassCongruence:
		return w, w.addCongruence(spec, formula)
	case ClassElim:
		return w, w.addElim(spec, formula)
	case ClassInduction:
		return w, w.addInduction(spec)
	case ClassGeneralize:
		w.generalizers = extended(w.generalizers, w.newRule(spec, nil, nil, formula))
	case ClassExecutable:
	}
	return w, nil
}

func (w *World) newRule(spec *Rule, hyps []*term.Term, left, right *term.Term) *rule {
	r := &rule{spec: spec, id: spec.id(), hyps: hyps, left: left, right: right}
	for i, hyp := range hyps {
		limit := noLimit
		if limits := spec.BackchainLimits; len(limits) > 0 && limits[min(i, len(limits)-1)] >= 0 {
			limit = limits[min(i, len(limits)-1)]
		}
		r.conditions = w.appendConditions(r.conditions, hyp, limit)
	}
	if left != nil && r.isAlgebra() {
		w.algebra = w.algebra.with(r.id)
	}
	return r
}

// markSought records which recursive functions the formula of a rule calls.
func (w *World) markSought(formula *term.Term) {
	for t := range formula.Subterms {
		if e := w.entryOf(t.Fn); e.recursion != nil && !e.isSought {
			w.edit(t.Fn).isSought = true
		}
	}
}

// isAlgebra reports whether r is for the sums, products and comparisons of any terms.
func (r *rule) isAlgebra() bool {
	isAlgebra := slices.ContainsFunc(r.conditions, func(c condition) bool { return c.test != nil })
	for t := range r.left.Subterms {
		if isArithmetic(t) {
			isAlgebra = true
		} else if t.Fn != nil && t.Fn != term.Less && t.Fn != term.Equal && t.Fn.Recognizes&term.TypeNumber == 0 {
			return false
		}
	}
	return isAlgebra
}

// eachImplication calls fn on implications, with no if at the top of their conclusions, that together say that hyps
// imply t.
func eachImplication(hyps []*term.Term, t *term.Term, fn func(hyps []*term.Term, conclusion *term.Term)) {
	switch atom, positive := t.Atom(); {
	case atom.Fn == nil, len(hyps) > maxRuleHyps, atom.Fn != term.If && atom.Size() > maxRuleSize:
	case atom.Fn != term.If:
		fn(hyps, t)
	case positive && atom.Args[2] == term.Nil:
		eachImplication(hyps, atom.Args[0], fn)
		eachImplication(hyps, atom.Args[1], fn)
	default:
		test, yes, no := branches(nil, atom, positive)
		eachImplication(slices.Concat(hyps, conjuncts(test)), yes, fn)
		eachImplication(extended(hyps, term.Negate(test)), no, fn)
	}
}

// implicationOf returns the hypotheses and the conclusion of t.
func implicationOf(t *term.Term) (hyps []*term.Term, conclusion *term.Term) {
	for t.Fn == term.If && t.Args[2] == term.T {
		hyps, t = appendConjuncts(hyps, t.Args[0]), term.And(conjuncts(t.Args[1])...)
	}
	return hyps, t
}

func (w *World) addRewrite(spec *Rule, hyps []*term.Term, conclusion *term.Term) {
	atom, positive := conclusion.Atom()
	left, right, relation := atom, term.Bool(positive), relations(0)
	switch {
	case positive && w.isEquivalence(atom.Fn) && atom.Args[0].Fn != nil && atom.Args[0].Fn != term.If:
		left, right, relation = atom.Args[0], atom.Args[1], w.entryOf(atom.Fn).relation
	case positive:
		relation = iffRelation
	}
	if left.Fn == term.Not && left.Args[0].Fn != nil && relation&^iffRelation == 0 {
		left, right, relation = left.Args[0], term.Negate(right), iffRelation
	}
	if atom.Fn == term.Less {
		w.addLinearLemma(spec, hyps, conclusion)
	}
	left = withConstantsFirst(left)
	if left.Fn == nil || left.Equal(right) || isArithmetic(left) && sameSum(left, right) && right.Fn != nil ||
		isNormalizer(hyps, left, right) {
		return // the simplifier already knows this, and has its own normal form
	}
	r := w.newRule(spec, hyps, left, right)
	if r.relation, r.stops = relation, spec.LoopStopper; r.stops == nil {
		r.stops = loopStopsOf(left, right)
	}
	e := w.edit(left.Fn)
	e.rewrites = extended(e.rewrites, r)
}

// loopStopsOf returns the variables that a rule exchanges, if its sides differ in nothing else.
func loopStopsOf(left, right *term.Term) (stops []LoopStop) {
	renaming, forth := term.Substitution{}.Match(left, right)
	if _, back := (term.Substitution{}).Match(right, left); forth && back {
		for i, p := range renaming {
			// A rule that only brings in a free variable exchanges nothing.
			if slices.ContainsFunc(renaming[i+1:], func(later term.Pair) bool { return later.Old.Equal(p.New) }) {
				stops = append(stops, LoopStop(p))
			}
		}
	}
	return stops
}

// withConstantsFirst turns (+ n 1) into (+ 1 n), and (- 1) into -1, as the simplifier does.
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

func (w *World) addDefinitionRule(spec *Rule, formula *term.Term) error {
	hyps, conclusion := implicationOf(formula)
	if !w.isEquivalence(conclusion.Fn) || conclusion.Args[0].Fn == nil {
		return errors.New("a :definition rule must conclude that a call is equivalent to a body")
	}
	call, body := conclusion.Args[0], conclusion.Args[1]
	r := w.newRule(spec, hyps, call, body)
	r.relation = w.entryOf(conclusion.Fn).relation
	clique := []*term.Function{call.Fn}
	if original := w.recursionOf(call.Fn); original != nil {
		clique = original.clique
	}
	if slices.ContainsFunc(clique, body.Calls) {
		r.recursion = &recursion{clique: clique, measured: controllersOf(spec, call, body)}
	}
	e := w.edit(call.Fn)
	e.rewrites = extended(e.rewrites, r)
	return nil
}

// controllersOf returns the arguments that control the recursion of a :definition rule. By default, that is the first
// argument that is tested, and that every recursive call changes.
func controllersOf(spec *Rule, call, body *term.Term) (controllers []int) {
	for i, arg := range call.Args {
		isTested, isKept := false, false
		for t := range body.Subterms {
			isTested = isTested || t.Fn == term.If && t.Args[0].Contains(arg)
			isKept = isKept || t.Fn == call.Fn && t.Args[i].Equal(arg)
		}
		if spec.Controllers == nil && isTested && !isKept {
			return []int{i}
		} else if i < len(spec.Controllers) && spec.Controllers[i] {
			controllers = append(controllers, i)
		}
	}
	return controllers
}

// addElim stores a rule (equal (constructor (destructor x) ...) x) under each of its destructors.
func (w *World) addElim(spec *Rule, formula *term.Term) error {
	hyps, conclusion := implicationOf(formula)
	if !w.isEquivalence(conclusion.Fn) || !conclusion.Args[1].IsVar() {
		return errors.New("an :elim rule must conclude that a term is equivalent to a variable")
	}
	if conclusion.Fn != term.Equal {
		return nil // elimination substitutes everywhere, which only an equality allows
	}
	r := w.newRule(spec, hyps, conclusion.Args[0], conclusion.Args[1])
	for t := range r.left.Subterms {
		if term.Set(t.Args).Has(r.right) && areDistinctVars(t.Args) && !slices.Contains(w.entryOf(t.Fn).elims, r) {
			e := w.edit(t.Fn)
			e.elims = extended(e.elims, r)
		}
	}
	return nil
}

func areDistinctVars(ts []*term.Term) bool {
	return !slices.ContainsFunc(ts, func(t *term.Term) bool { return !t.IsVar() }) && len(term.Vars(ts...)) == len(ts)
}

func (w *World) addInduction(spec *Rule) error {
	if spec.Pattern == nil || spec.Pattern.Fn == nil || spec.Scheme == nil {
		return errors.New("an :induction rule needs a :pattern that is a call, and a :scheme")
	}
	var hyps []*term.Term
	if spec.Condition != nil {
		hyps = conjuncts(w.unabbreviated(spec.Condition))
	}
	e := w.edit(spec.Pattern.Fn)
	e.inductions = extended(e.inductions, w.newRule(spec, hyps, spec.Pattern, spec.Scheme))
	return nil
}
