package book

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// specialForms translates the built-in macros that are written in Go, because they cannot be written in Lisp or
// because they are too common to expand by evaluation.
var specialForms map[string]func(translator, lisp.Form) *expr

func init() {
	specialForms = map[string]func(translator, lisp.Form) *expr{
		"quote": func(_ translator, f lisp.Form) *expr { return leaf(f, term.Const(quoted(arguments(f, 1, 1)[0]))) },
		"if":    func(tr translator, f lisp.Form) *expr { return newExpr(ifExpr, f, tr.operands(f, 3, 3)...) },
		"and":   func(tr translator, f lisp.Form) *expr { return allOf(f, tr.operands(f, 0, many)...) },
		"or":    func(tr translator, f lisp.Form) *expr { return anyOf(f, tr.operands(f, 0, many)...) },
		"list":  func(tr translator, f lisp.Form) *expr { return tr.list(f, tr.operands(f, 0, many)) },
		"list*": func(tr translator, f lisp.Form) *expr { return tr.nest(f, "cons", tr.operands(f, 1, many)) },
		"append": func(tr translator, f lisp.Form) *expr {
			return tr.nest(f, "binary-append", tr.operands(f, 0, many))
		},
		"+":    func(tr translator, f lisp.Form) *expr { return tr.arithmetic(f, "binary-+", term.Zero) },
		"*":    func(tr translator, f lisp.Form) *expr { return tr.arithmetic(f, "binary-*", term.Int(1)) },
		"-":    translator.minus,
		"cond": translator.cond,
		"case": translator.cases,

		"let":     translator.let,
		"let*":    translator.letStar,
		"flet":    translator.flet,
		"mv":      func(tr translator, f lisp.Form) *expr { return newExpr(mvExpr, f, tr.operands(f, 2, many)...) },
		"mv-let":  translator.mvLet,
		"mv-list": translator.mvList,

		"the":      translator.the,
		"mbe":      translator.mbe,
		"mbt":      translator.mbt,
		"ec-call":  translator.ecCall,
		"non-exec": translator.nonExec,
		"prog2$": func(tr translator, f lisp.Form) *expr {
			return newExpr(sequenceExpr, f, tr.operands(f, 2, 2)...)
		},
		"progn$":      translator.progn,
		"time$":       translator.time,
		"return-last": translator.returnLast,
		"cw":          translator.print,
		"er":          translator.er,
		"hard-error":  func(tr translator, f lisp.Form) *expr { return newExpr(errorExpr, f, tr.operands(f, 3, 3)...) },
		"illegal":     func(tr translator, f lisp.Form) *expr { return illegal(f, tr.operands(f, 3, 3)...) },
		"assert$":     translator.assert,
		"syntaxp":     translator.metaHypothesis,
		"bind-free":   translator.metaHypothesis,

		"check-vars-not-free": translator.checkVarsNotFree,
		"with-local-stobj":    translator.withLocalStobj,
		"stobj-let":           translator.stobjLet,
		"%if-opaque":          translator.ifOpaque,
		"%typep":              translator.typep,
		"%strengthening":      translator.strengtheningForm,
	}
	addEqualityVariants()
}

func (tr translator) operands(f lisp.Form, least, most int) []*expr {
	return tr.exprs(arguments(f, least, most))
}

// nest joins es from the right, with a built-in function of two arguments.
func (tr translator) nest(at lisp.Form, name string, es []*expr) *expr {
	return nestExprs(at, es, term.Nil, func(a, b *expr) *expr { return tr.apply(at, name, a, b) })
}

func (tr translator) list(at lisp.Form, es []*expr) *expr {
	return tr.nest(at, "cons", append(es, leaf(at, term.Nil)))
}

func (tr translator) arithmetic(f lisp.Form, name string, unit *term.Term) *expr {
	es := tr.operands(f, 0, many)
	if len(es) < 2 {
		es = slices.Insert(es, 0, leaf(f, unit))
	}
	return tr.nest(f, name, es)
}

func (tr translator) minus(f lisp.Form) *expr {
	es := tr.operands(f, 1, 2)
	before, last := es[:len(es)-1], es[len(es)-1]
	if last.kind == leafExpr && last.leaf.IsConst() && last.leaf.Value.IsNumber() {
		return tr.nest(f, "binary-+", slices.Insert(before, 0, leaf(f, term.Const(lisp.Negate(last.leaf.Value)))))
	}
	return tr.nest(f, "binary-+", append(before, tr.apply(f, "unary--", last)))
}

// clause returns the forms of one clause of a cond or a case.
func clause(f lisp.Form, least int) []lisp.Form {
	if forms := items(f); len(forms) < least || len(forms) > 2 {
		refuse(f, "a clause needs a test and one value")
	}
	return f.Items
}

func (tr translator) cond(f lisp.Form) *expr {
	var clauses [][]*expr
	for _, c := range arguments(f, 0, many) {
		clauses = append(clauses, tr.exprs(clause(c, 1)))
	}
	e := leaf(f, term.Nil)
	for _, c := range slices.Backward(clauses) {
		switch {
		case c[0].leaf == term.T:
			e = c[len(c)-1]
		case len(c) == 1:
			e = newExpr(orExpr, c[0].at(), c[0], e)
		default:
			e = newExpr(ifExpr, c[0].at(), c[0], c[1], e)
		}
	}
	return e
}

func (tr translator) cases(f lisp.Form) *expr {
	args := arguments(f, 1, many)
	return sharing(f, tr.exprs(args[:1]), func(subject ...*expr) *expr {
		e := leaf(f, term.Nil)
		for i, c := range slices.Backward(args[1:]) {
			keys, value := clause(c, 2)[0], tr.expr(c.Items[1])
			if name := keys.Name(); name != "otherwise" && name != "t" {
				e = newExpr(ifExpr, c, tr.matchesKeys(subject[0], keys), value, e)
			} else if e = value; i != len(args)-2 {
				refuse(c, "the clause for %s must be the last", name)
			}
		}
		return e
	})
}

