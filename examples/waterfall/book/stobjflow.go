package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// The updaters of a stobj preserve its recognizer whenever their guards hold, and so does any function that returns
// what they return. As in ACL2, guard verification therefore need not prove the recognizer of such a value.

// A stobjFlow finds which values in the body of one function are stobjs.
type stobjFlow struct {
	*scope
	of *functionInfo
}

// onlyValue is the position of the value of a term that has one.
const onlyValue = -1

// isRecognized reports whether t applies the recognizer of a stobj to that stobj.
func (s stobjFlow) isRecognized(t *term.Term) bool {
	if len(t.Args) != 1 {
		return false
	}
	object := s.stobjs.Get(s.stobjAt(t.Args[0], onlyValue))
	return object != nil && object.recognizer.Name() == t.Fn.Name
}

// stobjAt returns the stobj that the value of t at a position is, or "".
func (s stobjFlow) stobjAt(t *term.Term, position int) string {
	switch {
	case t.Fn == nil:
		if i := slices.IndexFunc(s.of.fn.Formals, t.Equal); i >= 0 && position == onlyValue {
			return nameAt(s.of.inputs, i)
		}
		return ""
	case t.Fn == term.If:
		if name := s.stobjAt(t.Args[1], position); name != "" && name == s.stobjAt(t.Args[2], position) {
			return name
		}
	case t.Fn == term.Cons && position == 0:
		return s.stobjAt(t.Args[0], onlyValue)
	case t.Fn == term.Cons && position > 0:
		return s.stobjAt(t.Args[1], position-1)
	case t.Fn.Name == "mv-nth" && position == onlyValue && t.Args[0].IsConst():
		if n, isSmall := t.Args[0].Value.Small(); isSmall && n >= 0 {
			return s.stobjAt(t.Args[1], int(n))
		}
	}
	f := s.functions.Get(t.Fn.Name)
	if f == nil || (f.values == 1) != (position == onlyValue) {
		return ""
	}
	return nameAt(f.outputs, max(position, 0))
}
