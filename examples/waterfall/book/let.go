package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// variables returns a new variable for each of names, which must be distinct.
func variables(names []lisp.Form) (vars term.Set) {
	for _, name := range names {
		v := variable(name)
		if len(vars) == maxVariables {
			refuse(name, "at most %d variables may be bound at once", maxVariables)
		}
		if vars.Has(v) {
			refuse(name, "%s is bound twice", name.Name())
		}
		vars = append(vars, v)
	}
	return vars
}

// binding returns a translator for the forms in which vars are bound.
func (tr translator) binding(at lisp.Form, vars ...*term.Term) translator {
	if tr.bound = append(slices.Clip(tr.bound), vars...); len(tr.bound) > maxVariables {
		refuse(at, "at most %d variables may be bound at once", maxVariables)
	}
	return tr
}

func bindingParts(binding lisp.Form) (v *term.Term, value lisp.Form) {
	if len(items(binding)) != 2 {
		refuse(binding, "a binding needs a variable and a value")
	}
	return variable(binding.Items[0]), binding.Items[1]
}

// body translates the end of the binding form f: any declarations, and then one form.
func (tr translator) body(f lisp.Form, forms []lisp.Form) *expr {
	var types []*expr
	for _, declaration := range forms[:len(forms)-1] {
		for _, d := range declareItems(declaration, describe(f)) {
			switch d.Head() {
			case "type":
				types = append(types, tr.declaredTypes(d)...)
			case "xargs":
				refuse(d, "%s takes no xargs", describe(f))
			}
		}
	}
	body := tr.expr(forms[len(forms)-1])
	if types == nil {
		return body
	}
	return newExpr(assertExpr, f, allOf(f, types...), body)
}

func (tr translator) let(f lisp.Form) *expr {
	args := arguments(f, 2, many)
	var names []lisp.Form
	var values []*expr
	for _, binding := range items(args[0]) {
		_, value := bindingParts(binding)
		names, values = append(names, binding.Items[0]), append(values, tr.expr(value))
	}
	vars := variables(names)
	return bind(f, vars, values, tr.binding(f, vars...).body(f, args[1:]))
}

func (tr translator) letStar(f lisp.Form) *expr {
	args := arguments(f, 2, many)
	var vars []*term.Term
	var values []*expr
	for _, binding := range items(args[0]) {
		v, value := bindingParts(binding)
		vars, values = append(vars, v), append(values, tr.expr(value))
		tr = tr.binding(binding, v)
	}
	e := tr.body(f, args[1:])
	for i := range slices.Backward(vars) {
		e = bind(f, vars[i:i+1], values[i:i+1], e)
	}
	return e
}

func (tr translator) mvLet(f lisp.Form) *expr {
	args := arguments(f, 3, many)
	vars := variables(items(args[0]))
	if len(vars) < 2 {
		refuse(f, "mv-let binds at least two variables")
	}
	e := newExpr(mvLetExpr, f, tr.expr(args[1]), tr.binding(f, vars...).body(f, args[2:]))
	e.vars = &vars
	return e
}

func (tr translator) mvList(f lisp.Form) *expr {
	es := tr.operands(f, 2, 2)
	e := newExpr(mvListExpr, f, es[1])
	if count := es[0].leaf; count != nil && count.IsConst() {
		if n, isSmall := count.Value.Small(); isSmall {
			e.count = int(n)
		}
	}
	if e.count < 2 && tr.free == nil {
		refuse(f, "mv-list takes a number of values, which is at least 2")
	}
	return e
}

// A lambda is an anonymous function, or one that a flet names.
type lambda struct {
	name    string
	formals []*term.Term
	body    *expr
}

// lambda translates (name formals declarations... body).
func (tr translator) lambda(f lisp.Form) lambda {
	if f.Head() == "" {
		refuse(f, "a name, parameters and a body are wanted, not %s", describe(f))
	}
	args := arguments(f, 2, many)
	formals := variables(items(args[0]))
	return lambda{f.Head(), formals, tr.binding(f, formals...).body(f, args[1:])}
}

func (tr translator) applyLambda(call lisp.Form, fn lambda) *expr {
	return bind(call, fn.formals, tr.operands(call, len(fn.formals), len(fn.formals)), fn.body)
}

func (tr translator) flet(f lisp.Form) *expr {
	args := arguments(f, 2, many)
	inner := tr
	tr.bound, tr.free = nil, nil // the functions may use no variables but their formals
	for _, definition := range items(args[0]) {
		fn := tr.lambda(definition)
		if !isPlainSymbol(fn.name) || lispNames[fn.name] || specialForms[fn.name] != nil || tr.isPredefined(fn.name) {
			refuse(definition, "flet cannot bind %s", fn.name)
		}
		isNamesake := func(other lambda) bool { return other.name == fn.name }
		if slices.ContainsFunc(inner.lambdas[len(tr.lambdas):], isNamesake) {
			refuse(definition, "%s is bound twice", fn.name)
		}
		if inner.lambdas = append(slices.Clip(inner.lambdas), fn); len(inner.lambdas) > maxVariables {
			refuse(definition, "at most %d functions may be bound at once", maxVariables)
		}
	}
	return inner.body(f, args[1:])
}

// declareItems returns the items of one declare form. owner names the enclosing form, for an error message.
func declareItems(form lisp.Form, owner string) []lisp.Form {
	if form.Head() != "declare" {
		refuse(form, "%s takes one body", owner)
	}
	for _, item := range form.Items[1:] {
		switch item.Head() {
		case "xargs", "type", "ignore", "ignorable", "irrelevant", "optimize", "inline", "notinline":
		default:
			unsupported(item, "the declaration "+describe(item))
		}
	}
	return form.Items[1:]
}
