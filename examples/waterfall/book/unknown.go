package book

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// An included book may use a function of ACL2's logic that the prelude lacks, such as one for input or output. That is
// then a function with no axioms, so whatever is proved of it holds for ACL2's.

//go:embed reserved/functions.txt
var functionsText string

var (
	acl2Functions    = sync.OnceValue(func() map[string]bool { return nameSet(functionsText) })
	unknownFunctions sync.Map // from a name and an arity to a *functionInfo
)

// unknownRanks returns how many ranks to keep for these functions. The prover tells functions apart by their ranks.
func unknownRanks() int {
	return strings.Count(functionsText, " ") + strings.Count(functionsText, "\n")
}

// unknownFunction returns the function with no axioms that stands for one of ACL2's, or nil if there is none.
func (s *scope) unknownFunction(name string, arity int) *functionInfo {
	program := s.functions.Get(name) // the prelude may have it in program mode
	if program != nil && (!program.isProgram || s.isFromBook(name)) || program == nil && s.refused.Get(name) ||
		!acl2Functions()[name] || arity > term.MaxArity {
		return nil
	}
	key := fmt.Sprint(name, " ", arity)
	if known, ok := unknownFunctions.Load(key); ok {
		return known.(*functionInfo)
	}
	rank := len(term.Primitives) + s.builtIn.ranks + 1 + slices.Index(strings.Fields(functionsText), name)
	fn := &term.Function{ // no book can write this name
		Name: "<" + strings.ToUpper(name) + ">", Rank: rank, Result: term.Result{Types: term.TypeAny},
	}
	for i := range arity {
		fn.Formals = append(fn.Formals, term.Var(fmt.Sprint("x", i+1)))
	}
	f := newInfo(fn)
	f.values, f.maySignal, f.executable = anyCount, true, new(*fn)
	f.executable.DefineLater(func(context.Context) *term.Term { return failing("unsupported: " + name) })
	if program != nil && len(program.fn.Formals) == arity {
		f.executable = program.executable
	}
	known, _ := unknownFunctions.LoadOrStore(key, f)
	return known.(*functionInfo)
}
