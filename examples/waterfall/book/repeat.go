package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A defun that repeats an earlier one is redundant. It defines nothing, but may still ask for its guard to be verified.

// repeated returns the functions whose definitions c repeats. If c repeats none, it checks that the names of c are
// new, and returns nil.
func (r *runner) repeated(tr translator, c clique) (old clique) {
	tr.allowsProgram = true
	for _, f := range c {
		if known := r.functions.Get(f.fn.Name); known != nil && known.source != nil && tr.repeats(f, known) {
			old = append(old, known)
		}
	}
	if len(old) == len(c) {
		return old
	}
	for _, f := range c {
		r.checkNewDefinition(f.source.event, f.fn.Name)
	}
	return nil
}

// repeats reports whether the defun of f has the same formals and body as that of old.
func (tr translator) repeats(f, old *functionInfo) (same bool) {
	tr.bound = f.fn.Formals
	if old.source.body == nil && quoted(f.source.event).Cdr().Equal(quoted(old.source.event).Cdr()) {
		return true
	}
	refusal := catchRefusal(func() {
		body := old.source.body
		if body == nil {
			body = tr.binding(old.source.event, old.fn.Formals...).expr(old.source.bodyForm())
		}
		same = tr.sameMeaning(f, old, tr.term(f.source.bodyForm()), tr.logical(body))
	})
	return refusal == nil && same
}

// sameMeaning reports whether t, a part of the definition of f, repeats the part u of the definition of old. A book
// may repeat ACL2's text for a built-in function, which differs from the prelude's in ways that do not matter.
func (s *scope) sameMeaning(f, old *functionInfo, t, u *term.Term) bool {
	if !s.isBuiltIn(old.fn) {
		return slices.EqualFunc(f.fn.Formals, old.fn.Formals, (*term.Term).Equal) && sameText(t, u)
	}
	return len(f.fn.Formals) == len(old.fn.Formals) &&
		sameText(withoutNots(term.Pairs(f.fn.Formals, old.fn.Formals).Apply(t)), withoutNots(u))
}

// withoutNots returns a term that is equal to t, and has no calls of not.
func withoutNots(t *term.Term) *term.Term {
	switch {
	case t.Fn == nil:
		return t
	case t.Fn == term.Not:
		return term.Equal.Of(withoutNots(t.Args[0]), term.Nil)
	case t.Fn == term.If && t.Args[0].Fn == term.Not:
		return withoutNots(term.If.Of(t.Args[0].Args[0], t.Args[2], t.Args[1]))
	}
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = withoutNots(arg)
	}
	return t.With(args...)
}

// runsAlike reports whether the verification of the guard of old covers f, whose body has the same logical meaning.
func (tr translator) runsAlike(event lisp.Form, f, old *functionInfo) bool {
	if quoted(f.source.bodyForm()).Equal(quoted(old.source.bodyForm())) {
		return true
	}
	repetition := *old
	repetition.source = new(*old.source)
	repetition.source.body = tr.expr(f.source.bodyForm())
	o := &obligations{event: event, clique: old.source.clique}
	return o.add(tr, old).Equal(o.add(tr, &repetition))
}

// checkRepetition checks the guards and measures of c, whose bodies repeat those of old.
func (r *runner) checkRepetition(tr translator, event lisp.Form, c, old clique, rep *Report) error {
	if c[0].isProgram {
		return nil
	}
	hasNewMeasure, outer := false, tr
	outer.clique = nil
	for i, f := range c {
		s := f.source
		outer.bound = f.fn.Formals
		guard, _ := outer.guardOf(s.event, s.xargs)
		t, isLenient := outer.logical(guard), r.skipProofs || s.guards == nil || !r.isFromBook(f.fn.Name)
		if (t != term.T || !isLenient) && !r.sameMeaning(f, old[i], t, old[i].guard) {
			refuse(event, "%s is already defined, with another guard", f.fn.Name)
		}
		if !isLenient && old[i].isVerified && !outer.runsAlike(event, f, old[i]) {
			refuse(event, "%s is already defined, with other calls to guard", f.fn.Name)
		}
		if isGiven(s.measure) && s.measure.Head() != ":?" {
			known := old[i].source.measureTerm
			hasNewMeasure = hasNewMeasure || known == nil || !known.Equal(outer.term(s.measure))
		}
		if !old[i].isInline && !old[i].isProgram {
			r.checkExport(event, old[i].fn, r.axiomOf(f.fn.Name))
		}
	}
	if !hasNewMeasure || r.skipProofs {
		return nil
	}
	r.translateClique(tr, c)
	_, err := r.proveTermination(tr, event, c, rep)
	return err
}
