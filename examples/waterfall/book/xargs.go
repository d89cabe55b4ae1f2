package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// xargs are the settings in the declare forms of a definition. An option that is not given is a Form with Line 0.
type xargs struct {
	guards     []lisp.Form // the values of :guard, and the type declarations, in order
	stobjs     []lisp.Form
	splitTypes bool // the types follow from the guard, and are not part of it

	measure, hints, guardHints, mode, verifyGuards, relation, rulerExtenders, nonExecutable lisp.Form

	typePrescription lisp.Form
}

func isGiven(option lisp.Form) bool { return option.Line != 0 }

// readXargs reads the declare forms and the doc string of a definition.
func (r *runner) readXargs(forms []lisp.Form) (x xargs) {
	for _, form := range forms {
		if form.Kind == lisp.String {
			continue
		}
		for _, d := range declareItems(form, "a function") {
			if d.Head() == "type" {
				x.guards = append(x.guards, d)
			} else if d.Head() == "xargs" {
				r.addXargs(&x, d.Items[1:])
			}
		}
	}
	return x
}

func (r *runner) addXargs(x *xargs, forms []lisp.Form) {
	for pair := range slices.Chunk(forms, 2) { // one at a time, since some options may be repeated
		for key, value := range options(pair) {
			switch key.Name() {
			case ":guard":
				x.guards = append(x.guards, value)
			case ":stobjs":
				if value.Kind == lisp.List || value.Name() == "nil" {
					x.stobjs = append(x.stobjs, value.Items...)
				} else {
					x.stobjs = append(x.stobjs, value)
				}
			case ":split-types":
				x.splitTypes = flag(key, value)
			case ":otf-flg", ":normalize", ":guard-debug", ":measure-debug", ":guard-simplify":
			case ":type-prescription":
				setOnce(&x.typePrescription, key, value)
			default:
				if option := x.option(key, value); option == nil {
					r.failUnsupported(key, "the option "+key.Name())
				} else if (option == &x.hints || option == &x.guardHints) && isGiven(*option) {
					*option = listForm(option.Line, slices.Concat(items(*option), items(value))...)
				} else {
					setOnce(option, key, value)
				}
			}
		}
	}
}

// option checks value, and returns the field that key sets, or nil.
func (x *xargs) option(key, value lisp.Form) *lisp.Form {
	switch key.Name() {
	case ":measure":
		return &x.measure
	case ":hints":
		return &x.hints
	case ":guard-hints":
		return &x.guardHints
	case ":well-founded-relation":
		if value.Name() == "" {
			refuse(value, "%s cannot be a relation", describe(value))
		}
		return &x.relation
	case ":ruler-extenders":
		return &x.rulerExtenders
	case ":mode":
		if value.Name() != ":logic" && value.Name() != ":program" {
			refuse(value, ":mode takes :logic or :program")
		}
		return &x.mode
	case ":verify-guards":
		flag(key, value)
		return &x.verifyGuards
	case ":non-executable":
		flag(key, value)
		return &x.nonExecutable
	}
	return nil
}

func setOnce(option *lisp.Form, key, value lisp.Form) {
	if isGiven(*option) && !quoted(*option).Equal(quoted(value)) {
		refuse(key, "%s is given twice", key.Name())
	}
	*option = value
}

// guardOf translates the guard that x declares for a function with the variables tr.bound. With :split-types, it
// also returns a test of the declared types, which must follow from the guard.
func (tr translator) guardOf(at lisp.Form, x xargs) (guard *expr, types *expr) {
	parts, typeParts := tr.stobjTests(at, x.stobjs), []*expr(nil)
	for _, d := range x.guards {
		switch {
		case d.Head() != "type":
			parts = append(parts, tr.expr(d))
		case x.splitTypes:
			typeParts = append(typeParts, tr.declaredTypes(d)...)
		default:
			parts = append(parts, tr.declaredTypes(d)...)
		}
	}
	return allOf(at, parts...), allOf(at, typeParts...)
}

// stobjTests returns the tests that the single-threaded objects among the formals add to a guard. A formal named
// state is one even if it is not declared.
func (tr translator) stobjTests(at lisp.Form, declared []lisp.Form) (tests []*expr) {
	for _, name := range declared {
		if object := tr.expr(name); name.Name() != "state" {
			known := tr.stobjs.Get(name.Name())
			if known == nil {
				refuse(name, "%s is not a single-threaded object", describe(name))
			}
			tests = append(tests, tr.apply(name, known.recognizer.Name(), object))
		}
	}
	for _, v := range tr.bound {
		if v.Value == stateSymbol && tr.functionNamed("state-p") != nil {
			tests = append(tests, tr.apply(at, "state-p", leaf(at, v)))
		}
	}
	return tests
}

var stateSymbol = lisp.Symbol("state")

// override replaces the options of x with those that are given in other.
func (x *xargs) override(other xargs) {
	if other.guards != nil {
		x.guards = other.guards
	}
	x.stobjs = append(slices.Clip(x.stobjs), other.stobjs...)
	for option, value := range map[*lisp.Form]lisp.Form{
		&x.measure: other.measure, &x.hints: other.hints, &x.guardHints: other.guardHints,
		&x.verifyGuards: other.verifyGuards, &x.relation: other.relation, &x.rulerExtenders: other.rulerExtenders,
	} {
		if isGiven(value) {
			*option = value
		}
	}
}
