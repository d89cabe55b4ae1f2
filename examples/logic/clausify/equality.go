package clausify

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
)

// MaxObjects is the most "distinct objects" that are declared unequal. Each pair needs a clause.
const MaxObjects = 500

// EqualityAxioms returns the axioms of equality for clauses that [Problem] returned. A prover needs them if it
// has no inference rule for "=". If ctx ends, EqualityAxioms returns the context's cause.
func EqualityAxioms(ctx context.Context, clauses []*term.Clause) ([]*term.Clause, error) {
	c := converter{ctx: ctx}
	used := c.vocabularyOf(clauses)
	if used.equality == nil {
		return nil, c.err
	}
	equal := func(a, b *term.Term) term.Literal { return term.Literal{Atom: term.New(used.equality, a, b)} }
	x, y, z := term.Var(0), term.Var(1), term.Var(2)
	c.add([]term.Literal{equal(x, x)}, "reflexivity of =", false)
	if !used.equates {
		return c.clauses, c.err
	}
	c.add([]term.Literal{equal(x, y).Not(), equal(y, x)}, "symmetry of =", false)
	c.add([]term.Literal{equal(x, y).Not(), equal(y, z).Not(), equal(x, z)}, "transitivity of =", false)
	for _, sym := range used.symbols {
		// The axioms could have been added before the conversion, so the symbols that the conversion introduced
		// need no axioms.
		if sym.Fresh || sym == used.equality {
			continue
		}
		source := "substitution of equals in " + sym.Name
		for i := 0; i < sym.Arity && c.err == nil; i++ {
			before, after := withArgument(sym, i, x), withArgument(sym, i, y)
			if sym.Kind == term.Predicate {
				c.add([]term.Literal{equal(x, y).Not(), {Atom: before, Negated: true}, {Atom: after}}, source, false)
			} else {
				c.add([]term.Literal{equal(x, y).Not(), equal(before, after)}, source, false)
			}
		}
	}
	return c.clauses, c.err
}

// withArgument returns a term of sym that has arg at the given position, and distinct variables, numbered from
// 2, at the other positions.
func withArgument(sym *term.Symbol, position int, arg *term.Term) *term.Term {
	args := make([]*term.Term, sym.Arity)
	for i := range args {
		args[i] = term.Var(2 + i)
	}
	args[position] = arg
	return term.New(sym, args...)
}

// plainInteger matches integers in canonical form. Two different matches never have the same value.
var plainInteger = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)

// interpretConstants declares distinct objects unequal, and returns the value for [Set.Omitted].
func (c *converter) interpretConstants() (omitted string) {
	used := c.vocabularyOf(c.clauses)
	var objects []*term.Term
	// A constant that occurs only in a tautology is in no clause, but it still differs from the other objects.
	for sym := range c.signature.All() {
		switch {
		case sym.Kind == term.Object && used.equates:
			objects = append(objects, term.New(sym))
		case sym.Kind == term.Number && (used.equates || !plainInteger.MatchString(sym.Name)):
			omitted = "which numbers are equal"
		}
	}
	if len(objects) > MaxObjects {
		objects = objects[:MaxObjects]
		omitted = fmt.Sprintf("that distinct objects after the first %d are unequal", MaxObjects)
	}
	for i, a := range objects {
		for _, b := range objects[i+1:] {
			c.add([]term.Literal{{Atom: term.New(used.equality, a, b), Negated: true}}, "distinct objects", false)
		}
	}
	return omitted
}

// A vocabulary is the symbols that a set of clauses uses.
type vocabulary struct {
	symbols  []*term.Symbol // in order of appearance
	equality *term.Symbol   // nil if there is none

	// equates is true if some equation is positive. If none is, and the clauses have a model, then they have a
	// model in which each term equals only itself.
	equates bool
}

func (c *converter) vocabularyOf(clauses []*term.Clause) vocabulary {
	var used vocabulary
	seen := map[*term.Symbol]bool{}
	for _, clause := range clauses {
		if !c.spend(0) {
			break
		}
		for _, l := range clause.Literals {
			used.equates = used.equates || l.Atom.Symbol.IsEquality() && !l.Negated
			for t := range l.Atom.Subterms() {
				if !t.IsVar() && !seen[t.Symbol] {
					seen[t.Symbol] = true
					used.symbols = append(used.symbols, t.Symbol)
				}
			}
		}
	}
	if i := slices.IndexFunc(used.symbols, (*term.Symbol).IsEquality); i >= 0 {
		used.equality = used.symbols[i]
	}
	return used
}
