package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// simplify is the first step. It evaluates, reasons about types and linear inequalities, applies rules, opens
// definitions and splits into cases. It is the only step that can finish a proof.
func (a *attempt) simplify() []plan {
	g := a.goal
	for {
		c := a.substituted(g.Clause)
		if len(c) != len(g.Clause) {
			g.resume = 0
		}
		cases, unvisited := a.simplifiedWithoutLoops(c, g.resume)
		if len(cases) != 1 || !g.repeats(cases[0]) {
			subgoals := make([]*Goal, len(cases))
			for i, c := range cases {
				if subgoals[i] = g.child(c); unvisited > 0 {
					subgoals[i].resume, subgoals[i].beforeSplit = len(c)-unvisited, g.Clause
				}
			}
			return []plan{{"simplify", subgoals}}
		}
		switch {
		case g.resume > 0:
			g.resume, g.beforeSplit = 0, nil
		case g.expand != nil:
			g.expand, g.keep = nil, nil // the induction is set up, so its calls need no more special treatment
		default:
			return a.settle()
		}
	}
}

// settle makes the simplifications that are worthwhile only once rewriting has finished.
func (a *attempt) settle() []plan {
	g := a.goal
	if !a.assumeFalse(g.Clause) || a.contradictory() {
		return []plan{{step: "simplify"}}
	}
	if equality := a.impliedEquality(); equality != nil {
		return a.single("simplify", append(Clause{term.Negate(equality)}, g.Clause...))
	}
	const maxForced = 8
	for _, hyp := range a.forced {
		if _, known := a.truthOf(hyp); !known && len(g.forced) < maxForced && !g.forced.Has(hyp) {
			g.forced = extended(g.forced, hyp)
			return []plan{{"force " + hyp.Brief(), g.cases(g.Clause, hyp)}}
		}
	}
	// An equality between two predicates says that each implies the other.
	for i, literal := range g.Clause {
		if literal.Fn == term.Equal && literal.Args[0].Fn != nil && literal.Args[1].Fn != nil &&
			(a.typesOf(literal.Args[0]) | a.typesOf(literal.Args[1])).Within(term.TypeBoolean) {
			p, q, rest := literal.Args[0], literal.Args[1], g.Clause.without(i)
			return []plan{{"simplify", []*Goal{
				g.child(slices.Concat(rest, Clause{term.Negate(p), q})),
				g.child(slices.Concat(rest, Clause{term.Negate(q), p})),
			}}}
		}
	}
	return nil
}

// cases returns the subgoals of g that prove c by cases: one for each of tests, and one in which all are false.
func (g *Goal) cases(c Clause, tests ...*term.Term) (subgoals []*Goal) {
	for _, test := range tests {
		subgoals = append(subgoals, g.child(slices.Concat(Clause{term.Negate(test)}, c)))
	}
	return append(subgoals, g.child(slices.Concat(tests, c)))
}

// repeats reports whether c is the clause of g, or of a goal that was simplified to g.
func (g *Goal) repeats(c Clause) bool {
	for p := g; p != nil && p.inductions == g.inductions && p.unapplied == nil; p = p.parent {
		if p.Clause.equal(c) {
			return true
		} else if p.isAdvised {
			break
		}
	}
	return false
}

// substituted eliminates each hypothesis that gives the value of a variable, by substituting that value.
func (a *attempt) substituted(c Clause) Clause {
	for i := 0; i < len(c); i++ {
		if rest, s := a.withoutVariable(c, i); s != nil {
			c, i = rest, -1
			a.checkSize(c)
			g := a.goal
			if g.expand != nil {
				g.expand, g.keep = s.ApplyAll(g.expand), s.ApplyAll(g.keep)
			}
			g.hints = g.hints.substituted(s)
		}
	}
	return c
}

