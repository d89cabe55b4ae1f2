package book

import (
	"context"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() {
	handlers["defthm"], handlers["defthmd"], handlers["thm"] = (*runner).theorem, (*runner).theorem, (*runner).theorem
}

// A theorem is the content of a defthm, defthmd or thm.
type theorem struct {
	formula         *term.Term
	classes         []ruleClass
	hasOtherClasses bool      // its :rule-classes are not just :rewrite
	written         lisp.Form // the formula as the book has it; not given if no book does
}

// repeats reports whether t states exactly what old states, in which case the two may have the same name.
func (t *theorem) repeats(old *theorem) bool {
	return old != nil && sameText(t.formula, old.formula) &&
		slices.EqualFunc(t.classes, old.classes, func(a, b ruleClass) bool {
			return a.Class == b.Class && sameText(a.Formula, b.Formula)
		})
}

// theoremName returns the name under which an event is reported, or "" if the event is not a theorem.
func (s *scope) theoremName(event lisp.Form) (name string) {
	switch head := event.Head(); {
	case head == "thm":
		return "thm"
	case len(event.Items) < 2:
	case head == "defthm" || head == "defthmd":
		return event.Items[1].Name()
	case relationEvents[head] != nil:
		_ = catchRefusal(func() { name = s.relationTheorem(event).Items[1].Name() })
	}
	return name
}

func (r *runner) theorem(ctx context.Context, event lisp.Form, rep *Report) error {
	name, isNamed := r.theoremName(event), event.Head() != "thm"
	rep.Theorem = name
	args := arguments(event, 1, many)
	if isNamed {
		if args = arguments(event, 2, many)[1:]; !isPlainSymbol(name) {
			refuse(event, "a %s needs a name", event.Head())
		}
	}
	if !isNamed && r.skipProofs || r.wasSkipped() {
		return nil
	}
	defer func() {
		if isNamed && r.theorems.Get(name) == nil { // so that a hint that names it is not a second failure
			r.refused = r.refused.With(name, true)
		}
	}()
	translating := r
	if r.theorems.Get(name) != nil { // it needs no proof, so its hints may name what was local to another book
		translating = new(*r)
		translating.skipProofs = true
	}
	t, h := translating.translateTheorem(r.translator(ctx).withFreeVariables(), name, args[0], args[1:])
	rep.Conjecture = t.formula
	if r.restatesBuiltIn(name, t) {
		t = r.theorems.Get(name)
	}
	if r.firstPass != nil && !t.repeats(r.firstPass.theorems.Get(name)) {
		refuse(event, "without the local events, %s states something else", name)
	}
	if !isNamed || !t.repeats(r.theorems.Get(name)) {
		if isNamed {
			r.checkNewName(event, name)
		}
		var err error
		rep.Outcome, err = r.proveWith(ctx, t.formula, h)
		if rep.Failed = rep.Outcome.Stuck != nil; err != nil || rep.Failed {
			return err
		}
		if err = r.proveCorollaries(ctx, t, rep); err != nil || !isNamed {
			return err
		}
		r.addTheorem(r.translator(ctx), name, t)
	}
	if event.Head() == "defthmd" {
		r.disable(name)
	}
	return nil
}

// restatesBuiltIn reports whether t claims just what the prelude's theorem of that name does. Its rule classes may
// differ, because those of the prelude are not always ACL2's.
func (r *runner) restatesBuiltIn(name string, t *theorem) bool {
	if r.inPrelude {
		return false
	}
	old := r.start.theorems.Get(name)
	return old != nil && old.formula.Equal(t.formula) &&
		!slices.ContainsFunc(t.classes, func(c ruleClass) bool { return !c.Formula.Equal(t.formula) })
}

func (r *runner) translateTheorem(
	tr translator,
	name string,
	formula lisp.Form,
	opts []lisp.Form,
) (t *theorem, h hints) {
	tr.onBadTest = r.reportBadTest
	t = &theorem{formula: tr.term(formula), written: formula}
	rewrite := prover.Rule{Rune: prover.Rune{Class: prover.ClassRewrite, Name: name}, Formula: t.formula}
	t.classes = []ruleClass{{Rule: rewrite, line: formula.Line}}
	for key, value := range options(opts) {
		switch key.Name() {
		case ":hints":
			h = r.hints(tr, value)
		case ":rule-classes":
			t.hasOtherClasses = value.Name() != ":rewrite" && (len(value.Items) != 1 || value.Head() != ":rewrite")
			t.classes = r.ruleClasses(tr, name, value, t.formula)
		case ":instructions":
			r.noteUnused(key, key.Name())
		case ":otf-flg":
		default:
			r.failUnsupported(key, "the option "+key.Name())
		}
	}
	return t, h
}

// reportBadTest fails the book if the test of a syntaxp is ill formed. It prints a note if the test may only use a part
// of ACL2 that the prover lacks.
func (r *runner) reportBadTest(err *lisp.Error) {
	message, isUnsupported := strings.CutPrefix(err.Message, "unsupported: ")
	isWrong := !isUnsupported && !strings.Contains(message, "the guard of the macro")
	if strings.HasSuffix(message, "is not defined") {
		isWrong = !r.isKnown(strings.TrimSuffix(strings.Fields(message)[0], ","))
	}
	if !isWrong {
		err.Message = "note: the rule is not used, because of its test: " + err.Message
	}
	if !r.skipProofs {
		r.report(Report{Line: err.Line, Failed: isWrong, Message: err.Message})
	}
}

// proveCorollaries proves the corollaries of t, given t itself.
func (r *runner) proveCorollaries(ctx context.Context, t *theorem, rep *Report) error {
	for _, c := range t.classes {
		if r.skipProofs || c.Formula.Equal(t.formula) {
			continue
		}
		given, claim := *r, term.Implies(t.formula, c.Formula)
		if vars := term.Vars(t.formula); len(term.Vars(claim)) > len(vars) { // it may need an instance of the theorem
			claim = c.Formula
			name := prover.Rune{Class: prover.ClassRewrite, Name: c.Name}
			given.world, _ = r.world.AddRule(prover.Rule{Rune: name, Formula: t.formula})
		}
		proof, err := given.proveWith(ctx, claim, c.hints)
		if err != nil {
			return err
		}
		if proof.Stuck != nil {
			rep.Outcome = proof
			refuse(lisp.Form{Line: c.line}, "its corollary is not proved")
		}
	}
	return nil
}

// addTheorem adds the name and the rules of a theorem that has been proved.
func (r *runner) addTheorem(tr translator, name string, t *theorem) {
	if !r.inPrelude || name[0] != '%' { // the prelude's private lemmas do not reserve their names
		r.theorems = r.theorems.With(name, t)
	}
	r.state(t.formula)
	for _, c := range t.classes {
		r.state(c.Formula)
		r.addRule(tr, c)
		if c.Class == prover.ClassEquivalence && c.Index == 0 {
			r.equivalences = r.equivalences.With(relationOf(c.Formula), name)
		}
	}
}

// relationOf returns the name of the first function in t that is called on two variables, or "".
func relationOf(t *term.Term) (name string) {
	if len(t.Args) == 2 && t.Args[0].IsVar() && t.Args[1].IsVar() {
		return t.Fn.Name
	}
	for i := 0; i < len(t.Args) && name == ""; i++ {
		name = relationOf(t.Args[i])
	}
	return name
}
