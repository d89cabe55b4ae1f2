package book

import (
	"math/big"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// An included book is loaded without its proofs. That is sound only while each of its events means what it did when
// the book was proved, by itself. This file has the checks for the places where it might not.

// A bookSet is an immutable set of included books, each of which has a number from 1.
type bookSet struct{ bits big.Int }

func (s *bookSet) has(book int) bool { return s != nil && s.bits.Bit(book) == 1 }

func setOf(book int) *bookSet {
	s := new(bookSet)
	s.bits.SetBit(&s.bits, book, 1)
	return s
}

func (s *bookSet) union(other *bookSet) *bookSet {
	if s == nil {
		return other
	}
	both := new(bookSet)
	both.bits.Or(&s.bits, &other.bits)
	return both
}

// isForeign reports whether the current book is an included one, and name was defined by a book that it does not
// include. In that book's own world the name meant something else, or nothing, unless the book repeats the definition.
func (s *scope) isForeign(name string) bool {
	if !s.isIncluded {
		return false
	}
	origin, ok := s.origins.Lookup(name)
	return ok && !s.visibleBooks.has(origin)
}

// checkNotHidden refuses an included book's use of a name, if the definition in the scope may hide the one that the
// book means. The included theorems would be taken to be about the wrong definition.
func (tr translator) checkNotHidden(at lisp.Form, name string) {
	switch {
	case !tr.isForeign(name):
	case acl2Functions()[name] || internalNames()[name]:
		refuse(at, "this means ACL2's own %s, which the including book has defined again", name)
	case tr.hasGap:
		refuse(at, "this may mean another %s, from an event that could not be loaded", name)
	default: // a make-event may mean a name that is local to its book, so it is expanded in that book's own world
		tr.evaluation.readWorld = true
	}
}

// isTrusted reports whether nothing has checked the current event.
func (r *runner) isTrusted() bool { return r.isIncluded && r.firstPass == nil }

// wasSkipped reports whether a claim at this point of an included book is unchecked, even if the book is certified.
// ACL2 skips theorems and guard verification in program mode.
func (r *runner) wasSkipped() bool { return r.isTrusted() && r.defaults.isProgram }

// limitTrust keeps the later events of the included books from being misread, now that an event has failed.
func (r *runner) limitTrust(event lisp.Form, rep *Report) {
	r.hasGap = r.hasGap || r.isIncluded
	name, isTaken := strings.CutSuffix(rep.Message, " is already defined")
	switch {
	case isTaken && len(r.open) > 1:
		// Later theorems would be taken to be about the other definition. ACL2 accepts only a repetition of a built-in.
		if rep.isGrave = !r.start.isDefined(name) || name[0] == '%'; rep.isGrave && r.isIncluded {
			r.hasClash, rep.Message = true, rep.Message+", so no more is loaded from any included book"
		}
	case r.isTrusted() && !r.defaults.isProgram && !r.inPortcullis() && r.mayChangeMode(event):
		r.defaults.isProgram = true
		rep.Message += "; it may have switched to program mode, so the events after it are loaded in that mode"
	}
}

// mayChangeMode reports whether an event that has failed might have run (program).
func (r *runner) mayChangeMode(event lisp.Form) bool {
	switch head := event.Head(); head {
	case "make-event", "skip-proofs", "progn!":
		return true
	case "table":
		return len(event.Items) > 1 && event.Items[1].Name() == "acl2-defaults-table"
	default: // ACL2's other events leave the mode alone, but a library's macro may do anything
		isBuiltIn := handlers[head] != nil || containers[head] != nil || acl2Names[head] || internalNames()[head]
		return !isBuiltIn || r.isRedefined(head)
	}
}
