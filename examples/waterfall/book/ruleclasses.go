package book

import (
	"cmp"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A ruleClass is one entry of a theorem's :rule-classes, which say what kinds of rule to make from the theorem. Its
// Formula is the theorem's own, unless the book gives a corollary.
type ruleClass struct {
	prover.Rule
	line  int
	hints hints // for the corollary
}

const classWellFounded prover.Class = ":well-founded-relation"

// ruleClassFields lists the classes, each with the fields that it allows beside those that all classes do.
var ruleClassFields = map[prover.Class][]string{
	prover.ClassRewrite: {":loop-stopper", ":backchain-limit-lst", ":match-free"},
	prover.ClassLinear:  {":trigger-terms", ":backchain-limit-lst", ":match-free"},
	prover.ClassDefinition: {
		":clique",
		":controller-alist",
		":install-body",
		":backchain-limit-lst",
		":match-free",
	},
	prover.ClassTypePrescription:   {":typed-term", ":backchain-limit-lst"},
	prover.ClassForwardChaining:    {":trigger-terms", ":match-free"},
	prover.ClassInduction:          {":pattern", ":condition", ":scheme"},
	prover.ClassCompoundRecognizer: nil,
	prover.ClassEquivalence:        nil,
	prover.ClassCongruence:         nil,
	prover.ClassRefinement:         nil,
	prover.ClassElim:               nil,
	prover.ClassGeneralize:         nil,
	classWellFounded:               nil,

	// The theorems of these classes are proved, but make no rule.
	":meta":                    {":trigger-fns", ":well-formedness-guarantee", ":backchain-limit-lst"},
	":clause-processor":        {":well-formedness-guarantee"},
	":built-in-clause":         nil,
	":tau-system":              nil,
	":type-set-inverter":       {":type-set"},
	":rewrite-quoted-constant": {":loop-stopper", ":backchain-limit-lst", ":match-free"},
}

// strictClasses are those whose theorem must have the form that the class needs. For the others, a theorem that
// makes no rule is harmless.
var strictClasses = []prover.Class{
	prover.ClassEquivalence,
	prover.ClassCongruence,
	prover.ClassRefinement,
	prover.ClassElim,
}

func (r *runner) ruleClasses(tr translator, name string, list lisp.Form, formula *term.Term) (classes []ruleClass) {
	counts := map[prover.Class]int{}
	for _, form := range oneOrMore(list) {
		c := ruleClass{line: form.Line}
		c.Name, c.Class, c.Formula = name, prover.Class(cmp.Or(form.Head(), form.Name())), formula
		if _, ok := ruleClassFields[c.Class]; !ok {
			r.failUnsupported(form, "the rule class "+describe(form))
			continue
		}
		if form.Kind == lisp.List {
			for key, value := range options(form.Items[1:]) {
				r.ruleClassField(tr, &c, key, value)
			}
		}
		counts[c.Class]++
		c.Index = counts[c.Class]
		classes = append(classes, c)
	}
	for i, c := range classes {
		if counts[c.Class] == 1 {
			classes[i].Index = 0
		}
	}
	return classes
}

func (r *runner) ruleClassField(tr translator, c *ruleClass, key, value lisp.Form) {
	switch name := key.Name(); {
	case name == ":corollary":
		c.line, c.Formula = value.Line, tr.term(value)
	case name == ":hints":
		c.hints = r.hints(tr, value)
	case name == ":instructions":
		r.noteUnused(key, name)
	case name == ":otf-flg":
	case slices.Contains(ruleClassFields[c.Class], name):
		r.checkPart(func() { tr.ruleField(&c.Rule, name, value) })
	default:
		r.failUnsupported(key, name+" in a rule class")
	}
}

func (tr translator) ruleField(rule *prover.Rule, key string, value lisp.Form) {
	switch key {
	case ":match-free":
		rule.MatchOnce = value.Name() == ":once"
	case ":backchain-limit-lst":
		for _, f := range oneOrMore(value) {
			limit, isSmall := f.Atom.Small()
			if f.Name() == "nil" {
				limit = -1
			} else if f.Kind != lisp.Atom || !isSmall || limit < 0 {
				refuse(f, "a backchain limit is nil or a natural number")
			}
			rule.BackchainLimits = append(rule.BackchainLimits, int(limit))
		}
	case ":loop-stopper":
		rule.LoopStopper = []prover.LoopStop{}
		for _, entry := range items(value) {
			if len(items(entry)) < 2 {
				refuse(entry, "a loop stopper needs two variables")
			}
			rule.LoopStopper = append(
				rule.LoopStopper,
				prover.LoopStop{Old: variable(entry.Items[0]), New: variable(entry.Items[1])},
			)
		}
	case ":trigger-terms":
		rule.TriggerTerms = tr.terms(items(value))
	case ":typed-term":
		rule.TypedTerm = tr.term(value)
	case ":pattern":
		rule.Pattern = tr.term(value)
	case ":condition":
		rule.Condition = tr.term(value)
	case ":scheme":
		rule.Scheme = tr.term(value)
	case ":controller-alist":
		if entries := items(value); len(entries) == 1 && entries[0].Kind == lisp.List {
			for _, flag := range entries[0].Items[1:] {
				rule.Controllers = append(rule.Controllers, flag.Name() != "nil")
			}
		}
	}
}

// addRule adds the rule of one class of a theorem that has been proved.
func (r *runner) addRule(tr translator, c ruleClass) {
	if c.Class == classWellFounded {
		r.checkPart(func() { tr.addWellFounded(lisp.Form{Line: c.line}, c.Formula) })
	}
	var err error
	if r.world, err = r.world.AddRule(c.Rule); err != nil && slices.Contains(strictClasses, c.Class) {
		r.checkPart(func() { refuse(lisp.Form{Line: c.line}, "%s makes no %s rule: %v", c.Name, c.Class, err) })
	}
}