// withoutVariable returns c without literal i, if that literal lets a substitution eliminate a variable.
func (a *attempt) withoutVariable(c Clause, i int) (Clause, term.Substitution) {
	atom, positive := c[i].Atom()
	if positive && atom.IsVar() {
		s := term.Substitution{{Old: atom, New: term.Nil}}
		return s.ApplyAll(c.without(i)), s
	}
	if positive || !a.isEquivalence(atom.Fn) {
		return nil, nil
	}
	for k, v := range atom.Args {
		value := atom.Args[1-k]
		if !v.IsVar() || value.Contains(v) {
			continue
		}
		rest, s := c.without(i), term.Substitution{{Old: v, New: value}}
		if atom.Fn == term.Equal {
			return s.ApplyAll(rest), s
		}
		for n, literal := range rest {
			rest[n] = a.replaceUnder(literal, v, value, atom.Fn)
		}
		if !rest.contains(v) {
			return rest, s
		}
	}
	return nil, nil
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

// simplifiedWithoutLoops is like simplified. If a rule loops, it starts again without that rule.
func (a *attempt) simplifiedWithoutLoops(c Clause, first int) (cases []Clause, unvisited int) {
	defer catch(func(reason string) {
		const maxLooping = 3
		g, r := a.goal, a.loopingRule()
		if r == nil || reason == outOfFuel || len(g.looping) == maxLooping {
			panic(givenUp(reason))
		}
		g.looping = extended(g.looping, r)
		a.forgiven += (a.steps - a.forgiven) / 2
		a.forget()
		cases, unvisited = a.simplifiedWithoutLoops(c, first)
	})
	return a.simplified(c, first)
}

// simplified rewrites each literal of c, from the given index on, with the other literals assumed false. It returns
// the resulting clauses. It stops at the first literal that splits into cases, and returns how many literals at the
// end of each case it has not visited.
func (a *attempt) simplified(c Clause, first int) (cases []Clause, unvisited int) {
	a.checkSize(c)
	if last := len(c) - 1; last >= 0 && c[last].Fn == term.If && c[last].Args[2] == term.Nil {
		// The conjuncts of a conclusion can be proved in parallel.
		for _, conjunct := range conjuncts(c[last]) {
			cases = append(cases, slices.Concat(c[:last], clauseOf(conjunct)))
		}
		return cases, 0
	}
	c, a.forced = slices.Clone(c), nil
	for _, literal := range c {
		a.activate(literal, 0)
	}
	assumed, mark := 0, 0 // the first mark facts say that c[:assumed] are false
	for i := first; i < len(c); i++ {
		a.clause, a.facts = c, a.facts[:mark]
		if !a.assumeEachFalse(c[assumed:i]) {
			return nil, 0
		}
		if assumed, mark = i, len(a.facts); !a.assumeEachFalse(c[i+1:]) || !a.chainForward() {
			return nil, 0
		}
		a.literal, a.contexts = c[i], [2]*lisp.Value{}
		literal := a.rewrite(c[i], nil, true)
		if !literal.IsConst() && !literal.HasIf() && literal.Equal(c[i]) {
			continue
		}
		a.checkSize(Clause{literal})
		cases = a.split(Clause{literal})
		if len(cases) != 1 {
			for k := range cases {
				cases[k] = slices.Concat(c[:i], cases[k], c[i+1:])
			}
			return cases, len(c) - i - 1
		}
		for _, literal := range cases[0] {
			a.activate(literal, 0)
		}
		c = slices.Replace(c, i, i+1, cases[0]...)
		i += len(cases[0]) - 1
	}
	return []Clause{c}, 0
}

// assumeFalse replaces the facts with the assumption that every literal of c is false, and with what forward chaining
// derives from that. It reports false if that is contradictory.
func (a *attempt) assumeFalse(c Clause) bool {
	a.facts = a.facts[:0]
	return a.assumeEachFalse(c) && a.chainForward()
}

func (a *attempt) assumeEachFalse(literals Clause) bool {
	return !slices.ContainsFunc(literals, func(literal *term.Term) bool { return !a.assume(literal, false) })
}
