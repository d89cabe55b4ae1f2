// Package tptp reads first-order problems written in the cnf and fof languages of TPTP.
package tptp

import "github.com/tarai/tarai/examples/logic/term"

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
