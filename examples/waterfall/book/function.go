package book

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() {
	for _, name := range defunHeads {
		handlers[name] = func(r *runner, ctx context.Context, event lisp.Form, rep *Report) error {
			return r.define(ctx, event, []lisp.Form{event}, rep)
		}
	}
	handlers["mutual-recursion"], handlers["defuns"] = (*runner).mutualRecursion, (*runner).mutualRecursion
}

var defunHeads = []string{"defun", "defund", "defun-nx", "defund-nx"}

// A source is the defun of a function, and its translation.
type source struct {
	xargs
	event              lisp.Form
	clique             []string   // the functions that were defined with it, and itself
	guard, types, body *expr      // nil if the function is translated later
	measureTerm        *term.Term // nil unless the measure is given
	termination        *term.Term // what admitted it, even if that holds only for the witnesses of an encapsulate
	defaults           defaults   // those under which it was defined
}

func (s *source) isExecutable() bool {
	return !strings.HasSuffix(s.event.Head(), "-nx") && s.nonExecutable.Name() != "t"
}

func (s *source) bodyForm() lisp.Form { return s.event.Items[len(s.event.Items)-1] }

// A clique is the functions that one event defines. They may call each other.
type clique []*functionInfo

// option returns an option that holds for the whole clique if any member gives it.
func (c clique) option(name string, of func(*source) lisp.Form) (option lisp.Form) {
	for _, f := range c {
		if value := of(f.source); isGiven(value) {
			setOnce(&option, lisp.FormOf(lisp.Symbol(name), value.Line), value)
		}
	}
	return option
}

// hints returns the lists of hints that the members give, joined into one.
func (c clique) hints(at lisp.Form, of func(*source) lisp.Form) lisp.Form {
	all := lisp.FormOf(lisp.Nil, at.Line)
	for _, f := range c {
		if hints := of(f.source); isGiven(hints) && len(items(hints)) > 0 {
			all = listForm(hints.Line, append(all.Items, hints.Items...)...)
		}
	}
	return all
}

func (c clique) guardHints(at lisp.Form) lisp.Form {
	return c.hints(at, func(s *source) lisp.Form { return s.guardHints })
}

func (r *runner) mutualRecursion(ctx context.Context, event lisp.Form, rep *Report) error {
	defuns := slices.Clone(arguments(event, 1, maxVariables))
	tr := r.translator(ctx)
	for i, form := range defuns {
		if event.Head() == "defuns" {
			form = withHead("defun", form, items(form)...)
		}
		form, _ = tr.expandMacro(form)
		if defuns[i] = form; !slices.Contains(defunHeads, form.Head()) {
			refuse(form, "a mutual-recursion takes only defuns")
		}
	}
	return r.define(ctx, event, defuns, rep)
}

// withHead returns the list (head args...), at the line of at.
func withHead(head string, at lisp.Form, args ...lisp.Form) lisp.Form {
	first := lisp.FormOf(lisp.Symbol(head), at.Line)
	return listForm(at.Line, append([]lisp.Form{first}, args...)...)
}

// define processes the defuns of one clique.
func (r *runner) define(ctx context.Context, event lisp.Form, defuns []lisp.Form, rep *Report) error {
	return r.defineClique(ctx, event, r.headers(defuns), rep)
}

// headers returns the functions that defuns declare, as yet without their bodies.
func (r *runner) headers(defuns []lisp.Form) (c clique) {
	var names []string
	for _, defun := range defuns {
		args := arguments(defun, 3, many)
		fn := r.newFunction(args[0], items(args[1]))
		if slices.Contains(names, fn.Name) {
			refuse(defun, "%s is defined twice", fn.Name)
		}
		names, r.refused = append(names, fn.Name), r.refused.With(fn.Name, true) // ignored once it has been admitted
		s := &source{xargs: r.readXargs(args[2 : len(args)-1]), event: defun, defaults: r.defaults}
		c = append(c, &functionInfo{fn: fn, executable: fn, source: s, isVerified: r.inPrelude})
	}
	mode := c.option(":mode", func(s *source) lisp.Form { return s.mode }).Name()
	for _, f := range c {
		f.source.clique = names
		f.isProgram = mode == ":program" || mode == "" && r.defaults.isProgram && f.source.isExecutable()
	}
	if slices.ContainsFunc(c, func(f *functionInfo) bool { return f.isProgram != c[0].isProgram }) {
		refuse(defuns[0], "these functions are not all in the same mode")
	}
	return c
}

func (r *runner) defineClique(ctx context.Context, event lisp.Form, c clique, rep *Report) error {
	tr := r.translator(ctx)
	tr.allowsProgram, tr.runsRaw = c[0].isProgram, c[0].isProgram
	old := r.repeated(tr, c)
	if old == nil && c[0].isProgram && r.translatesLater() && c[0].source.isExecutable() {
		r.declareLater(c)
		return nil
	}
	tr.clique = c
	if old == nil || old[0].isProgram && !c[0].isProgram {
		r.translateClique(tr, c)
		if err := r.admit(tr, event, c, rep); err != nil {
			return err
		}
	} else if err := r.checkRepetition(tr, event, c, old, rep); err != nil {
		return err
	}
	if c[0].isProgram {
		if c.option(":verify-guards", func(s *source) lisp.Form { return s.verifyGuards }).Name() == "t" && !r.skipProofs {
			refuse(event, "%s is in program mode, so its guard cannot be verified", c[0].fn.Name)
		}
		return nil
	}
	defer r.disableDefunds(c) // only after their guards have been verified
	if err := r.provePrescriptions(ctx, c); err != nil {
		return err
	}
	if !r.wantsVerification(c) {
		return nil
	}
	return r.verifyGuards(ctx, event, c[0].fn.Name, c.guardHints(event), rep)
}

