package book

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// This file admits functions to the logic, by proving that they terminate.

func init() { handlers["verify-termination"] = (*runner).verifyTermination }

// admit gives the functions of c their bodies, and adds them to the scope.
func (r *runner) admit(tr translator, event lisp.Form, c clique, rep *Report) error {
	if !c[0].isProgram {
		admission, err := r.proveTermination(tr, event, c, rep)
		if err != nil {
			return err
		}
		for _, f := range c {
			f.source.termination = admission.Theorem
			r.checkExportedMeasure(event, f, admission)
			if f.fn.Name == "true-listp" { // the recognizer of a built-in type
				f.fn.Recognizes = term.TypeList
			}
		}
		r.addDefinitions(event, c, admission)
	}
	for _, f := range c {
		if (f.isProgram || f.maySignal) && f.source.isExecutable() {
			f.executable.Define(tr.executable(f.source.body))
		}
	}
	for _, f := range c {
		r.declare(f)
	}
	return nil
}

// checkExportedMeasure refuses a measure, in the second pass of an encapsulate, that the first did not prove.
func (r *runner) checkExportedMeasure(event lisp.Form, f *functionInfo, admission prover.Admission) {
	if r.firstPass == nil {
		return
	}
	first := r.firstPass.functionNamed(f.fn.Name)
	if first == nil || first.source == nil || first.source.termination == nil {
		return // addDefinitions refuses a function that the first pass lacks
	}
	old, s := first.source, f.source
	isUnnamed := func(v *term.Term) bool { return !s.measureTerm.Contains(v) }
	if s.measure.Head() == ":?" && old.measureTerm != nil &&
		!slices.ContainsFunc(term.Vars(old.measureTerm), isUnnamed) {
		return // it names all the arguments that the first pass measured
	}
	if s.measureTerm == nil && old.defaults == s.defaults && quoted(old.event).Equal(quoted(s.event)) &&
		old.measureTerm == nil && quoted(old.rulerExtenders).Equal(quoted(s.rulerExtenders)) &&
		old.relation.Name() == s.relation.Name() {
		return // each pass has guessed among the same measures
	}
	if !sameText(old.termination, admission.Theorem) || admission.Theorem == term.T && s.body.marks&mayRecur != 0 {
		refuse(event, "without the local events, %s has another measure", f.fn.Name)
	}
}

// proveTermination gives the functions of c their logical bodies, and proves that they terminate.
func (r *runner) proveTermination(tr translator, event lisp.Form, c clique, rep *Report) (prover.Admission, error) {
	relation := c.option(":well-founded-relation", func(s *source) lisp.Form { return s.relation })
	order := r.relationNamed(relation, cmp.Or(relation.Name(), r.defaults.relation))
	hints := c.hints(event, func(s *source) lisp.Form { return s.hints })
	request := prover.Clique{Relation: order.relation, Domain: order.domain, Trusted: r.skipProofs}
	request.Prove = func(claim *term.Term) (prover.Outcome, error) {
		atOnce := *r // a choice needs the result at once
		atOnce.draft, atOnce.report = nil, func(Report) {}
		return atOnce.proveClaims(tr.ctx, hints, claim)
	}
	for _, f := range c {
		s := f.source
		m := prover.Member{
			Function: f.fn, Body: tr.logical(s.body), Measure: s.measureTerm, AllRulers: r.defaults.allRulers,
		}
		if s.body.marks&mayRecur != 0 {
			m.Eager = tr.eager(s.body)
		}
		if isGiven(s.rulerExtenders) {
			m.AllRulers = extendsRulers(s.rulerExtenders)
		}
		// In ACL2 the tests in any part of a sequence govern its calls, so a trusted recursion may end only by those.
		m.AllRulers = m.AllRulers || s.body.marks&recursEarly != 0
		request.HidesMeasures = request.HidesMeasures || s.measure.Head() == ":?"
		request.Members = append(request.Members, m)
	}
	admission, refusal, err := r.world.Admit(tr.ctx, request)
	if err == nil && admission.Termination != nil {
		var proof prover.Outcome
		if proof, err = r.proveClaims(tr.ctx, hints, admission.Termination); proof.Stuck != nil {
			refusal = &prover.Refusal{Why: "no proof that it ends, by the measure " + admission.Measure, Outcome: proof}
		}
	}
	if err == nil && refusal != nil {
		rep.Outcome = refusal.Outcome
		refuse(event, "%s is not admitted: %s", c[0].fn.Name, refusal.Why)
	}
	return admission, err
}

// proveClaims proves each of claims with the same list of hints, and returns the first failure.
func (r *runner) proveClaims(
	ctx context.Context, hints lisp.Form, claims ...*term.Term,
) (proof prover.Outcome, err error) {
	if r.skipProofs {
		return proof, nil
	}
	advice := r.hints(r.translator(ctx).withFreeVariables(), hints)
	for _, claim := range claims {
		if proof, err = r.proveWith(ctx, claim, advice); err != nil || proof.Stuck != nil {
			break
		}
	}
	return proof, err
}

// verifyTermination admits to the logic a function in program mode, and the rest of its clique.
func (r *runner) verifyTermination(ctx context.Context, event lisp.Form, rep *Report) error {
	requests := arguments(event, 1, many)
	if requests[0].Kind != lisp.List {
		requests = []lisp.Form{listForm(event.Line, requests...)}
	}
	if r.isUnknownBuiltIn(requests[0].Items[0]) {
		return nil
	}
	first := r.definedFunction(ctx, requests[0].Items[0])
	if !first.isProgram {
		return nil
	} else if !r.isFromBook(first.fn.Name) { // its definition here agrees with ACL2's only where its guard holds
		unsupported(event, "verify-termination of "+first.fn.Name)
	}
	var defuns []lisp.Form
	for _, name := range first.source.clique {
		defuns = append(defuns, lisp.FormOf(quoted(r.functions.Get(name).source.event), event.Line))
	}
	c := r.headers(defuns)
	for _, f := range c {
		f.isProgram = false
	}
	for _, request := range requests {
		i := slices.Index(first.source.clique, r.dealias(request.Head()))
		if i < 0 {
			refuse(request, "%s was not defined together with %s", describe(request), first.fn.Name)
		}
		c[i].source.override(r.readXargs(request.Items[1:]))
	}
	return r.defineClique(ctx, event, c, rep)
}

// isUnknownBuiltIn reports whether an included book speaks of one of ACL2's own functions that the logic here lacks. A
// function that nothing has tried to define can only be such a one.
func (r *runner) isUnknownBuiltIn(name lisp.Form) bool {
	function := r.dealias(name.Name())
	if f := r.functions.Get(function); f != nil {
		return r.isIncluded && f.isProgram && !r.isFromBook(function)
	}
	return r.isIncluded && !r.isDefined(function) && !r.refused.Get(function)
}
