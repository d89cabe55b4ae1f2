package book

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() {
	handlers["defmacro"] = (*runner).defmacro
	handlers["defabbrev"] = (*runner).defabbrev
}

// A macro is a function from the arguments of a call to the form that replaces the call.
type macro struct {
	parameters lambdaList
	definition lisp.Form
	guard      *term.Function // nil if there is none
	expand     *term.Function
}

// maxExpansionCalls limits the work of one expansion.
const maxExpansionCalls = 20_000_000

func (r *runner) defmacro(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 3, many)
	name := args[0].Name()
	if !isPlainSymbol(name) || isConstantName(name) {
		refuse(args[0], "%s cannot be a macro", describe(args[0]))
	}
	if old := r.macros.Get(name); old != nil && old.isRepeatedBy(event) {
		return nil
	}
	if r.inPrelude {
		r.checkNewName(event, name)
	} else {
		r.checkNewDefinition(event, name)
	}
	r.refused = r.refused.With(name, true) // ignored once the macro has been defined
	m := &macro{parameters: readLambdaList(args[1]), definition: event}
	formals := variables(m.parameters.names)
	compile := func(body func(translator) *expr) *term.Function {
		fn := &term.Function{Name: name, Formals: formals}
		if r.translatesLater() {
			r.defineLater(fn, body)
			return fn
		}
		tr := r.translator(ctx)
		tr.allowsProgram, tr.bound = true, formals
		e := body(tr)
		tr.wantValues(1, e)
		fn.Define(tr.executable(e))
		return fn
	}
	if x := r.readXargs(args[2 : len(args)-1]); x.guards != nil {
		m.guard = compile(func(tr translator) *expr {
			guard, _ := tr.guardOf(event, x)
			return guard
		})
	}
	m.expand = compile(func(tr translator) *expr { return tr.expr(args[len(args)-1]) })
	r.macros = r.macros.With(name, m)
	return nil
}

func (m *macro) isRepeatedBy(event lisp.Form) bool {
	old, repeated := m.definition.Items, event.Items
	return quoted(old[2]).Equal(quoted(repeated[2])) && quoted(old[len(old)-1]).Equal(quoted(repeated[len(repeated)-1]))
}

// defabbrev defines a macro that expands to its body, in a let that binds its parameters to the arguments.
func (r *runner) defabbrev(ctx context.Context, event lisp.Form, rep *Report) error {
	if r.inPrelude {
		r.inlineFunction(ctx, event)
		return nil
	}
	args := arguments(event, 3, many)
	quote := func(f lisp.Form) lisp.Form { return withHead("quote", event, f) }
	var bindings []lisp.Form
	for _, parameter := range items(args[1]) {
		variable(parameter)
		bindings = append(bindings, withHead("list", event, quote(parameter), parameter))
	}
	let := []lisp.Form{quote(lisp.FormOf(lisp.Symbol("let"), event.Line)), withHead("list", event, bindings...)}
	for i, form := range args[2:] {
		if form.Kind != lisp.String || i == len(args)-3 { // all but a doc string
			let = append(let, quote(form))
		}
	}
	return r.defmacro(ctx, withHead("defmacro", event, args[0], args[1], withHead("list", event, let...)), rep)
}

// expandMacro expands f once, if it is a call of a macro that a defmacro defined. Otherwise it returns f and false.
func (tr translator) expandMacro(f lisp.Form) (_ lisp.Form, isMacro bool) {
	m := tr.macros.Get(f.Head())
	if m == nil {
		return f, false
	}
	args := m.parameters.bind(f)
	if m.guard != nil {
		if v, ok := tr.run(m.guard, maxExpansionCalls, args...); !ok {
			refuse(f, "the guard of the macro %s %s", f.Head(), tr.evaluation.whyFailed())
		} else if v == lisp.Nil {
			refuse(f, "these arguments do not satisfy the guard of the macro %s", f.Head())
		}
	}
	v, ok := tr.run(m.expand, maxExpansionCalls, args...)
	if !ok {
		refuse(f, "the expansion of %s %s", f.Head(), tr.evaluation.whyFailed())
	}
	tr.spend(f, 1+v.Size()/expansionConsesPerSymbol)
	return lisp.FormOf(v, f.Line), true
}

// expansionConsesPerSymbol is how much of an expansion counts as one symbol. It is more than one because a recursive
// macro passes most of its arguments on in each step.
const expansionConsesPerSymbol = 4

// A lambdaList says how the arguments of a macro's call are bound to its parameters.
type lambdaList struct {
	names          []lisp.Form // all the variables, in the order in which bind returns their values
	hasWhole       bool
	required       int
	optional, keys []optionalParameter
	hasRest        bool
	hasKeys        bool
	allowsAnyKey   bool
}

type optionalParameter struct {
	keyword      lisp.Value // for a parameter after &key
	initial      lisp.Value
	hasIndicator bool // another variable says whether the argument was given
}

