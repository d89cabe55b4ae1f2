package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// An opening is a recursive call that is being replaced with the body of its function.
type opening struct {
	call *term.Term
	// While the result is being judged, no call in this clique is opened. Afterwards it is nil.
	clique []*term.Function
}

// open expands a call to the body of its function, if that seems to make progress.
func (a *attempt) open(e *entry, call *term.Term, under relations) *term.Term {
	switch {
	case e.role == roleMultipleValue && call.Args[0].IsConst() && call.Args[1].Fn == term.Cons:
		return a.selectValue(e, call, under)
	case e.body == nil, (e.role == noRole || e.role == roleMultipleValue) && !a.enabled(e.definitionID):
		return call
	case call.HasIf() && (e.recursion == nil && len(a.backchain) == 0 ||
		e.recursion != nil && !takesApartConses(e.recursion, call)):
		return call // split on the if first, or the body would duplicate it
	case e.recursion != nil && call.Fn.Name == "acl2-count" && a.staysClosed(call):
		return call
	}
	s := make(term.Substitution, 0, 8)
	for i, formal := range call.Fn.Formals {
		s = append(s, term.Pair{Old: formal, New: call.Args[i]})
	}
	if e.recursion == nil {
		return a.rewriteWithin(e.body, s, under)
	}
	if !a.isOpening(call) {
		if body := a.openRecursive(e.recursion, call, e.body, s, under); body != nil {
			return body
		}
	}
	return call
}

// staysClosed reports whether a call of acl2-count is better left to linear arithmetic. Termination proofs have many
// such calls, and each would split into a dozen cases for the kinds of atom.
func (a *attempt) staysClosed(call *term.Term) bool {
	x := call.Args[0]
	ts := a.typesOf(x)
	if x.Fn == term.Cons || x.IsConst() {
		return false
	}
	if ts&term.TypeCons != 0 && !a.isInductive(call) {
		a.spend(len(a.goal.Clause))
		if !slices.ContainsFunc([]*term.Function{term.Car, term.Cdr}, func(f *term.Function) bool {
			part := a.terms.Of(f, x)
			return a.goal.Clause.contains(part) || a.goal.beforeSplit.contains(part) || a.clause.contains(part)
		}) {
			return true // both parts would be new
		}
	}
	waits := ts&term.TypeComplex != 0 && !a.goal.hints.unrolls
	a.mayUnroll = a.mayUnroll || waits
	return waits
}

// takesApartConses reports whether call has an explicit cons, and only such conses and constants control its recursion.
func takesApartConses(r *recursion, call *term.Term) bool {
	return slices.ContainsFunc(call.Args, func(arg *term.Term) bool { return arg.Fn == term.Cons }) &&
		!slices.ContainsFunc(call.Args, func(arg *term.Term) bool { return arg.Fn != term.Cons && arg.HasIf() }) &&
		!slices.ContainsFunc(r.measured, func(i int) bool {
			return call.Args[i].Fn != term.Cons && !call.Args[i].IsConst()
		})
}

// selectValue rewrites (mv-nth n (cons x y)), where n is a constant.
func (a *attempt) selectValue(e *entry, call *term.Term, under relations) *term.Term {
	n, values := call.Args[0].Value, call.Args[1]
	if !n.IsInteger() || n.Sign() <= 0 {
		return a.simplestUnder(values.Args[0], under)
	}
	return a.rewriteCall(e, call.Fn, nil, []*term.Term{term.Const(lisp.Add(n, lisp.Int(-1))), values.Args[1]}, under)
}

func (a *attempt) isOpening(call *term.Term) bool {
	return slices.ContainsFunc(a.opening, func(o opening) bool {
		return slices.Contains(o.clique, call.Fn) || o.call.Equal(call)
	})
}

// openRecursive returns body rewritten under s, or nil if that is no progress from call.
func (a *attempt) openRecursive(r *recursion, call, body *term.Term, s term.Substitution, under relations) *term.Term {
	// First rewrite the body without opening any recursive call, to judge the result.
	mark := len(a.opening)
	a.opening = append(a.opening, opening{call, r.clique})
	switch body = a.rewriteWithin(body, s, under); {
	case !slices.ContainsFunc(r.clique, body.Calls):
	case a.isInductive(call) || a.isProgress(r, call, body):
		a.opening[mark].clique = nil
		body = a.rewriteWithin(body, nil, under)
	default:
		body = nil
	}
	a.opening = a.opening[:mark]
	return body
}

// isInductive reports whether call must be opened because it suggested the last induction. In a base case, a
// hypothesis is more use closed, since there is no induction hypothesis for its body to match.
func (a *attempt) isInductive(call *term.Term) bool {
	g := a.goal
	return g.expand.Has(call) && (len(g.keep) > 0 || !term.Set(g.Clause).Has(term.Negate(call)))
}

