package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// The updaters of a stobj preserve its recognizer whenever their guards hold, and so does any function that returns
// what they return. As in ACL2, guard verification therefore need not prove the recognizer of such a value.

// A stobjFlow finds which values in the body of one function are stobjs. A stobj is identified by the name of its
// recognizer.
type stobjFlow struct {
	*scope
	of     *functionInfo
	clique clique // the functions whose outputs are being inferred
}

const (
	onlyValue = -1  // the position of the value of a term that has one
	anyStobj  = " " // an output that is not yet known, since it comes from a recursive call
)

// recognizerOf returns the stobj that the value of t at a position is, or "".
func (s stobjFlow) recognizerOf(t *term.Term, position int) string {
	switch {
	case t.Fn == nil:
		isDeclared := func(name lisp.Form) bool { return name.Atom == t.Value }
		if i := slices.IndexFunc(s.of.source.stobjs, isDeclared); i >= 0 && t.IsVar() && position == onlyValue {
			if object := s.stobjs.Get(s.of.source.stobjs[i].Name()); object != nil {
				return object.recognizer.Name()
			}
		}
		return ""
	case t.Fn == term.If:
		return commonStobj(s.recognizerOf(t.Args[1], position), s.recognizerOf(t.Args[2], position))
	case t.Fn == term.Cons && position == 0:
		return s.recognizerOf(t.Args[0], onlyValue)
	case t.Fn == term.Cons && position > 0:
		return s.recognizerOf(t.Args[1], position-1)
	case t.Fn.Name == "mv-nth" && position == onlyValue && t.Args[0].IsConst():
		if n, isSmall := t.Args[0].Value.Small(); isSmall && n >= 0 {
			return s.recognizerOf(t.Args[1], int(n))
		}
	}
	f := s.functions.Get(t.Fn.Name)
	if i := slices.IndexFunc(s.clique, func(f *functionInfo) bool { return f.fn == t.Fn }); i >= 0 {
		f = s.clique[i]
	}
	if f == nil || max(position, 0) >= len(f.outputs) || (f.values == 1) != (position == onlyValue) {
		return ""
	}
	return f.outputs[max(position, 0)]
}

func commonStobj(a, b string) string {
	switch {
	case a == anyStobj || a == b:
		return b
	case b == anyStobj:
		return a
	}
	return ""
}

// inferOutputs finds which values of the functions of c are stobjs.
func (s *scope) inferOutputs(c clique) {
	if !slices.ContainsFunc(c, func(f *functionInfo) bool { return f.source.stobjs != nil }) {
		return
	}
	for _, f := range c {
		f.outputs = slices.Repeat([]string{anyStobj}, f.values)
	}
	for changed := true; changed; {
		changed = false
		for _, f := range c {
			for i, old := range f.outputs {
				position := i
				if f.values == 1 {
					position = onlyValue
				}
				f.outputs[i] = commonStobj(old, stobjFlow{s, f, c}.recognizerOf(f.fn.Body, position))
				changed = changed || f.outputs[i] != old
			}
		}
	}
}

// setOutputs records which values of a function of a stobj are stobjs.
func (s *scope) setOutputs(name string, outputs ...string) {
	f := *s.functionNamed(name)
	f.outputs = outputs
	s.declare(&f)
}
