package prover

import "github.com/tarai/tarai/examples/waterfall/term"

// rewriteArithmetic returns the normal form of a sum, product, negation or reciprocal.
func (a *attempt) rewriteArithmetic(t *term.Term) *term.Term {
	if normal := a.number(a.polynomialOf(t)); !normal.Equal(t) {
		return normal
	}
	return t
}

// contradictory reports whether linear arithmetic finds a contradiction among the facts.
func (a *attempt) contradictory() bool {
	for i := range a.facts {
		if f := a.facts[i]; f.term.Fn == term.Less && !f.says(true) && a.refutes(inequality{*a.comparison(&a.facts[i]), false}) {
			return true
		}
	}
	return false
}

func (a *attempt) rewriteEqualNumbers(t *term.Term, bothNumbers bool) *term.Term {
	d := a.differenceOf(t)
	switch {
	case a.refutes(inequality{d, false}, inequality{d.negated(), false}):
		return term.Nil
	case !bothNumbers:
		return t
	case a.refutes(inequality{d, true}) && a.refutes(inequality{d.negated(), true}):
		return term.T
	case !isArithmetic(t.Args[0]) && !isArithmetic(t.Args[1]):
		return t
	}
	left, right := d.sides()
	return a.simplifyByFacts(t.With(a.number(left), a.number(right)), false)
}

func (a *attempt) rewriteLess(t *term.Term) *term.Term {
	d := a.differenceOf(t)
	switch {
	case a.refutes(inequality{d, false}):
		return term.T
	case a.refutes(inequality{d.negated(), true}):
		return term.Nil
	case !isArithmetic(t.Args[0]) && !isArithmetic(t.Args[1]):
		return t
	}
	left, right := d.sides()
	return t.With(left.term(), right.term())
}
