package book

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() { handlers["defabsstobj"] = (*runner).defabsstobj }

// An export is a function of an abstract stobj. In the logic it just calls its :logic function.
type export struct{ name, logic, exec, correspondence, preserved, guardTheorem lisp.Form }

// An abstraction is the content of a defabsstobj.
type abstraction struct {
	*stobj
	name, foundation string
	correspondence   lisp.Form
	exports          []export // the recognizer, the creator, and the others
}

// defabsstobj defines an abstract stobj.
func (r *runner) defabsstobj(ctx context.Context, event lisp.Form, rep *Report) error {
	arguments(event, 1, many)
	if r.repeatsStobj(event) {
		return nil
	}
	tr := r.translator(ctx)
	a, inner := tr.readAbstraction(event), *r
	inner.defaults, inner.skipProofs = defaults{}, true // the definitions are not recursive, and declare no guards
	renaming := map[*term.Function]*term.Function{}
	for n, e := range a.exports {
		logic := tr.verifiedCallee(e.logic)
		exec := logic
		if n > 0 {
			exec = tr.verifiedCallee(e.exec)
		}
		arity := len(exec.fn.Formals)
		if arity != len(logic.fn.Formals) || exec.values != logic.values || n < 2 && arity != 1-n ||
			n > 1 && !slices.Contains(exec.inputs, a.foundation) {
			refuse(e.name, "the arguments or values of the functions for %s do not fit", e.name.Name())
		}
		var formals []lisp.Form
		for _, formal := range a.formals(exec) {
			formals = append(formals, lisp.FormOf(formal.Value, event.Line))
		}
		body := withHead(logic.fn.Name, event, formals...)
		defun := withHead("defun", event, e.name, listForm(event.Line, formals...), body)
		if err := inner.defineAll(ctx, []lisp.Form{defun}, rep); err != nil {
			return err
		}
		inner.amend(e.name.Name(), func(f *functionInfo) {
			renaming[logic.fn] = f.fn
			f.guard = term.Pairs(logic.fn.Formals, f.fn.Formals).Apply(renamed(logic.guard, renaming))
			f.isVerified = true
			f.inputs, f.outputs = a.abstracted(exec.inputs), a.abstracted(exec.outputs)
		})
		if n > 0 && !r.skipProofs && a.family == a.name { // a congruent one has the same functions as another
			if err := r.proveExport(tr, a, e, logic, exec); err != nil {
				return err
			}
		}
	}
	r.addStobj(inner.scope, a.stobj)
	return nil
}

func (tr translator) readAbstraction(event lisp.Form) (a abstraction) {
	name := event.Items[1]
	settings := optionMap(event.Items[2:],
		":foundation", ":concrete", ":recognizer", ":creator", ":corr-fn", ":exports",
		":protect-default", ":congruent-to", ":non-executable")
	recognizer := givenOr(settings[":recognizer"], tr.affixed(name, "", "P"))
	a.exports = []export{tr.readExport(recognizer, tr.affixed(name, "", "$AP"))}
	creator := givenOr(settings[":creator"], tr.affixed(name, "CREATE-", ""))
	shape := []lisp.Form{a.exports[0].logic}
	for _, form := range append([]lisp.Form{creator}, items(givenOr(settings[":exports"], listForm(event.Line)))...) {
		e := tr.readExport(form, lisp.Form{})
		a.exports, shape = append(a.exports, e), append(shape, e.logic, e.exec)
	}
	concrete := givenOr(settings[":foundation"], givenOr(settings[":concrete"], tr.affixed(name, "", "$C")))
	if tr.stobjs.Get(concrete.Name()) == nil {
		refuse(concrete, "%s is not a single-threaded object", describe(concrete))
	}
	a.name, a.foundation = name.Name(), concrete.Name()
	a.correspondence = givenOr(settings[":corr-fn"], tr.affixed(name, "", "$CORR"))
	a.stobj = tr.newStobj(event, a.exports[0].name, a.exports[1].name, settings[":congruent-to"], shape)
	return a
}

