package tableau

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/unify"
)

// A Matrix is a set of clauses, indexed for the search. It is immutable, so searches may share it.
type Matrix struct {
	byKey  [][]connection // every literal, indexed by key, with the literals of short clauses first
	starts [startRules][]move
}

// A key is a predicate with a sign. Only literals with complementary keys can close each other.
type key int32

func keyOf(l term.Literal) key {
	k := key(2 * l.Atom.Symbol.ID)
	if l.Negated {
		return k.not()
	}
	return k
}

func (k key) not() key { return k ^ 1 }

func (k key) negated() bool { return k&1 != 0 }

// A literal is a [term.Literal] with its key precomputed.
type literal struct {
	atom *term.Term
	key  key
}

func literalsOf(clause *term.Clause) []literal {
	literals := make([]literal, len(clause.Literals))
	for i, l := range clause.Literals {
		literals[i] = literal{l.Atom, keyOf(l)}
	}
	return literals
}

// A connection is a way to use a clause. One literal, the entry, closes a goal, and the others become new goals.
type connection struct {
	fingerprint fingerprint // the fingerprint of the entry literal
	clause      *term.Clause
	literals    []literal // all the literals of the clause
	entry       int32     // the index of the entry literal; for a start clause, len(literals)
	goals       int32

	// finite is true if the goals introduce no new variable and build no new term. The regularity condition
	// alone then keeps a path of such steps finite.
	finite bool
}

// NewMatrix indexes clauses, omitting those that no refutation can use. If ctx ends, it returns the context's
// cause.
func NewMatrix(ctx context.Context, clauses []*term.Clause) (*Matrix, error) {
	keys, vars := 0, 0
	for _, clause := range clauses {
		vars = max(vars, clause.Vars)
		for _, l := range clause.Literals {
			keys = max(keys, 2*(l.Atom.Symbol.ID+1))
		}
	}
	clauses = withoutPure(clauses, keys)
	slices.SortStableFunc(clauses, func(a, b *term.Clause) int { return cmp.Compare(len(a.Literals), len(b.Literals)) })

	m := &Matrix{byKey: make([][]connection, keys), starts: startMoves(clauses)}
	unbound := unify.New()
	unbound.Declare(vars)
	for _, clause := range clauses {
		if err := abort.Check(ctx); err != nil {
			return nil, err
		}
		literals, builds := literalsOf(clause), slices.ContainsFunc(clause.Literals, buildsTerms)
		for i, l := range clause.Literals {
			m.byKey[keyOf(l)] = append(m.byKey[keyOf(l)], connection{
				fingerprint: fingerprintOf(unbound, unify.Ref{Term: l.Atom}),
				clause:      clause,
				literals:    literals,
				entry:       int32(i),
				goals:       int32(len(clause.Literals) - 1),
				finite:      !builds && countVars(l) == clause.Vars,
			})
		}
	}
	return m, nil
}

// buildsTerms reports whether l has a variable inside a function.
func buildsTerms(l term.Literal) bool {
	return slices.ContainsFunc(l.Atom.Args, func(arg *term.Term) bool { return !arg.IsVar() && !arg.Ground() })
}

// countVars returns how many different variables are arguments of l.
func countVars(l term.Literal) int {
	vars := map[int]bool{}
	for _, arg := range l.Atom.Args {
		if arg.IsVar() {
			vars[arg.Index] = true
		}
	}
	return len(vars)
}

// withoutPure repeatedly removes each clause that has a pure literal: one whose complementary key is in no
// remaining clause.
func withoutPure(clauses []*term.Clause, keys int) []*term.Clause {
	holders, count := make([][]int, keys), make([]int, keys)
	for i, clause := range clauses {
		for _, l := range clause.Literals {
			holders[keyOf(l)] = append(holders[keyOf(l)], i)
			count[keyOf(l)]++
		}
	}
	var absent []key
	for k := range key(keys) {
		if count[k] == 0 {
			absent = append(absent, k)
		}
	}
	kept := slices.Clone(clauses)
	for next := 0; next < len(absent); next++ {
		for _, i := range holders[absent[next].not()] {
			if kept[i] == nil {
				continue
			}
			for _, l := range kept[i].Literals {
				if count[keyOf(l)]--; count[keyOf(l)] == 0 {
					absent = append(absent, keyOf(l))
				}
			}
			kept[i] = nil
		}
	}
	return slices.DeleteFunc(kept, func(clause *term.Clause) bool { return clause == nil })
}
