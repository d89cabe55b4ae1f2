// Package clausify converts a first-order problem to clauses. The clauses are unsatisfiable exactly if the
// problem's conjecture follows from its assumptions or, if there is no conjecture, if the assumptions contradict
// each other.
//
// Each statement is converted in two passes. The first (naming.go) replaces a subformula with a new predicate
// wherever multiplying it out would give many clauses, so the number of clauses is linear in the size of the
// problem. The second (expand.go) Skolemizes the formula and multiplies it out.
package clausify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
)

// MaxSymbols is how many symbols a conversion may produce before it fails with [tptp.ErrTooLarge].
const MaxSymbols = 20_000_000

// A Set is a problem in clause form.
type Set struct {
	Clauses []*term.Clause // two ground terms in these are equal exactly if their pointers are equal

	// Omitted, if it is not empty, describes facts that the problem implies but the clauses leave out. A
	// refutation of the clauses is still valid, but a model of the clauses may not be a model of the problem.
	Omitted string
}

// Problem converts p to clauses, and adds Skolem functions and names for subformulas to the signature of p.
// Several conjectures are treated as their conjunction. Problem adds no axioms for equality; see
// [EqualityAxioms].
//
// If ctx ends, Problem returns the context's cause.
func Problem(ctx context.Context, p *tptp.Problem) (*Set, error) {
	c := converter{ctx: ctx, signature: p.Signature}
	var conjectures []*tptp.Formula
	var names []string
	for _, s := range p.Statements {
		if s.Role.IsConjecture() {
			conjectures, names = append(conjectures, s.Claim()), append(names, s.Name)
		} else {
			c.convert(s.Formula, fmt.Sprintf("%s %s", s.Role, s.Name), s.Role == tptp.NegatedConjecture)
		}
	}
	if len(conjectures) > 0 {
		negation := tptp.Combine(tptp.Not, tptp.Combine(tptp.And, conjectures...))
		c.convert(negation, "negation of conjecture "+strings.Join(names, ", "), true)
	}
	omitted := c.interpretConstants()
	if c.err != nil {
		return nil, c.err
	}
	return &Set{Clauses: c.clauses, Omitted: omitted}, nil
}

// A converter collects clauses. After its first error, all its methods return at once.
type converter struct {
	ctx       context.Context
	signature *term.Signature
	clauses   []*term.Clause
	symbols   int                     // how many symbols it has produced so far
	ground    map[uint32][]*term.Term // the ground terms in the clauses, by hash
	err       error

	definitions []*tptp.Formula    // the definitions of the names introduced for the current statement
	values      map[int]*term.Term // what each quantified variable has become: a clause's variable or a Skolem term
	vars        int                // how many clause variables have been allocated
}

// convert adds the clauses of one statement. The source and goal are as in [term.Clause].
func (c *converter) convert(f *tptp.Formula, source string, goal bool) {
	c.definitions, c.values = nil, map[int]*term.Term{}
	f, _ = c.nameSubformulas(f, asserted)
	for _, part := range append([]*tptp.Formula{f}, c.definitions...) {
		for _, literals := range c.expand(part, false) {
			c.add(literals, source, goal)
		}
	}
}

// add adds a clause, after removing repeated literals and numbering the variables from zero. It drops a
// tautology.
func (c *converter) add(literals []term.Literal, source string, goal bool) {
	clause := &term.Clause{Source: source, Goal: goal}
	renamed := map[int]*term.Term{}
	rename := func(index int) *term.Term {
		if renamed[index] == nil {
			renamed[index] = term.Var(clause.Vars)
			clause.Vars++
		}
		return renamed[index]
	}
	byHash := map[uint32]term.Literal{} // a collision only lets a repeated literal through
	for _, l := range literals {
		if !c.spendOn(l.Atom) {
			return
		}
		if earlier, ok := byHash[l.Atom.Hash()]; ok && earlier.Atom.Equal(l.Atom) {
			if earlier.Negated != l.Negated {
				return
			}
			continue
		}
		byHash[l.Atom.Hash()] = l
		clause.Literals = append(clause.Literals, term.Literal{Atom: c.share(l.Atom, rename), Negated: l.Negated})
	}
	c.clauses = append(c.clauses, clause)
}

// share returns t with its variables renamed, and with its ground subterms hash-consed: equal ones become the
// same pointer. A prover can then compare two ground terms in constant time, however large they are.
func (c *converter) share(t *term.Term, rename func(index int) *term.Term) *term.Term {
	if t.IsVar() {
		return rename(t.Index)
	}
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = c.share(arg, rename)
	}
	if !t.Ground() {
		return term.New(t.Symbol, args...)
	}
	for _, earlier := range c.ground[t.Hash()] {
		if earlier.Symbol == t.Symbol && slices.Equal(earlier.Args, args) {
			return earlier
		}
	}
	if c.ground == nil {
		c.ground = map[uint32][]*term.Term{}
	}
	t = term.New(t.Symbol, args...)
	c.ground[t.Hash()] = append(c.ground[t.Hash()], t)
	return t
}

// spend counts n symbols towards MaxSymbols, and reports whether the conversion may continue.
func (c *converter) spend(n int) bool {
	if c.err != nil {
		return false
	}
	if c.symbols += n; c.symbols > MaxSymbols {
		c.err = fmt.Errorf("%w: its clauses have more than %d symbols", tptp.ErrTooLarge, MaxSymbols)
	} else if c.ctx.Err() != nil {
		c.err = context.Cause(c.ctx)
	}
	return c.err == nil
}

func (c *converter) spendOn(t *term.Term) bool {
	for range t.Subterms() {
		if !c.spend(1) {
			return false
		}
	}
	return true
}
