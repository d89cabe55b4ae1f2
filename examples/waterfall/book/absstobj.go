package book

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() { handlers["defabsstobj"] = (*runner).defabsstobj }

// An export is a function of an abstract stobj. In the logic it just calls its :logic function.
type export struct{ name, logic, exec, correspondence, preserved lisp.Form }

// defabsstobj defines an abstract stobj. ACL2 runs the :exec function of an export in place of the :logic one, and so
// requires theorems that the two correspond. Here only the :logic function is ever run, so those theorems must exist,
// but their formulas are not checked.
func (r *runner) defabsstobj(ctx context.Context, event lisp.Form, rep *Report) error {
	args, tr := arguments(event, 1, many), r.translator(ctx)
	name := args[0]
	if r.repeatsStobj(event) {
		return nil
	}
	settings := optionMap(args[1:], ":foundation", ":concrete", ":recognizer", ":creator", ":corr-fn", ":exports",
		":protect-default", ":congruent-to", ":non-executable")
	recognizerForm := givenOr(settings[":recognizer"], tr.affixed(name, "", "P"))
	recognizer := tr.readExport(recognizerForm, tr.affixed(name, "", "$AP"))
	exports := []export{recognizer}
	creator := givenOr(settings[":creator"], tr.affixed(name, "CREATE-", ""))
	for _, form := range append([]lisp.Form{creator}, items(givenOr(settings[":exports"], listForm(event.Line)))...) {
		exports = append(exports, tr.readExport(form, lisp.Form{}))
	}
	concrete := givenOr(settings[":foundation"], givenOr(settings[":concrete"], tr.affixed(name, "", "$C")))
	foundation := r.stobjs.Get(concrete.Name())
	if foundation == nil {
		refuse(concrete, "%s is not a single-threaded object", describe(concrete))
	}
	inner := *r
	inner.defaults = defaults{}
	renaming := map[*term.Function]*term.Function{}
	for n, e := range exports {
		logic := tr.callee(e.logic, r.dealias(e.logic.Name()))
		var formals []lisp.Form
		for _, formal := range logic.fn.Formals {
			formals = append(formals, lisp.FormOf(formal.Value, event.Line))
		}
		body := withHead(logic.fn.Name, event, formals...)
		defun := withHead("defun", event, e.name, listForm(event.Line, formals...), body)
		if err := inner.defineAll(ctx, []lisp.Form{defun}, rep); err != nil {
			return err
		}
		if !logic.isVerified {
			refuse(e.logic, "%s has no verified guard", logic.fn.Name)
		}
		f := *inner.functionNamed(e.name.Name())
		renaming[logic.fn] = f.fn
		f.guard, f.isVerified = renamed(logic.guard, renaming), true
		if exec := r.functionNamed(r.dealias(e.exec.Name())); exec != nil && exec.values == f.values {
			f.outputs = slices.Clone(exec.outputs)
			if i := slices.Index(f.outputs, foundation.recognizer.Name()); i >= 0 {
				f.outputs[i] = recognizer.name.Name()
			}
		}
		inner.declare(&f)
		if n > 0 && !r.skipProofs && !isGiven(settings[":congruent-to"]) { // without proofs, local theorems are missing
			r.checkTheorems(e, n == 1 || slices.Contains(f.outputs, recognizer.name.Name()))
		}
	}
	r.addStobj(inner.scope, &stobj{event, recognizer.name, exports[1].name})
	return nil
}

func givenOr(option, otherwise lisp.Form) lisp.Form {
	if isGiven(option) {
		return option
	}
	return otherwise
}

// exportParts splits name, or (name options...), into the name and the options.
func exportParts(form lisp.Form) (name lisp.Form, settings map[string]lisp.Form) {
	if name = form; form.Kind == lisp.List {
		name = form.Items[0]
		settings = optionMap(form.Items[1:], ":logic", ":exec", ":protect",
			":correspondence", ":preserved", ":guard-thm", ":updater")
	}
	if name.Name() == "" {
		refuse(form, "%s cannot be a function", describe(name))
	}
	return name, settings
}

// readExport reads one export. If it names no :logic function and logic is not given either, the name ends in $a.
func (tr translator) readExport(form, logic lisp.Form) export {
	name, settings := exportParts(form)
	if logic = givenOr(settings[":logic"], givenOr(logic, tr.affixed(name, "", "$A"))); logic.Name() == "" {
		refuse(logic, "%s cannot be a function", describe(logic))
	}
	option := func(key, suffix string) lisp.Form { return givenOr(settings[key], tr.affixed(name, "", suffix)) }
	return export{
		name, logic, option(":exec", "$C"),
		option(":correspondence", "{CORRESPONDENCE}"), option(":preserved", "{PRESERVED}"),
	}
}

// checkTheorems checks that the theorems about an export exist.
func (r *runner) checkTheorems(e export, returnsObject bool) {
	names := []lisp.Form{e.correspondence}
	if returnsObject {
		names = append(names, e.preserved)
	}
	for _, name := range names {
		if r.theorems.Get(name.Name()) == nil {
			r.checkPart(func() { refuse(e.name, "%s needs the theorem %s", e.name.Name(), describe(name)) })
		}
	}
}

// renamed returns t with some functions replaced by others.
func renamed(t *term.Term, renaming map[*term.Function]*term.Function) *term.Term {
	if t.Fn == nil {
		return t
	}
	fn, args := t.Fn, slices.Clone(t.Args)
	for i, arg := range args {
		args[i] = renamed(arg, renaming)
	}
	if other := renaming[fn]; other != nil {
		fn = other
	}
	return fn.Of(args...)
}
