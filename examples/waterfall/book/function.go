package book

import (
	"cmp"
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// header returns the function that a definition makes, and a translator for its body.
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

func (r *runner) function(ctx context.Context, event lisp.Form, rep *Report) error {
	f, tr := r.header(ctx, event)
	last := len(event.Items) - 1
	old := r.world.Functions[f.Name]
	if !tr.repeats(old, event.Items[last]) {
		r.checkNewDefinition(event, f.Name)
	}
	r.refused[f.Name] = true // which matters only until it is among the functions
	measure := r.declarations(tr, event.Items[3:last])
	if old == nil || measure != nil { // a repeated definition makes a new claim only with its measure
		body := tr.term(event.Items[last])
		tr.eager = true
		definition, refusal, err := r.world.Admit(ctx, f, body, tr.term(event.Items[last]), measure)
		if err != nil {
			return err
		}
		if refusal != nil {
			rep.Outcome = refusal.Outcome
			refuse(event, "%s is not admitted: %s", f.Name, refusal.Why)
		}
		if old == nil {
			if f.Name == "true-listp" { // this is what the type of a true list means
				f.Recognizes = term.TypeList
			}
			r.commitFunction(event, f, definition)
			return nil
		}
	}
	r.commitFunction(event, old, r.world.Definition(old)) // the first may have been local
	return nil
}

// repeats reports whether the function being defined, with this body, is old over again.
func (tr translator) repeats(old *term.Function, body lisp.Form) bool {
	formals := tr.self.Formals
	tr.self = nil
	return old != nil && old.Body != nil && old.Of(old.Formals...).Equal(old.Of(formals...)) && old.Body.Equal(tr.term(body))
}

func (r *runner) commitFunction(event lisp.Form, f *term.Function, d prover.Definition) {
	r.commit(export{event.Line, f, f.Body, func(s *scope) { s.world.Add(d) }})
}

// declarations checks those of a function, and returns the measure that they give, or nil.
func (r *runner) declarations(tr translator, forms []lisp.Form) (measure *term.Term) {
	var guard, verifyGuards *lisp.Form
	for _, d := range declared(forms) {
		if d.Head() == "type" {
			guard = &d
		}
		if d.Head() != "xargs" {
			continue
		}
		for key, value := range options(d.Items[1:]) {
			switch key.Name() {
			case ":measure":
				if measure != nil {
					refuse(key, ":measure is given twice")
				}
				before := tr
				before.self = nil // a function cannot be its own measure
				measure = before.term(value)
			case ":guard":
				guard = &key
				r.checkPart(func() { tr.term(value) })
			case ":verify-guards":
				verifyGuards = &value
			case ":hints", ":guard-hints":
				if r.hints(tr.withFreeVariables(), value) != nil {
					r.noteUnused(key, "the hint :induct")
				}
			case ":otf-flg":
			case ":mode":
				if value.Name() != ":logic" { // nothing may be proved of a program
					unsupported(value, ":mode "+describe(value))
				}
			default:
				r.failUnsupported(key, "the option "+key.Name())
			}
		}
	}
	// ACL2 proves that a function with a guard keeps to the guards of all that it calls.
	if claim := cmp.Or(verifyGuards, guard); claim != nil && claim.Name() != "nil" {
		r.failUnsupported(*claim, "verifying the guard of "+tr.self.Name+"; declare (xargs :verify-guards nil) to do without")
	}
	return measure
}

// declared returns what the declare forms of a function hold, and passes over its doc string.
func declared(forms []lisp.Form) (all []lisp.Form) {
	for _, form := range forms {
		if form.Kind != lisp.String {
			all = append(all, declareItems(form, "a function")...)
		}
	}
	return all
}

// declareItems returns the items of a declare form that stands before the body of owner.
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
