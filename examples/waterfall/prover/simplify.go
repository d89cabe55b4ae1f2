package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// simplify is the first step. It evaluates, reasons about types and linear inequalities, applies rules, opens
// definitions and splits into cases. It is the only step that can finish a proof.
func (a *attempt) simplify() []plan {
	g := a.goal
	for {
		cases := a.simplified(a.substituted(g.Clause))
		if len(cases) != 1 || !g.repeats(cases[0]) {
			subgoals := make([]*Goal, len(cases))
			for i, c := range cases {
				subgoals[i] = g.child(c)
			}
			return []plan{{"simplify", subgoals}}
		}
		if g.expand == nil {
			break
		}
		g.expand, g.keep = nil, nil // the induction is set up, so its calls need no more special treatment
	}
	if a.assumeFalse(g.Clause, -1) {
		if equality := a.impliedEquality(); equality != nil {
			return a.single("simplify", append(Clause{term.Negate(equality)}, g.Clause...))
		}
	}
	return nil
}

// repeats reports whether c is the clause of g, or of a goal that was simplified to g.
func (g *Goal) repeats(c Clause) bool {
	for p := g; p != nil && p.inductions == g.inductions; p = p.parent {
		if p.Clause.equal(c) {
			return true
		}
	}
	return false
}

// substituted eliminates each hypothesis that gives the value of a variable, by substituting that value.
func (a *attempt) substituted(c Clause) Clause {
	for i := 0; i < len(c); i++ {
		var s term.Substitution
		switch atom, positive := c[i].Atom(); {
		case positive && atom.IsVar():
			s = term.Substitution{{Old: atom, New: term.Nil}}
		case !positive && atom.Fn == term.Equal:
			for k, side := range atom.Args {
				if other := atom.Args[1-k]; s == nil && side.IsVar() && !other.Contains(side) {
					s = term.Substitution{{Old: side, New: other}}
				}
			}
		}
		if s != nil {
			c, i = s.ApplyAll(c.without(i)), -1
			a.checkSize(c)
			if g := a.goal; g.expand != nil {
				g.expand, g.keep = s.ApplyAll(g.expand), s.ApplyAll(g.keep)
			}
		}
	}
	return c
}

const tooLarge = "a subgoal is too large"

// checkSize gives up on a clause that is too large to traverse in reasonable time.
func (a *attempt) checkSize(c Clause) {
	size := 0
	for _, literal := range c {
		size += literal.Size()
	}
	if a.spend(size); size >= term.MaxSize {
		panic(givenUp(tooLarge))
	}
}

// simplified rewrites each literal of c with the other literals assumed false, and returns the resulting
// clauses. It stops at the first literal that splits into cases.
func (a *attempt) simplified(c Clause) []Clause {
	a.checkSize(c)
	if a.facts = a.facts[:0]; slices.ContainsFunc(c, (*term.Term).HasIf) {
		return a.split(c)
	}
	c = slices.Clone(c)
	for i := 0; i < len(c); i++ {
		if !a.assumeFalse(c, i) {
			return nil
		}
		literal := a.rewrite(c[i], nil, true)
		if !literal.IsConst() && literal.Equal(c[i]) {
			continue
		}
		a.checkSize(Clause{literal})
		cases := a.split(Clause{literal})
		if len(cases) != 1 {
			for k := range cases {
				cases[k] = slices.Concat(c[:i], cases[k], c[i+1:])
			}
			return cases
		}
		c = slices.Replace(c, i, i+1, cases[0]...)
		i += len(cases[0]) - 1
	}
	return []Clause{c}
}

// assumeFalse replaces the facts with the assumption that every literal of c is false, except the one at index
// except. It reports false if that is contradictory.
func (a *attempt) assumeFalse(c Clause, except int) bool {
	a.facts = a.facts[:0]
	for i, literal := range c {
		if i != except && !a.assume(literal, false) {
			return false
		}
	}
	return true
}
