package book

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() {
	handlers["defthm"], handlers["defthmd"], handlers["thm"] = (*runner).theorem, (*runner).theorem, (*runner).theorem
	handlers["defequiv"] = (*runner).equivalence
}

// A theorem is the content of a defthm, defthmd, thm or defequiv.
type theorem struct {
	formula *term.Term
	induct  *term.Term // the hint, or nil
	classes []ruleClass
}

// A ruleClass is one entry of a theorem's :rule-classes, which say what kinds of rule to make from the theorem.
type ruleClass struct {
	line      int
	keyword   string
	corollary *term.Term // the theorem's own formula, unless the book gives another
	induct    *term.Term // the hint for the corollary, or nil
}

func (c ruleClass) makesRule() bool { return c.keyword == ":rewrite" || c.keyword == ":linear" }

// adviceClasses are the rule classes that only guide ACL2's search. A theorem can be fully checked without their
// rules.
var adviceClasses = []string{":forward-chaining", ":type-prescription", ":compound-recognizer", ":generalize", ":tau-system"}

// repeats reports whether t states exactly what old states, in which case the two may have the same name.
func (t *theorem) repeats(old *theorem) bool {
	return old != nil && t.formula.Equal(old.formula) && slices.EqualFunc(t.classes, old.classes, func(a, b ruleClass) bool {
		return a.keyword == b.keyword && a.corollary.Equal(b.corollary)
	})
}

// theoremName returns the name under which an event is reported, or "" if the event is not a theorem.
func theoremName(event lisp.Form) string {
	switch head := event.Head(); {
	case head == "thm":
		return "thm"
	case len(event.Items) < 2:
		return ""
	case head == "defthm" || head == "defthmd":
		return event.Items[1].Name()
	case head == "defequiv" && event.Items[1].Name() != "":
		return event.Items[1].Name() + "-is-an-equivalence"
	}
	return ""
}

func (r *runner) theorem(ctx context.Context, event lisp.Form, rep *Report) error {
	rep.Theorem = theoremName(event)
	args := arguments(event, 1, many)
	if event.Head() != "thm" {
		if args = arguments(event, 2, many)[1:]; !isPlainSymbol(rep.Theorem) {
			refuse(event, "a %s needs a name", event.Head())
		}
	}
	tr := r.translator(ctx).withFreeVariables()
	t := &theorem{formula: tr.term(args[0])}
	t.classes = []ruleClass{{keyword: ":rewrite", corollary: t.formula}}
	for key, value := range options(args[1:]) {
		switch key.Name() {
		case ":hints":
			t.induct = r.hints(tr, value)
		case ":rule-classes":
			t.classes = r.ruleClasses(tr, value, t.formula)
		case ":otf-flg":
		default:
			r.failUnsupported(key, "the option "+key.Name())
		}
	}
	return r.establish(ctx, event, t, rep)
}

// equivalence proves that a function is an equivalence relation. It makes no rule.
func (r *runner) equivalence(ctx context.Context, event lisp.Form, rep *Report) error {
	rep.Theorem = theoremName(event)
	relation := arguments(event, 1, 1)[0]
	f := r.world.Function(relation.Name())
	if f == nil || len(f.Formals) != 2 {
		refuse(relation, "%s is not a function of two arguments", describe(relation))
	}
	x, y, z := term.Var("x"), term.Var("y"), term.Var("z")
	formula := term.And(
		or(term.Equal.Of(f.Of(x, y), term.T), term.Equal.Of(f.Of(x, y), term.Nil)),
		f.Of(x, x),
		term.Implies(f.Of(x, y), f.Of(y, x)),
		term.Implies(term.And(f.Of(x, y), f.Of(y, z)), f.Of(x, z)))
	return r.establish(ctx, event, &theorem{formula: formula}, rep)
}

func (r *runner) ruleClasses(tr translator, list lisp.Form, formula *term.Term) (classes []ruleClass) {
	if list.Kind != lisp.List && list.Name() != "nil" {
		list.Items = []lisp.Form{list}
	}
	for _, form := range list.Items {
		c := ruleClass{line: form.Line, keyword: form.Name(), corollary: formula}
		if form.Kind == lisp.List {
			c.keyword = form.Head()
			r.ruleClassFields(tr, form.Items[1:], &c)
		}
		switch {
		case c.makesRule():
		case slices.Contains(adviceClasses, c.keyword):
			r.noteUnused(form, "the rule class "+c.keyword)
		default:
			r.failUnsupported(form, "the rule class "+describe(form))
		}
		classes = append(classes, c)
	}
	return classes
}

func (r *runner) ruleClassFields(tr translator, fields []lisp.Form, c *ruleClass) {
	for key, value := range options(fields) {
		switch key.Name() {
		case ":corollary":
			c.line, c.corollary = value.Line, tr.term(value)
		case ":hints":
			c.induct = r.hints(tr, value)
		case ":otf-flg":
		case ":match-free", ":loop-stopper", ":backchain-limit-lst":
			r.noteUnused(key, key.Name())
		case ":trigger-terms":
			r.checkAdvice(key, key.Name(), func() { tr.terms(items(value)) })
		default:
			r.failUnsupported(key, key.Name()+" in a rule class")
		}
	}
}

// establish proves a theorem and its corollaries, and then adds its name and its rules to the scope.
func (r *runner) establish(ctx context.Context, event lisp.Form, t *theorem, rep *Report) error {
	name, isNamed := rep.Theorem, event.Head() != "thm"
	isRepeat := t.repeats(r.theorems.Get(name))
	if isNamed && !isRepeat {
		r.checkNewName(event, name)
	}
	rep.Conjecture = t.formula
	proof, err := r.prove(ctx, t.formula, prover.Hints{Induct: t.induct})
	if rep.Outcome, rep.Failed = proof, proof.Stuck != nil; err != nil || rep.Failed {
		return err
	}
	rules, err := r.proveCorollaries(ctx, t, rep)
	if err != nil || !isNamed {
		return err
	}
	if event.Head() != "defthm" {
		rules = nil
	}
	if r.firstPass != nil {
		if old := r.firstPass.theorems.Get(name); old == nil || !sameByName(old.formula, t.formula) {
			refuse(event, "without the local events, %s states something else", name)
		}
	}
	if !r.inPrelude || acl2Names[name] { // the prelude's private lemmas do not reserve their names
		r.theorems = r.theorems.With(name, t)
	}
	for _, rule := range rules {
		r.world, _ = r.world.AddRule(rule)
	}
	return nil
}

// proveCorollaries returns the proofs that are to become rules. The proof of t itself is in rep.
func (r *runner) proveCorollaries(ctx context.Context, t *theorem, rep *Report) (rules []prover.Rule, _ error) {
	name := prover.Rune{Class: prover.ClassRewrite, Name: rep.Theorem}
	with := *r
	with.world, _ = r.world.AddRule(prover.Rule{Rune: name, Formula: t.formula})
	var learned term.Set
	for _, c := range t.classes {
		if !c.corollary.Equal(t.formula) {
			proof, err := with.prove(ctx, c.corollary, prover.Hints{Induct: c.induct})
			if err != nil {
				return nil, err
			}
			if proof.Stuck != nil {
				rep.Outcome = proof
				refuse(lisp.Form{Line: c.line}, "its corollary is not proved")
			}
		}
		if c.makesRule() && !learned.Has(c.corollary) {
			rules, learned = append(rules, prover.Rule{Rune: name, Formula: c.corollary}), append(learned, c.corollary)
		}
	}
	return rules, nil
}
