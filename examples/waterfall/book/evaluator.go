package book

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() { handlers["defevaluator"] = (*runner).evaluator }

// evaluatorConstraints are true of the obvious interpreter $1 of terms, and of $2, which maps it over a list. They are
// in the order in which ACL2 numbers them. Each has the name that it gets under :namedp.
var evaluatorConstraints = []struct{ name, hypothesis, conclusion string }{
	{
		"-of-fncall-args", "(and (consp x) (syntaxp (not (equal a ''nil))) (not (equal (car x) 'quote)))",
		"(equal ($1 x a) ($1 (cons (car x) (kwote-lst ($2 (cdr x) a))) nil))",
	},
	{"-of-variable", "(symbolp x)", "(equal ($1 x a) (and x (cdr (assoc-equal x a))))"},
	{"-of-quote", "(and (consp x) (equal (car x) 'quote))", "(equal ($1 x a) (cadr x))"},
	{
		"-of-lambda",
		"(and (consp x) (consp (car x)))",
		"(equal ($1 x a) ($1 (caddar x) (pairlis$ (cadar x) ($2 (cdr x) a))))",
	},
	{"-of-atom", "(not (consp x-lst))", "(equal ($2 x-lst a) nil)"},
	{"-of-cons", "(consp x-lst)", "(equal ($2 x-lst a) (cons ($1 (car x-lst) a) ($2 (cdr x-lst) a)))"},
	{"-of-nonsymbol-atom", "(and (not (consp x)) (not (symbolp x)))", "(equal ($1 x a) nil)"},
	{"-of-bad-fncall", "(and (consp x) (not (consp (car x))) (not (symbolp (car x))))", "(equal ($1 x a) nil)"},
}

// evaluator processes a defevaluator. The interpreter is a witness for its constraints, so they need no proofs.
func (r *runner) evaluator(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 3, many)
	if r.repeatsConstraints(event) {
		return nil
	}
	one, list, isNamed := args[0], args[1], isTrue(optionMap(args[3:], ":namedp", ":skip-checks"), ":namedp")
	inner := *r
	inner.skipProofs = true
	functions := inner.declareAll(
		ctx,
		[]lisp.Form{template(event.Line, "($1 (x a) t)", one), template(event.Line, "($1 (x a) t)", list)},
	)
	var theorems []lisp.Form
	add := func(formula lisp.Form, name ...lisp.Form) {
		if !isNamed {
			name = []lisp.Form{one, symbolForm(fmt.Sprint("-constraint-", len(theorems)))}
		}
		theorems = append(
			theorems,
			template(event.Line, "(defthm $1 $2)", r.joinedSymbol(one.Atom.PackageName(), name...), formula),
		)
	}
	for _, c := range evaluatorConstraints {
		owner := one
		if c.name == "-of-atom" || c.name == "-of-cons" {
			owner = list
		}
		add(template(event.Line, "(implies "+c.hypothesis+c.conclusion+")", one, list), owner, symbolForm(c.name))
	}
	for _, call := range items(args[2]) {
		const formula = "(implies (and (consp x) (equal (car x) '$2)) (equal ($1 x a) $3))"
		value := r.interpretedCall(call, one)
		add(
			template(event.Line, formula, one, call.Items[0], value),
			one,
			symbolForm("-of-"),
			call.Items[0],
			symbolForm("-call"),
		)
	}
	err := inner.constrain(functions, func() error {
		for _, t := range theorems {
			t.Items[2].Line = 0 // ACL2 may write it in another way
			if err := inner.theorem(ctx, t, new(Report)); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		r.scope = inner.scope
		r.recordConstraints(event, functions)
	}
	return err
}

// interpretedCall returns the value that an evaluator gives to a term x that calls the same function as call.
func (r *runner) interpretedCall(call, evaluator lisp.Form) lisp.Form {
	isACL2s := r.isIncluded && acl2Functions()[call.Head()]
	if f := r.functionNamed(call.Head()); (f == nil || f.isProgram) && !isACL2s {
		refuse(call, "%s is not a call of a function", describe(call))
	}
	value, rest := listForm(call.Line, call.Items[0]), symbolForm("x")
	for _, arg := range arguments(call, 0, term.MaxArity) {
		variable(arg)
		rest = template(call.Line, "(cdr $1)", rest)
		value.Items = append(value.Items, template(call.Line, "($1 (car $2) a)", evaluator, rest))
	}
	return value
}