// matchesKeys returns a test of whether subject is the atom keys, or is in the list keys.
func (tr translator) matchesKeys(subject *expr, keys lisp.Form) *expr {
	all := []lisp.Form{keys}
	if keys.Kind == lisp.List || keys.Name() == "nil" {
		all = keys.Items
	}
	var tests []*expr
	for _, key := range all {
		if key.Kind != lisp.Atom {
			refuse(key, "a key of a case cannot be a list or a string")
		}
		tests = append(tests, tr.apply(key, "equal", subject, leaf(key, term.Const(key.Atom))))
	}
	return anyOf(keys, tests...)
}

func (tr translator) the(f lisp.Form) *expr {
	args := arguments(f, 2, 2)
	return sharing(f, tr.exprs(args[1:]), func(value ...*expr) *expr {
		return newExpr(assertExpr, f, tr.typeTest(args[0], value[0]), value[0])
	})
}

func (tr translator) mbe(f lisp.Form) *expr {
	parts := map[string]*expr{}
	for key, value := range options(arguments(f, 4, 4)) {
		parts[key.Name()] = tr.expr(value)
	}
	if parts[":logic"] == nil || parts[":exec"] == nil {
		refuse(f, "mbe needs :logic and :exec")
	}
	return newExpr(mbeExpr, f, parts[":logic"], parts[":exec"])
}

func (tr translator) mbt(f lisp.Form) *expr {
	return newExpr(mbeExpr, f, tr.operands(f, 1, 1)[0], leaf(f, term.T))
}

func (tr translator) ecCall(f lisp.Form) *expr {
	call := arguments(f, 1, 1)[0]
	if call.Head() == "" {
		refuse(f, "ec-call takes a call of a function")
	}
	e := tr.callOf(call, tr.dealias(call.Head()))
	e.kind = ecCallExpr
	return e
}

func (tr translator) nonExec(f lisp.Form) *expr {
	return newExpr(sequenceExpr, f, newExpr(errorExpr, f), newExpr(unguardedExpr, f, tr.operands(f, 1, 1)...))
}

func (tr translator) progn(f lisp.Form) *expr {
	inTurn := func(a, b *expr) *expr { return newExpr(sequenceExpr, f, a, b) }
	return nestExprs(f, tr.operands(f, 0, many), term.Nil, inTurn)
}

func (tr translator) time(f lisp.Form) *expr {
	args := arguments(f, 1, many)
	var es []*expr
	for _, value := range options(args[1:]) {
		es = append(es, tr.expr(value))
	}
	return newExpr(sequenceExpr, f, append(es, tr.expr(args[0]))...)
}

func (tr translator) returnLast(f lisp.Form) *expr {
	es := tr.operands(f, 3, 3)
	if key := es[0].leaf; key != nil && key.IsConst() && key.Value == lisp.Symbol("mbe1-raw") {
		return newExpr(mbeExpr, f, es[2], es[1])
	}
	return newExpr(sequenceExpr, f, es...)
}

// print translates a cw, which returns nil. Nothing is printed.
func (tr translator) print(f lisp.Form) *expr {
	return newExpr(sequenceExpr, f, append(tr.operands(f, 1, many), leaf(f, term.Nil))...)
}

// illegal returns an error that guard verification must prove to be unreachable.
func illegal(at lisp.Form, args ...*expr) *expr {
	return newExpr(assertExpr, at, leaf(at, term.Nil), newExpr(errorExpr, at, args...))
}

func (tr translator) er(f lisp.Form) *expr {
	args := arguments(f, 3, many)
	switch severity := symbolName(args[0]); severity {
	case "HARD", "HARD!":
		return illegal(f, tr.exprs(args[1:])...)
	case "HARD?", "HARD?!":
	case "SOFT":
		if !tr.allowsProgram {
			refuse(f, "er soft is in program mode, so the logic cannot use it")
		}
		return newExpr(sequenceExpr, f, append(tr.exprs(args[1:]), tr.expr(template(f.Line, "(mv t nil state)")))...)
	default:
		unsupported(f, "er "+describe(args[0]))
	}
	return newExpr(errorExpr, f, tr.exprs(args[1:])...)
}

func (tr translator) assert(f lisp.Form) *expr {
	es := tr.operands(f, 2, 2)
	return newExpr(sequenceExpr, f, anyOf(f, es[0], illegal(f)), es[1])
}

// checkVarsNotFree translates a form in which some variables must not be free. A macro uses it to keep its own
// variables apart from those of its arguments.
func (tr translator) checkVarsNotFree(f lisp.Form) *expr {
	args := arguments(f, 2, 2)
	e := tr.expr(args[1])
	hidden := slices.DeleteFunc(slices.Clone(tr.bound), func(v *term.Term) bool {
		return !slices.ContainsFunc(items(args[0]), func(name lisp.Form) bool { return name.Atom == v.Value })
	})
	if len(hidden) > 0 && !tr.isLenient && tr.mentions(e, hidden) {
		refuse(f, "a variable that a macro binds for itself is used in its argument")
	}
	return e
}

// mentions reports whether e uses one of the given bindings.
func (tr translator) mentions(e *expr, vars []*term.Term) bool {
	tr.spend(e.at(), 0)
	return slices.Contains(vars, e.leaf) ||
		slices.ContainsFunc(e.args, func(e *expr) bool { return tr.mentions(e, vars) })
}
