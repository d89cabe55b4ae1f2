package book

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// The prelude defines ACL2's built-in functions, macros and theorems. Its files are run in the order of their names,
// like a book, except in these ways:
//
//   - Its guards are taken as verified.
//   - A defabbrev defines a function whose calls are always written out.
//   - A defaxiom is allowed. It states an axiom of ACL2, or one of ACL2's theorems that is not proved again here.
//   - A name that starts with % is its own, and not one of ACL2's.
//
//go:embed prelude/*.lisp
var preludeFiles embed.FS

// prelude returns the scope in which every book starts. A test proves the prelude, so that start-up need not.
var prelude = sync.OnceValue(func() scope {
	return loadPrelude(true, func(file string, rep Report) {
		if rep.Failed || rep.Message != "" {
			panic(fmt.Sprintf("%s fails at line %d: %s", file, rep.Line, rep.Message))
		}
	})
})

func loadPrelude(skipProofs bool, report func(file string, rep Report)) scope {
	r := &runner{skipProofs: skipProofs}
	r.scope = scope{
		world: prover.NewWorld(), inPrelude: true, packages: lisp.BuiltInPackages(), currentPackage: acl2Package,
	}
	r.constants = r.constants.With("*acl2-exports*", term.Const(lisp.Exports())).
		With("*common-lisp-symbols-from-main-lisp-package*", term.Const(lisp.CommonLispSymbols()))
	for _, f := range term.Primitives {
		r.declare(newInfo(f))
	}
	for _, f := range externalFunctions() {
		r.declare(f)
	}
	for file, events := range preludeEvents {
		r.report = func(rep Report) { report(file, rep) }
		for _, event := range events {
			r.runBuiltIn(event)
		}
	}
	r.addBuiltInGuards(mustRead(guardsText))
	r.inPrelude, r.builtIn = false, new(r.scope)
	r.ranks += unknownRanks()
	return r.scope
}

// preludeEvents yields the name and the events of each file of the prelude.
func preludeEvents(yield func(file string, events []lisp.Form) bool) {
	for _, name := range must(fs.Glob(preludeFiles, "prelude/*.lisp")) {
		if !yield(name, mustRead(string(must(preludeFiles.ReadFile(name))))) {
			return
		}
	}
}

// must is for embedded files, in which an error is a mistake in this program.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// runBuiltIn processes one event of the prelude.
func (r *runner) runBuiltIn(event lisp.Form) {
	if event.Head() == "defaxiom" {
		r.assumeAxiom(event)
		return
	}
	_ = r.run(context.Background(), event) // it fails only if the context ends
	if event.Head() == "defun" {
		if f := r.world.Function(event.Items[1].Name()); f != nil {
			f.UseNative()
		}
	}
}

// assumeAxiom adds a theorem without proof. If its class is :built-in, it gets a rune but no rule.
func (r *runner) assumeAxiom(event lisp.Form) {
	args := slices.Clone(event.Items[1:])
	isBuiltIn := args[len(args)-1].Name() == ":built-in"
	if isBuiltIn {
		args[len(args)-1].Atom = lisp.Nil
	}
	trusting := *r
	trusting.skipProofs = true
	trusting.runBuiltIn(withHead("defthm", event, args...))
	if r.scope = trusting.scope; isBuiltIn {
		empty := prover.Rule{Rune: prover.Rune{Class: prover.ClassRewrite, Name: args[0].Name()}, Formula: term.T}
		r.world = must(r.world.AddRule(empty))
	}
}