// formals returns the formals of an export, given its :exec function.
func (a abstraction) formals(exec *functionInfo) []*term.Term {
	return term.Substitution{{Old: term.Var(a.foundation), New: term.Var(a.name)}}.ApplyAll(exec.fn.Formals)
}

// abstracted returns the inputs or outputs of an export, given those of its :exec function.
func (a abstraction) abstracted(names []string) []string {
	names = slices.Clone(names)
	if i := slices.Index(names, a.foundation); i >= 0 {
		names[i] = a.name
	}
	return names
}

func (tr translator) verifiedCallee(name lisp.Form) *functionInfo {
	if name.Name() == "" {
		refuse(name, "%s cannot be a function", describe(name))
	}
	f := tr.callee(name, tr.dealias(name.Name()))
	if !f.isVerified {
		refuse(name, "%s has no verified guard", f.fn.Name)
	}
	return f
}

// proveExport proves what lets ACL2 run the :exec function of an export in place of the :logic one: the two correspond,
// the abstract recognizer is preserved, and the :exec function's guard holds. The book states those as theorems.
func (r *runner) proveExport(tr translator, a abstraction, e export, logic, exec *functionInfo) error {
	call := func(name lisp.Form, args ...*term.Term) *term.Term {
		var leaves []*expr
		for _, arg := range args {
			leaves = append(leaves, leaf(name, arg))
		}
		return tr.logical(tr.apply(name, tr.dealias(name.Name()), leaves...))
	}
	concrete, abstract, args := term.Var(a.foundation), term.Var(a.name), a.formals(exec)
	guard, corresponds, isRecognized := term.T, term.T, term.T // the creator has no hypotheses
	if len(args) > 0 {
		guard = term.Pairs(logic.fn.Formals, args).Apply(logic.guard)
		corresponds, isRecognized = call(a.correspondence, concrete, abstract), call(a.exports[0].logic, abstract)
	}
	var agreements, preserved, typed []*term.Term
	for i := range exec.values {
		x, y := call(e.exec, exec.fn.Formals...), call(e.logic, args...)
		if mvNth, n := symbol("mv-nth", e.name), term.Int(int64(i)); exec.values > 1 {
			x, y = call(mvNth, n, x), call(mvNth, n, y)
		}
		if agreements = append(agreements, term.Equal.Of(x, y)); nameAt(exec.outputs, i) == a.foundation {
			agreements[i], preserved = call(a.correspondence, x, y), append(preserved, call(a.exports[0].logic, y))
		}
	}
	for i, input := range exec.inputs {
		if object := r.stobjs.Get(input); object != nil {
			typed = append(typed, call(object.recognizer, exec.fn.Formals[i]))
		}
	}
	execGuard := slices.DeleteFunc(appendFacts(nil, exec.guard, true), term.Set(typed).Has)
	for _, c := range []struct {
		name       lisp.Form
		hypothesis *term.Term
		claims     []*term.Term
		isOptional bool
	}{
		{e.correspondence, corresponds, agreements, false},
		{e.preserved, isRecognized, preserved, false},
		{e.guardTheorem, corresponds, execGuard, true},
	} {
		var hints prover.Hints
		if t := r.theorems.Get(c.name.Name()); t != nil {
			hints.By = t.formula
		}
		if len(c.claims) == 0 {
			continue
		} else if hints.By == nil && !c.isOptional {
			r.checkPart(func() { refuse(e.name, "%s needs the theorem %s", e.name.Name(), describe(c.name)) })
			continue
		}
		claim := term.Implies(term.And(c.hypothesis, guard), term.And(c.claims...))
		why := fmt.Sprintf("%s needs a theorem %s from which this follows", e.name.Name(), describe(c.name))
		if err := r.proveOrFail(tr.ctx, claim, hints, e.name.Line, why); err != nil {
			return err
		}
	}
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
		option(":guard-thm", "{GUARD-THM}"),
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
