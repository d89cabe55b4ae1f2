package book

import (
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// This file translates the forms that bring a stobj into scope.

// withLocalStobj translates (with-local-stobj name body), in which name is bound to a new object.
func (tr translator) withLocalStobj(f lisp.Form) *expr {
	args := arguments(f, 2, 3)
	object := tr.stobjs.Get(args[0].Name())
	if object == nil || args[1].Head() != "mv-let" {
		refuse(f, "with-local-stobj takes a single-threaded object and an mv-let")
	}
	binding := withHead(args[0].Name(), f, withHead(object.creator.Name(), f))
	return tr.opening(f, []lisp.Form{binding}, args[1])
}

// opening translates a let that brings stobjs into scope.
func (tr translator) opening(at lisp.Form, bindings []lisp.Form, body lisp.Form) *expr {
	e := tr.let(withHead("let", at, listForm(at.Line, bindings...), body))
	e.opensStobjs = true
	return e
}

// stobjLet translates (stobj-let bindings outputs producer consumer). Each binding names an object that is a field of
// another. The producer computes the outputs, and those that are such objects are put back before the consumer runs.
func (tr translator) stobjLet(f lisp.Form) *expr {
	args := arguments(f, 4, 4)
	outputs := items(args[1])
	var bindings, updates []lisp.Form
	for _, binding := range items(args[0]) {
		n := len(items(binding))
		if n < 2 || n > 3 || binding.Items[1].Head() == "" || len(binding.Items[1].Items) < 2 {
			refuse(binding, "a binding needs a variable and a call of an accessor")
		}
		child, access := binding.Items[0], binding.Items[1].Items
		bindings = append(bindings, listForm(binding.Line, binding.Items[:2]...))
		if slices.ContainsFunc(outputs, func(output lisp.Form) bool { return output.Name() == child.Name() }) {
			indices, parent := access[1:len(access)-1], access[len(access)-1]
			update := slices.Concat([]lisp.Form{tr.updater(binding)}, indices, []lisp.Form{child, parent})
			updates = append(updates, listForm(binding.Line, parent, listForm(binding.Line, update...)))
		}
	}
	e := withHead("let*", f, listForm(f.Line, updates...), args[3])
	if len(outputs) == 1 {
		e = withHead("let", f, listForm(f.Line, listForm(f.Line, outputs[0], args[2])), e)
	} else {
		e = withHead("mv-let", f, args[1], args[2], e)
	}
	return tr.opening(f, bindings, e)
}

// updater returns the name of the function that puts back the object of a stobj-let's binding.
func (tr translator) updater(binding lisp.Form) lisp.Form {
	if len(binding.Items) == 3 {
		return binding.Items[2]
	}
	accessor := binding.Items[1].Items[0]
	if stem, isTable := strings.CutSuffix(accessor.Name(), "-get"); isTable && tr.functionNamed(stem+"-put") != nil {
		return symbol(stem+"-put", accessor)
	}
	return tr.affixed(accessor, "UPDATE-", "")
}
