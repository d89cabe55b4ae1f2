package book

import (
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// declaredTypes returns a test for each variable of a declaration (type spec x y ...).
func (tr translator) declaredTypes(declaration lisp.Form) (tests []*expr) {
	args := arguments(declaration, 1, many)
	for _, name := range args[1:] {
		variable(name)
		tests = append(tests, tr.typeTest(args[0], tr.expr(name)))
	}
	return tests
}

var typeRecognizers = map[string]string{
	"atom": "atom", "bit": "bitp", "character": "characterp", "complex": "complex-rationalp", "cons": "consp",
	"integer": "integerp", "list": "listp", "null": "null", "number": "acl2-numberp", "rational": "rationalp",
	"real": "rationalp", "signed-byte": "integerp", "standard-char": "standard-char-p", "string": "stringp",
	"symbol": "symbolp", "unsigned-byte": "natp",
}

// typeTest returns a test of whether the variable x has the type that spec names.
func (tr translator) typeTest(spec lisp.Form, x *expr) *expr {
	tr.spend(spec, 1)
	switch name := spec.Name(); {
	case name == "t" || name == "nil":
		return leaf(spec, term.Const(spec.Atom))
	case name == "ratio":
		return allOf(spec, tr.apply(spec, "rationalp", x), tr.apply(spec, "not", tr.apply(spec, "integerp", x)))
	case name == "standard-char":
		return allOf(spec, tr.apply(spec, "characterp", x), tr.apply(spec, typeRecognizers[name], x))
	case typeRecognizers[name] != "":
		return tr.apply(spec, typeRecognizers[name], x)
	}
	switch spec.Head() {
	case "satisfies":
		call := lisp.Form{Line: spec.Line, Kind: lisp.List, Items: arguments(spec, 1, 1)}
		return tr.callWith(call, tr.callee(call, tr.dealias(call.Head())), x)
	case "and":
		return allOf(spec, tr.typeTests(spec.Items[1:], x)...)
	case "or":
		return anyOf(spec, tr.typeTests(spec.Items[1:], x)...)
	case "not":
		return tr.apply(spec, "not", tr.typeTest(arguments(spec, 1, 1)[0], x))
	case "member": // its value matters, as that of the recognizer of a stobj's field
		return tr.apply(spec, "member-equal", x, leaf(spec, term.Const(quoted(spec).Cdr())))
	case "integer", "rational", "real":
		return tr.intervalTest(spec, x)
	case "mod":
		limit := tr.typeBound(arguments(spec, 1, 1)[0])
		return allOf(spec, tr.apply(spec, "natp", x), tr.apply(spec, "<", x, limit))
	case "signed-byte", "unsigned-byte":
		width := arguments(spec, 1, 1)[0]
		if width.Name() == "*" {
			return tr.typeTest(spec.Items[0], x)
		}
		return tr.byteTest(spec, width, x)
	case "string":
		length, want := tr.apply(spec, "length", x), tr.typeBound(arguments(spec, 1, 1)[0])
		return allOf(spec, tr.apply(spec, "stringp", x), tr.apply(spec, "equal", length, want))
	}
	unsupported(spec, "the type "+describe(spec))
	return nil
}

func (tr translator) typeTests(specs []lisp.Form, x *expr) (tests []*expr) {
	for _, spec := range specs {
		tests = append(tests, tr.typeTest(spec, x))
	}
	return tests
}

// intervalTest handles a type such as (integer 0 (8)). A bound in parentheses is exclusive, and * is no bound.
func (tr translator) intervalTest(spec lisp.Form, x *expr) *expr {
	tests := []*expr{tr.typeTest(spec.Items[0], x)}
	for i, bound := range arguments(spec, 0, 2) {
		if bound.Name() == "*" {
			continue
		}
		relation := "<="
		if len(bound.Items) == 1 {
			relation, bound = "<", bound.Items[0]
		}
		low, high := tr.typeBound(bound), x
		if i == 1 {
			low, high = high, low
		}
		tests = append(tests, tr.apply(bound, relation, low, high))
	}
	return allOf(spec, tests...)
}

func (tr translator) typeBound(f lisp.Form) *expr {
	if f.Kind != lisp.Atom || !f.Atom.IsRational() {
		refuse(f, "%s cannot be a bound", describe(f))
	}
	return tr.expr(f)
}

func (tr translator) byteTest(spec, width lisp.Form, x *expr) *expr {
	const maxBits = 1024
	bits, isSmall := width.Atom.Small()
	if width.Kind != lisp.Atom || !isSmall || bits < 1 || bits > maxBits {
		refuse(spec, "a byte has from 1 to %d bits", maxBits)
	}
	return tr.apply(spec, spec.Head()+"-p", tr.expr(width), x)
}
