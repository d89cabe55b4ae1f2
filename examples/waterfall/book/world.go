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
	v, ok := s.bookProperty(name, key.String())
	if !ok {
		unsupported(lisp.Form{}, fmt.Sprintf("the property %v of %s", key, name))
	}
	return v
}

// bookProperty returns a property of a name that is not built in. It reports false if it cannot.
func (s *scope) bookProperty(name, key string) (_ lisp.Value, ok bool) {
	if !s.isDefined(name) || !s.isFromBook(name) {
		return absent, false
	}
	f, m, c := s.functions.Get(name), s.macros.Get(name), s.constants.Get(name)
	switch {
	case key == "macro-args" && m != nil:
		return quoted(m.definition.Items[2]), true
	case key == "const" && c != nil:
		return lisp.ListOf(lisp.Symbol("quote"), c.Value), true
	case key == "macro-args" || key == "const" || key == "macro-body" && m == nil:
		return absent, true
	case f == nil:
		return absent, slices.Contains([]string{"formals", "stobjs-in", "stobjs-out", "recursivep"}, key)
	case f.source == nil:
		return absent, false
	}
	return f.property(key)
}

// property returns a property of a function that a defun defined. It reports false if it cannot.
func (f *functionInfo) property(key string) (_ lisp.Value, ok bool) {
	s := f.source
	switch {
	case key == "formals":
		return quoted(s.event.Items[2]), true
	case key == "symbol-class" && f.isProgram:
		return lisp.Symbol(":program"), true
	case key == "symbol-class" && f.isVerified:
		return lisp.Symbol(":common-lisp-compliant"), true
	case key == "symbol-class":
		return lisp.Symbol(":ideal"), true
	case key == "stobjs-out":
		hasObjects := s.stobjs != nil || slices.ContainsFunc(f.fn.Formals, stateVariable.Equal)
		return lisp.ListOf(slices.Repeat([]lisp.Value{lisp.Nil}, f.values)...), f.values != anyCount && !hasObjects
	}
	return absent, false
}

// isFromBook reports whether an event of a book, and not the prelude, defined a name.
func (s *scope) isFromBook(name string) bool { return !s.builtIn.isDefined(name) }
