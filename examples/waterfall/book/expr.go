package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// An expr is a form whose macros have been expanded and whose names have been resolved. Unlike a term, it still
// has its lets, and everything that matters only to guards or to evaluation. A lowering converts it to a term.
type expr struct {
	kind  exprKind
	marks marks // of this expr and all within it

	opensStobjs bool // it is the let that binds the objects of a with-local-stobj or a stobj-let

	line  int32
	args  []*expr
	leaf  *term.Term
	fn    *functionInfo
	vars  *term.Set // each binding has a variable of its own, which is compared by pointer
	count int
}

type exprKind uint8

const (
	leafExpr      exprKind = iota // leaf is a constant or a variable
	callExpr                      // fn is called on args
	ecCallExpr                    // like callExpr, but fn's guard need not hold
	ifExpr                        // args are a test and two branches
	orExpr                        // args are two alternatives
	letExpr                       // args are a value for each of vars, and a body
	mvExpr                        // args are the values to return
	mvLetExpr                     // args are an expr with a value for each of vars, and a body
	mvListExpr                    // args[0] has count values, which become a list
	sequenceExpr                  // args are evaluated in turn, and the last gives the value
	assertExpr                    // args are a test that guard verification must prove, and a body
	mbeExpr                       // args are a logical body, and an executable body that must be equal to it
	errorExpr                     // evaluation signals an error; the logical value is nil
	opaqueExpr                    // like ifExpr when it is evaluated for an event; in the logic it is its last branch
	unguardedExpr                 // args[0] is never evaluated, so neither its guards nor its number of values matter
)

// marks say what the evaluation of an expr may do, besides returning a value.
type marks uint8

const (
	mayRecur    marks = 1 << iota // call a function that is being defined
	maySignal                     // signal an error
	recursEarly                   // call a function that is being defined, before the last part of a sequence
	usesStobj                     // call a function that takes or returns a single-threaded object
)

func newExpr(kind exprKind, at lisp.Form, args ...*expr) *expr {
	e := &expr{kind: kind, line: int32(at.Line), args: args}
	for i, arg := range args {
		if e.marks |= arg.marks; kind == sequenceExpr && i < len(args)-1 && arg.marks&mayRecur != 0 {
			e.marks |= recursEarly
		}
	}
	if kind == errorExpr {
		e.marks |= maySignal
	}
	return e
}

func leaf(at lisp.Form, t *term.Term) *expr { return &expr{line: int32(at.Line), leaf: t} }

func (e *expr) at() lisp.Form { return lisp.Form{Line: int(e.line)} }

func (e *expr) last() *expr { return e.args[len(e.args)-1] }

// bind returns a let.
func bind(at lisp.Form, vars term.Set, values []*expr, body *expr) *expr {
	e := newExpr(letExpr, at, append(slices.Clip(values), body)...)
	e.vars = &vars
	return e
}

// sharing returns a let that evaluates each of values once. body receives a variable for each.
func sharing(at lisp.Form, values []*expr, body func(...*expr) *expr) *expr {
	vars, uses := make([]*term.Term, len(values)), make([]*expr, len(values))
	for i := range values {
		vars[i] = term.Var("value")
		uses[i] = leaf(at, vars[i])
	}
	return bind(at, vars, values, body(uses...))
}

// nestExprs joins es from the right. It returns the constant empty if there are none.
func nestExprs(at lisp.Form, es []*expr, empty *term.Term, join func(a, b *expr) *expr) *expr {
	if len(es) == 0 {
		return leaf(at, empty)
	}
	e := es[len(es)-1]
	for _, before := range slices.Backward(es[:len(es)-1]) {
		e = join(before, e)
	}
	return e
}

func allOf(at lisp.Form, es ...*expr) *expr {
	return nestExprs(at, es, term.T, func(a, b *expr) *expr { return newExpr(ifExpr, at, a, b, leaf(at, term.Nil)) })
}

func anyOf(at lisp.Form, es ...*expr) *expr {
	return nestExprs(at, es, term.Nil, func(a, b *expr) *expr { return newExpr(orExpr, at, a, b) })
}

// anyCount is the number of values of an expr that never returns, or that calls a function whose number of
// values is not yet known.
const anyCount = 0

// countValues returns the number of values of e. It refuses e if a part returns more or fewer than are wanted.
func (tr translator) countValues(e *expr) int {
	tr.spend(e.at(), 0)
	switch e.kind {
	case leafExpr:
		return 1
	case unguardedExpr:
		return anyCount
	case callExpr, ecCallExpr:
		tr.wantValues(1, e.args...)
		return e.fn.values
	case ifExpr:
		tr.wantValues(1, e.args[0])
		return tr.commonCount(e.args[1], e.args[2])
	case opaqueExpr:
		return tr.countValues(e.last())
	case mbeExpr:
		return tr.commonCount(e.args[0], e.args[1])
	case letExpr, sequenceExpr, assertExpr:
		tr.wantValues(1, e.args[:len(e.args)-1]...)
		return tr.countValues(e.last())
	case mvExpr:
		tr.wantValues(1, e.args...)
		return len(e.args)
	case mvLetExpr:
		tr.wantValues(len(*e.vars), e.args[0])
		return tr.countValues(e.last())
	case mvListExpr:
		tr.wantValues(e.count, e.args[0])
	case orExpr, errorExpr:
		tr.wantValues(1, e.args...)
	}
	return 1
}

func (tr translator) wantValues(want int, es ...*expr) {
	for _, e := range es {
		tr.spend(e.at(), 1)
		checkCount(e, tr.countValues(e), want)
	}
}

func (tr translator) commonCount(a, b *expr) int {
	first, second := tr.countValues(a), tr.countValues(b)
	checkCount(b, second, first)
	return max(first, second)
}

func checkCount(e *expr, got, want int) {
	if got != want && got != anyCount && want != anyCount {
		refuse(e.at(), "the number of values here is %d, and should be %d", got, want)
	}
}
