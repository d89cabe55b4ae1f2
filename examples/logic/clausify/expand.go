package clausify

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
)

// A conjunction is a list of disjunctions of literals. A function that receives one may modify its slices.
type conjunction [][]term.Literal

// expand converts f, or its negation, to conjunctive normal form. It replaces existential variables with Skolem
// terms as it goes.
func (c *converter) expand(f *tptp.Formula, negated bool) conjunction {
	if !c.spend(0) {
		return nil
	}
	switch f.Op {
	case tptp.Atom:
		atom := f.Atom.Substitute(func(v int) *term.Term { return c.values[v] })
		return conjunction{{{Atom: atom, Negated: negated}}}
	case tptp.Not:
		return c.expand(f.Operands[0], !negated)
	case tptp.Iff:
		left, right := f.Operands[0], f.Operands[1]
		return append(
			disjoin(c.expand(left, true), c.expand(right, negated)),
			disjoin(c.expand(left, false), c.expand(right, !negated))...)
	case tptp.ForAll, tptp.Exists:
		if (f.Op == tptp.ForAll) != negated {
			c.generalize(f)
		} else {
			c.skolemize(f)
		}
		return c.expand(f.Operands[0], negated)
	default:
		return c.expandJunction(f, negated)
	}
}

func (c *converter) expandJunction(f *tptp.Formula, negated bool) conjunction {
	if (f.Op == tptp.And) != negated {
		var all conjunction
		for _, operand := range f.Operands {
			all = append(all, c.expand(operand, negated)...)
		}
		return all
	}
	product := conjunction{nil}
	for _, operand := range f.Operands {
		product = disjoin(product, c.expand(operand, negated))
	}
	return product
}

// disjoin returns "a or b", which has a clause for each pair of a clause of a and a clause of b.
func disjoin(a, b conjunction) conjunction {
	product := make(conjunction, 0, len(a)*len(b))
	for _, left := range a {
		for i, right := range b {
			if i < len(b)-1 {
				product = append(product, slices.Concat(left, right))
			} else {
				// The last use of left extends it in place. Otherwise one long disjunction would take quadratic
				// time.
				product = append(product, append(left, right...))
			}
		}
	}
	return product
}

// generalize replaces the variables that f binds with new clause variables.
func (c *converter) generalize(f *tptp.Formula) {
	for _, v := range f.Vars {
		c.values[v] = term.Var(c.vars)
		c.vars++
	}
}

// skolemize replaces the variables that f binds with new Skolem functions. Their arguments are only the clause
// variables that f depends on.
func (c *converter) skolemize(f *tptp.Formula) {
	var depends varList
	for _, v := range c.freeVars(f) {
		depends.addAll(c.values[v])
	}
	args := make([]*term.Term, len(depends.vars))
	for i, v := range depends.vars {
		args[i] = term.Var(v)
	}
	for _, v := range f.Vars {
		c.spend(len(args))
		c.values[v] = term.New(c.signature.Fresh("sk", len(args), term.Function), args...)
	}
}
