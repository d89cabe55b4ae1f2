package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A lowering converts exprs to terms. It writes lets out. All uses of a variable share one term, so the value is
// still evaluated once.
type lowering struct {
	translator
	values map[*term.Term]*term.Term // of the variables that lets have bound

	// keep selects the values that stay in the term even if nothing uses them, as in (if value body body). With
	// maySignal, the term is for evaluation only: it calls the executable version of each function.
	keep marks

	obligations *obligations // if not nil, collects what guard verification must prove
}

// logical returns the meaning of e in the logic.
func (tr translator) logical(e *expr) *term.Term { return (&lowering{translator: tr}).lower(e) }

// eager is like logical, but keeps every recursive call, since ACL2 makes even those whose value is not used.
func (tr translator) eager(e *expr) *term.Term {
	return (&lowering{translator: tr, keep: mayRecur}).lower(e)
}

// executable returns a term that has the value of e, and whose evaluation fails if e signals an error.
func (tr translator) executable(e *expr) *term.Term {
	return (&lowering{translator: tr, keep: mayRecur | maySignal}).lower(e)
}

// signal has no definition, so an evaluation that calls it fails.
var signal = &term.Function{Name: "hard-error"}

func (l *lowering) lower(e *expr) *term.Term {
	l.spend(e.at(), 1)
	if e.kind != leafExpr {
		return l.compound(e)
	}
	if value := l.values[e.leaf]; value != nil {
		return value
	}
	return e.leaf
}

func (l *lowering) lowerAll(es []*expr) []*term.Term {
	ts := make([]*term.Term, len(es))
	for i, e := range es {
		ts[i] = l.lower(e)
	}
	return ts
}

func (l *lowering) compound(e *expr) (t *term.Term) {
	switch e.kind {
	case callExpr, ecCallExpr:
		t = l.call(e)
	case ifExpr:
		test := l.lower(e.args[0])
		t = term.If.Of(test, l.assuming(test, true, e.args[1]), l.assuming(test, false, e.args[2]))
	case opaqueExpr:
		if l.keep&maySignal == 0 {
			return l.lower(e.last())
		}
		t = term.If.Of(l.lowerAll(e.args)...)
	case orExpr:
		test := l.lower(e.args[0])
		t = or(test, l.assuming(test, false, e.args[1]))
	case letExpr, mvLetExpr, sequenceExpr:
		t = l.let(e)
	case mvExpr:
		t = nest(term.Cons, append(l.lowerAll(e.args), term.Nil))
	case mvListExpr:
		t = l.lower(e.args[0])
	case assertExpr:
		if l.obligations != nil {
			l.require(e, l.unguarded(e.args[0]))
		}
		t = l.lower(e.args[1])
	case mbeExpr:
		if l.runsRaw && l.keep&maySignal != 0 {
			return l.lower(e.args[1])
		}
		if t = l.unguarded(e.args[0]); l.obligations != nil { // only the executable body is ever run
			l.require(e, term.Equal.Of(t, l.lower(e.args[1])))
		}
	case errorExpr:
		if t = l.keeping(e.args, l.lowerAll(e.args), term.Nil); l.keep&maySignal != 0 {
			t = signal.Of()
		}
	default:
		t = l.unguarded(e.args[0])
	}
	if l.keep&maySignal == 0 { // only the evaluator respects shared subterms
		checkSize(e.at(), t)
	}
	return t
}

func (l *lowering) call(e *expr) *term.Term {
	f, args := e.fn, make([]*term.Term, 0, 4) // on the stack
	for _, arg := range e.args {
		args = append(args, l.lower(arg))
	}
	if l.obligations != nil && e.kind == callExpr {
		l.requireGuard(e, args)
	}
	switch {
	case l.keep&maySignal != 0:
		return f.executable.Of(args...)
	case f.isInline:
		return l.keeping(e.args, args, term.Pairs(f.fn.Formals, args).Apply(f.fn.Body))
	}
	return f.fn.Of(args...)
}

func (l *lowering) let(e *expr) *term.Term {
	before := e.args[:len(e.args)-1]
	values := l.lowerAll(before)
	if l.values == nil {
		l.values = map[*term.Term]*term.Term{}
	}
	switch e.kind {
	case mvLetExpr:
		for i, v := range *e.vars {
			l.values[v] = l.callee(e.at(), "mv-nth").fn.Of(term.Int(int64(i)), values[0])
		}
	case letExpr:
		for i, v := range *e.vars {
			l.values[v] = values[i]
		}
	default:
	}
	return l.keeping(before, values, l.lower(e.last()))
}

// keeping returns a term that has the value of body, and first evaluates those of values that must be kept. They
// are the terms of es.
func (l *lowering) keeping(es []*expr, values []*term.Term, body *term.Term) *term.Term {
	var kept []*term.Term
	for i, e := range es {
		if e.marks&l.keep != 0 {
			kept = append(kept, values[i])
		}
	}
	if kept == nil {
		return body
	}
	return term.If.Of(nest(term.Cons, kept), body, body)
}

// assuming lowers e, which is evaluated only if the truth of test is isTrue.
func (l *lowering) assuming(test *term.Term, isTrue bool, e *expr) *term.Term {
	if o := l.obligations; o != nil {
		outer := o.tests
		o.tests = appendFacts(slices.Clip(outer), test, isTrue)
		defer func() { o.tests = outer }()
	}
	return l.lower(e)
}

// unguarded lowers e without collecting its obligations.
func (l *lowering) unguarded(e *expr) *term.Term {
	o := l.obligations
	l.obligations = nil
	t := l.lower(e)
	l.obligations = o
	return t
}

func or(a, b *term.Term) *term.Term { return term.If.Of(a, a, b) }

func nest(fn *term.Function, ts []*term.Term) *term.Term {
	return term.Nest(ts, term.Nil, func(a, b *term.Term) *term.Term { return fn.Of(a, b) })
}
