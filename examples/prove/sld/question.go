package sld

import (
	"fmt"
	"math"
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
)

// A question is a call whose answers are wanted.
type question struct {
	call *term.Term // a new predicate, applied to the variables 0, 1 and so on
}

// extractQuestion returns the problem with its question turned into a rule for a new predicate. If no question
// asks for the values of variables, it returns the problem unchanged.
func extractQuestion(p *tptp.Problem) (*tptp.Problem, *question, error) {
	for i, s := range p.Statements {
		if s.Role != tptp.Question {
			continue
		}
		vars, body := splitQuestion(s.Claim())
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
		// Every role but conjecture and question is an assumption. This one reads well in an error message.
		statements[i] = tptp.Statement{Name: s.Name, Role: "the question", Formula: rule}
		return &tptp.Problem{Statements: statements, Signature: p.Signature}, &question{term.New(answer, numbered...)}, nil
	}
	return p, nil, nil
}

// splitQuestion returns the variables that a question asks for, and the formula that they must satisfy.
func splitQuestion(f *tptp.Formula) (vars []int, body *tptp.Formula) {
	for ; f.Op == tptp.Exists; f = f.Operands[0] {
		vars = append(vars, f.Vars...)
	}
	return vars, f
}

// mostGeneralAnswer returns the answer that consists only of distinct variables.
func (q *question) mostGeneralAnswer() string {
	text, _ := tuple(q.call, math.MaxInt)
	return text
}
