package book

import (
	"cmp"
	"context"

	"github.com/tarai/tarai/examples/waterfall/immutable"
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// definitions is the part of a scope that says how to translate forms and how to define functions.
type definitions struct {
	functions   immutable.Map[string, *functionInfo]
	macros      immutable.Map[string, *macro]
	aliases     immutable.Map[string, string] // the function that a macro stands for in a theory
	stobjs      immutable.Map[string, *stobj]
	wellFounded immutable.Map[string, wellFounded]
	defaults    defaults
}

// defaults are the settings that last until the end of the enclosing encapsulate or book.
type defaults struct {
	isProgram bool
	eagerness eagerness
	allRulers bool
	relation  string // empty for o<
}

// An eagerness says which guards are verified without being asked for.
type eagerness int8

const (
	verifyNone     eagerness = iota - 1
	verifyDeclared           // the default
	verifyAll
)

// A functionInfo is what package book knows about a function. It does not change once it is in a scope.
type functionInfo struct {
	fn     *term.Function
	values int // how many it returns

	inputs, outputs []string // the stobj that each argument and each value is, or ""; nil if none is one

	// executable is the function that macros and constants call. It differs from fn only if maySignal is set.
	executable *term.Function

	isProgram  bool // it is not in the logic
	isInline   bool // it is built in, and calls of it are written out
	maySignal  bool // its evaluation may signal an error
	isVerified bool // its guard has been verified

	guard        *term.Term
	guardTheorem *term.Term // what was proved to verify the guard; nil if it was not, or only for a witness
	termination  *term.Term // what was proved to admit it, or nil
	source       *source    // nil unless it was defined by a defun
}

// newInfo describes a function that returns one value, and may be called on anything.
func newInfo(fn *term.Function) *functionInfo {
	return &functionInfo{fn: fn, executable: fn, values: 1, guard: term.T, isVerified: true}
}

// functionNamed returns the function with the given name, or nil.
func (s *scope) functionNamed(name string) *functionInfo {
	if f := s.functions.Get(name); f != nil {
		return f
	}
	if fn := s.world.Function(name); fn != nil {
		return newInfo(fn)
	}
	return nil
}

func (s *scope) declare(f *functionInfo) { s.functions = s.functions.With(f.fn.Name, f) }

// dealias returns the name of the function that a macro stands for, or else name itself.
func (s *scope) dealias(name string) string {
	return cmp.Or(s.aliases.Get(name), builtInAliases[name], name)
}

// newFunction returns a function that has a name and formals, and as yet no body.
func (s *scope) newFunction(name lisp.Form, formals []lisp.Form) *term.Function {
	if !isPlainSymbol(name.Name()) || isConstantName(name.Name()) {
		refuse(name, "%s cannot be a function", describe(name))
	}
	if len(formals) > term.MaxArity {
		refuse(formals[0], "a function may take at most %d arguments", term.MaxArity)
	}
	s.ranks++
	return &term.Function{
		Name: name.Name(), Formals: variables(formals), Rank: len(term.Primitives) + s.ranks,
		Result: term.Result{Types: term.TypeAny},
	}
}

func init() {
	for name, set := range map[string]func(*runner, lisp.Form){
		"program":                     (*runner).setMode,
		"logic":                       (*runner).setMode,
		"set-verify-guards-eagerness": (*runner).setEagerness,
		"set-ruler-extenders":         (*runner).setRulerExtenders,
		"set-well-founded-relation":   (*runner).setRelation,
		"add-macro-alias":             (*runner).addAlias,
		"add-macro-fn":                (*runner).addAlias,
		"add-binop":                   (*runner).addAlias,
		"remove-macro-alias":          (*runner).removeAlias,
		"remove-macro-fn":             (*runner).removeAlias,
	} {
		handlers[name] = func(r *runner, _ context.Context, event lisp.Form, _ *Report) error {
			set(r, event)
			return nil
		}
	}
}

func (r *runner) setMode(event lisp.Form) {
	arguments(event, 0, 0)
	r.defaults.isProgram = event.Head() == "program"
}

func (r *runner) setEagerness(event lisp.Form) {
	level := arguments(event, 1, 1)[0]
	n, isSmall := level.Atom.Small()
	if level.Kind != lisp.Atom || !isSmall || n < 0 || n > 2 {
		refuse(level, "the eagerness is 0, 1 or 2")
	}
	r.defaults.eagerness = verifyNone + eagerness(n)
}

func (r *runner) setRulerExtenders(event lisp.Form) {
	r.defaults.allRulers = extendsRulers(arguments(event, 1, 1)[0])
}

func extendsRulers(value lisp.Form) bool { return value.Name() != ":basic" && value.Name() != "nil" }

func (r *runner) setRelation(event lisp.Form) {
	relation := arguments(event, 1, 1)[0]
	r.relationNamed(relation, relation.Name())
	r.defaults.relation = relation.Name()
}

func (r *runner) addAlias(event lisp.Form) {
	args := arguments(event, 2, 3)
	name := args[0].Name()
	if r.macros.Get(name) == nil && specialForms[name] == nil {
		refuse(args[0], "%s is not a macro", describe(args[0]))
	}
	if args[1].Name() == "" {
		refuse(args[1], "%s cannot be a function", describe(args[1]))
	}
	r.aliases = r.aliases.With(name, args[1].Name())
}

func (r *runner) removeAlias(event lisp.Form) {
	r.aliases = r.aliases.With(arguments(event, 1, 1)[0].Name(), "")
}
