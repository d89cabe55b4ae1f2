package book

import (
	"cmp"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// ACL2 updates a stobj in place, so it requires that no old version can be seen. A definition may therefore use a stobj
// only by its name, and must bind each new version to that name and return it. This file checks those rules.

// anyStobj stands for an input that may be any stobj, or an ordinary value.
const anyStobj = " "

// A threading follows the stobjs through one definition. Its methods describe values by the names of the stobjs that
// they are, with "" for an ordinary one. They return nil if that is not known, as it may not be for a recursive call.
type threading struct {
	translator
	live      []string // the stobjs that are in scope
	droppable []string // those that the current let need not return
	isTrusted bool     // the rules are not checked
}

// threadStobjs finds the inputs and outputs of the functions of tr.clique, whose bodies have been translated.
func (tr translator) threadStobjs(isTrusted bool) {
	var checked clique
	usesAny := false
	for _, f := range tr.clique {
		if f.isExecutable() {
			f.inputs, checked = tr.inputsOf(f), append(checked, f)
			usesAny = usesAny || f.inputs != nil || f.source.body.marks&usesStobj != 0
		}
	}
	if !usesAny {
		return
	}
	of := func(f *functionInfo) threading { return threading{tr, f.inputs, nil, isTrusted} }
	for progress := true; progress; {
		progress = false
		for _, f := range checked {
			if f.outputs == nil {
				f.outputs = of(f).values(f.source.body)
				progress = progress || f.outputs != nil
			}
		}
	}
	for _, f := range checked {
		of(f).ordinary(f.source.guard)
		of(f).values(f.source.body)
	}
	for _, f := range checked {
		f.outputs = ifAnyStobj(f.outputs)
	}
}

func (f *functionInfo) isExecutable() bool { return f.source == nil || f.source.isExecutable() }

func (s *scope) inputsOf(f *functionInfo) []string {
	if f.source.stobjs == nil {
		return nil
	}
	return s.stobjsAmong(f.source.event.Items[2].Items, f.source.stobjs)
}

// stobjsAmong returns the inputs or outputs that forms stand for, if the declared names are stobjs.
func (s *scope) stobjsAmong(forms, declared []lisp.Form) []string {
	names := make([]string, len(forms))
	for i, f := range forms {
		if hasName(declared, f) && s.stobjs.Get(f.Name()) != nil {
			names[i] = f.Name()
		}
	}
	return ifAnyStobj(names)
}

func hasName(forms []lisp.Form, name lisp.Form) bool {
	return slices.ContainsFunc(forms, func(f lisp.Form) bool { return f.Name() == name.Name() })
}

// ifAnyStobj returns names, or nil if they are all ordinary.
func ifAnyStobj(names []string) []string {
	if cmp.Or(names...) == "" {
		return nil
	}
	return names
}

// nameAt returns one of a function's inputs or outputs.
func nameAt(names []string, i int) string {
	if i < len(names) {
		return names[i]
	}
	return ""
}

func (t threading) refuse(e *expr, format string, args ...any) {
	if !t.isTrusted {
		refuse(e.at(), format, args...)
	}
}

// want refuses e, whose value is the stobj got, unless that is the wanted one.
func (t threading) want(e *expr, got, wanted string) {
	describe := func(name string) string {
		if name == "" {
			return "an ordinary value"
		}
		return "the single-threaded object " + name
	}
	if got != wanted {
		t.refuse(e, "%s is used where %s is wanted", describe(got), describe(wanted))
	}
}

func (t threading) ordinary(es ...*expr) {
	for _, e := range es {
		t.want(e, cmp.Or(t.values(e)...), "")
	}
}

// named returns the stobj that e is the name of, or "".
func (t threading) named(e *expr) string {
	if e.kind == leafExpr && e.leaf.IsVar() && slices.Contains(t.live, e.leaf.Value.String()) {
		return e.leaf.Value.String()
	}
	return ""
}

// names returns the stobjs among the arguments of a call or an mv. The other arguments must be ordinary.
func (t threading) names(args []*expr) []string {
	names := make([]string, len(args))
	for i, arg := range args {
		if names[i] = t.named(arg); names[i] == "" {
			t.ordinary(arg)
		} else if slices.Contains(names[:i], names[i]) {
			t.refuse(arg, "the single-threaded object %s is given twice", names[i])
		}
	}
	return names
}

func (t threading) values(e *expr) []string {
	t.spend(e.at(), 1)
	droppable := t.droppable
	t.droppable = nil
	switch e.kind {
	case leafExpr:
		return []string{t.named(e)}
	case callExpr, ecCallExpr:
		return t.call(e)
	case ifExpr:
		t.ordinary(e.args[0])
		return t.either(e.args[1], e.args[2])
	case mbeExpr:
		return t.either(e.args[0], e.args[1])
	case letExpr, mvLetExpr:
		return t.let(e, droppable)
	case mvExpr:
		return t.names(e.args)
	case sequenceExpr, assertExpr:
		t.ordinary(e.args[:len(e.args)-1]...)
		return t.values(e.last())
	case orExpr, errorExpr, mvListExpr:
		t.ordinary(e.args...)
		return []string{""}
	default:
		return nil
	}
}

func (t threading) either(a, b *expr) []string {
	first, second := t.values(a), t.values(b)
	if first == nil {
		return second
	}
	for i, name := range second {
		t.want(b, name, nameAt(first, i))
	}
	return first
}

// call checks the arguments of a call. A stobj may take the place of one to which it is congruent.
func (t threading) call(e *expr) []string {
	f, args := e.fn, t.names(e.args)
	if f.values == anyCount || !f.isExecutable() { // it has not been translated, or is never run
		return nil
	}
	for i, arg := range args {
		if input := nameAt(f.inputs, i); input != anyStobj && t.familyOf(arg) != t.familyOf(input) {
			t.want(e.args[i], arg, input)
		}
	}
	if f.outputs == nil && slices.Contains(t.clique, f) {
		return nil
	}
	outputs := make([]string, f.values)
	for i := range outputs {
		outputs[i] = nameAt(f.outputs, i)
		if k := slices.Index(f.inputs, outputs[i]); k >= 0 && outputs[i] != "" {
			outputs[i] = args[k]
		}
	}
	return outputs
}

func (t threading) let(e *expr, droppable []string) []string {
	if e.opensStobjs {
		return t.opening(e)
	}
	var bound, updated []string
	if e.kind == mvLetExpr {
		bound = t.values(e.args[0])
	}
	for i, v := range *e.vars {
		name, got := t.named(leaf(e.at(), v)), bound[min(i, len(bound)):]
		if e.kind == letExpr {
			if got = t.values(e.args[i]); name != "" && t.named(e.args[i]) == name {
				continue
			} else if name != "" && len(*e.vars) > 1 {
				t.refuse(e, "a let that binds the single-threaded object %s can bind nothing else", name)
			}
		}
		if len(got) > 0 {
			t.want(e, got[0], name)
		}
		updated = append(updated, name)
	}
	outputs := t.values(e.last())
	for _, name := range updated {
		if name != "" && outputs != nil && !slices.Contains(outputs, name) && !slices.Contains(droppable, name) {
			t.refuse(e, "the single-threaded object %s is bound here, so it must be returned", name)
		}
	}
	return outputs
}

// opening checks the let of a with-local-stobj or a stobj-let, which brings stobjs into scope.
func (t threading) opening(e *expr) []string {
	var opened []string
	for i, v := range *e.vars {
		opened = append(opened, v.Value.String())
		if got := cmp.Or(t.values(e.args[i])...); t.familyOf(got) != t.familyOf(opened[i]) {
			t.want(e, got, opened[i])
		}
	}
	t.live, t.droppable = slices.Concat(t.live, opened), opened
	outputs := t.values(e.last())
	for _, name := range opened {
		if slices.Contains(outputs, name) {
			t.refuse(e, "the single-threaded object %s is local here, so it cannot be returned", name)
		}
	}
	return outputs
}

// familyOf returns the first of the stobjs that are congruent to the named one, or "" if that is no stobj.
func (s *scope) familyOf(name string) string {
	if object := s.stobjs.Get(name); object != nil {
		return object.family
	}
	return ""
}
