package sld

import (
	"fmt"
	"math"
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
)

// A form is a way to write a question.
type form uint8

const (
	existential    form = iota // ?[X]: (p(X) & q(X))
	positiveClause             // p(X) | q(X)
	negativeClause             // ~p(X) | ~q(X), which asks for p(X) & q(X)
)

// A question is a call whose answers are wanted.
type question struct {
	call *term.Term // a new predicate, applied to the variables 0, 1 and so on
	form form
}

// extractQuestion returns the problem with its question turned into a rule for a new predicate. If no question has
// variables to give values to, it returns the problem as it is.
func extractQuestion(p *tptp.Problem) (*tptp.Problem, *question, error) {
	for i, s := range p.Statements {
		if s.Role != tptp.Question {
			continue
		}
		vars, body, form := dissect(s.Formula)
		if len(vars) == 0 {
			continue
		}
		for j, other := range p.Statements {
			if j != i && other.Role.IsConjecture() {
				return nil, nil, fmt.Errorf("%w: question %s must be all that is asked, but there is also %s %s",
					ErrNotHorn, s.Name, other.Role, other.Name)
			}
		}
		answer := p.Signature.Fresh("answer", len(vars), term.Predicate)
		asked, numbered := make([]*term.Term, len(vars)), make([]*term.Term, len(vars))
		for j, v := range vars {
			asked[j], numbered[j] = term.Var(v), term.Var(j)
		}
		head := &tptp.Formula{Atom: term.New(answer, asked...)}
		rule := tptp.Combine(tptp.ForAll, tptp.Combine(tptp.Or, tptp.Combine(tptp.Not, body), head))
		rule.Vars = vars
		statements := slices.Clone(p.Statements)
		// Any role but the two of a conjecture is assumed, and this one reads well in an error.
		statements[i] = tptp.Statement{Name: s.Name, Role: "the question", Formula: rule}
		return &tptp.Problem{Statements: statements, Signature: p.Signature}, &question{term.New(answer, numbered...), form}, nil
	}
	return p, nil, nil
}

// dissect returns the variables that a question asks for, and what must hold of them.
func dissect(f *tptp.Formula) (vars []int, body *tptp.Formula, _ form) {
	if f.Op == tptp.ForAll {
		switch clause := f.Operands[0]; {
		case allLiterals(clause, false):
			return f.Vars, clause, positiveClause
		case allLiterals(clause, true):
			return f.Vars, tptp.Combine(tptp.Not, clause), negativeClause
		}
	}
	for ; f.Op == tptp.Exists; f = f.Operands[0] {
		vars = append(vars, f.Vars...)
	}
	return vars, f, existential
}

// allLiterals reports whether f is a disjunction of literals that all have this sign.
func allLiterals(f *tptp.Formula, negated bool) bool {
	if f.Op == tptp.Or {
		return !slices.ContainsFunc(f.Operands, func(operand *tptp.Formula) bool { return !allLiterals(operand, negated) })
	}
	if negated {
		return f.Op == tptp.Not && f.Operands[0].Op == tptp.Atom
	}
	return f.Op == tptp.Atom
}

// anything returns the answer of which all others are instances.
func (q *question) anything() string {
	text, _ := tuple(q.call, math.MaxInt)
	return text
}

// judgeClause gives a verdict on a question that is a clause. Such a question asks for values, but as a formula it is
// a claim about all values, and it cannot be told from a fof question that makes that claim. So a verdict is given
// only where it holds on both readings.
func (p *Program) judgeClause(r *Result) {
	positive := p.question.form == positiveClause
	_, general := slices.BinarySearch(r.Answers, p.question.anything())
	switch {
	case positive && general:
		r.Verdict = Proved
	case !r.Complete:
	case len(r.Answers) == 0 && (positive || len(p.procedures[p.falsehood.Symbol.ID].clauses) == 0):
		r.Verdict = Disproved
	default:
		r.Reason = "the variables of the question are universal; for a verdict on whether it has answers, write it as fof with ?[...]"
	}
}
