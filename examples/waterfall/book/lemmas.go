package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A lemma is what a :use or :by hint names. Its formula is a theorem if its obligations are.
type lemma struct {
	formula     *term.Term
	obligations []*term.Term
}

// lemma translates a lemma instance. It reports false if the lemma is not available.
func (r *runner) lemma(tr translator, f lisp.Form) (l lemma, ok bool) {
	switch f.Head() {
	case ":instance":
		args := arguments(f, 1, many)
		bindings := args[1:]
		if len(bindings) > 0 && bindings[0].Name() == ":extra-bindings-ok" {
			bindings = bindings[1:]
		}
		s := tr.substitution(bindings)
		if l, ok = r.lemma(tr, args[0]); ok {
			l.formula = checkSize(f, inPackagesOf(l.formula, s).Apply(l.formula))
		}
		return l, ok
	case ":functional-instance":
		args := arguments(f, 1, many)
		if l, ok = r.lemma(tr, args[0]); ok {
			return r.functionalInstance(tr, f, l, args[1:])
		}
		return l, false
	case ":theorem":
		formula := tr.term(arguments(f, 1, 1)[0])
		return lemma{formula, []*term.Term{formula}}, true
	case ":termination-theorem", ":termination-theorem!", ":guard-theorem":
		name := arguments(f, 1, 2)[0]
		r.checkKnown(name)
		if info := r.functionNamed(r.dealias(name.Name())); info != nil && f.Head() == ":guard-theorem" {
			l = tr.guardLemma(f, info)
		} else if info != nil {
			l = info.terminationLemma()
		}
	default:
		l.formula = r.namedFormula(f)
	}
	if l.formula == nil {
		r.noteUnused(f, "the lemma "+describe(f))
	}
	return l, l.formula != nil
}

// guardLemma returns the guard theorem of f. If that has not been proved here, it has to be: an included book may have
// proved another, from other guards.
func (tr translator) guardLemma(at lisp.Form, f *functionInfo) lemma {
	if f.guardTheorem != nil || !f.isVerified || f.source == nil || f.source.body == nil {
		return lemma{formula: f.guardTheorem}
	}
	formula := (&obligations{event: at, clique: f.source.clique}).add(tr, f)
	return lemma{formula, []*term.Term{formula}}
}

// terminationLemma returns the termination theorem of f. If its measure was guessed, it has to be proved again: an
// included book may have guessed another.
func (f *functionInfo) terminationLemma() lemma {
	if f.termination == nil || f.source.measureTerm != nil {
		return lemma{formula: f.termination}
	}
	return lemma{f.termination, []*term.Term{f.termination}}
}

// namedFormula returns the formula of a theorem, a definition or a rune, or nil.
func (r *runner) namedFormula(f lisp.Form) *term.Term {
	wanted, nameForm, isRune := parseRune(f)
	if !isPlainSymbol(nameForm.Name()) {
		refuse(f, "%s does not name a lemma", describe(f))
	}
	r.checkKnown(nameForm)
	name := r.dealias(nameForm.Name())
	if t := r.theorems.Get(name); t != nil {
		for _, c := range t.classes {
			if isRune && c.Class == wanted.Class && c.Index == wanted.Index {
				return c.Formula
			}
		}
		return t.formula
	}
	fn := r.world.Function(name)
	if fn != nil && fn.Body != nil && (!isRune || wanted.Class == prover.ClassDefinition) {
		return definingEquation(fn)
	}
	if info := r.functionNamed(name); info != nil && info.isInline {
		return term.T
	}
	return nil
}

func definingEquation(f *term.Function) *term.Term { return term.Equal.Of(f.Of(f.Formals...), f.Body) }

// substitution translates a list of bindings, each a variable and a term.
func (tr translator) substitution(bindings []lisp.Form) (s term.Substitution) {
	if len(bindings) > maxVariables {
		refuse(bindings[0], "at most %d variables may be bound at once", maxVariables)
	}
	for _, binding := range bindings {
		if len(items(binding)) != 2 {
			refuse(binding, "a binding needs a variable and a value")
		}
		v := variable(binding.Items[0])
		if s.Lookup(v) != nil {
			refuse(binding, "%v is bound twice", v)
		}
		s = append(s, term.Pair{Old: v, New: tr.term(binding.Items[1])})
	}
	return s
}

// inPackagesOf changes s so that a variable that the formula lacks stands for the formula's variable of that name
// in another package.
func inPackagesOf(formula *term.Term, s term.Substitution) term.Substitution {
	vars := term.Vars(formula)
	for i, p := range s {
		j := slices.IndexFunc(vars, func(v *term.Term) bool { return v.Value.SymbolName() == p.Old.Value.SymbolName() })
		if j >= 0 && !vars.Has(p.Old) && s.Lookup(vars[j]) == nil {
			s[i].Old = vars[j]
		}
	}
	return s
}
