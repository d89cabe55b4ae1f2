package book

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// ACL2 keeps all that it knows of a name as properties in its logical world, which a make-event may read. Here the
// state and the world are both term.Opaque, and the prelude's getprop asks this file for each property. If the answer
// might not be ACL2's, the evaluation fails.

// ifOpaque translates (%if-opaque x then else), which is for the prelude. In the logic it is else.
func (tr translator) ifOpaque(f lisp.Form) *expr {
	if !tr.inPrelude {
		unsupported(f, "%if-opaque, which is not defined")
	}
	args, inner := arguments(f, 3, 3), tr
	inner.allowsProgram = true
	subject := tr.expr(args[0])
	return newExpr(opaqueExpr, f, inner.apply(f, "%is-opaque", subject, subject), inner.expr(args[1]), tr.expr(args[2]))
}

// externalFunctions are those that the prelude may call on the state and the world.
func externalFunctions() []*functionInfo {
	return []*functionInfo{
		external("%fail", func(_ context.Context, _ *evaluation, what, name lisp.Value) lisp.Value {
			panic(&lisp.Error{Message: fmt.Sprintf("unsupported: %s %v", what.Text(), name)})
		}),
		external("%is-opaque", func(_ context.Context, _ *evaluation, x, _ lisp.Value) lisp.Value {
			return lisp.Bool(x == term.Opaque)
		}),
		external("%check-type", func(ctx context.Context, e *evaluation, spec, _ lisp.Value) lisp.Value {
			form := lisp.FormOf(spec, 1)
			e.translator(ctx).typeTest(form, leaf(form, term.Nil))
			return lisp.Nil
		}),
		external("%current-package", func(_ context.Context, e *evaluation, _, _ lisp.Value) lisp.Value {
			return lisp.Str(e.currentPackage)
		}),
		external("%is-function", func(_ context.Context, e *evaluation, symbol, _ lisp.Value) lisp.Value {
			name := symbol.String()
			e.readWorld = true
			return lisp.Bool(acl2Functions()[name] || e.functions.Get(name) != nil && e.isFromBook(name))
		}),
		external("%expand", func(ctx context.Context, e *evaluation, call, _ lisp.Value) lisp.Value {
			form := lisp.FormOf(call, 1)
			expansion, isMacro := e.translator(ctx).expandMacro(form)
			if e.readWorld = true; !isMacro || !e.isFromBook(form.Head()) { // ACL2's macros expand in other ways
				unsupported(form, "ACL2's translation of "+describe(form))
			}
			return quoted(expansion)
		}),
		external("%check-term", func(ctx context.Context, e *evaluation, x, stobjsOut lisp.Value) lisp.Value {
			tr, form := e.translator(ctx).withFreeVariables(), lisp.FormOf(x, 1)
			if tr.allowsProgram = true; stobjsOut == lisp.Nil {
				unsupported(form, "this use of translate-cmp")
			} else if translation := tr.expr(form); stobjsOut != lisp.T {
				tr.wantValues(1, translation)
			}
			return lisp.Nil
		}),
		external("%property", func(ctx context.Context, e *evaluation, name, key lisp.Value) lisp.Value {
			e.readWorld = true
			return e.property(ctx, name, key)
		}),
	}
}

// absent stands for the value of a property that a name does not have.
var absent = lisp.Symbol(":acl2-property-unbound")

func (s *scope) property(ctx context.Context, symbol, key lisp.Value) lisp.Value {
	name := symbol.String()
	if key.String() == "table-alist" {
		if entries := s.tableEntries(ctx, name); entries != lisp.Nil || s.tables.Get(name) != nil {
			return entries
		}
		return absent
	}
	v, ok := s.nameProperty(symbol, key.String())
	if !ok {
		unsupported(lisp.Form{}, fmt.Sprintf("the property %v of %s", key, name))
	}
	return v
}

