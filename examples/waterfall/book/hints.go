package book

import (
	"context"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// noteUnused prints a note about advice that the prover does not follow. Advice is an option that only guides
// ACL2's search, so the event can be checked without it.
func (r *runner) noteUnused(f lisp.Form, what string) {
	r.report(Report{Line: f.Line, Message: "note: " + what + " is not used"})
}

// failUnsupported fails the book because a part of an event is unsupported, but lets the event continue.
func (r *runner) failUnsupported(f lisp.Form, what string) {
	r.checkPart(func() { unsupported(f, what) })
}

// hints are the translation of a list of hints.
type hints struct {
	prover.Hints
	conditional []*term.Term // the lemmas in the hints that are theorems only if the obligations are
	obligations []*term.Term
}

// proveWith proves a claim, and what its hints oblige. It returns the outcome of the first proof that fails, or
// else that of the claim.
func (r *runner) proveWith(ctx context.Context, claim *term.Term, h hints) (prover.Outcome, error) {
	outcome, err := r.prove(ctx, claim, h.Hints)
	if err != nil || outcome.Stuck != nil {
		return outcome, err
	}
	inherited := h.Hints
	inherited.Use, inherited.By, inherited.Induct, inherited.Cases = nil, nil, nil, nil
	inherited.Later = slices.Clone(h.Later)
	for i := range inherited.Later {
		if later := &inherited.Later[i]; h.isConditional(later.By) || slices.ContainsFunc(later.Use, h.isConditional) {
			later.Use, later.By = nil, nil // or an obligation could be proved from the lemma that rests on it
		}
	}
	for _, obligation := range h.obligations {
		if r.discharged.Has(obligation) {
			continue
		}
		if o, err := r.prove(ctx, obligation, inherited); err != nil || o.Stuck != nil {
			return o, err
		}
		r.discharged = append(slices.Clip(r.discharged), obligation)
	}
	return outcome, nil
}

func (h hints) isConditional(lemma *term.Term) bool { return slices.Contains(h.conditional, lemma) }

// hints translates a list of hints. A wrong hint fails the book, but the proof goes ahead without it.
func (r *runner) hints(tr translator, list lisp.Form) hints {
	if r.skipProofs {
		return hints{}
	}
	h := hintTranslator{runner: r, tr: tr}
	hasGoal := false
	for _, hint := range items(list) {
		switch {
		case hint.Kind == lisp.String:
			r.checkPart(func() { refuse(hint, `each hint needs parentheses of its own, as in (("Goal" ...))`) })
			return h.result
		case hint.Kind != lisp.List || hint.Items[0].Kind != lisp.String:
			h.computed(hint)
		case strings.EqualFold(hint.Items[0].Atom.Text(), "goal") && !hasGoal:
			goal := h.settings(hint.Items[1:])
			goal.Later, hasGoal = h.result.Later, true
			h.result.Hints = goal
		default:
			h.addLater(hint.Items[1:])
		}
	}
	return h.result
}

// A hintTranslator translates the hints of one proof.
type hintTranslator struct {
	*runner
	tr     translator
	result hints
}

func (h *hintTranslator) addLater(settings []lisp.Form) {
	later := h.settings(settings)
	h.result.Later = append(h.result.Later, later)
}

// computed translates a computed hint. It does not run the hint, but takes each quoted list of settings in it as a
// hint for subgoals. So it follows the usual (and stable-under-simplificationp '(:in-theory ...)).
func (h *hintTranslator) computed(hint lisp.Form) {
	quiet, n := *h.runner, len(h.result.Later)
	quiet.report = func(Report) {} // a quoted list need not be a hint
	inner := hintTranslator{&quiet, h.tr, h.result}
	quiet.checkPart(func() {
		if expansion, ok := h.tr.expandMacro(hint); ok && hint.Head() != "and" {
			hint = expansion
		}
	})
	inner.addQuoted(hint)
	if h.result = inner.result; len(h.result.Later) == n {
		h.noteUnused(hint, "a computed hint")
	}
}

func (h *hintTranslator) addQuoted(f lisp.Form) {
	if f.Head() == "quote" && len(f.Items) == 2 && strings.HasPrefix(f.Items[1].Head(), ":") {
		h.checkPart(func() { h.addLater(f.Items[1].Items) })
	}
	for _, item := range f.Items {
		h.addQuoted(item)
	}
}

// settings translates the keywords and values of one hint.
func (h *hintTranslator) settings(forms []lisp.Form) (to prover.Hints) {
	for key, value := range options(forms) {
		h.checkPart(func() { h.setting(&to, key, value) })
	}
	return to
}

func (h *hintTranslator) setting(to *prover.Hints, key, value lisp.Form) {
	switch isNil := value.Name() == "nil"; key.Name() {
	case ":use":
		lemmas := []lisp.Form{value}
		if isNil || value.Kind == lisp.List && !strings.HasPrefix(value.Head(), ":") {
			lemmas = value.Items
		}
		for _, f := range lemmas {
			if lemma := h.use(f); lemma != nil {
				to.Use = append(to.Use, lemma)
			}
		}
	case ":by":
		to.By = h.use(value)
	case ":in-theory":
		if theory, ok := h.theory(h.tr, value); ok {
			to.Theory = &theory
		}
	case ":induct":
		if !isNil {
			to.Induct = h.tr.term(value)
		}
	case ":expand":
		to.Expand = h.expansions(value)
	case ":cases":
		to.Cases = h.tr.terms(items(value))
	case ":do-not":
		if isPlainSymbol(value.Name()) && !isConstantName(value.Name()) { // one step may be named without a list
			value = template(value.Line, "'($1)", value)
		}
		for _, step := range h.tr.evaluate(value).Elements() {
			if step.IsSymbol() {
				to.DoNot = append(to.DoNot, strings.ToLower(step.SymbolName()))
			}
		}
	case ":do-not-induct":
		to.DoNotInduct = !isNil
	case ":nonlinearp":
		to.Nonlinear = !isNil
	case ":hands-off":
		for _, name := range oneOrMore(value) {
			if f := h.world.Function(h.dealias(name.Name())); f != nil {
				to.HandsOff = append(to.HandsOff, f)
			}
		}
	case ":restrict":
		for _, restriction := range items(value) {
			to.Restrict = append(to.Restrict, h.restriction(restriction))
		}
	case ":or":
		for _, alternative := range items(value) {
			h.addLater(items(alternative))
		}
	case ":no-thanks", ":no-op", ":computed-hint-replacement":
	case ":backchain-limit-rw", ":backtrack", ":bdd", ":case-split-limitations", ":clause-processor", ":instructions",
		":reorder", ":rw-cache-state":
		h.noteUnused(key, "the hint "+key.Name())
	default:
		unsupported(key, "the hint "+key.Name())
	}
}

// use returns the formula of a lemma instance, or nil if it cannot be had. It records the instance's obligations.
func (h *hintTranslator) use(f lisp.Form) (formula *term.Term) {
	h.checkPart(func() {
		l, ok := h.lemma(h.tr, f)
		if !ok {
			return
		}
		if formula = l.formula; len(l.obligations) > 0 {
			h.result.obligations = append(h.result.obligations, l.obligations...)
			h.result.conditional = append(h.result.conditional, formula)
		}
	})
	return formula
}

// oneOrMore returns the items of a list, or else the form alone.
func oneOrMore(f lisp.Form) []lisp.Form {
	if f.Kind == lisp.List || f.Name() == "nil" {
		return f.Items
	}
	return []lisp.Form{f}
}

// expansions translates the value of :expand, which is one call or a list of them.
func (h *hintTranslator) expansions(value lisp.Form) (all []prover.Expansion) {
	forms := oneOrMore(value)
	if head := value.Head(); head != "" && head != ":lambdas" || len(forms) > 0 && forms[0].Head() == "lambda" {
		forms = []lisp.Form{value}
	}
	for _, f := range forms {
		var e prover.Expansion
		for f.Head() == ":free" || f.Head() == ":with" {
			args := arguments(f, 2, 2)
			if f.Head() == ":free" {
				for _, name := range items(args[0]) {
					e.Free = append(e.Free, variable(name))
				}
			} else {
				e.With = h.ruleName(args[0])
			}
			f = args[1]
		}
		if e.Call = h.tr.term(f); e.Call.Fn != nil && e.Call.Fn != term.If {
			all = append(all, e)
		}
	}
	return all
}

// ruleName returns the name in a form that is a name or a rune.
func (h *hintTranslator) ruleName(f lisp.Form) string {
	_, name, _ := parseRune(f)
	h.checkKnown(name)
	return h.dealias(name.Name())
}

func (h *hintTranslator) restriction(f lisp.Form) prover.Restriction {
	if len(items(f)) == 0 {
		refuse(f, "a restriction needs the name of a rule")
	}
	r := prover.Restriction{Name: h.ruleName(f.Items[0])}
	for _, bindings := range f.Items[1:] {
		r.Instances = append(r.Instances, h.tr.substitution(items(bindings)))
	}
	return r
}
