package book

import (
	"context"
	_ "embed"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A guard says on which arguments a function may be run. It does not affect the function's logical meaning. To
// verify a guard is to prove that it implies the guard of every call in the function's body.

//go:embed guards.lisp
var guardsText string

// assertion is a function of (test value) that returns value, and has test as its guard. It represents the proof
// obligations that a macro such as let, the or mbe adds to guard verification.
var assertion = &term.Function{Name: "%assert", Formals: []*term.Term{term.Var("test"), term.Var("value")}, Body: term.Var("value")}

// addBuiltInGuards gives a guard to each function of the prelude.
func (s *scope) addBuiltInGuards(entries []lisp.Form) {
	for f := range s.world.Functions {
		s.guards = s.guards.With(f.Name, term.T)
	}
	s.guards = s.guards.With(assertion.Name, assertion.Formals[0])
	for _, entry := range entries {
		tr := s.translator(context.Background()).withFreeVariables()
		guard := tr.term(entry.Items[1])
		tr.forGuards = true
		call := tr.term(entry.Items[0])
		s.guards = s.guards.With(call.Fn.Name, term.Pairs(call.Args, call.Fn.Formals).Apply(guard))
	}
}

// verifyGuard verifies the guard of tr.self. That function was admitted by this event or, if isRepeat is true,
// by an earlier one.
func (r *runner) verifyGuard(tr translator, event lisp.Form, declared []lisp.Form, isRepeat bool, rep *Report) error {
	f := tr.self
	tr.forGuards = true
	var parts []*term.Term
	for _, d := range declared {
		if d.Head() == "type" {
			parts = append(parts, tr.declaredTypes(d)...)
		} else {
			parts = append(parts, tr.term(d))
		}
	}
	guard := term.And(parts...)
	v := guardVerifier{translator: tr, event: event}
	v.ownGuard = v.expanded(guard)
	if old := r.guards.Get(f.Name); isRepeat && (old == nil || !old.Equal(v.ownGuard)) {
		refuse(event, "%s is already defined, with another guard", f.Name)
	}
	v.addClaims(guard, nil)
	v.addClaims(tr.term(event.Items[len(event.Items)-1]), []*term.Term{v.ownGuard})
	for _, claim := range v.claims {
		proof, err := r.prove(tr.ctx, claim, prover.Hints{})
		if err != nil {
			return err
		}
		if proof.Stuck != nil {
			rep.Outcome = proof
			v.refuse("no proof that it keeps to the guards of its calls")
		}
	}
	r.guards = r.guards.With(f.Name, v.ownGuard)
	return nil
}

// A guardVerifier collects the claims that must be proved to verify the guard of one function.
type guardVerifier struct {
	translator
	event    lisp.Form
	ownGuard *term.Term
	claims   []*term.Term
}

func (v *guardVerifier) refuse(why string) {
	refuse(v.event, "the guard of %s is not verified: %s; declare (xargs :verify-guards nil) to do without", v.self.Name, why)
}

// addClaims adds a claim for each call in t: that the call satisfies its guard. tests are the conditions under
// which t is evaluated.
func (v *guardVerifier) addClaims(t *term.Term, tests []*term.Term) {
	if t.Fn == nil {
		return
	}
	v.spend(v.event, 1)
	if t.Fn == term.If {
		test := v.expanded(t.Args[0])
		v.addClaims(t.Args[0], tests)
		if t.Args[1] != t.Args[0] { // they are the same in the translation of an or
			v.addClaims(t.Args[1], append(slices.Clip(tests), test))
		}
		v.addClaims(t.Args[2], append(slices.Clip(tests), term.Negate(test)))
		return
	}
	for _, arg := range t.Args {
		v.addClaims(arg, tests)
	}
	guard := v.guards.Get(t.Fn.Name)
	if t.Fn == v.self {
		guard = v.ownGuard
	}
	if guard == nil {
		v.refuse("it calls " + t.Fn.Name + ", which has no verified guard")
	}
	if guard != term.T {
		v.spend(v.event, len(tests)+guard.Size())
		v.claims = append(v.claims, term.Implies(term.And(tests...), v.expanded(term.Pairs(t.Fn.Formals, t.Args).Apply(guard))))
	}
}

// expanded returns t with its abbreviations expanded.
func (v *guardVerifier) expanded(t *term.Term) *term.Term {
	if t.Fn == nil {
		return t
	}
	v.spend(v.event, 1)
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = v.expanded(arg)
	}
	if t = t.With(args...); t.Fn == assertion || t.Fn == v.abbreviations.Get(t.Fn.Name) {
		t = term.Pairs(t.Fn.Formals, args).Apply(t.Fn.Body)
	}
	return checkSize(v.event, t)
}

// declaredTypes returns a test for each variable of a declaration (type spec x y ...).
func (tr translator) declaredTypes(declaration lisp.Form) (tests []*term.Term) {
	args := arguments(declaration, 1, many)
	for _, name := range args[1:] {
		variable(name)
		tests = append(tests, tr.typeTest(args[0], name))
	}
	return tests
}

var typeRecognizers = map[string]string{
	"atom": "atom", "cons": "consp", "integer": "integerp", "list": "listp", "null": "null", "string": "stringp", "symbol": "symbolp",
}

// typeTest returns a term that is true exactly when value has the type that spec names.
func (tr translator) typeTest(spec, value lisp.Form) *term.Term {
	call := func(name string) *term.Term {
		return tr.term(lisp.Form{Line: spec.Line, Kind: lisp.List, Items: []lisp.Form{{Atom: lisp.Symbol(name)}, value}})
	}
	if name := typeRecognizers[spec.Name()]; name != "" {
		return call(name)
	}
	if spec.Head() == "satisfies" {
		return call(arguments(spec, 1, 1)[0].Name())
	}
	if spec.Name() == "t" {
		return term.T
	}
	least, most := integerBounds(spec)
	x := tr.term(value)
	tests := []*term.Term{term.Integerp.Of(x)}
	if least != nil {
		tests = append(tests, term.Negate(term.Less.Of(x, least)))
	}
	if most != nil {
		tests = append(tests, term.Negate(term.Less.Of(most, x)))
	}
	return term.And(tests...)
}

// integerBounds returns the least and the greatest value of a type of integers, or nil where it has none.
func integerBounds(spec lisp.Form) (least, most *term.Term) {
	const maxBits = 1024
	switch spec.Head() {
	case "integer":
		var bounds [2]*term.Term
		for i, bound := range arguments(spec, 2, 2) {
			if bound.Kind == lisp.Atom && bound.Atom.IsInteger() {
				bounds[i] = term.Const(bound.Atom)
			} else if bound.Name() != "*" {
				unsupported(bound, describe(bound)+" as a bound")
			}
		}
		return bounds[0], bounds[1]
	case "signed-byte", "unsigned-byte":
		width, isSmall := arguments(spec, 1, 1)[0].Atom.Small()
		if !isSmall || width < 1 || width > maxBits {
			refuse(spec, "a byte has from 1 to %d bits", maxBits)
		}
		half := lisp.Int(1) // half the number of values of the type
		for range width - 1 {
			half = lisp.Add(half, half)
		}
		if spec.Head() == "signed-byte" {
			return term.Const(lisp.Negate(half)), term.Const(lisp.Add(half, lisp.Int(-1)))
		}
		return term.Zero, term.Const(lisp.Add(lisp.Add(half, half), lisp.Int(-1)))
	}
	unsupported(spec, "the type "+describe(spec))
	return nil, nil
}
