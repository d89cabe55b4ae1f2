package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// open expands a call to the body of its function, if that seems to make progress.
func (a *attempt) open(call *term.Term, truthOnly bool) *term.Term {
	f := call.Fn
	if f.Body == nil || call.HasIf() { // split on the if first, or the body would duplicate it
		return call
	}
	s := make(term.Substitution, 0, 8)
	for i, formal := range f.Formals {
		s = append(s, term.Pair{Old: formal, New: call.Args[i]})
	}
	r := a.recursionOf(f)
	if r == nil {
		return a.rewriteWithin(f.Body, s, truthOnly)
	}
	// First rewrite the body without opening any call of f, to judge the result.
	if a.opening.Has(r.anyCall) || a.opening.Has(call) {
		return call
	}
	mark := len(a.opening)
	defer func() { a.opening = a.opening[:mark] }()
	a.opening = append(a.opening, r.anyCall)
	body := a.rewriteWithin(f.Body, s, truthOnly)
	if !body.Calls(f) {
		return body
	}
	if !a.goal.expand.Has(call) && !a.isProgress(r, call, body) {
		return call
	}
	a.opening[mark] = call
	return a.rewriteWithin(body, nil, truthOnly)
}

// isProgress reports whether each recursive call in body is simpler than call, or introduces no new term into
// the goal.
func (a *attempt) isProgress(r *recursion, call, body *term.Term) bool {
	for t := range body.Subterms {
		if t.Fn != call.Fn {
			continue
		}
		a.spend(len(a.goal.Clause))
		isNew := func(arg *term.Term) bool { return !arg.IsConst() && !a.goal.Clause.contains(arg) }
		before, after, constant := 0, 0, true
		for _, i := range r.measured {
			before, after, constant = before+constructedSize(call.Args[i]), after+constructedSize(t.Args[i]), constant && t.Args[i].IsConst()
		}
		if after >= before && !constant && slices.ContainsFunc(t.Args, isNew) {
			return false
		}
	}
	return true
}

// constructedSize returns the size of t, with each constant counted as if it were built from conses or by adding
// 1.
func constructedSize(t *term.Term) (n int) {
	if t.IsConst() {
		small, _ := t.Value.Small()
		return t.Value.Size() + int(min(max(small, -small), 1<<10))
	}
	for _, arg := range t.Args {
		n += constructedSize(arg)
	}
	if t.Fn != nil {
		n++
	}
	return n
}
