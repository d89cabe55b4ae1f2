package book

import (
	"context"
	"math"
	"strings"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// do does an event that holds no others. It sets rep.Failed first, and clears it on success.
func (r *runner) do(ctx context.Context, event lisp.Form, rep *Report) error {
	switch head := event.Head(); {
	case head == "defthm" || head == "thm":
		return r.theorem(ctx, event, rep)
	case head == "defun":
		return r.function(ctx, event, rep)
	case head == "defconst":
		return r.constant(ctx, event, rep)
	case head == "defabbrev" && r.inPrelude:
		f, tr := r.header(event)
		f.Body = tr.term(event.Items[3])
		r.abbreviations[f.Name] = f
	case head == "in-package":
		if name := arguments(event, 1, 1)[0]; name.Kind != lisp.String || name.Text != "ACL2" {
			unsupported(event, "a package other than \"ACL2\"")
		}
	default:
		r.failTheorems(event.Items, "it is in a "+describe(event))
		unsupported(event, describe(event))
	}
	return nil
}

// ignore reports a part of an event that it can do without.
func (r *runner) ignore(f lisp.Form, what string) {
	r.report(Report{Line: f.Line, Message: "unsupported: " + what + ", which is ignored"})
}

func theoremName(event lisp.Form) string {
	switch {
	case event.Head() == "thm":
		return "thm"
	case event.Head() == "defthm" && len(event.Items) > 1:
		return event.Items[1].Name()
	}
	return ""
}

func (r *runner) theorem(ctx context.Context, event lisp.Form, rep *Report) error {
	rep.Theorem, rep.Failed = theoremName(event), true
	args, isRule := arguments(event, 1, many), event.Head() == "defthm"
	if isRule {
		if args = arguments(event, 2, many)[1:]; rep.Theorem == "" {
			refuse(event, "a defthm needs a name")
		}
	}
	tr := translator{scope: r.scope, free: new(term.Set)}
	rep.Conjecture = tr.term(args[0])
	var induct *term.Term
	for key, value := range options(args[1:]) {
		switch {
		case key.Name() == ":hints":
			induct = r.inductionHint(tr, value)
		case key.Name() == ":rule-classes":
			isRule = r.wantsRule(value) && isRule
		default:
			r.ignore(key, key.Name())
		}
	}
	o, err := r.world.Prove(ctx, rep.Conjecture, induct)
	if rep.Outcome = o; err != nil || o.Stuck != nil {
		return err
	}
	if rep.Failed = false; isRule {
		r.commit(export{event.Line, nil, rep.Conjecture, func(s *scope) { s.world.Learn(o) }})
	}
	return nil
}

func (r *runner) inductionHint(tr translator, hints lisp.Form) (induct *term.Term) {
	for _, hint := range items(hints) {
		if hint.Kind != lisp.List || hint.Items[0].Kind != lisp.String || !strings.EqualFold(hint.Items[0].Text, "goal") {
			r.ignore(hint, "a hint that is not for \"Goal\"")
			continue
		}
		for key, value := range options(hint.Items[1:]) {
			if key.Name() != ":induct" {
				r.ignore(key, "the hint "+key.Name())
			} else if value.Name() != "nil" {
				induct = tr.term(value)
			}
		}
	}
	return induct
}

func (r *runner) wantsRule(classes lisp.Form) (wanted bool) {
	if classes.Kind != lisp.List && classes.Name() != "nil" {
		classes.Items = []lisp.Form{classes}
	}
	for _, class := range classes.Items {
		if class.Name() == ":rewrite" || class.Name() == ":linear" {
			wanted = true
		} else {
			r.ignore(class, "the rule class "+describe(class))
		}
	}
	return wanted
}

// header returns the function that a definition makes, and a translator for its body.
func (r *runner) header(event lisp.Form) (*term.Function, translator) {
	args := arguments(event, 3, many)
	const beyondPrelude = 1000
	r.ranks++
	f := &term.Function{Name: args[0].Name(), Rank: r.ranks + beyondPrelude, Result: term.Result{Types: term.TypeAny}}
	if r.inPrelude {
		f.Rank = r.ranks + len(term.Primitives)
	}
	if f.Name == "" || f.Name == "nil" || f.Name == "t" || f.Name[0] == ':' || isConstantName(f.Name) {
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
	return f, translator{scope: r.scope, self: f, bound: term.Pairs(f.Formals, f.Formals)}
}

func (r *runner) function(ctx context.Context, event lisp.Form, rep *Report) error {
	rep.Failed = true
	f, tr := r.header(event)
	last := len(event.Items) - 1
	if old := r.world.Functions[f.Name]; old != nil || macros[f.Name] != nil || r.abbreviations[f.Name] != nil || carsAndCdrs.MatchString(f.Name) {
		// The same definition again does nothing, unless the first was local.
		if tr.self = nil; old == nil || old.Body == nil || !old.Of(old.Formals...).Equal(old.Of(f.Formals...)) || !old.Body.Equal(tr.term(event.Items[last])) {
			refuse(event, "%s is already defined", f.Name)
		}
		rep.Failed = false
		r.commitFunction(event, old, r.world.Definition(old))
		return nil
	}
	r.refused[f.Name] = true // which matters only until it is among the functions
	body := tr.term(event.Items[last])
	tr.eager = true
	eager := tr.term(event.Items[last])
	tr.self, tr.eager = nil, false
	definition, refusal, err := r.world.Admit(ctx, f, body, eager, r.measure(tr, event.Items[3:last]))
	if err != nil {
		return err
	}
	if refusal != nil {
		rep.Outcome = refusal.Outcome
		refuse(event, "%s is not admitted: %s", f.Name, refusal.Why)
	}
	if f.Name == "true-listp" { // this is what the type of a true list means
		f.Recognizes = term.TypeList
	}
	rep.Failed = false
	r.commitFunction(event, f, definition)
	return nil
}

func (r *runner) commitFunction(event lisp.Form, f *term.Function, d prover.Definition) {
	r.commit(export{event.Line, f, f.Body, func(s *scope) { s.world.Add(d) }})
}

// measure returns the one that a function's declarations give, or nil.
func (r *runner) measure(tr translator, declarations []lisp.Form) (measure *term.Term) {
	for _, declaration := range declarations {
		if declaration.Kind == lisp.String {
			continue
		}
		if declaration.Head() != "declare" {
			refuse(declaration, "a function takes one body")
		}
		for _, d := range declaration.Items[1:] {
			if d.Head() != "xargs" {
				continue // types and unused variables do not change what a function means
			}
			for key, value := range options(d.Items[1:]) {
				if key.Name() == ":measure" {
					measure = tr.term(value)
				} else {
					r.ignore(key, key.Name())
				}
			}
		}
	}
	return measure
}

func (r *runner) constant(ctx context.Context, event lisp.Form, rep *Report) error {
	rep.Failed = true
	args := arguments(event, 2, 3)
	name := args[0].Name()
	if !isConstantName(name) {
		refuse(args[0], "the name of a constant starts and ends with *")
	}
	var f term.Function
	f.Define(translator{scope: r.scope}.term(args[1]))
	v, ok := f.Call(ctx, math.MaxInt64)
	switch old := r.constants[name]; {
	case !ok && abort.Requested(ctx):
		return abort.Check(ctx)
	case !ok:
		refuse(event, "the value of %s is too large, or takes too deep a recursion", name)
	case old != nil && !old.Value.Equal(v):
		refuse(event, "%s is already defined", name)
	}
	rep.Failed = false
	r.commit(export{event.Line, nil, term.Nil, func(s *scope) { s.constants[name] = term.Const(v) }})
	return nil
}
