package book

import (
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// noteUnused prints a note about advice that the prover does not follow. Advice is an option that only guides
// ACL2's search, so the event can be checked without it.
func (r *runner) noteUnused(f lisp.Form, what string) {
	r.report(Report{Line: f.Line, Message: "note: " + what + " is not used"})
}

// checkAdvice is like noteUnused, but first runs check. If check refuses the advice, the book fails.
func (r *runner) checkAdvice(f lisp.Form, what string, check func()) {
	r.checkPart(func() {
		check()
		r.noteUnused(f, what)
	})
}

// failUnsupported fails the book because a part of an event is unsupported, but lets the event continue.
func (r *runner) failUnsupported(f lisp.Form, what string) {
	r.checkPart(func() { unsupported(f, what) })
}

// hints checks a list of hints, and returns the term of the :induct hint for "Goal", or nil.
func (r *runner) hints(tr translator, hints lisp.Form) (induct *term.Term) {
	for _, hint := range items(hints) {
		if hint.Kind != lisp.List || hint.Items[0].Kind != lisp.String {
			r.failUnsupported(hint, "a computed hint")
			continue
		}
		for key, value := range options(hint.Items[1:]) {
			if key.Name() != ":induct" || !strings.EqualFold(hint.Items[0].Text, "goal") {
				r.checkAdvice(key, "the hint "+key.Name(), func() { tr.checkHint(key, value) })
			} else if value.Name() != "nil" {
				induct = tr.term(value)
			}
		}
	}
	return induct
}

// checkHint refuses a hint that is unknown, or that mentions something undefined.
func (tr translator) checkHint(key, value lisp.Form) {
	switch key.Name() {
	case ":do-not", ":do-not-induct", ":nonlinearp":
	case ":induct":
		tr.term(value)
	case ":cases":
		tr.terms(items(value))
	case ":expand":
		if value.Head() != "" {
			tr.term(value)
		} else {
			tr.terms(items(value))
		}
	case ":use", ":by":
		tr.checkLemmas(value)
	case ":in-theory":
		tr.checkTheory(value)
	default:
		unsupported(key, "the hint "+key.Name())
	}
}

// checkLemmas checks the value of :use or :by, which is a name, an :instance of a name, or a list of those.
func (tr translator) checkLemmas(f lisp.Form) {
	switch head := f.Head(); {
	case head == ":instance":
		args := arguments(f, 1, many)
		tr.checkLemmas(args[0])
		for _, binding := range args[1:] {
			_, value := bindingParts(binding)
			tr.term(value)
		}
	case f.Kind == lisp.List && !strings.HasPrefix(head, ":"):
		for _, lemma := range f.Items {
			tr.checkLemmas(lemma)
		}
	default:
		tr.checkRuleName(f)
	}
}

func (tr translator) checkTheory(f lisp.Form) {
	lists := []lisp.Form{f}
	switch f.Head() {
	case "enable", "disable":
		lists[0].Items = f.Items[1:]
	case "e/d":
		lists = f.Items[1:]
	default:
		unsupported(f, "a theory other than enable, disable or e/d")
	}
	for _, list := range lists {
		for _, name := range items(list) {
			tr.checkRuleName(name)
		}
	}
}

// checkRuleName checks the name of a rule, which may be f, (f), or a rune such as (:definition f).
func (tr translator) checkRuleName(f lisp.Form) {
	switch f.Head() {
	case ":rewrite", ":linear", ":definition", ":executable-counterpart", ":induction", ":type-prescription", ":d", ":e", ":i", ":t":
		f = arguments(f, 1, 1)[0]
	default:
		if len(f.Items) == 1 {
			f = f.Items[0]
		}
	}
	if name := f.Name(); name == "" {
		unsupported(f, describe(f)+" in a hint")
	} else if !tr.isDefined(name) && !acl2Names[name] && !tr.refused.Get(name) {
		refuse(f, "the hint names %s, which is not defined", name)
	}
}
