// Package vet finds two mistakes in programs that use Tarai. Run it as "tarai vet ./...", or as
// "go vet -vettool=$(which tarai) ./...", or add [Analyzer] to a multichecker.
//
// # An operand that uses another context
//
// An operand is a function that takes a context and is given to any function of Tarai. It may be a literal, a
// named function or a method value. If it uses a captured or stored context, or context.Background, it does not
// see its own abort:
//
//	par.For(ctx, n, func(_ context.Context, i int) error { return fetch(ctx, i) })
//
// The suggested fix uses the operand's own context, which has the values and the deadline of the context that was
// given to the fork. The values and deadline of any other context are lost, so review the fix.
//
// These uses of another context are assumed to be deliberate:
//   - reading a value, logging, and [context.WithoutCancel];
//   - merging the two contexts, or checking both;
//   - any use in an operand that waits for its own context to end, with Done or [context.AfterFunc];
//   - cleaning up in a defer or go statement, or after an error in an operand that also uses its own context;
//   - cleaning up under a timeout on context.Background, after the operand has used its own context.
//
// # A future that is neither read nor aborted
//
// Nobody sees the error of such a future, and its work continues although nobody needs it. A future is reported
// if it is dropped, or if some path reaches a return, or another assignment to its variable, without using it.
// Waiting for its Done channel counts as a use, and so does storing it, returning it or passing it on.
//
// A path is not reported if something else is likely to abort the future: the failure of a function that was
// given the context, or the end of a request. Even a dropped future is not reported if a flag, a cancel function
// or the end of sched.Run aborts it, or if it is detached by [context.WithoutCancel].
//
// # What it misses
//
// The analyzer prefers silence to a false alarm, and so does not report:
//   - a use of another context in a function literal that is passed to a function, unless the function is Tarai's,
//     or is not a method and returns an error as the literal does, or is the Go method of a group that the operand
//     waits for;
//   - a future that is put in a slice, a map or a field and never taken out;
//   - a future that is lost at a conditional return of an error variable, which is assumed not to be nil.
//
// # Silencing a report
//
// The comment "//tarai:ignore", followed by the reason, silences whatever begins on its line. On a line of its own
// it silences the statement or declaration below, or the whole file if it is above the package clause.
package vet

// For contributors. A checker analyses one package, in three steps:
//
//   - summary.go exports a fact for each exported function, so that the analysis of other packages knows what the
//     function does with contexts.
//   - operands.go finds the functions that are given to Tarai. In each, context.go finds the foreign contexts,
//     which come from outside the operand, and use.go ranks how much the code depends on them. A foreign context
//     whose use ranks high enough is a wrong context, and fix.go suggests its replacement.
//   - futures.go searches the control-flow graph for a path on which a future is never used.

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"
)

// Analyzer reports operands that use another context instead of their own, and futures that are neither read
// nor aborted.
var Analyzer = &analysis.Analyzer{
	Name: "tarai",
	Doc: `check for operands that use the wrong context, and for lost futures

An operand must use the context that it is given, or it does not see its abort.
A future must be read or aborted. If the code is deliberate, say why in a comment
that begins with //tarai:ignore, on its line or the line above.`,
	URL:       "https://pkg.go.dev/" + module + "/vet",
	Requires:  []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer},
	FactTypes: []analysis.Fact{new(summary)},
	Run:       run,
}

type cursor = inspector.Cursor

// A checker is the analysis of one package.
type checker struct {
	*analysis.Pass
	root         cursor
	declarations map[*types.Func]cursor
	mentions     map[*types.Var][]cursor // each identifier that defines or uses the variable, in order
	ignoredLines map[line]bool
	valueReaders map[*types.Func]bool // the results of onlyReadsValues so far
	runFunctions map[ast.Node]bool    // the operands of sched.Run
}

func run(pass *analysis.Pass) (any, error) {
	if !slices.ContainsFunc(pass.Pkg.Imports(), func(p *types.Package) bool { return p.Path() == "context" || isTarai(p) }) {
		return nil, nil
	}
	c := newChecker(pass)
	c.exportSummaries()
	c.checkOperands()
	c.checkFutures()
	return nil, nil
}

func newChecker(pass *analysis.Pass) *checker {
	c := &checker{
		Pass:         pass,
		root:         pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root(),
		declarations: map[*types.Func]cursor{},
		mentions:     map[*types.Var][]cursor{},
		ignoredLines: ignoredLines(pass),
		valueReaders: map[*types.Func]bool{},
		runFunctions: map[ast.Node]bool{},
	}
	for at := range c.root.Preorder((*ast.Ident)(nil), (*ast.FuncDecl)(nil)) {
		if decl, ok := at.Node().(*ast.FuncDecl); ok {
			if fn, ok := c.TypesInfo.Defs[decl.Name].(*types.Func); ok && decl.Body != nil {
				c.declarations[fn] = at
			}
		} else if v := c.variable(at.Node()); v != nil {
			c.mentions[v] = append(c.mentions[v], at)
		}
	}
	return c
}