func readLambdaList(list lisp.Form) (l lambdaList) {
	rest := items(list)
	// section takes marker and the parameters that follow it, and reports whether the list has it next.
	section := func(markers ...string) (parameters []lisp.Form, found bool) {
		if found = len(rest) > 0 && slices.Contains(markers, rest[0].Name()); found {
			parameters, rest = splitAtMarker(rest[1:])
		}
		return parameters, found
	}
	if len(rest) > 1 && rest[0].Name() == "&whole" {
		l.hasWhole, l.names, rest = true, rest[1:2:2], rest[2:]
	}
	var parameters []lisp.Form
	parameters, rest = splitAtMarker(rest)
	l.required, l.names = len(parameters), append(l.names, parameters...)
	parameters, _ = section("&optional")
	for _, parameter := range parameters {
		l.optional = append(l.optional, l.readOptional(parameter, false))
	}
	if parameters, l.hasRest = section("&rest", "&body"); l.hasRest && len(parameters) != 1 {
		refuse(list, "&rest takes one variable")
	}
	l.names = append(l.names, parameters...)
	parameters, l.hasKeys = section("&key")
	for _, parameter := range parameters {
		l.keys = append(l.keys, l.readOptional(parameter, true))
	}
	parameters, l.allowsAnyKey = section("&allow-other-keys")
	if len(parameters)+len(rest) > 0 || l.allowsAnyKey && !l.hasKeys {
		refuse(list, "the order of a macro's parameters is &whole, required, &optional, &rest, &key, &allow-other-keys")
	}
	return l
}

// splitAtMarker splits forms before the first symbol such as &rest.
func splitAtMarker(forms []lisp.Form) (before, after []lisp.Form) {
	i := slices.IndexFunc(forms, func(f lisp.Form) bool { return f.Name() != "" && f.Name()[0] == '&' })
	if i < 0 {
		return forms, nil
	}
	return forms[:i], forms[i:]
}

// readOptional reads x, or (x), (x 'initial) or (x 'initial indicator). After &key, x in a list may be (:key x).
func (l *lambdaList) readOptional(f lisp.Form, isKey bool) optionalParameter {
	parts := []lisp.Form{f}
	if f.Kind == lisp.List {
		parts = f.Items
	}
	p, name := optionalParameter{initial: lisp.Nil, hasIndicator: len(parts) == 3}, parts[0]
	if len(parts) > 3 || len(parts) > 1 && parts[1].Head() != "quote" {
		refuse(f, "an optional parameter is a variable, a quoted default, and another variable")
	}
	if len(parts) > 1 {
		p.initial = quoted(arguments(parts[1], 1, 1)[0])
	}
	switch {
	case isKey && len(name.Items) == 2 && name.Items[0].Atom.IsKeyword():
		p.keyword, name = name.Items[0].Atom, name.Items[1]
	case isKey:
		p.keyword, _ = lisp.BuiltInPackages().Intern(symbolName(name), "KEYWORD")
	}
	if l.names = append(l.names, name); p.hasIndicator {
		l.names = append(l.names, parts[2])
	}
	return p
}

// bind returns the values of l.names for a call.
func (l *lambdaList) bind(call lisp.Form) (values []lisp.Value) {
	most := many
	if !l.hasRest && !l.hasKeys {
		most = l.required + len(l.optional)
	}
	forms := arguments(call, l.required, most)
	rest := quoted(call)
	if l.hasWhole {
		values = append(values, rest)
	}
	rest = rest.Cdr()
	for range l.required {
		values, rest = append(values, rest.Car()), rest.Cdr()
	}
	for _, p := range l.optional {
		values, rest = p.appendValues(values, rest), rest.Cdr()
	}
	if l.hasRest {
		values = append(values, rest)
	}
	if l.hasKeys {
		l.checkKeys(call, forms[min(len(forms), l.required+len(l.optional)):])
	}
	for _, p := range l.keys {
		tail := rest
		for tail.IsCons() && tail.Car() != p.keyword {
			tail = tail.Cdr().Cdr()
		}
		values = p.appendValues(values, tail.Cdr())
	}
	return values
}

// appendValues appends the values of the variables of p. Its argument is the first of rest, unless rest is empty.
func (p optionalParameter) appendValues(values []lisp.Value, rest lisp.Value) []lisp.Value {
	if rest.IsCons() {
		values = append(values, rest.Car())
	} else {
		values = append(values, p.initial)
	}
	if p.hasIndicator {
		values = append(values, lisp.Bool(rest.IsCons()))
	}
	return values
}

func (l *lambdaList) checkKeys(call lisp.Form, forms []lisp.Form) {
	for key := range options(forms) {
		isNamed := func(p optionalParameter) bool { return p.keyword == key.Atom }
		if !l.allowsAnyKey && !slices.ContainsFunc(l.keys, isNamed) {
			refuse(key, "%s does not take %s", call.Head(), key.Name())
		}
	}
}
