package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// destruct is destructor elimination. If (car x) or (cdr x) occurs in the goal, it replaces x with (cons x1 x2).
// The car and the cdr then become variables, on which an induction is possible.
func (a *attempt) destruct() []plan {
	g := a.goal
	v := destructed(g.Clause, func(v *term.Term) bool { return !g.eliminated.Has(v) })
	if v == nil {
		if plans := a.destructByRule(); plans != nil {
			return plans
		}
		return a.destructNumber()
	}
	used := slices.Concat(term.Vars(g.Clause...), g.eliminated)
	var made term.Set
	var cases []Clause
	// Eliminate the destructors of the new variables now or never. Doing it in a later step could repeat
	// forever.
	for c := g.Clause; ; {
		car, cdr := freshVar(v.Value.String(), &used), freshVar(v.Value.String(), &used)
		made = append(made, car, cdr)
		isCons := term.Consp.Of(v)
		if i := slices.IndexFunc(c, term.Negate(isCons).Equal); i >= 0 {
			c = c.without(i)
		} else {
			ofAtom := term.Pairs([]*term.Term{term.Car.Of(v), term.Cdr.Of(v)}, []*term.Term{term.Nil, term.Nil})
			cases = append(cases, append(Clause{isCons}, ofAtom.ApplyAll(c)...))
		}
		c = term.Substitution{
			{Old: term.Car.Of(v), New: car}, {Old: term.Cdr.Of(v), New: cdr}, {Old: v, New: term.Cons.Of(car, cdr)},
		}.ApplyAll(c)
		a.checkSize(c)
		if v = destructed(c, made.Has); v == nil {
			cases = append(cases, c)
			break
		}
	}
	p := plan{step: "eliminate destructors"}
	for _, c := range cases {
		sub := g.child(c)
		sub.eliminated = slices.Concat(g.eliminated, made)
		p.subgoals = append(p.subgoals, sub)
	}
	return []plan{p}
}

// destructByRule eliminates the first call of a destructor for which there is an :elim rule.
func (a *attempt) destructByRule() []plan {
	g := a.goal
	for t := range g.Clause.subterms {
		if t.Fn == term.Car || t.Fn == term.Cdr {
			continue
		}
		for _, r := range slices.Backward(a.entryOf(t.Fn).elims) {
			destructors := destructorsOf(r)
			i := slices.IndexFunc(destructors, func(d *term.Term) bool { return d.Fn == t.Fn })
			if i < 0 || !a.enabled(r.id) {
				continue
			}
			s, ok := term.Substitution{}.Match(destructors[i], t)
			if v := s.Lookup(r.right); ok && v.IsVar() && !g.eliminated.Has(v) &&
				!slices.ContainsFunc(s, func(p term.Pair) bool { return !p.Old.Equal(r.right) && p.New.Contains(v) }) {
				return a.eliminateBy(s.ApplyAll(r.hyps), s.ApplyAll(destructors), v, s.Apply(r.left))
			}
		}
	}
	return nil
}

// destructorsOf returns the calls in an :elim rule that take its variable apart.
func destructorsOf(r *rule) (calls term.Set) {
	for t := range r.left.Subterms {
		if term.Set(t.Args).Has(r.right) {
			calls = calls.With(t)
		}
	}
	return calls
}

// eliminateBy replaces the calls of destructors with new variables, and v with whole, which equals v if hyps hold.
// Each of hyps that may not hold is a case of its own.
func (a *attempt) eliminateBy(hyps []*term.Term, destructors term.Set, v, whole *term.Term) []plan {
	g := a.goal
	var cases []Clause
	c := g.Clause
	for _, hyp := range hyps {
		if !term.Set(c).Has(term.Negate(hyp)) {
			cases, c = append(cases, append(Clause{hyp}, c...)), append(Clause{term.Negate(hyp)}, c...)
		}
	}
	c, s := a.restricted(c, destructors, whole)
	eliminated := append(slices.Clip(g.eliminated), v)
	for _, pair := range s {
		eliminated = append(eliminated, pair.New)
	}
	cases = append(cases, append(s, term.Pair{Old: v, New: s.Apply(whole)}).ApplyAll(c))
	p := plan{step: "eliminate destructors"}
	for _, c := range cases {
		a.checkSize(c)
		sub := g.child(c)
		sub.eliminated = eliminated
		p.subgoals = append(p.subgoals, sub)
	}
	return []plan{p}
}

// destructNumber is destructor elimination for integers. If (- n 1) is an argument of a recursive function, it
// replaces the integer n with (+ 1 n1).
func (a *attempt) destructNumber() []plan {
	g := a.goal
	for call := range g.Clause.subterms {
		for _, t := range call.Args {
			if a.recursionOf(call.Fn) == nil || t.Fn != term.Plus || !t.Args[0].IsConst() ||
				term.TypeOf(t.Args[0].Value) != term.TypeNegative {
				continue
			}
			n := t.Args[1]
			i := slices.IndexFunc(g.Clause, term.Negate(term.Integerp.Of(n)).Equal)
			if i >= 0 && n.IsVar() && !g.eliminated.Has(n) {
				used := slices.Concat(term.Vars(g.Clause...), g.eliminated)
				less := freshVar(n.Value.String(), &used)
				sum := term.Plus.Of(term.Const(lisp.Negate(t.Args[0].Value)), less)
				c := term.Substitution{{Old: n, New: sum}}.ApplyAll(g.Clause)
				c[i] = term.Negate(term.Integerp.Of(less))
				plans := a.single("eliminate destructors", c)
				plans[0].subgoals[0].eliminated = slices.Concat(g.eliminated, term.Set{less})
				return plans
			}
		}
	}
	return nil
}

// destructed returns the first eligible variable whose car or cdr is taken, or nil.
func destructed(c Clause, eligible func(*term.Term) bool) *term.Term {
	for t := range c.subterms {
		if (t.Fn == term.Car || t.Fn == term.Cdr) && t.Args[0].IsVar() && eligible(t.Args[0]) {
			return t.Args[0]
		}
	}
	return nil
}
