package book

import (
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// This file finds which values of a function are ACL2's state, for the property stobjs-out.

func nils(n int) []lisp.Value { return slices.Repeat([]lisp.Value{lisp.Nil}, n) }

// stobjsOut returns, for each value of f, state or nil. It returns nil if it cannot tell, as for a function that has
// other single-threaded objects. The functions that are already being looked at are in open.
func (tr translator) stobjsOut(f *functionInfo, open map[*functionInfo]bool) []lisp.Value {
	if f.values != anyCount && (f.source == nil || !tr.isFromBook(f.fn.Name)) {
		isState := func(v *term.Term) bool { return strings.HasPrefix(v.Value.String(), "state") }
		if f.inputs != nil || f.outputs != nil || slices.ContainsFunc(f.fn.Formals, isState) {
			return nil
		}
		return nils(f.values)
	}
	isOther := func(name lisp.Form) bool { return name.Atom != stateSymbol }
	if open[f] || f.source == nil || !f.isExecutable() || slices.ContainsFunc(f.source.stobjs, isOther) {
		return nil
	}
	open[f] = true
	body := f.source.body
	if body == nil {
		tr.allowsProgram, tr.isLenient, tr.bound = true, true, f.fn.Formals
		body = tr.expr(f.source.bodyForm())
	}
	return tr.resultsOf(body, open)
}

// resultsOf is like stobjsOut, for an expr. ACL2 requires all its branches to agree, so any one may give the answer.
func (tr translator) resultsOf(e *expr, open map[*functionInfo]bool) (results []lisp.Value) {
	switch e.kind {
	case leafExpr:
		if e.leaf.Equal(stateVariable) {
			return []lisp.Value{stateSymbol}
		}
		return nils(1)
	case mvExpr:
		for _, arg := range e.args {
			if results = append(results, lisp.Nil); arg.kind == leafExpr && arg.leaf.Equal(stateVariable) {
				results[len(results)-1] = stateSymbol
			}
		}
		return results
	case callExpr, ecCallExpr:
		return tr.stobjsOut(e.fn, open)
	case ifExpr:
		if results = tr.resultsOf(e.args[1], open); results != nil {
			return results
		}
		return tr.resultsOf(e.last(), open)
	case letExpr, mvLetExpr, sequenceExpr, assertExpr, mbeExpr:
		return tr.resultsOf(e.last(), open)
	case orExpr, errorExpr, mvListExpr:
		return nils(1)
	}
	return nil
}
