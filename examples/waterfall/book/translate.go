package book

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// refuse rejects the current event. It panics, and the runner of the event recovers.
func refuse(f lisp.Form, format string, args ...any) {
	panic(&lisp.Error{Line: f.Line, Message: fmt.Sprintf(format, args...)})
}

func unsupported(f lisp.Form, what string) { refuse(f, "unsupported: %s", what) }

// An interruption is the panic that ends a translation when its context ends.
type interruption struct{ cause error }

// catch must be deferred. It recovers a panic of type T, and passes the value to handle.
func catch[T any](handle func(T)) {
	switch v := recover().(type) {
	case nil:
	case T:
		handle(v)
	default:
		panic(v)
	}
}

// catchRefusal calls fn, and returns the error with which fn called refuse, or nil.
func catchRefusal(fn func()) (refusal *lisp.Error) {
	defer catch(func(e *lisp.Error) { refusal = e })
	fn()
	return nil
}

// describe names a form in a message.
func describe(f lisp.Form) string {
	switch {
	case f.Kind == lisp.Atom:
		return f.Atom.String()
	case f.Kind == lisp.String:
		return "a string"
	case f.Kind == lisp.Other:
		return f.Text
	case f.Head() != "":
		return f.Head()
	}
	return "this list"
}

// arguments returns the forms after the head of f. It refuses f unless their number is from least to most.
func arguments(f lisp.Form, least, most int) []lisp.Form {
	args := f.Items[1:]
	if len(args) < least || len(args) > most {
		refuse(f, "%s cannot take %d arguments", f.Head(), len(args))
	}
	return args
}

const many, maxVariables = 100_000, 1000

// items returns the items of a list, which may be nil.
func items(f lisp.Form) []lisp.Form {
	if f.Kind != lisp.List && f.Name() != "nil" {
		refuse(f, "a list is wanted, not %s", describe(f))
	}
	return f.Items
}

// A translator converts Lisp forms to terms.
type translator struct {
	*scope
	ctx   context.Context
	spent *int              // how many symbols the event has produced so far
	self  *term.Function    // the function being defined, or nil
	bound term.Substitution // the bound variables, innermost first
	free  *term.Set         // in a theorem, the free variables so far; otherwise nil
	eager bool              // see prover.World.Admit

	// forGuards translates for guard verification, and so keeps everything that has a guard. Abbreviations stay
	// calls, and some macros add assertions.
	forGuards bool
}

func (s *scope) translator(ctx context.Context) translator {
	return translator{scope: s, ctx: ctx, spent: new(int)}
}

// withFreeVariables returns a translator for a formula, in which any variable may occur.
func (tr translator) withFreeVariables() translator {
	tr.free = new(term.Set)
	return tr
}

// maxEventSymbols limits the memory of an event. The limit on a term's size cannot, because the size is known
// only after all the term's arguments have been built.
const maxEventSymbols = 4 * term.MaxSize

// consesPerSymbol is how much of a constant's value counts as one symbol. Each use of a large
// value may have to be compared in full, and a comparison cannot be interrupted.
const consesPerSymbol = 32

// spend counts the symbols that f produces. It ends the translation if the event is too large or out of time.
func (tr translator) spend(f lisp.Form, symbols int) {
	if err := abort.Check(tr.ctx); err != nil {
		panic(interruption{err})
	}
	if *tr.spent += symbols; *tr.spent > maxEventSymbols {
		refuse(f, "this event has more than %d symbols", maxEventSymbols)
	}
}

func isConstantName(name string) bool {
	return len(name) > 2 && name[0] == '*' && name[len(name)-1] == '*'
}

func variable(f lisp.Form) *term.Term {
	name := f.Name()
	if !isPlainSymbol(name) || isConstantName(name) || name[0] == '&' {
		refuse(f, "%s cannot be a variable", describe(f))
	}
	return term.Var(name)
}

func (tr translator) term(f lisp.Form) *term.Term {
	tr.spend(f, 1)
	switch name := f.Name(); {
	case f.Head() != "":
		return checkSize(f, tr.call(f))
	case f.Kind != lisp.Atom && f.Kind != lisp.String:
		unsupported(f, describe(f))
	case !isPlainSymbol(name):
		return term.Const(f.Atom)
	case tr.constants.Get(name) != nil:
		tr.spend(f, tr.constants.Get(name).Value.Size()/consesPerSymbol)
		return tr.constants.Get(name)
	case isConstantName(name):
		refuse(f, "%s is not defined", name)
	}
	v := variable(f)
	if value := tr.bound.Lookup(v); value != nil {
		return value
	}
	if tr.free == nil {
		refuse(f, "the variable %s is not bound", f.Name())
	}
	if *tr.free = tr.free.With(v); len(*tr.free) > maxVariables {
		refuse(f, "a theorem may have at most %d variables", maxVariables)
	}
	return v
}

// checkSize returns t, the translation of f. It refuses f if t is too large to traverse.
func checkSize(f lisp.Form, t *term.Term) *term.Term {
	if t.Size() >= term.MaxSize {
		refuse(f, "with its lets written out, this has more than %d symbols", term.MaxSize)
	}
	return t
}

func (tr translator) terms(forms []lisp.Form) []*term.Term {
	ts := make([]*term.Term, len(forms))
	for i, f := range forms {
		ts[i] = tr.term(f)
	}
	return ts
}

// carsAndCdrs matches names such as cadr. ACL2 allows four letters between the c and the r. With no limit, a
// short book could exhaust the memory.
var carsAndCdrs = regexp.MustCompile("^c[ad]{2,8}r$")

func (tr translator) call(f lisp.Form) *term.Term {
	name := f.Head()
	if macro := macros[name]; macro != nil {
		return macro(tr, f)
	}
	fn := tr.world.Function(name)
	switch {
	case tr.self != nil && name == tr.self.Name:
		fn = tr.self
	case tr.abbreviations.Get(name) != nil && tr.forGuards:
		fn = tr.abbreviations.Get(name)
	case tr.abbreviations.Get(name) != nil:
		fn = tr.abbreviations.Get(name)
		return term.Pairs(fn.Formals, tr.terms(arguments(f, len(fn.Formals), len(fn.Formals)))).Apply(fn.Body)
	case fn == nil && carsAndCdrs.MatchString(name):
		tr.spend(f, len(name))
		t := tr.term(arguments(f, 1, 1)[0])
		for _, letter := range slices.Backward([]byte(name[1 : len(name)-1])) {
			t = map[byte]*term.Function{'a': term.Car, 'd': term.Cdr}[letter].Of(t)
		}
		return t
	case fn == nil && (tr.refused.Get(name) || tr.skipped.Get(name) != 0):
		refuse(f, "%s was not admitted", name)
	case fn == nil, name[0] == '%' && fn.Body == nil && !tr.inPrelude:
		unsupported(f, name+", which is not defined")
	}
	return fn.Of(tr.terms(arguments(f, len(fn.Formals), len(fn.Formals)))...)
}

func quoted(f lisp.Form) lisp.Value {
	v, err := f.Value()
	if err != nil {
		panic(err)
	}
	return v
}
