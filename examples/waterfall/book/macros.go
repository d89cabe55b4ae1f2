package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// macros translates the special forms: those that are not a function applied to a fixed number of terms.
var macros map[string]func(translator, lisp.Form) *term.Term

func init() {
	macros = map[string]func(translator, lisp.Form) *term.Term{
		"quote": func(_ translator, f lisp.Form) *term.Term { return term.Const(quoted(arguments(f, 1, 1)[0])) },
		"and":   func(tr translator, f lisp.Form) *term.Term { return term.And(tr.operands(f, 0)...) },
		"or":    func(tr translator, f lisp.Form) *term.Term { return term.Nest(tr.operands(f, 0), term.Nil, or) },
		"list": func(tr translator, f lisp.Form) *term.Term {
			return nest(term.Cons, append(tr.operands(f, 0), term.Nil))
		},
		"list*": func(tr translator, f lisp.Form) *term.Term { return nest(term.Cons, tr.operands(f, 1)) },
		"append": func(tr translator, f lisp.Form) *term.Term {
			return nest(tr.world.Function("binary-append"), tr.operands(f, 0))
		},
		"+": func(tr translator, f lisp.Form) *term.Term {
			return arithmetic(term.Plus, term.Zero, tr.operands(f, 0))
		},
		"*": func(tr translator, f lisp.Form) *term.Term {
			return arithmetic(term.Times, term.Int(1), tr.operands(f, 0))
		},
		"-":    translator.minus,
		"cond": translator.cond,
		"case": translator.cases,
		"let":  translator.let,
		"let*": translator.let,
		"the":  translator.the,
		"mbe":  translator.mbe,
	}
}

func (tr translator) operands(f lisp.Form, least int) []*term.Term {
	return tr.terms(arguments(f, least, many))
}

func or(a, b *term.Term) *term.Term { return term.If.Of(a, a, b) }

func nest(fn *term.Function, ts []*term.Term) *term.Term {
	return term.Nest(ts, term.Nil, func(a, b *term.Term) *term.Term { return fn.Of(a, b) })
}

func arithmetic(fn *term.Function, unit *term.Term, ts []*term.Term) *term.Term {
	if len(ts) < 2 {
		ts = slices.Insert(ts, 0, unit)
	}
	return nest(fn, ts)
}

func (tr translator) minus(f lisp.Form) *term.Term {
	ts := tr.terms(arguments(f, 1, 2))
	last := ts[len(ts)-1]
	if last.IsConst() && last.Value.IsInteger() {
		return nest(term.Plus, slices.Insert(ts[:len(ts)-1], 0, term.Const(lisp.Negate(last.Value))))
	}
	return nest(term.Plus, append(ts[:len(ts)-1], term.Minus.Of(last)))
}

// clause returns the forms of one clause of a cond or a case.
func clause(f lisp.Form, least int) []lisp.Form {
	if forms := items(f); len(forms) < least || len(forms) > 2 {
		refuse(f, "a clause needs a test and one value")
	}
	return f.Items
}

func (tr translator) cond(f lisp.Form) *term.Term {
	t := term.Nil
	for _, c := range slices.Backward(arguments(f, 0, many)) {
		ts := tr.terms(clause(c, 1))
		if value := ts[len(ts)-1]; ts[0] == term.T {
			t = value
		} else {
			t = term.If.Of(ts[0], value, t)
		}
	}
	return t
}

