package book

import (
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// header returns the function that a definition declares, still without a body, and a translator for the body.
func (r *runner) header(ctx context.Context, event lisp.Form) (*term.Function, translator) {
	args := arguments(event, 3, many)
	const beyondPrelude = 1000
	r.ranks++
	f := &term.Function{Name: args[0].Name(), Rank: r.ranks + beyondPrelude, Result: term.Result{Types: term.TypeAny}}
	if r.inPrelude {
		f.Rank = r.ranks + len(term.Primitives)
	}
	if !isPlainSymbol(f.Name) || isConstantName(f.Name) {
		refuse(args[0], "%s cannot be a function", describe(args[0]))
	}
	if len(items(args[1])) > term.MaxArity {
		refuse(args[1], "a function may take at most %d arguments", term.MaxArity)
	}
	for _, formal := range args[1].Items {
		if term.Set(f.Formals).Has(variable(formal)) {
			refuse(formal, "%s is bound twice", formal.Name())
		}
		f.Formals = append(f.Formals, variable(formal))
	}
	tr := r.translator(ctx)
	tr.self, tr.bound = f, term.Pairs(f.Formals, f.Formals)
	return f, tr
}

// function processes a defun.
func (r *runner) function(ctx context.Context, event lisp.Form, rep *Report) error {
	f, tr := r.header(ctx, event)
	last := len(event.Items) - 1
	old := r.world.Function(f.Name)
	if !tr.repeats(old, event.Items[last]) {
		r.checkNewDefinition(event, f.Name)
	}
	r.refused = r.refused.With(f.Name, true) // ignored once the function has been admitted
	d := r.declarations(tr, event.Items[3:last])
	var definition prover.Definition
	if old == nil || d.measure != nil { // a repeated definition need not be admitted again, unless it gives a measure
		eager := tr
		eager.eager = true
		member := prover.Member{Function: f, Body: tr.term(event.Items[last]), Eager: eager.term(event.Items[last]), Measure: d.measure}
		admission, refusal, err := r.world.Admit(ctx, prover.Clique{Members: []prover.Member{member}})
		if admission.Termination != nil && err == nil {
			var o prover.Outcome
			if o, err = r.world.Prove(ctx, admission.Termination, prover.Hints{}); o.Stuck != nil {
				refusal = &prover.Refusal{Why: "no proof that it ends, by the measure " + admission.Measure, Outcome: o}
			}
		}
		if err != nil {
			return err
		}
		if refusal != nil {
			rep.Outcome = refusal.Outcome
			refuse(event, "%s is not admitted: %s", f.Name, refusal.Why)
		}
		definition = admission.Definitions[0]
	}
	if old != nil { // commit a repeated definition again, because the first may have been local
		f, tr.self, definition = old, old, r.world.Definition(old)
	} else if f.Name == "true-listp" { // true-listp is the recognizer of the built-in type of true lists
		f.Recognizes = term.TypeList
	}
	r.checkExport(event, f, f.Body)
	r.world = r.world.Add(definition)
	if !d.verifyGuard {
		return nil
	}
	return r.verifyGuard(tr, event, d.guard, old != nil, rep)
}

// repeats reports whether the function being defined, with this body, repeats the definition of old.
func (tr translator) repeats(old *term.Function, body lisp.Form) bool {
	formals := tr.self.Formals
	tr.self = nil
	return old != nil && old.Body != nil && old.Of(old.Formals...).Equal(old.Of(formals...)) && old.Body.Equal(tr.term(body))
}

// declarations are the settings in a function's declare forms.
type declarations struct {
	measure     *term.Term  // or nil
	guard       []lisp.Form // the values of :guard, and the type declarations
	verifyGuard bool
}

func (r *runner) declarations(tr translator, forms []lisp.Form) (all declarations) {
	verifyGuards := ""
	for _, d := range declared(forms) {
		if d.Head() == "type" {
			all.guard = append(all.guard, d)
		}
		if d.Head() != "xargs" {
			continue
		}
		for key, value := range options(d.Items[1:]) {
			switch key.Name() {
			case ":measure":
				if all.measure != nil {
					refuse(key, ":measure is given twice")
				}
				before := tr
				before.self = nil // a function cannot be its own measure
				all.measure = before.term(value)
			case ":guard":
				all.guard = append(all.guard, value)
				r.checkPart(func() { tr.term(value) })
			case ":verify-guards":
				if verifyGuards = value.Name(); verifyGuards != "t" && verifyGuards != "nil" {
					refuse(value, ":verify-guards takes t or nil")
				}
			case ":hints", ":guard-hints":
				if r.hints(tr.withFreeVariables(), value) != nil {
					r.noteUnused(key, "the hint :induct")
				}
			case ":otf-flg":
			case ":mode":
				if value.Name() != ":logic" { // nothing may be proved about a :program function
					unsupported(value, ":mode "+describe(value))
				}
			default:
				r.failUnsupported(key, "the option "+key.Name())
			}
		}
	}
	all.verifyGuard = verifyGuards == "t" || verifyGuards == "" && all.guard != nil
	return all
}

// declared returns the items of a function's declare forms, and skips its doc string.
func declared(forms []lisp.Form) (all []lisp.Form) {
	for _, form := range forms {
		if form.Kind != lisp.String {
			all = append(all, declareItems(form, "a function")...)
		}
	}
	return all
}

// declareItems returns the items of one declare form. owner names the enclosing form, for an error message.
func declareItems(form lisp.Form, owner string) []lisp.Form {
	if form.Head() != "declare" {
		refuse(form, "%s takes one body", owner)
	}
	for _, item := range form.Items[1:] {
		switch item.Head() {
		case "xargs", "type", "ignore", "ignorable", "irrelevant", "optimize":
		default:
			unsupported(item, "the declaration "+describe(item))
		}
	}
	return form.Items[1:]
}
