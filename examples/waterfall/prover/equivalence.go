package prover

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// relations is a set of equivalence relations, with one bit for each. To rewrite a term under a set is to find a term
// that a chain of those relations connects with it. Every set allows equal, which has no bit.
type relations uint64

const (
	iffRelation  relations = 1
	maxRelations int       = 64
)

func (under relations) allows(relation relations) bool { return relation&^under == 0 }

// A congruence says that a function preserves the relation outer if one argument changes within the relation inner.
type congruence struct {
	id           runeID
	arg          int
	inner, outer relations
}

func (w *World) isEquivalence(f *term.Function) bool {
	return f == term.Equal || w.entryOf(f).relation != 0
}

// refinementsOf returns the given relation with all those that refine it.
func (w *World) refinementsOf(relation relations) relations {
	if relation == 0 {
		return 0
	}
	return w.refinements[bits.TrailingZeros64(uint64(relation))]
}

// underIff returns the relations that preserve whether a term is nil.
func (w *World) underIff() relations { return w.refinements[0] }

// relationsOfArg returns the relations under which argument i may be rewritten, in a call of e's function that is
// rewritten under the given relations.
func (w *World) relationsOfArg(e *entry, i int, under relations) (inner relations) {
	switch {
	case e.function == term.If && i > 0:
		return under
	case e.function == term.If, e.function == term.Not:
		return w.underIff()
	case e.role == roleForce, e.role == roleDoubleRewrite:
		return under
	}
	for _, c := range e.congruences {
		if c.arg == i && under.allows(c.outer) && w.enabled(c.id) {
			inner |= w.refinementsOf(c.inner)
		}
	}
	return inner | w.refinementsOf(e.relation)
}

// addEquivalence checks that formula states all that makes a function an equivalence relation.
func (w *World) addEquivalence(formula *term.Term) error {
	claims := conjuncts(formula)
	i := slices.IndexFunc(claims, func(t *term.Term) bool { return len(t.Args) == 2 && t.Args[0].Equal(t.Args[1]) })
	if i < 0 {
		return errors.New("an :equivalence rule must state that a relation is reflexive")
	}
	f, x, y, z := claims[i].Fn, term.Var("x"), term.Var("y"), term.Var("z")
	states := func(wanted ...*term.Term) bool {
		return slices.ContainsFunc(claims, func(t *term.Term) bool { return subsumesInstance(clauseOf(t), wanted) })
	}
	isBoolean := slices.ContainsFunc(claims, func(claim *term.Term) bool {
		t := w.typedTermOf(claim)
		return t != nil && t.Fn == f && areDistinctVars(t.Args) && w.typesGiven(claim, t).Within(term.TypeBoolean)
	})
	not := term.Negate
	switch {
	case !isBoolean || !states(f.Of(x, x)) || !states(not(f.Of(x, y)), f.Of(y, x)) ||
		!states(not(f.Of(x, y)), not(f.Of(y, z)), f.Of(x, z)):
		return errors.New("an :equivalence rule must show a relation Boolean, reflexive, symmetric and transitive")
	case !w.isEquivalence(f) && len(w.refinements) == maxRelations:
		return errors.New("there are more than 64 equivalence relations")
	case !w.isEquivalence(f):
		e := w.edit(f)
		e.relation = 1 << len(w.refinements)
		w.refinements = extended(w.refinements, e.relation)
	}
	return nil
}

// relatedVars returns the hypothesis and the conclusion of formula, if both are calls of equivalence relations, and
// the hypothesis relates two variables.
func (w *World) relatedVars(formula *term.Term) (hyp, conclusion *term.Term, ok bool) {
	hyps, conclusion := implicationOf(formula)
	if len(hyps) != 1 {
		return nil, nil, false
	}
	hyp = hyps[0]
	return hyp, conclusion, w.isEquivalence(hyp.Fn) && w.isEquivalence(conclusion.Fn) && areDistinctVars(hyp.Args)
}

func (w *World) addRefinement(formula *term.Term) error {
	hyp, conclusion, ok := w.relatedVars(formula)
	if !ok || !Clause(hyp.Args).equal(conclusion.Args) {
		return errors.New("a :refinement rule must state that one equivalence relation implies another")
	}
	finer, coarser := w.refinementsOf(w.entryOf(hyp.Fn).relation), w.entryOf(conclusion.Fn).relation
	w.refinements = slices.Clone(w.refinements)
	for i, known := range w.refinements {
		if known&coarser != 0 {
			w.refinements[i] |= finer
		}
	}
	return nil
}

func (w *World) addCongruence(spec *Rule, formula *term.Term) error {
	hyp, conclusion, ok := w.relatedVars(formula)
	if !ok || conclusion.Args[0].Fn == nil || conclusion.Args[0].Fn != conclusion.Args[1].Fn {
		return errors.New("a :congruence rule must state that equivalent arguments give equivalent calls")
	}
	call, old, changed := conclusion.Args[0], hyp.Args[0], hyp.Args[1]
	if !call.Contains(old) {
		old, changed = changed, old
	}
	if call.Contains(changed) || !(term.Substitution{{Old: old, New: changed}}).Apply(call).Equal(conclusion.Args[1]) {
		return errors.New("the calls in a :congruence rule must differ only in the equivalent variables")
	}
	if !areDistinctVars(call.Args) {
		return nil // the rule is about a pattern, and says nothing of other calls
	}
	c := congruence{
		id: spec.id(), arg: slices.IndexFunc(call.Args, old.Equal),
		inner: w.entryOf(hyp.Fn).relation, outer: w.entryOf(conclusion.Fn).relation,
	}
	boolean := term.Result{Types: term.TypeBoolean}
	if c.outer == iffRelation && w.entryOf(call.Fn).result(context.Background(), call.Fn) == boolean {
		c.outer = 0
	}
	e := w.edit(call.Fn)
	e.congruences = extended(e.congruences, c)
	return nil
}

// replaceUnder returns literal with replacement in place of old, wherever the equivalence relation f between those
// two preserves the truth of the literal.
func (w *World) replaceUnder(literal, old, replacement *term.Term, f *term.Function) *term.Term {
	relation := w.entryOf(f).relation
	var replace func(*term.Term, relations) *term.Term
	replace = func(t *term.Term, under relations) *term.Term {
		if t.Equal(old) && under.allows(relation) {
			return replacement
		}
		args, e := make([]*term.Term, len(t.Args)), w.entryOf(t.Fn)
		for i, arg := range t.Args {
			args[i] = replace(arg, w.relationsOfArg(e, i, under))
		}
		return t.With(args...)
	}
	return replace(literal, w.underIff())
}
