package prover

import (
	"context"
	"errors"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A recognizer is a :compound-recognizer rule. It gives the types that the argument of a predicate may have when the
// predicate is true, and when it is false.
type recognizer struct {
	id                  runeID
	whenTrue, whenFalse term.Types
}

func (w *World) addRecognizer(spec *Rule, formula *term.Term) error {
	// The predicate is the most recently defined function in the formula.
	var call *term.Term
	for t := range formula.Subterms {
		if len(t.Args) == 1 && t.Args[0].IsVar() && (call == nil || t.Fn.Rank > call.Fn.Rank) {
			call = t
		}
	}
	if call == nil {
		return errors.New("a :compound-recognizer rule must be about a predicate of one variable")
	}
	given := func(result *term.Term) term.Types {
		return w.typesGiven(term.Substitution{{Old: call, New: result}}.Apply(formula), call.Args[0])
	}
	// This term stands for any value but nil. Its variable is a keyword, which no formula can have as a variable.
	other := term.Var(":result")
	r := recognizer{spec.id(), given(term.If.Of(other, other, term.T)), given(term.Nil)}
	e := w.edit(call.Fn)
	e.recognizers = extended(e.recognizers, r)
	return nil
}

// recognized returns the types that the argument of e's function may have if the function is true, and if it is
// false.
func (w *World) recognized(e *entry) (whenTrue, whenFalse term.Types) {
	whenTrue, whenFalse = term.TypeAny, term.TypeAny
	for _, r := range e.recognizers {
		if w.enabled(r.id) {
			whenTrue, whenFalse = whenTrue&r.whenTrue, whenFalse&r.whenFalse
		}
	}
	return whenTrue, whenFalse
}

// typesGiven returns the types that t may have if claim is true.
func (w *World) typesGiven(claim, t *term.Term) (ts term.Types) {
	defer catch(func(string) { ts = term.TypeAny })
	if claim.Size() > maxRuleSize {
		return term.TypeAny
	}
	a, v := w.newAttempt(context.Background()), term.Var(":typed") // no formula has this variable
	claim = a.unfoldedPredicates(term.Substitution{{Old: t, New: v}}.Apply(claim))
	for kind := term.Types(1); kind&term.TypeAny != 0; kind <<= 1 {
		if a.facts = a.facts[:0]; a.restrict(v, kind) && a.typesOf(claim) != term.TypeNil {
			ts |= kind
		}
	}
	return ts
}

// unfoldedPredicates opens the calls of small functions that are not recursive, whether or not they are enabled.
func (a *attempt) unfoldedPredicates(t *term.Term) *term.Term {
	const small = 30
	a.spend(maxSteps / maxRuleSize)
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = a.unfoldedPredicates(arg)
	}
	if e := a.entryOf(t.Fn); e.body != nil && e.recursion == nil && e.body.Size() < small && e.recognizers == nil {
		return a.unfoldedPredicates(term.Pairs(t.Fn.Formals, args).Apply(e.body))
	}
	return t.With(args...)
}

// typedTermOf returns the call whose types the conclusion t describes, or nil.
func (w *World) typedTermOf(t *term.Term) *term.Term {
	if t.Fn == nil {
		return nil
	}
	if t.Fn == term.If || t.Fn == term.Equal || t.Fn == term.Less || t.Fn.Recognizes != 0 || w.isTypeTest(t.Fn) {
		for _, arg := range t.Args {
			if typed := w.typedTermOf(arg); typed != nil {
				return typed
			}
		}
		if t.Fn == term.If {
			return nil
		}
	}
	return t
}

func (w *World) isTypeTest(f *term.Function) bool {
	return w.entryOf(f).recognizers != nil || f.Name == "booleanp" || f.Name == "natp" || f.Name == "posp"
}

func (w *World) addTypePrescription(spec *Rule, formula *term.Term) {
	hyps, conclusion := implicationOf(formula)
	typed := spec.TypedTerm
	if typed == nil {
		typed = w.typedTermOf(conclusion)
	}
	if typed == nil || typed.Fn == nil || len(hyps) > maxRuleHyps {
		return
	}
	r := w.newRule(spec, hyps, withConstantsFirst(typed), nil)
	// Either the term equals one of its variables, or the conclusion is true with those equalities false.
	for _, v := range term.Vars(typed) {
		if !conclusion.Calls(term.Equal) {
			break
		}
		equalities := []*term.Term{term.Equal.Of(typed, v), term.Equal.Of(v, typed)}
		s := term.Pairs(equalities, []*term.Term{term.Nil, term.Nil})
		if rest := s.Apply(conclusion); rest != conclusion {
			conclusion, r.equals = rest, append(r.equals, v)
		}
	}
	if r.types = w.typesGiven(conclusion, typed); r.types != term.TypeAny {
		e := w.edit(typed.Fn)
		e.prescriptions = extended(e.prescriptions, r)
	}
}

// prescribed narrows ts, the types of the call t, by :type-prescription rules.
func (a *attempt) prescribed(rules []*rule, t *term.Term, ts term.Types) term.Types {
	const maxNested = 4
	room := a.takeRoom()
	defer a.freeRoom()
	for _, r := range slices.Backward(rules) {
		if ts.Within(r.types) || !a.enabled(r.id) {
			continue
		}
		a.spend(1)
		s, ok := match(room, r.left, t)
		if !ok {
			continue
		}
		if len(r.conditions) > 0 {
			if len(a.typing) == maxNested || a.typing.Has(t) {
				continue
			}
			a.typing = append(a.typing, t)
			_, ok = a.relieveFrom(&relief{rule: r, typesOnly: true}, r.conditions, s)
			a.typing = a.typing[:len(a.typing)-1]
		}
		if ok {
			allowed := r.types
			for _, v := range r.equals {
				allowed |= a.typesOf(s.Apply(v))
			}
			ts &= allowed
		}
	}
	return ts
}
