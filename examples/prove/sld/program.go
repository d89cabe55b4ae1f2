package sld

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
)

// ErrNotHorn is wrapped by the error for a problem that this package cannot handle; see [New].
var ErrNotHorn = errors.New("not a Horn problem")

// A Program is a Horn problem that has been converted for the search. It is immutable.
type Program struct {
	symbols    []*term.Symbol // by ID
	constants  []*term.Term   // by ID; nil for a symbol that takes arguments
	procedures []procedure    // by ID
	falsehood  *term.Term     // the head given to clauses with no positive literal, such as a negated conjecture
	question   *question      // or nil
	depth      int            // the depth of the deepest term
	omitted    string         // see clausify.Set
}

// New converts a problem to a program, and adds symbols to the problem's signature. Each clause must have at
// most one positive literal, and a question with variables must be the only question or conjecture. Otherwise
// the error wraps [ErrNotHorn] and names the statement. New may also return the errors of [clausify.Problem].
func New(ctx context.Context, problem *tptp.Problem) (*Program, error) {
	problem, question, err := extractQuestion(problem)
	if err != nil {
		return nil, err
	}
	set, err := clausify.Problem(ctx, problem)
	if err != nil {
		return nil, err
	}
	equality, err := clausify.EqualityAxioms(ctx, set.Clauses)
	if err != nil {
		return nil, err
	}
	p := &Program{falsehood: term.New(problem.Signature.Fresh("false", 0, term.Predicate)), question: question, omitted: set.Omitted}
	p.symbols = slices.Collect(problem.Signature.All())
	p.constants, p.procedures = make([]*term.Term, len(p.symbols)), make([]procedure, len(p.symbols))
	for id, symbol := range p.symbols {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if symbol.Arity == 0 {
			p.constants[id] = term.New(symbol)
		}
	}
	for _, c := range slices.Concat(set.Clauses, equality) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err := p.add(c); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Program) add(c *term.Clause) error {
	horn := &clause{head: p.falsehood, vars: c.Vars}
	for _, l := range c.Literals {
		switch {
		case l.Negated:
			horn.goals = append(horn.goals, l.Atom)
		case horn.head == p.falsehood:
			horn.head = l.Atom
		default:
			return fmt.Errorf("%w: %s gives a clause with more than one positive literal: %v and %v",
				ErrNotHorn, c.Source, term.Literal{Atom: horn.head}, l)
		}
		p.depth = max(p.depth, argumentDepth(l.Atom))
	}
	p.procedures[horn.head.Symbol.ID].add(horn)
	return nil
}

func argumentDepth(t *term.Term) (depth int) {
	for _, arg := range t.Args {
		depth = max(depth, 1+argumentDepth(arg))
	}
	return depth
}