// isProgress reports whether each recursive call in body is simpler than call, or introduces no new term into
// the goal.
func (a *attempt) isProgress(r *recursion, call, body *term.Term) bool {
	before, _ := controllersSize(r, call)
	for t := range body.Subterms {
		if !slices.Contains(r.clique, t.Fn) || t.Size() < call.Size() && call.Contains(t) {
			continue
		}
		a.spend(len(a.goal.Clause))
		inner := r
		if t.Fn != call.Fn {
			inner = a.recursionOf(t.Fn)
		}
		isNew := func(arg *term.Term) bool {
			if arg.IsConst() && (!isController(inner, t, arg) || term.Set(call.Args).Has(arg)) {
				return false
			}
			return !a.goal.Clause.contains(arg) && !a.goal.beforeSplit.contains(arg)
		}
		after, constant := controllersSize(inner, t)
		isSimpler := after < before || constant && after < maxConstructedSize
		waits := isSimpler && constant && !a.goal.hints.unrolls && a.onlyCounts(r, call, t)
		if (!isSimpler || waits) && slices.ContainsFunc(t.Args, isNew) && !a.clause.contains(t) {
			a.mayUnroll = a.mayUnroll || waits
			return false
		}
	}
	return true
}

// onlyCounts reports whether the step from call to the recursive call inner changes a constant number, and makes the
// other arguments no simpler, as from (nth 2 x) to (nth 1 (cdr x)). ACL2 leaves such a call closed, so rules expect
// that. It is unrolled only if they do not finish the proof. If there are no such rules, it is unrolled at once,
// unless the count is large and nothing else changes.
func (a *attempt) onlyCounts(r *recursion, call, inner *term.Term) bool {
	if inner.Fn != call.Fn {
		return false
	}
	growth, changes := 0, false
	for i, arg := range call.Args {
		if !slices.Contains(r.measured, i) {
			growth += constructedSize(inner.Args[i]) - constructedSize(arg)
			changes = changes || !inner.Args[i].Equal(arg)
		} else if !arg.IsConst() || !arg.Value.IsNumber() {
			return false
		}
	}
	const few = 16
	count, _ := controllersSize(r, call)
	return growth >= 0 && (a.entryOf(call.Fn).isSought || count > few && !changes)
}

func isController(r *recursion, call, arg *term.Term) bool {
	return r != nil && slices.ContainsFunc(r.measured, func(i int) bool { return call.Args[i].Equal(arg) })
}

// controllersSize returns the size of the arguments that control the recursion of call, and reports whether they are
// all constants.
func controllersSize(r *recursion, call *term.Term) (size int, constant bool) {
	if r == nil {
		return maxConstructedSize, false
	}
	constant = len(r.measured) > 0
	for _, i := range r.measured {
		const maxAddend = 16 // counting down from (+ 500 n) would seem to be progress 500 times
		arg := call.Args[i]
		if arg.Fn == term.Plus && arg.Args[0].IsConst() {
			size -= max(constructedSize(arg.Args[0])-maxAddend, 0)
		}
		size, constant = size+constructedSize(arg), constant && arg.IsConst()
	}
	return size, constant
}

const maxConstructedSize = 1 << 10

// constructedSize returns the number of calls in the largest branch of t, with each constant counted as if it were
// built from conses or by adding 1.
func constructedSize(t *term.Term) (n int) {
	switch {
	case t.IsConst():
		small, _ := t.Value.Small()
		return t.Value.Size() + int(min(max(small, -small), maxConstructedSize))
	case t.IsVar():
		return 0
	case t.Fn == term.If:
		return max(constructedSize(t.Args[1]), constructedSize(t.Args[2]))
	}
	for _, arg := range t.Args {
		n += constructedSize(arg)
	}
	return n + 1
}

// expandAsHinted opens call if an :expand hint asks for that, and otherwise returns nil.
func (a *attempt) expandAsHinted(e *entry, call *term.Term, under relations) *term.Term {
	for i := range a.goal.hints.Expand {
		x := &a.goal.hints.Expand[i]
		if x.Call.Fn != call.Fn || slices.Contains(a.expanding, x) || !x.matches(call) {
			continue
		}
		body, s := a.bodyOf(e, call, x.With)
		if body == nil {
			return nil
		}
		a.expanding = append(a.expanding, x)
		body = a.rewriteWithin(body, s, under)
		a.expanding = a.expanding[:len(a.expanding)-1]
		return body
	}
	return nil
}

func (x *Expansion) matches(call *term.Term) bool {
	s, ok := match(nil, x.Call, call)
	isWronglyBound := func(p term.Pair) bool { return !p.Old.Equal(p.New) && !term.Set(x.Free).Has(p.Old) }
	return ok && !slices.ContainsFunc(s, isWronglyBound)
}

// bodyOf returns a body that equals call under a substitution, or nil. The body is from the rule with the given name,
// or else from the latest definition, whether or not that is enabled.
func (a *attempt) bodyOf(e *entry, call *term.Term, name string) (*term.Term, term.Substitution) {
	for _, r := range slices.Backward(e.rewrites) {
		if r.relation != 0 || r.spec.Name != name && (name != "" || r.spec.Class != ClassDefinition) {
			continue
		}
		if s, ok := match(nil, r.left, call); ok {
			if s, ok = a.relieve(r, s); ok {
				return r.right, s
			}
		}
	}
	return e.body, term.Pairs(call.Fn.Formals, call.Args)
}
