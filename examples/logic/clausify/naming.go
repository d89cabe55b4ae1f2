package clausify

import (
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
)

// maxProduct is the most clauses that multiplying out one connective may give. Naming a subformula lengthens
// proofs, so a product up to this size is multiplied out.
const maxProduct = 16

// A polarity says whether a subformula occurs positively (asserted), negatively (denied), or both, as it does
// under an equivalence.
type polarity struct{ asserted, denied bool }

var (
	asserted = polarity{asserted: true}
	both     = polarity{asserted: true, denied: true}
)

func (p polarity) flip() polarity { return polarity{p.denied, p.asserted} }

// A clauseCount is how many clauses a formula gives when it is asserted, and when it is denied. Counts stop at
// maxProduct+1.
type clauseCount struct{ asserted, denied int }

var literalCount = clauseCount{1, 1}

func (y clauseCount) flip() clauseCount { return clauseCount{y.denied, y.asserted} }

func (y clauseCount) capped() clauseCount {
	return clauseCount{min(y.asserted, maxProduct+1), min(y.denied, maxProduct+1)}
}

func (y clauseCount) or(z clauseCount) clauseCount {
	return clauseCount{y.asserted * z.asserted, y.denied + z.denied}.capped()
}

func (y clauseCount) iff(z clauseCount) clauseCount {
	return clauseCount{y.denied*z.asserted + y.asserted*z.denied, y.asserted*z.asserted + y.denied*z.denied}.capped()
}

// under returns the larger of the counts that matter at polarity p.
func (y clauseCount) under(p polarity) int {
	most := 0
	if p.asserted {
		most = y.asserted
	}
	if p.denied {
		most = max(most, y.denied)
	}
	return most
}

// nameSubformulas returns f with a new predicate in place of each subformula that would make a product exceed
// maxProduct. It also returns the clause count of the result.
func (c *converter) nameSubformulas(f *tptp.Formula, p polarity) (*tptp.Formula, clauseCount) {
	if len(f.Operands) == 0 || !c.spend(0) {
		return f, literalCount
	}
	shrunk := &tptp.Formula{Op: f.Op, Vars: f.Vars, Operands: make([]*tptp.Formula, len(f.Operands))}
	var y clauseCount
	switch f.Op {
	case tptp.And, tptp.Or:
		y = c.nameInJunction(shrunk.Operands, f, p)
	case tptp.Iff:
		y = c.nameInEquivalence(shrunk.Operands, f, p)
	case tptp.Not:
		shrunk.Operands[0], y = c.nameSubformulas(f.Operands[0], p.flip())
		y = y.flip()
	default:
		shrunk.Operands[0], y = c.nameSubformulas(f.Operands[0], p)
	}
	return shrunk, y
}

// nameInJunction applies nameSubformulas to the operands of the disjunction or conjunction f, and stores the
// results in operands. It counts a conjunction as the negation of a disjunction of negations.
func (c *converter) nameInJunction(operands []*tptp.Formula, f *tptp.Formula, p polarity) clauseCount {
	orient := func(y clauseCount) clauseCount { return y }
	multiplies := p.asserted
	if f.Op == tptp.And {
		orient, multiplies = clauseCount.flip, p.denied
	}
	total := clauseCount{asserted: 1}
	for i, operand := range f.Operands {
		var y clauseCount
		operands[i], y = c.nameSubformulas(operand, p)
		if multiplies && len(operands) > 1 && total.or(orient(y)).asserted > maxProduct {
			operands[i], y = c.name(operands[i], p), literalCount
		}
		total = total.or(orient(y))
	}
	return orient(total)
}

// nameInEquivalence is like nameInJunction, for an equivalence. It names the larger side first.
func (c *converter) nameInEquivalence(operands []*tptp.Formula, f *tptp.Formula, p polarity) clauseCount {
	var sides [2]clauseCount
	for i := range sides {
		operands[i], sides[i] = c.nameSubformulas(f.Operands[i], both)
	}
	for sides[0].iff(sides[1]).under(p) > maxProduct {
		larger := 0
		if sides[1].under(both) > sides[0].under(both) {
			larger = 1
		}
		operands[larger], sides[larger] = c.name(operands[larger], both), literalCount
	}
	return sides[0].iff(sides[1])
}

// name returns a new atom that stands for f, and adds the implications between the two that polarity p needs.
func (c *converter) name(f *tptp.Formula, p polarity) *tptp.Formula {
	vars := c.freeVars(f)
	args := make([]*term.Term, len(vars))
	for i, v := range vars {
		args[i] = term.Var(v)
	}
	c.spend(len(args))
	atom := &tptp.Formula{Atom: term.New(c.signature.Fresh("def", len(args), term.Predicate), args...)}
	define := func(premise, conclusion *tptp.Formula) {
		definition := tptp.Combine(tptp.ForAll, tptp.Combine(tptp.Or, tptp.Combine(tptp.Not, premise), conclusion))
		definition.Vars = vars
		c.definitions = append(c.definitions, definition)
	}
	if p.asserted {
		define(atom, f)
	}
	if p.denied {
		define(f, atom)
	}
	return atom
}

// freeVars lists the variables of f that no quantifier within it binds, in order of appearance.
func (c *converter) freeVars(f *tptp.Formula) []int {
	var free varList
	var visit func(f *tptp.Formula)
	visit = func(f *tptp.Formula) {
		if !c.spend(0) {
			return
		}
		for _, v := range f.Vars {
			free.exclude(v)
		}
		if f.Op == tptp.Atom {
			free.addAll(f.Atom)
		}
		for _, operand := range f.Operands {
			visit(operand)
		}
	}
	visit(f)
	return free.vars
}

// A varList collects variables without repeats.
type varList struct {
	vars []int
	seen map[int]bool
}

func (l *varList) exclude(v int) {
	if l.seen == nil {
		l.seen = map[int]bool{}
	}
	l.seen[v] = true
}

func (l *varList) addAll(t *term.Term) {
	for sub := range t.Subterms() {
		if sub.IsVar() && !l.seen[sub.Index] {
			l.exclude(sub.Index)
			l.vars = append(l.vars, sub.Index)
		}
	}
}
