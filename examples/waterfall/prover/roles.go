package prover

import "github.com/tarai/tarai/examples/waterfall/term"

// A role is a meaning that the simplifier gives to one of ACL2's built-in functions. Most such functions open in
// every theory.
type role uint8

const (
	noRole            role = iota
	roleAbbreviation       // it is written out in goals, rules and bodies
	roleIff                // the first equivalence relation
	roleForce              // as a hypothesis, it is worth a case split
	roleHide               // its argument is not rewritten
	roleDoubleRewrite      // its argument is rewritten twice
	roleMultipleValue      // it selects from an explicit list even if it is disabled
	roleSyntax             // as a hypothesis, it tests or binds the terms that a rule has matched
)

func roleOf(f *term.Function) role {
	if f.Body == nil {
		return noRole
	}
	switch f.Name {
	case "implies", "eq", "eql", "=", "/=", "null", "atom", "endp", "listp", "zerop", "plusp", "minusp":
		return roleAbbreviation
	case "iff":
		return roleIff
	case "force", "case-split":
		return roleForce
	case "hide":
		return roleHide
	case "double-rewrite":
		return roleDoubleRewrite
	case "mv-nth":
		return roleMultipleValue
	case "synp":
		return roleSyntax
	}
	return noRole
}

// unabbreviated returns t with its abbreviations written out. Subterms that are shared stay shared.
func (w *World) unabbreviated(t *term.Term) *term.Term {
	const worthSharing = 8
	var done map[*term.Term]*term.Term
	var visit func(*term.Term) *term.Term
	visit = func(t *term.Term) *term.Term {
		if t.Fn == nil {
			return t
		} else if result := done[t]; result != nil {
			return result
		}
		args := make([]*term.Term, 0, 8)
		for _, arg := range t.Args {
			args = append(args, visit(arg))
		}
		result := t.With(args...)
		if e := w.entryOf(t.Fn); e.role == roleAbbreviation {
			result = term.Pairs(t.Fn.Formals, args).Apply(e.body)
		}
		if t.Size() >= worthSharing {
			if done == nil {
				done = map[*term.Term]*term.Term{}
			}
			done[t] = result
		}
		return result
	}
	return visit(t)
}
