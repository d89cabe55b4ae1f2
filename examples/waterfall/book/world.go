package book

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// ACL2 keeps all that it knows of a name as properties in its logical world, which a make-event may read. This file
// computes those properties that it can, exactly as ACL2 has them.

// absent stands for the value of a property that a name does not have.
var absent = lisp.Symbol(":acl2-property-unbound")

func (tr translator) property(symbol, key lisp.Value) lisp.Value {
	name := symbol.String()
	if key.String() == "table-alist" {
		entries := tr.tableEntries(tr.ctx, name)
		for t := tr.tables.Get(name); t != nil; t = t.before.tables.Get(name) {
			if *t.entries.Load() != lisp.Nil { // to clear an empty table is redundant
				return entries
			}
		}
		return absent
	}
	f := tr.functions.Get(name)
	hasSource := f != nil && f.source != nil && tr.isFromBook(name)
	if key.String() == "guard" && hasSource && !f.hasObjects() &&
		!slices.ContainsFunc(f.source.guards, func(d lisp.Form) bool { return d.Head() == "type" }) {
		return tr.evaluateIn(template(1, "(%guard-term '$1 world)", listForm(1, f.source.guards...)), worldVariable)
	}
	if key.String() == "stobjs-out" && hasSource {
		if outputs := tr.stobjsOut(f, map[*functionInfo]bool{}); outputs != nil {
			return lisp.ListOf(outputs...)
		}
	}
	v, ok := tr.nameProperty(symbol, key.String())
	if !ok {
		unsupported(lisp.Form{}, fmt.Sprintf("the property %v of %s", key, name))
	}
	return v
}

// functionKeys are properties that only a function has, and otherKeys are properties that no function has.
var (
	functionKeys = []string{"formals", "stobjs-in", "stobjs-out", "recursivep", "non-executablep"}
	otherKeys    = []string{"macro-args", "macro-body", "const"}
)

// nameProperty returns a property of a name. It reports false if it cannot.
func (s *scope) nameProperty(symbol lisp.Value, key string) (_ lisp.Value, ok bool) {
	name := symbol.String()
	f, m, c, t := s.functions.Get(name), s.macros.Get(name), s.constants.Get(name), s.theorems.Get(name)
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
	case key == "untranslated-theorem" && t != nil:
		return quoted(t.written), isGiven(t.written)
	case key == "classes" && t != nil && t.hasOtherClasses:
		return lisp.Nil, len(t.classes) == 0 && isGiven(t.written)
	case key == "classes" && t != nil:
		return lisp.ListOf(lisp.ListOf(lisp.Symbol(":rewrite"))), isGiven(t.written)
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
	switch {
	case mayBeInternal(symbol):
		return absent, false
	case !acl2Functions()[name]:
		return absent, slices.Contains(functionKeys, key) || slices.Contains(otherKeys, key)
	case key == "formals" && otherFormals[name] != "":
		return quoted(template(1, otherFormals[name])), true
	case key == "formals" && f != nil:
		return formalsOf(f.fn), true
	}
	return absent, slices.Contains(otherKeys, key)
}

//go:embed reserved/internal.txt
var internalText string

var internalNames = sync.OnceValue(func() map[string]bool { return nameSet(internalText) })

// mayBeInternal reports whether ACL2 may have a macro, a constant or a function in program mode with this name.
func mayBeInternal(symbol lisp.Value) bool {
	name, home := symbol.String(), symbol.PackageName()
	return internalNames()[name] || home == "ACL2-PC" || home == acl2Package && strings.Contains(name, "|")
}

// otherFormals has ACL2's formals for the built-in functions that have others here.
var otherFormals = map[string]string{
	"not": "(p)", "floor": "(i j)", "intern-in-package-of-symbol": "(str sym)", "pkg-witness": "(pkg)",
	"pkg-imports": "(pkg)", "mfc-ts-fn": "(x1 x2 state x4)", "mfc-ap-fn": "(x1 x2 state x4)",
	"mfc-rw-fn": "(x1 x2 x3 x4 state x6)", "mfc-rw+-fn": "(x1 x2 x3 x4 x5 state x7)",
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
	switch key {
	case "formals":
		return formalsOf(f.fn), true
	case "stobjs-in":
		return lisp.ListOf(nils(len(f.fn.Formals))...), !f.hasObjects()
	case "non-executablep":
		return absent, s.isExecutable()
	case "recursivep":
		if f.isProgram || len(s.clique) == 1 && s.body.marks&mayRecur == 0 {
			return absent, true
		}
		var names []lisp.Value
		for _, name := range s.clique {
			names = append(names, lisp.Symbol(name))
		}
		return lisp.ListOf(names...), f.fn.Body != nil && (len(names) > 1 || f.fn.Body.Calls(f.fn))
	case "symbol-class":
		return lisp.Symbol(f.class()), true
	}
	return absent, false
}

func (f *functionInfo) hasObjects() bool {
	return f.source.stobjs != nil || slices.ContainsFunc(f.fn.Formals, stateVariable.Equal) || !f.source.isExecutable()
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
