// Package tptp reads first-order problems written in the cnf and fof languages of TPTP.
package tptp

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
)

// A Problem is the statements of a file and of all that it includes, in order.
type Problem struct {
	Statements []Statement
	Signature  *term.Signature
}

// HasConjecture reports whether the problem asks for something to be proved, rather than for a contradiction.
func (p *Problem) HasConjecture() bool {
	for _, s := range p.Statements {
		if s.Role.IsConjecture() {
			return true
		}
	}
	return false
}

// A Statement is one cnf(...) or fof(...) entry.
type Statement struct {
	Name    string
	Role    Role
	Formula *Formula // has no free variables: a clause is wrapped in ForAll
	CNF     bool     // whether it was written as cnf, where the ForAll is implicit
}

// Claim returns what the statement asserts or asks, which is normally its formula. The exception is a cnf
// question that has variables, and whose literals all have the same sign. Such a question asks for values: both
// p(X) and Prolog's goal clause ~p(X) mean ?[X]: p(X).
func (s Statement) Claim() *Formula {
	if !s.CNF || s.Role != Question || len(s.Formula.Vars) == 0 {
		return s.Formula
	}
	body := s.Formula.Operands[0]
	if allLiterals(body, true) {
		body = Combine(Not, body)
	} else if !allLiterals(body, false) {
		return s.Formula
	}
	return &Formula{Op: Exists, Vars: s.Formula.Vars, Operands: []*Formula{body}}
}

// allLiterals reports whether f is a disjunction of literals that all have this sign.
func allLiterals(f *Formula, negated bool) bool {
	switch f.Op {
	case Or:
		return !slices.ContainsFunc(f.Operands, func(operand *Formula) bool { return !allLiterals(operand, negated) })
	case Not:
		return allLiterals(f.Operands[0], !negated)
	default:
		return !negated
	}
}

// A Role says what a statement is for. Besides the constants, it may be any of TPTP's words for an assumption,
// such as "axiom" or "hypothesis".
type Role string

// The roles that are not plain assumptions.
const (
	Conjecture        Role = "conjecture"
	Question          Role = "question" // a conjecture whose existential witnesses are wanted
	NegatedConjecture Role = "negated_conjecture"
)

// IsConjecture reports whether a statement with this role is to be proved, not assumed.
func (r Role) IsConjecture() bool { return r == Conjecture || r == Question }

// An Op is the outermost operator of a [Formula]. TPTP's other connectives are read as combinations of these.
type Op uint8

// The operators.
const (
	Atom   Op = iota // no operands
	Not              // one operand
	And              // any number of operands; with none it is $true
	Or               // any number of operands; with none it is $false
	Iff              // two operands
	ForAll           // one operand
	Exists           // one operand
)

// A Formula is a formula of first-order logic.
type Formula struct {
	Op       Op
	Atom     *term.Term // if Op is Atom
	Vars     []int      // the variables that ForAll or Exists binds; no two quantifiers of a statement share one
	Operands []*Formula
}

// Combine returns the formula that applies op to operands.
func Combine(op Op, operands ...*Formula) *Formula { return &Formula{Op: op, Operands: operands} }
