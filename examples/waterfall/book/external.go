package book

import (
	"fmt"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// This file has what the prelude calls to do the work of ACL2's functions on the state and the world. Here both of
// those are term.Opaque. If an answer might not be ACL2's, the evaluation fails.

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

// externalFunctions returns the functions in Go that the prelude may call. Each takes two arguments.
func externalFunctions() []*functionInfo {
	return []*functionInfo{
		external("%fail", func(_ translator, what, name lisp.Value) lisp.Value {
			panic(&lisp.Error{Message: fmt.Sprintf("unsupported: %s %v", what.Text(), name)})
		}),
		external("%is-opaque", func(_ translator, x, _ lisp.Value) lisp.Value { return lisp.Bool(x == term.Opaque) }),
		external("%check-type", func(tr translator, spec, _ lisp.Value) lisp.Value {
			form := lisp.FormOf(spec, 1)
			tr.typeTest(form, leaf(form, term.Nil))
			return lisp.Nil
		}),
		external("%ask", func(tr translator, question, subject lisp.Value) lisp.Value {
			tr.evaluation.readWorld = true
			return tr.answer(question.String(), subject)
		}),
	}
}

// answer answers a question of the prelude's about the world.
func (tr translator) answer(question string, subject lisp.Value) lisp.Value {
	form := lisp.FormOf(subject, 1)
	switch name := form.Name(); question {
	case ":property":
		return tr.property(subject.Car(), subject.Cdr())
	case ":current-package":
		return lisp.Str(tr.currentPackage)
	case ":is-program-mode":
		return lisp.Bool(tr.defaults.isProgram)
	case ":is-function":
		return lisp.Bool(acl2Functions()[name] || tr.functions.Get(name) != nil && tr.isFromBook(name))
	case ":alias":
		if alias := tr.dealias(name); name != "" && (alias != name || !mayBeInternal(subject)) {
			return lisp.Symbol(alias)
		}
	case ":rule-name":
		return tr.ruleNameIn(form)
	case ":equivalence-theorem":
		if theorem := tr.equivalences.Get(name); theorem != "" {
			return lisp.Symbol(theorem)
		}
	case ":expansion":
		if expansion, isMacro := tr.expandMacro(form); isMacro && tr.isFromBook(form.Head()) {
			return quoted(expansion) // the prelude's macros do not expand as ACL2's do
		}
	case ":term", ":single-valued-term": // the answer is only that there is no mistake in it
		tr.allowsProgram = true
		if e := tr.withFreeVariables().expr(form); question != ":term" {
			tr.wantValues(1, e)
		}
		return lisp.T
	}
	unsupported(form, fmt.Sprintf("ACL2's %s of %s", question[1:], describe(form)))
	return lisp.Nil
}

// ruleNameIn returns the name that a runic designator is about, or nil if the form is no such designator.
func (s *scope) ruleNameIn(designator lisp.Form) lisp.Value {
	_, form, isRune := parseRune(designator)
	if len(designator.Items) == 1 {
		form = designator.Items[0]
	} else if !isRune {
		form = designator
	}
	name := s.dealias(form.Name())
	if len(s.world.Runes(name)) > 0 || s.theories.Get(name) != nil || acl2Functions()[name] || ruleNames()[name] {
		return lisp.Symbol(name)
	}
	return lisp.Nil
}
