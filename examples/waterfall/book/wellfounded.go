package book

import (
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A wellFounded is a relation that has been proved to be well founded on a domain. The zero value stands for o<.
type wellFounded struct{ relation, domain *term.Function }

func (s *scope) relationNamed(at lisp.Form, name string) wellFounded {
	known, ok := s.wellFounded.Lookup(name)
	if !ok && name != "" && name != "o<" {
		refuse(at, "%s is not known to be a well-founded relation", name)
	}
	return known
}

// The two shapes of a :well-founded-relation rule. In each, fn maps a domain into the ordinals, and preserves the
// order rel. The domain is the values that satisfy mp, or else all values.
const (
	wellFoundedOnDomain = `(and (implies (mp x) (o-p (fn x)))
	                            (implies (and (mp x) (mp y) (rel x y)) (o< (fn x) (fn y))))`
	wellFoundedOnAll = `(and (o-p (fn x)) (implies (rel x y) (o< (fn x) (fn y))))`
)

// addWellFounded records the rule of class :well-founded-relation that a proved formula states.
func (tr translator) addWellFounded(at lisp.Form, formula *term.Term) {
	x, y := term.Var("x"), term.Var("y")
	mp, fn, rel := standIn("mp", x), standIn("fn", x), standIn("rel", x, y)
	tr.clique, tr.bound = []*functionInfo{mp, fn, rel}, []*term.Term{x, y}
	for _, shape := range []string{wellFoundedOnDomain, wellFoundedOnAll} {
		m := shapeMatcher{functions: map[*term.Function]*term.Function{mp.fn: nil, fn.fn: nil, rel.fn: nil}}
		if !m.match(tr.term(mustRead(shape)[0]), formula) || m.vars.Lookup(x).Equal(m.vars.Lookup(y)) {
			continue
		}
		known := wellFounded{m.functions[rel.fn], m.functions[mp.fn]}
		if _, isKnown := tr.wellFounded.Lookup(known.relation.Name); isKnown || known.relation.Name == "o<" {
			refuse(at, "%s is already known to be well founded", known.relation.Name)
		}
		if known.domain == nil {
			known.domain = tr.callee(at, "%anything").fn
		}
		tr.wellFounded = tr.wellFounded.With(known.relation.Name, known)
		return
	}
	refuse(at, "this does not have the form of a :well-founded-relation rule")
}

func standIn(name string, formals ...*term.Term) *functionInfo {
	return newInfo(&term.Function{Name: name, Formals: formals, Result: term.Result{Types: term.TypeAny}})
}

// A shapeMatcher matches a pattern in which some functions stand for any function, and variables stand for variables.
type shapeMatcher struct {
	functions map[*term.Function]*term.Function // nil until matched
	vars      term.Substitution
}

func (m *shapeMatcher) match(pattern, t *term.Term) (ok bool) {
	if pattern.Fn == nil {
		m.vars, ok = m.vars.Match(pattern, t)
		return ok && t.IsVar() == pattern.IsVar()
	}
	want, isStandIn := m.functions[pattern.Fn]
	if !isStandIn {
		want = pattern.Fn
	} else if want == nil {
		want, m.functions[pattern.Fn] = t.Fn, t.Fn
	}
	ok = t.Fn == want && len(t.Args) == len(pattern.Args)
	for i := 0; ok && i < len(t.Args); i++ {
		ok = m.match(pattern.Args[i], t.Args[i])
	}
	return ok
}
