package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// syntacticCondition returns the condition that syntaxp makes of test or, if binds is true, that bind-free does.
func syntacticCondition(test *term.Term, binds bool) condition {
	c := condition{term: test, vars: term.Vars(test), binds: binds}
	c.test = &term.Function{Formals: c.vars}
	c.test.Define(test)
	return c
}

var quote, mfc = lisp.Symbol("quote"), lisp.Symbol("mfc")

const maxQuoted = 2000

// passes evaluates a syntactic condition. It returns s with any variables that the condition binds.
func (a *attempt) passes(c *condition, s term.Substitution) (term.Substitution, bool) {
	const fuel = 10_000
	if atom, positive := c.term.Atom(); atom.Fn != nil && atom.Fn.Name == "quotep" && atom.Args[0].IsVar() && !c.binds {
		t := s.Lookup(atom.Args[0]) // this is the commonest test, and needs no quotation
		return s, t != nil && t.IsConst() == positive
	}
	args := make([]lisp.Value, len(c.vars))
	for i, v := range c.vars {
		args[i] = lisp.Nil // for state
		if t := s.Lookup(v); t != nil && t.Size() > maxQuoted {
			return s, false
		} else if t != nil {
			a.spend(t.Size())
			args[i] = quotation(t)
		} else if v.Value == mfc {
			args[i] = a.rewriterContext()
		}
	}
	result, ok := c.test.Call(a.ctx, fuel, args...)
	if !ok {
		a.spend(fuel)
		return s, false
	}
	for rest := result; c.binds && rest.IsCons(); rest = rest.Cdr() {
		v, t := a.termOf(rest.Car().Car()), a.termOf(rest.Car().Cdr())
		if v == nil || t == nil || !v.IsVar() || s.Lookup(v) != nil {
			return s, false
		}
		s = append(s, term.Pair{Old: v, New: t})
	}
	return s, result != lisp.Nil
}

// rewriterContext returns the value of mfc, laid out as ACL2's record is. It has only the two fields that libraries
// often read: the current literal, and a list of ancestors that is empty unless a hypothesis is being proved.
func (a *attempt) rewriterContext() lisp.Value {
	const ancestorsField, constantsField, literalField = 6, 9, 5
	depth := min(len(a.backchain), 1)
	if a.contexts[depth] == nil {
		after := func(n int, v, rest lisp.Value) lisp.Value { // n fields of nil, then v, then the rest
			list := lisp.Cons(v, rest)
			for range n {
				list = lisp.Cons(lisp.Nil, list)
			}
			return list
		}
		literal, ancestors := lisp.Nil, lisp.Nil
		if depth > 0 {
			ancestors = lisp.Cons(lisp.Nil, lisp.Nil)
		} else if a.literal != nil && a.literal.Size() <= maxQuoted {
			atom, positive := a.literal.Atom()
			literal = lisp.Cons(lisp.Bool(!positive), quotation(atom))
		}
		constants := after(literalField, lisp.Cons(lisp.Cons(lisp.Nil, literal), lisp.Nil), lisp.Nil)
		rest := after(constantsField-ancestorsField-1, constants, lisp.Nil)
		a.contexts[depth] = new(after(ancestorsField, ancestors, rest))
	}
	return *a.contexts[depth]
}

// quotation returns the value that represents t in ACL2.
func quotation(t *term.Term) lisp.Value {
	if t.IsVar() {
		return t.Value
	} else if t.IsConst() {
		return lisp.Cons(quote, lisp.Cons(t.Value, lisp.Nil))
	}
	args := lisp.Nil
	for _, arg := range slices.Backward(t.Args) {
		args = lisp.Cons(quotation(arg), args)
	}
	return lisp.Cons(lisp.Symbol(t.Fn.Name), args)
}

// termOf is the inverse of quotation. It returns nil if v represents no term.
func (a *attempt) termOf(v lisp.Value) *term.Term {
	switch a.spend(1); {
	case v.IsSymbol():
		return term.Var(v.String())
	case !v.Car().IsSymbol():
		return nil
	case v.Car() == quote:
		return term.Const(v.Cdr().Car())
	}
	var args []*term.Term
	for rest := v.Cdr(); rest.IsCons(); rest = rest.Cdr() {
		args = append(args, a.termOf(rest.Car()))
	}
	f := a.Function(v.Car().String())
	if f == nil || len(args) != len(f.Formals) || slices.Contains(args, nil) {
		return nil
	}
	return f.Of(args...)
}