func (tr translator) cases(f lisp.Form) *term.Term {
	args := arguments(f, 1, many)
	subject, t := tr.term(args[0]), term.Nil
	for i, c := range slices.Backward(args[1:]) {
		keys, value := clause(c, 2)[:1], tr.term(c.Items[1])
		if name := keys[0].Name(); name == "otherwise" || name == "t" {
			if i != len(args)-2 {
				refuse(c, "the clause for %s must be the last", name)
			}
			t = value
			continue
		} else if keys[0].Kind == lisp.List || name == "nil" {
			keys = keys[0].Items
		}
		var tests []*term.Term
		for _, key := range keys {
			if tr.spend(key, 3); key.Kind == lisp.List || key.Kind == lisp.Dotted {
				refuse(key, "a key of a case cannot be a list")
			}
			tests = append(tests, term.Equal.Of(subject, term.Const(quoted(key))))
		}
		t = term.If.Of(term.Nest(tests, term.Nil, or), value, t)
	}
	if tr.forGuards { // the subject is evaluated even if no key is compared with it
		return assertion.Of(term.Cons.Of(subject, term.T), t)
	}
	return t
}

func bindingParts(binding lisp.Form) (v *term.Term, value lisp.Form) {
	if len(items(binding)) != 2 {
		refuse(binding, "a binding needs a variable and a value")
	}
	return variable(binding.Items[0]), binding.Items[1]
}

// let translates a let or let* by substituting the values for the variables. All uses of a value share one term,
// so the value is evaluated once.
func (tr translator) let(f lisp.Form) *term.Term {
	args := arguments(f, 2, many)
	inner := tr
	var names, calls term.Set
	for _, binding := range items(args[0]) {
		v, form := bindingParts(binding)
		if f.Head() == "let*" {
			tr = inner
		} else if names.Has(v) {
			refuse(binding, "%v is bound twice", v)
		}
		value := tr.term(form)
		if tr.eager && value.Calls(tr.self) || tr.forGuards {
			calls = append(calls, value)
		}
		names, inner.bound = append(names, v), slices.Concat(term.Substitution{{Old: v, New: value}}, inner.bound)
		if len(inner.bound) > maxVariables {
			refuse(binding, "at most %d variables may be bound at once", maxVariables)
		}
	}
	var types []*term.Term
	for _, declaration := range args[1 : len(args)-1] {
		for _, d := range declareItems(declaration, f.Head()) {
			if tr.forGuards && d.Head() == "type" {
				types = append(types, inner.declaredTypes(d)...)
			}
		}
	}
	switch body := inner.term(args[len(args)-1]); {
	case tr.forGuards: // the values are evaluated even if the body does not use them
		return assertion.Of(nest(term.Cons, append(calls, term.T)), assertion.Of(term.And(types...), body))
	case len(calls) > 0:
		return term.If.Of(nest(term.Cons, calls), body, body)
	default:
		return body
	}
}

func (tr translator) the(f lisp.Form) *term.Term {
	args := arguments(f, 2, 2)
	if tr.forGuards {
		return assertion.Of(tr.typeTest(args[0], args[1]), tr.term(args[1]))
	}
	return tr.term(args[1])
}

func (tr translator) mbe(f lisp.Form) *term.Term {
	parts := map[string]*term.Term{}
	for key, value := range options(arguments(f, 4, 4)) {
		parts[key.Name()] = tr.term(value)
	}
	if parts[":logic"] == nil || parts[":exec"] == nil {
		refuse(f, "mbe needs :logic and :exec")
	}
	if tr.forGuards {
		return assertion.Of(term.Equal.Of(parts[":logic"], parts[":exec"]), parts[":logic"])
	}
	return parts[":logic"]
}

// options yields the pairs in a list of alternating keywords and values.
func options(forms []lisp.Form) func(func(key, value lisp.Form) bool) {
	return func(yield func(key, value lisp.Form) bool) {
		seen := map[string]bool{}
		for pair := range slices.Chunk(forms, 2) {
			if name := pair[0].Name(); len(pair) < 2 || name == "" || name[0] != ':' {
				refuse(pair[0], "a keyword and a value are wanted, not %s", describe(pair[0]))
			}
			if seen[pair[0].Name()] {
				refuse(pair[0], "%s is given twice", pair[0].Name())
			}
			seen[pair[0].Name()] = true
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}
