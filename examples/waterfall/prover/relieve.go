package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A condition is a hypothesis of a rule, prepared for relieve.
type condition struct {
	term     *term.Term
	vars     term.Set
	limit    int // how deep backchaining may go to prove it
	isForced bool

	// A syntactic condition is always true, but decides whether the rule is tried. Its test is evaluated on the
	// quotations of the terms that the variables have matched.
	test  *term.Function
	binds bool // the result of the test is an alist that binds more variables
}

const (
	noLimit      = 1 << 20
	maxBackchain = 16
	// backchainSteps is the work on one hypothesis after which no more hypotheses are rewritten in order to prove it.
	backchainSteps = 100_000
)

func (w *World) appendConditions(conditions []condition, hyp *term.Term, limit int) []condition {
	c := condition{term: hyp, limit: limit}
	switch role := w.entryOf(hyp.Fn).role; {
	case role == roleForce:
		c.term, c.isForced = hyp.Args[0], true
	case role == roleSyntax && hyp.Args[0] == term.T:
		return append(conditions, syntacticCondition(hyp.Args[2], true))
	case role == roleSyntax:
		for _, test := range conjuncts(hyp.Args[2]) {
			conditions = append(conditions, syntacticCondition(test, false))
		}
		return conditions
	}
	c.vars = term.Vars(c.term)
	return append(conditions, c)
}

// An ancestor is a hypothesis that backchaining is trying to prove.
type ancestor struct {
	rule     *rule
	atom     *term.Term
	positive bool
	limit    int // how much deeper backchaining may go
	steps    int // the work that had been done before it
}

// A relief is a search for the values of a rule's free variables, under which its hypotheses hold.
type relief struct {
	rule      *rule
	typesOnly bool // the hypotheses may not be rewritten
	mayForce  bool
	each      func(term.Substitution) // if not nil, it gets every solution
	forced    *term.Term              // the first forced hypothesis that was not proved
}

// relieve proves the hypotheses of r under s, and returns s with the free variables bound.
func (a *attempt) relieve(r *rule, s term.Substitution) (term.Substitution, bool) {
	search := relief{rule: r, mayForce: len(a.backchain) == 0 && len(a.opening) == 0}
	s, ok := a.relieveFrom(&search, r.conditions, s)
	if ok && search.forced != nil {
		a.forced = a.forced.With(search.forced)
		return nil, false
	}
	return s, ok
}

func (a *attempt) relieveFrom(search *relief, conditions []condition, s term.Substitution) (term.Substitution, bool) {
	for i := range conditions {
		c, ok := &conditions[i], true
		isFree := func(v *term.Term) bool { return s.Lookup(v) == nil }
		switch t := c.term; {
		case c.test != nil:
			s, ok = a.passes(c, s)
		case !slices.ContainsFunc(c.vars, isFree):
			ok = a.holds(search, c, s)
		case a.isEquivalence(t.Fn) && t.Args[0].IsVar() && isFree(t.Args[0]) && isBound(t.Args[1], s):
			value := s.Apply(t.Args[1])
			if !search.typesOnly {
				value = a.rewriteWithin(t.Args[1], s, a.refinementsOf(a.entryOf(t.Fn).relation))
			}
			s = append(s, term.Pair{Old: t.Args[0], New: value})
		default:
			return a.relieveByFacts(search, conditions[i:], s)
		}
		if !ok {
			return nil, false
		}
	}
	if search.each != nil {
		search.each(s)
		return nil, false
	}
	return s, true
}

// relieveByFacts binds the free variables of the first condition by matching it against the facts.
func (a *attempt) relieveByFacts(
	search *relief, conditions []condition, s term.Substitution,
) (term.Substitution, bool) {
	atom, positive := conditions[0].term.Atom()
	a.spend(1 + len(a.facts)/8)
	for i := len(a.facts) - 1; i >= 0; i-- {
		if f := &a.facts[i]; f.says(positive) {
			if longer, ok := match(s, atom, f.term); ok {
				if longer, ok = a.relieveFrom(search, conditions[1:], longer); ok || search.rule.spec.MatchOnce {
					return longer, ok
				}
			}
		}
	}
	return nil, false
}

func isBound(t *term.Term, s term.Substitution) bool {
	if t.IsVar() {
		return s.Lookup(t) != nil
	}
	return !slices.ContainsFunc(t.Args, func(arg *term.Term) bool { return !isBound(arg, s) })
}

// holds tries to prove one hypothesis, by its types or else by rewriting it (backchaining).
func (a *attempt) holds(search *relief, c *condition, s term.Substitution) bool {
	instance := a.terms.Apply(s, c.term)
	if truth, known := a.truthOf(instance); known {
		return truth
	}
	this := ancestor{rule: search.rule, limit: c.limit - 1, steps: a.steps}
	this.atom, this.positive = instance.Atom()
	if n := len(a.backchain); n > 0 {
		this.limit = min(this.limit, a.backchain[n-1].limit-1)
		if n == maxBackchain || a.steps-a.backchain[0].steps > backchainSteps {
			return false
		}
	}
	if search.typesOnly || this.limit < 0 || slices.ContainsFunc(a.backchain, this.isNoSimplerThan) {
		return a.isTrueByEvaluation(instance) || search.typesOnly && a.isWeakerThanAFact(instance)
	}
	a.backchain = append(a.backchain, this)
	result := a.rewriteWithin(c.term, s, a.underIff())
	a.backchain = a.backchain[:len(a.backchain)-1]
	if result.IsConst() {
		return result != term.Nil
	}
	if c.isForced && search.mayForce {
		if search.forced == nil {
			search.forced = result
		}
		return true
	}
	const small = 200
	return result.HasIf() && result.Size() < small && len(a.split(Clause{result})) == 0
}

// isTrueByEvaluation reports whether t is a call on constants whose value is not nil.
func (a *attempt) isTrueByEvaluation(t *term.Term) bool {
	atom, positive := t.Atom()
	if atom.Fn == nil || atom.Fn == term.If {
		return false
	}
	value := a.evaluate(a.entryOf(atom.Fn), atom.Args)
	return value != nil && positive == (value != term.Nil)
}

// isNoSimplerThan reports whether trying to prove h in order to prove outer seems to be a loop.
func (h ancestor) isNoSimplerThan(outer ancestor) bool {
	switch t, u := h.atom, outer.atom; {
	case t.Fn != u.Fn || t.Size() < u.Size():
		return false
	case t.Size() == u.Size():
		return t.Equal(u)
	default:
		return h.rule == outer.rule || slices.EqualFunc(t.Args, u.Args, (*term.Term).Contains)
	}
}
