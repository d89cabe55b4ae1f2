package book

import (
	"context"
	"slices"
	"strings"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A translator converts Lisp forms to exprs, and through them to terms.
type translator struct {
	*scope
	ctx     context.Context
	spent   *int            // how many symbols the event has produced so far
	depth   int             // how many calls and macro expansions enclose the current form
	clique  []*functionInfo // the functions being defined
	bound   []*term.Term    // the bound variables, innermost last
	lambdas []lambda        // the functions that flets have bound, innermost last
	free    *term.Set       // in a theorem, the free variables so far; otherwise nil

	onBadTest func(*lisp.Error) // if not nil, is told why the test of a syntaxp cannot be translated

	allowsProgram bool // functions in program mode may be called
	runsRaw       bool // an mbe is evaluated as its :exec half, as in a function in program mode
	isLenient     bool // a form that is refused fails only when it is evaluated; see later.go
	evaluation    *evaluation
}

func (s *scope) translator(ctx context.Context) translator {
	return translator{
		scope: s, ctx: term.WithPackages(ctx, s.packages), spent: new(int), evaluation: &evaluation{scope: s},
	}
}

// withFreeVariables returns a translator for a formula, in which any variable may occur.
func (tr translator) withFreeVariables() translator {
	tr.free = new(term.Set)
	return tr
}

// term returns the logical meaning of f.
func (tr translator) term(f lisp.Form) *term.Term { return tr.logical(tr.expr(f)) }

func (tr translator) terms(forms []lisp.Form) []*term.Term {
	ts := make([]*term.Term, len(forms))
	for i, f := range forms {
		ts[i] = tr.term(f)
	}
	return ts
}

// maxEventSymbols limits the memory of an event. The limit on a term's size cannot, because the size is known
// only after all the term's arguments have been built.
const maxEventSymbols = 4 * term.MaxSize

// consesPerSymbol is how much of a constant's value counts as one symbol. Each use of a large
// value may have to be compared in full, and a comparison cannot be interrupted.
const consesPerSymbol = 32

// maxDepth limits the nesting of calls and macro expansions.
const maxDepth = 10_000

// spend counts the symbols that f produces. It ends the translation if the event is too large or out of time.
func (tr translator) spend(f lisp.Form, symbols int) {
	const symbolsPerCheck = 64
	if symbols == 0 || *tr.spent%symbolsPerCheck+symbols >= symbolsPerCheck {
		if err := abort.Check(tr.ctx); err != nil {
			panic(interruption{err})
		}
	}
	if *tr.spent += symbols; symbols > 0 && *tr.spent > maxEventSymbols {
		refuse(f, "this event has more than %d symbols", maxEventSymbols)
	}
}

// checkSize returns t, the translation of f. It refuses f if t is too large to traverse.
func checkSize(f lisp.Form, t *term.Term) *term.Term {
	if t.Size() >= term.MaxSize {
		refuse(f, "with its lets written out, this has more than %d symbols", term.MaxSize)
	}
	return t
}

// isConstantName reports whether the symbol with the given name is written *so*.
func isConstantName(name string) bool {
	if !strings.Contains(name, "*") {
		return false
	}
	name = lisp.Symbol(name).SymbolName()
	return len(name) > 1 && name[0] == '*' && name[len(name)-1] == '*'
}

func variable(f lisp.Form) *term.Term {
	name := f.Name()
	if !isPlainSymbol(name) || isConstantName(name) || strings.HasPrefix(symbolName(f), "&") {
		refuse(f, "%s cannot be a variable", describe(f))
	}
	return term.Var(name)
}

func (tr translator) expr(f lisp.Form) *expr {
	if tr.isLenient {
		return tr.leniently(f)
	}
	return tr.strictly(f)
}

func (tr translator) strictly(f lisp.Form) *expr {
	tr.spend(f, 1)
	switch name := f.Name(); {
	case f.Kind == lisp.List:
		if tr.depth++; tr.depth > maxDepth {
			refuse(f, "calls and macros are nested more than %d deep", maxDepth)
		}
		return tr.call(f)
	case f.Kind == lisp.Dotted:
		refuse(f, "a dotted list is not a term")
	case !isPlainSymbol(name):
		return leaf(f, term.Const(quoted(f)))
	case isConstantName(name):
		tr.checkNotHidden(f, name)
		value := tr.constants.Get(name)
		if value == nil {
			refuse(f, "%s is not defined", name)
		}
		tr.spend(f, value.Value.Size()/consesPerSymbol)
		return leaf(f, value)
	}
	return leaf(f, tr.variableNamed(f))
}

// variableNamed returns the bound or free variable that the symbol f refers to.
func (tr translator) variableNamed(f lisp.Form) *term.Term {
	for _, v := range slices.Backward(tr.bound) {
		if v.Value == f.Atom {
			return v
		}
	}
	if tr.free == nil {
		refuse(f, "the variable %s is not bound", variable(f).Value)
	}
	if i := slices.IndexFunc(*tr.free, func(v *term.Term) bool { return v.Value == f.Atom }); i >= 0 {
		return (*tr.free)[i]
	}
	v := variable(f)
	if *tr.free = append(*tr.free, v); len(*tr.free) > maxVariables {
		refuse(f, "a theorem may have at most %d variables", maxVariables)
	}
	return v
}

func (tr translator) exprs(forms []lisp.Form) []*expr {
	es := make([]*expr, len(forms), len(forms)+1)
	for i, f := range forms {
		es[i] = tr.expr(f)
	}
	return es
}

const longestBuiltInCxr = len("cddddr") // a book may define a longer one itself

// isCarsAndCdrs reports whether name is like cadr. ACL2 allows four letters between the c and the r. With no
// limit, a short book could exhaust the memory.
func isCarsAndCdrs(name string) bool {
	n := len(name)
	return n >= 4 && n <= 10 && name[0] == 'c' && name[n-1] == 'r' && strings.Trim(name[1:n-1], "ad") == ""
}

func (tr translator) call(f lisp.Form) *expr {
	name := f.Head()
	if name == "" {
		if f.Items[0].Head() != "lambda" {
			refuse(f, "%s cannot be a function", describe(f.Items[0]))
		}
		return tr.applyLambda(f, tr.lambda(f.Items[0]))
	}
	if special := specialForms[name]; special != nil {
		return special(tr, f)
	}
	for _, fn := range slices.Backward(tr.lambdas) {
		if fn.name == name {
			return tr.applyLambda(f, fn)
		}
	}
	tr.checkNotHidden(f, name)
	if expansion, isMacro := tr.expandMacro(f); isMacro {
		return tr.expr(expansion)
	}
	if isCarsAndCdrs(name) && (len(name) <= longestBuiltInCxr || !tr.isIncluded && tr.functionNamed(name) == nil) {
		tr.spend(f, len(name))
		e := tr.operands(f, 1, 1)[0]
		for _, letter := range slices.Backward([]byte(name[1 : len(name)-1])) {
			if letter == 'a' {
				e = tr.apply(f, "car", e)
			} else {
				e = tr.apply(f, "cdr", e)
			}
		}
		return e
	}
	return tr.callOf(f, name)
}

// callOf translates f as a call of the named function.
func (tr translator) callOf(f lisp.Form, name string) *expr {
	if tr.isIncluded && !tr.allowsProgram {
		if unknown := tr.unknownFunction(name, len(f.Items)-1); unknown != nil {
			return tr.callWith(f, unknown, tr.operands(f, 0, many)...)
		}
	}
	return tr.callWith(f, tr.callee(f, name), tr.operands(f, 0, many)...)
}

// callee returns the function with the given name. It refuses the form at if that may not call the function.
func (tr translator) callee(at lisp.Form, name string) *functionInfo {
	f := tr.functionNamed(name)
	if i := slices.IndexFunc(tr.clique, func(f *functionInfo) bool { return f.fn.Name == name }); i >= 0 {
		f = tr.clique[i]
	}
	switch {
	case f == nil && (tr.refused.Get(name) || tr.skipped.Get(name) != 0):
		refuse(at, "%s was not admitted", name)
	case f == nil, name[0] == '%' && f.fn.Rank <= len(term.Primitives) && !tr.inPrelude:
		unsupported(at, name+", which is not defined")
	case f.isProgram && !tr.allowsProgram:
		refuse(at, "%s is in program mode, so the logic cannot use it", name)
	}
	return f
}

func (tr translator) callWith(at lisp.Form, f *functionInfo, args ...*expr) *expr {
	if len(args) != len(f.fn.Formals) {
		refuse(at, "%s cannot take %d arguments", f.fn.Name, len(args))
	}
	e := newExpr(callExpr, at, args...)
	if e.fn = f; f.maySignal {
		e.marks |= maySignal
	}
	if slices.Contains(tr.clique, f) {
		e.marks |= mayRecur
	}
	if f.inputs != nil || f.outputs != nil {
		e.marks |= usesStobj
	}
	return e
}

// apply returns a call of a built-in function.
func (tr translator) apply(at lisp.Form, name string, args ...*expr) *expr {
	return tr.callWith(at, tr.callee(at, name), args...)
}

// metaHypothesis translates a syntaxp or a bind-free. Each is true in the logic, and its test only tells the
// rewriter when to use a rule. If the test cannot be translated, the rule is never used.
func (tr translator) metaHypothesis(f lisp.Form) *expr {
	binds, most := f.Head() == "bind-free", 1
	if binds {
		most = 2
	}
	form, test, inner := arguments(f, 1, most)[0], leaf(f, term.Nil), tr
	inner.allowsProgram, inner.clique = true, nil
	if tr.free != nil {
		if err := catchRefusal(func() { test = inner.expr(form) }); err != nil && tr.onBadTest != nil {
			tr.onBadTest(err)
		}
	}
	return tr.apply(f, "synp", leaf(f, term.Bool(binds)), leaf(f, term.Nil), test)
}
