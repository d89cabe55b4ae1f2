package book

import (
	"cmp"
	"context"
	_ "embed"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A guard says on which arguments a function may be run. It does not affect the function's logical meaning. To
// verify a guard is to prove that it implies the guard of every call in the function's body.

//go:embed guards.lisp
var guardsText string

func init() {
	handlers["verify-guards"], handlers["verify-guards+"] = (*runner).verifyGuardsEvent, (*runner).verifyGuardsEvent
}

// addBuiltInGuards gives guards to built-in functions. Each entry is a call that names the arguments, and a guard.
func (s *scope) addBuiltInGuards(entries []lisp.Form) {
	for _, entry := range entries {
		tr, call := s.translator(context.Background()), entry.Items[0]
		tr.bound = variables(call.Items[1:])
		f := *tr.callee(call, s.dealias(call.Head()))
		f.guard = term.Pairs(tr.bound, f.fn.Formals).Apply(tr.term(entry.Items[1]))
		s.declare(&f)
	}
}

func (r *runner) verifyGuardsEvent(ctx context.Context, event lisp.Form, rep *Report) error {
	if r.wasSkipped() {
		return nil
	}
	args, hints := arguments(event, 1, many), lisp.FormOf(lisp.Nil, event.Line)
	for key, value := range options(args[1:]) {
		switch key.Name() {
		case ":hints":
			hints = value
		case ":otf-flg", ":guard-debug", ":guard-simplify":
		default:
			r.failUnsupported(key, "the option "+key.Name())
		}
	}
	if r.isUnknownBuiltIn(args[0]) {
		return nil
	}
	if r.functionNamed(args[0].Name()) == nil && r.theorems.Get(args[0].Name()) != nil {
		unsupported(event, "verify-guards of a theorem")
	}
	f := r.definedFunction(ctx, args[0])
	if f.isProgram {
		refuse(event, "%s is in program mode, so its guard cannot be verified", f.fn.Name)
	}
	return r.verifyGuards(ctx, event, f.fn.Name, hints, rep)
}

// verifyGuards verifies the guards of the named function and the rest of its clique.
func (r *runner) verifyGuards(ctx context.Context, event lisp.Form, name string, hints lisp.Form, rep *Report) error {
	first := r.functionNamed(name)
	if first.isVerified {
		return nil
	}
	o := &obligations{event: event, clique: first.source.clique}
	var verified clique
	for _, name := range o.clique {
		f := *r.functions.Get(name)
		f.isVerified, verified = true, append(verified, &f)
		if r.skipProofs && !r.mustRepeatGuard(event, name) {
			continue
		}
		claim := o.add(r.translator(ctx), &f)
		if r.firstPass != nil && !sameText(r.firstPass.functionNamed(name).guardTheorem, claim) {
			refuse(event, "without the local events, the guard of %s is not the one that was verified", name)
		}
		if !r.dependsOn(claim, r.constraining) {
			f.guardTheorem = claim
		}
	}
	proof, err := r.proveClaims(ctx, hints, o.claims...)
	if err != nil {
		return err
	}
	if proof.Stuck != nil {
		rep.Outcome = proof
		o.refuse("no proof that it keeps to the guards of its calls")
	}
	for _, f := range verified {
		r.declare(f)
	}
	return nil
}

// mustRepeatGuard reports whether a first pass has kept the theorem that verified the guard of the named function. It
// refuses the event if that pass has not verified the guard.
func (r *runner) mustRepeatGuard(event lisp.Form, name string) bool {
	if r.firstPass == nil {
		return false
	}
	old := r.firstPass.functionNamed(name)
	if old == nil || !old.isVerified {
		refuse(event, "without the local events, the guard of %s is not the one that was verified", name)
	}
	return old.guardTheorem != nil
}

// obligations are the claims that must be proved to verify the guards of one clique.
type obligations struct {
	event  lisp.Form
	clique []string
	tests  term.Set // the conditions under which the current expr is evaluated
	claims term.Set
	flow   stobjFlow
}

func (o *obligations) refuse(why string) {
	refuse(o.event, "the guard of %s is not verified: %s; declare (xargs :verify-guards nil) to do without",
		o.clique[0], why)
}

// add adds the obligations of f, and returns the conjunction of all the obligations so far.
func (o *obligations) add(tr translator, f *functionInfo) *term.Term {
	l := lowering{translator: tr, obligations: o}
	o.tests, o.flow = nil, stobjFlow{scope: tr.scope, of: f}
	o.tests = appendFacts(nil, l.lower(f.source.guard), true)
	l.require(f.source.types, l.lower(f.source.types))
	l.lower(f.source.body)
	return term.And(o.claims...)
}

// appendFacts appends to facts the conjuncts of t or, if isTrue is false, those of its negation.
func appendFacts(facts term.Set, t *term.Term, isTrue bool) term.Set {
	switch {
	case t.Fn == term.Not:
		return appendFacts(facts, t.Args[0], !isTrue)
	case t.Fn == term.If && isTrue && t.Args[2] == term.Nil:
		return appendFacts(appendFacts(facts, t.Args[0], true), t.Args[1], true)
	case t.Fn == term.If && !isTrue && t.Args[0] == t.Args[1]:
		return appendFacts(appendFacts(facts, t.Args[0], false), t.Args[2], false)
	case !isTrue:
		t = term.Negate(t)
	}
	if t == term.T {
		return facts
	}
	return facts.With(t)
}

// requireGuard requires the arguments of the call e to satisfy the guard of its function.
func (l *lowering) requireGuard(e *expr, args []*term.Term) {
	f := cmp.Or(l.functionNamed(e.fn.fn.Name), e.fn) // its guard may have been verified since e was translated
	if !f.isVerified && !slices.Contains(l.obligations.clique, f.fn.Name) && !f.isProgram {
		l.obligations.refuse("it calls " + f.fn.Name + ", which has no verified guard")
	}
	if f.guard != term.T {
		l.spend(e.at(), f.guard.Size())
		l.require(e, term.Pairs(f.fn.Formals, args).Apply(f.guard))
	}
}

// require adds the obligation that condition holds whenever e is evaluated. It omits the parts that plainly hold.
func (l *lowering) require(e *expr, condition *term.Term) {
	o := l.obligations
	open := slices.DeleteFunc(appendFacts(nil, checkSize(e.at(), condition), true), func(part *term.Term) bool {
		return o.decide(part) == term.T
	})
	if len(open) > 0 {
		l.spend(e.at(), len(o.tests)+len(o.claims)/consesPerSymbol)
		o.claims = o.claims.With(term.Implies(term.And(o.tests...), term.And(open...)))
	}
}

// decide returns T or Nil if the truth of t follows from o.tests by a glance, and otherwise nil. Most obligations
// are decided so, at far less cost than that of a proof.
func (o *obligations) decide(t *term.Term) *term.Term {
	switch {
	case t.IsConst():
		return term.Bool(t != term.Nil)
	case o.tests.Has(t):
		return term.T
	case t.Fn == term.Equal && t.Args[0].Equal(t.Args[1]):
		return term.T
	case t.Fn == term.Not:
		if truth := o.decide(t.Args[0]); truth != nil {
			return term.Negate(truth)
		}
	case t.Fn == term.If:
		return o.decideIf(t.Args[0], t.Args[1], t.Args[2])
	case o.flow.isRecognized(t):
		return term.T
	case t.Fn != nil && t.Fn.Recognizes != 0 && t.Args[0].IsConst():
		return term.Bool(term.TypeOf(t.Args[0].Value).Within(t.Fn.Recognizes))
	}
	return nil
}

func (o *obligations) decideIf(test, then, otherwise *term.Term) *term.Term {
	switch truth := o.decide(test); {
	case truth == term.T && test == then:
		return truth
	case truth == term.T:
		return o.decide(then)
	case truth == term.Nil:
		return o.decide(otherwise)
	case test == then && o.decide(otherwise) == term.T:
		return term.T
	}
	return nil
}
