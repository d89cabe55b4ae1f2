package book

import (
	_ "embed"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

var (
	//go:embed reserved/acl2.txt
	acl2Text string
	//go:embed reserved/lisp.txt
	lispText string

	acl2Names, lispNames = nameSet(acl2Text), nameSet(lispText)
)

func nameSet(text string) map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, ";")
		for name := range strings.FieldsSeq(line) {
			names[name] = true
		}
	}
	return names
}

// isDefined reports whether name has a meaning in s. Functions, macros, constants and theorems
// share one name space.
func (s *scope) isDefined(name string) bool {
	return s.world.Function(name) != nil || s.functions.Get(name) != nil || specialForms[name] != nil ||
		s.macros.Get(name) != nil || isCarsAndCdrs(name) && len(name) <= longestBuiltInCxr ||
		s.stobjs.Get(name) != nil || s.constants.Get(name) != nil || s.theorems.Get(name) != nil || s.labels.Get(name)
}

// isPredefined reports whether name is that of a built-in function.
func (s *scope) isPredefined(name string) bool {
	f := s.functionNamed(name)
	return f != nil && (f.isInline || s.isBuiltIn(f.fn))
}

// checkNewName refuses an event that would give a second meaning to a name.
func (s *scope) checkNewName(event lisp.Form, name string) {
	switch {
	case s.isDefined(name):
		refuse(event, "%s is already defined", name)
	case s.skipped.Get(name) != 0:
		refuse(event, "%s is already defined, by the unsupported event at line %d", name, s.skipped.Get(name))
	case acl2Names[name] && !s.inPrelude:
		refuse(event, "%s is already defined in ACL2", name)
	}
}

// checkNewDefinition is like checkNewName, for a function or a constant. Their names also must not be defined in
// Common Lisp.
func (s *scope) checkNewDefinition(event lisp.Form, name string) {
	if s.checkNewName(event, name); lispNames[name] {
		refuse(event, "%s is already defined in Common Lisp", name)
	} else if !s.inPrelude {
		s.origins = s.origins.With(name, s.currentBook)
	}
}

// reserveNames prevents later events from defining the names that a skipped event defines.
func (s *scope) reserveNames(event lisp.Form) {
	switch head := event.Head(); {
	case head == "encapsulate" || head == "progn" || head == "mutual-recursion" || head == "skip-proofs":
		for _, inner := range event.Items[1:] {
			s.reserveNames(inner)
		}
	case strings.HasPrefix(head, "def") && len(event.Items) > 1:
		s.skipped = s.skipped.With(event.Items[1].Name(), event.Line)
	}
}

// isPlainSymbol reports whether name is a symbol that does not evaluate to itself, as t, nil and keywords do.
func isPlainSymbol(name string) bool {
	return name != "" && name != "t" && name != "nil" && name[0] != ':'
}