// functionKeys are properties that only a function has, and otherKeys are properties that no function has.
var (
	functionKeys = []string{"formals", "stobjs-in", "stobjs-out", "non-executablep"}
	otherKeys    = []string{"macro-args", "macro-body", "const"}
)

// nameProperty returns a property of a name. It reports false if it cannot.
func (s *scope) nameProperty(symbol lisp.Value, key string) (_ lisp.Value, ok bool) {
	name := symbol.String()
	f, m, c := s.functions.Get(name), s.macros.Get(name), s.constants.Get(name)
	switch {
	case s.skipped.Get(name) != 0 || s.refused.Get(name) && !s.isDefined(name):
		return absent, false
	case key == "stobj" && symbol == stateSymbol:
		return lisp.ListOf(lisp.Symbol("*the-live-state*")), true
	case key == "stobj":
		return absent, s.stobjs.Get(name) == nil
	case !s.isDefined(name) || !s.isFromBook(name):
		return s.builtInProperty(symbol, key)
	case f != nil:
		return f.property(key)
	case key == "macro-args" && m != nil:
		return quoted(m.definition.Items[2]), true
	case key == "const" && c != nil:
		return lisp.ListOf(lisp.Symbol("quote"), c.Value), true
	}
	return absent, slices.Contains(functionKeys, key) || slices.Contains(otherKeys, key) && m == nil
}

// builtInProperty is like nameProperty, for a name that no book has defined.
func (s *scope) builtInProperty(symbol lisp.Value, key string) (_ lisp.Value, ok bool) {
	name, f := symbol.String(), s.functions.Get(symbol.String())
	switch home := symbol.PackageName(); {
	case home != acl2Package && home != "COMMON-LISP" && home != "ACL2-PC" && home != "KEYWORD", symbol == stateSymbol:
		return absent, slices.Contains(functionKeys, key) || slices.Contains(otherKeys, key)
	case !acl2Functions()[name]:
		return absent, false
	case key == "formals" && f != nil && !slices.Contains(otherFormals, name):
		return formalsOf(f.fn), true
	}
	return absent, slices.Contains(otherKeys, key)
}

// otherFormals are the built-in functions whose formals here are not ACL2's.
var otherFormals = []string{
	"not", "floor", "intern-in-package-of-symbol", "pkg-witness", "pkg-imports",
	"mfc-rw-fn", "mfc-rw+-fn", "mfc-ts-fn", "mfc-ap-fn",
}

func formalsOf(fn *term.Function) lisp.Value {
	list := lisp.Nil
	for _, formal := range slices.Backward(fn.Formals) {
		list = lisp.Cons(formal.Value, list)
	}
	return list
}

// property returns a property of a function that a book has defined. It reports false if it cannot.
func (f *functionInfo) property(key string) (_ lisp.Value, ok bool) {
	s := f.source
	if slices.Contains(otherKeys, key) || s == nil {
		return absent, slices.Contains(otherKeys, key)
	}
	hasObjects := s.stobjs != nil || slices.ContainsFunc(f.fn.Formals, stateVariable.Equal) || !s.isExecutable()
	nils := func(n int) lisp.Value { return lisp.ListOf(slices.Repeat([]lisp.Value{lisp.Nil}, n)...) }
	switch key {
	case "formals":
		return formalsOf(f.fn), true
	case "stobjs-in":
		return nils(len(f.fn.Formals)), !hasObjects
	case "stobjs-out":
		return nils(f.values), !hasObjects && f.values != anyCount
	case "non-executablep":
		return absent, s.isExecutable()
	case "symbol-class":
		return lisp.Symbol(f.class()), true
	}
	return absent, false
}

func (f *functionInfo) class() string {
	if f.isProgram {
		return ":program"
	} else if f.isVerified {
		return ":common-lisp-compliant"
	}
	return ":ideal"
}

// isFromBook reports whether an event of a book, and not the prelude, defined a name.
func (s *scope) isFromBook(name string) bool { return !s.builtIn.isDefined(name) }
