package derivation

import (
	"context"
	"slices"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/logic/term"
)

// A substitution is a unifier with the simplest possible implementation. Its results are meaningless once its
// context has ended.
type substitution struct {
	ctx     context.Context
	vars    int // how many variables have been allocated
	values  map[int]*term.Term
	renamed map[int]*term.Term // the unbound variables, as numbered in the conclusion
}

func newSubstitution(ctx context.Context) *substitution {
	return &substitution{ctx: ctx, values: map[int]*term.Term{}, renamed: map[int]*term.Term{}}
}

func (s *substitution) alive() bool { return !abort.Requested(s.ctx) }

func (s *substitution) renameApart(literals []term.Literal) []term.Literal {
	fresh := map[int]*term.Term{}
	rename := func(v int) *term.Term {
		if fresh[v] == nil {
			fresh[v] = term.Var(s.vars)
			s.vars++
		}
		return fresh[v]
	}
	literals = slices.Clone(literals)
	for i, l := range literals {
		literals[i].Atom = l.Atom.Substitute(rename)
	}
	return literals
}

func (s *substitution) resolve(t *term.Term) *term.Term {
	for t.IsVar() && s.values[t.Index] != nil {
		t = s.values[t.Index]
	}
	return t
}

func (s *substitution) unify(a, b *term.Term) bool {
	a, b = s.resolve(a), s.resolve(b)
	if b.IsVar() {
		a, b = b, a
	}
	switch {
	case !a.IsVar():
		return s.alive() && a.Symbol == b.Symbol && slices.EqualFunc(a.Args, b.Args, s.unify)
	case a.Equal(b):
		return true
	case s.occurs(a, b):
		return false
	}
	s.values[a.Index] = b
	return true
}

func (s *substitution) occurs(v, t *term.Term) bool {
	t = s.resolve(t)
	return !s.alive() || v.Equal(t) || slices.ContainsFunc(t.Args, func(arg *term.Term) bool { return s.occurs(v, arg) })
}

// instance applies the substitution to t, and numbers the remaining variables in order of first appearance.
func (s *substitution) instance(t *term.Term) *term.Term {
	return t.Substitute(func(v int) *term.Term {
		if value := s.values[v]; value != nil && s.alive() {
			return s.instance(value)
		}
		if s.renamed[v] == nil {
			s.renamed[v] = term.Var(len(s.renamed))
		}
		return s.renamed[v]
	})
}
