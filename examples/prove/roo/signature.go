package roo

import (
	"context"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/logic/term"
)

// A signature describes a problem's symbols and the form of its clauses. It is immutable.
type signature struct {
	symbols    []*term.Symbol // indexed by ID; nil for a symbol that is in no clause
	uses       []int          // how often each symbol occurs, indexed by ID
	equals     symbol         // the positive equality predicate, or noSymbol
	weightless symbol         // the function that weighs 0 in the ordering, or noSymbol

	horn    bool // no clause has two positive literals
	equates bool // some equation is positive
}

func newSignature(ctx context.Context, clauses []*term.Clause) (*signature, error) {
	s := &signature{equals: noSymbol, weightless: noSymbol, horn: true}
	for _, c := range clauses {
		positive := 0
		for _, l := range c.Literals {
			if !l.Negated {
				positive++
				s.equates = s.equates || l.Atom.Symbol.IsEquality()
			}
			for t := range l.Atom.Subterms() {
				if err := abort.Check(ctx); err != nil {
					return nil, err
				}
				s.note(t.Symbol)
			}
		}
		s.horn = s.horn && positive <= 1
	}
	for _, sym := range s.symbols {
		switch {
		case sym == nil:
		case sym.IsEquality():
			s.equals = symbolOf(sym)
		case sym.Arity == 1 && sym.Kind != term.Predicate && (s.weightless == noSymbol || s.precedes(s.weightless, symbolOf(sym))):
			s.weightless = symbolOf(sym)
		}
	}
	return s, nil
}

func (s *signature) note(sym *term.Symbol) {
	if sym != nil {
		s.symbols, s.uses = atLeast(s.symbols, sym.ID+1), atLeast(s.uses, sym.ID+1)
		s.symbols[sym.ID] = sym
		s.uses[sym.ID]++
	}
}

func symbolOf(sym *term.Symbol) symbol { return symbol(sym.ID << 1) }

func (s *signature) arity(sym symbol) int32 {
	if sym.isVar() {
		return 0
	}
	return int32(s.symbols[sym.id()].Arity)
}

// isEquation reports whether a literal is an equation, of either sign.
func (s *signature) isEquation(literal flat) bool { return literal.head()&^1 == s.equals }

// orientations returns the values of flipped to try for a literal: both for an equation, and otherwise only
// false.
func (s *signature) orientations(literal flat) []bool {
	if s.isEquation(literal) {
		return bothWays[:]
	}
	return bothWays[:1]
}

// unflatten returns the clause that a row of literals stands for.
func (s *signature) unflatten(row flat) *term.Clause {
	c := new(term.Clause)
	var convert func(t flat) *term.Term
	convert = func(t flat) *term.Term {
		if t.head().isVar() {
			c.Vars = max(c.Vars, t.head().variable()+1)
			return term.Var(t.head().variable())
		}
		args := make([]*term.Term, 0, s.arity(t.head()))
		for _, arg := range t.args() {
			args = append(args, convert(arg))
		}
		return term.New(s.symbols[t.head().id()], args...)
	}
	for _, l := range row.split(nil) {
		c.Literals = append(c.Literals, term.Literal{Atom: convert(l), Negated: l.head().negated()})
	}
	return c
}