// provePrescriptions proves what the functions of c, which have been admitted, declare of the types of their values.
func (r *runner) provePrescriptions(ctx context.Context, c clique) error {
	for _, f := range c {
		claim := f.source.typePrescription
		if r.skipProofs || !isGiven(claim) || claim.Name() == "nil" {
			continue
		}
		formula := r.translator(ctx).withFreeVariables().term(claim)
		why := "the :type-prescription of " + f.fn.Name + " is not proved"
		if err := r.proveOrFail(ctx, formula, prover.Hints{}, claim.Line, why); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) wantsVerification(c clique) bool {
	if option := c.option(":verify-guards", func(s *source) lisp.Form { return s.verifyGuards }); isGiven(option) {
		return option.Name() == "t"
	}
	declaresGuard := func(f *functionInfo) bool { return f.source.guards != nil || f.source.stobjs != nil }
	return r.defaults.eagerness == verifyAll ||
		r.defaults.eagerness == verifyDeclared && slices.ContainsFunc(c, declaresGuard)
}

func (r *runner) disableDefunds(c clique) {
	var runes []prover.Rune
	for _, f := range c {
		if strings.HasPrefix(f.source.event.Head(), "defund") {
			runes = append(runes, prover.Rune{Class: prover.ClassDefinition, Name: f.fn.Name},
				prover.Rune{Class: prover.ClassInduction, Name: f.fn.Name})
		}
		if strings.HasSuffix(f.source.event.Head(), "-nx") {
			runes = append(runes, prover.Rune{Class: prover.ClassExecutable, Name: f.fn.Name})
		}
	}
	if runes != nil {
		r.disableRunes(runes...)
	}
}

func (s *scope) disableRunes(runes ...prover.Rune) {
	s.world = s.world.WithTheory(s.world.Theory().Minus(prover.TheoryOf(runes...)))
}

// translateClique translates the bodies, guards and measures of c, which must be tr.clique.
func (r *runner) translateClique(tr translator, c clique) {
	for _, f := range c {
		s := f.source
		tr.bound = f.fn.Formals
		s.body = tr.expr(s.bodyForm())
		s.guard, s.types = tr.guardOf(s.event, s.xargs)
		f.guard = tr.logical(s.guard)
		if isGiven(s.measure) && s.measure.Name() != "nil" && !f.isProgram {
			measure := s.measure
			if measure.Head() == ":?" && (r.isIncluded || r.firstPass != nil) {
				measure = withHead("list", measure, measure.Items[1:]...)
			}
			before := tr
			before.clique = nil // a function cannot be its own measure
			s.measureTerm = before.term(measure)
		}
		if !s.isExecutable() {
			f.values = 1
		}
	}
	tr.countValuesOf(c)
	tr.threadStobjs(r.skipProofs)
	signals := func(f *functionInfo) bool { return !f.source.isExecutable() || f.source.body.marks&maySignal != 0 }
	if slices.ContainsFunc(c, signals) {
		for _, f := range c {
			if f.maySignal = true; !f.isProgram {
				f.executable = new(*f.fn)
			}
		}
	}
}

// countValuesOf finds how many values each function of c returns, and checks each use of them.
func (tr translator) countValuesOf(c clique) {
	for progress := true; progress; {
		progress = false
		for _, f := range c {
			if f.values == anyCount {
				f.values = tr.countValues(f.source.body)
				progress = progress || f.values != anyCount
			}
		}
	}
	for _, f := range c {
		if !f.isProgram { // otherwise it may end in a call of a function that has not been translated
			f.values = cmp.Or(f.values, 1)
		}
	}
	for _, f := range c {
		if f.source.isExecutable() && f.source.body.marks&mayRecur != 0 {
			tr.wantValues(f.values, f.source.body)
		}
	}
}

// definedFunction returns the function that name or its alias names.
func (r *runner) definedFunction(ctx context.Context, name lisp.Form) *functionInfo {
	if name.Name() == "" {
		refuse(name, "%s cannot be a function", describe(name))
	}
	tr := r.translator(ctx)
	tr.allowsProgram = true
	return tr.callee(name, r.dealias(name.Name()))
}

// inlineFunction processes a defabbrev of the prelude. It defines a function whose calls are always written out.
func (r *runner) inlineFunction(ctx context.Context, event lisp.Form) {
	c, tr := r.headers([]lisp.Form{event}), r.translator(ctx)
	f := c[0]
	r.checkNewName(event, f.fn.Name)
	r.translateClique(tr, c)
	f.isInline = true
	if f.fn.Define(tr.logical(f.source.body)); f.maySignal {
		f.executable.Define(tr.executable(f.source.body))
	}
	r.declare(f)
}
