package vet

import (
	"fmt"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// A mistake is an operand that uses other contexts instead of its own.
type mistake struct {
	*operand
	of    *types.Func // the function of Tarai that it is given to
	wrong []cursor    // the expressions that should be its own context
}

// checkOperands reports each faulty operand once, at its first wrong context, with a fix for all of them.
func (c *checker) checkOperands() {
	var mistakes []mistake
	seen := map[cursor]bool{}
	for at := range c.root.Preorder((*ast.CallExpr)(nil)) {
		call := at.Node().(*ast.CallExpr)
		callee := c.taraiCallee(call)
		if callee == nil {
			continue
		}
		for i := range call.Args {
			// Go by the declared type of the parameter. A function that is passed as data, for a type
			// parameter, is not an operand.
			if !takesContext(parameterType(callee.Signature(), i)) {
				continue
			}
			argument := at.ChildAt(edge.CallExpr_Args, i)
			found := resolver{checker: c, followed: map[types.Object]bool{}}
			found.resolve(argument)
			for _, fn := range found.here {
				if callee.Pkg().Name() == "sched" {
					c.runFunctions[fn.Node()] = true
				}
				if !seen[fn] && !c.isIgnored(argument) {
					seen[fn] = true
					o := c.newOperand(fn)
					if wrong := o.wrongContexts(); len(wrong) > 0 {
						mistakes = append(mistakes, mistake{o, callee, wrong})
					}
				}
			}
			for _, fn := range found.imported {
				if instead := c.importedSummary(fn).UsesInstead; instead != "" && !c.isIgnored(argument) {
					c.Report(wrongContext(argument, "operand "+fn.Name(), callee, instead))
				}
			}
		}
	}
	fixes := newFixer(mistakes)
	for _, m := range mistakes {
		d := wrongContext(m.wrong[0], "operand", m.of, m.describe(m.wrong[0]))
		d.SuggestedFixes = fixes.fix(m)
		c.Report(d)
	}
}

func wrongContext(at cursor, operand string, of *types.Func, instead string) analysis.Diagnostic {
	return analysis.Diagnostic{
		Pos: at.Node().Pos(), End: at.Node().End(), Category: "context",
		Message: fmt.Sprintf("%s of %s uses %s in place of its own context", operand, shortName(of), instead),
	}
}

func shortName(fn *types.Func) string { return fn.Pkg().Name() + "." + fn.Name() }

// A resolver finds the functions that an expression may evaluate to.
type resolver struct {
	*checker
	here     []cursor // literals, and declarations in this package
	imported []*types.Func
	followed map[types.Object]bool
}

func (r *resolver) resolve(at cursor) {
	switch n := at.Node().(type) {
	case *ast.FuncLit:
		if takesContext(r.TypesInfo.TypeOf(n)) {
			r.here = append(r.here, at)
		}
	case *ast.Ident:
		r.resolveName(n)
	case *ast.SelectorExpr:
		r.resolveName(n.Sel)
	case *ast.ParenExpr, *ast.IndexExpr, *ast.IndexListExpr:
		inner, _ := at.FirstChild()
		r.resolve(inner)
	case *ast.CompositeLit:
		for element := range at.Children() {
			r.resolve(element)
		}
	case *ast.CallExpr:
		r.resolveResult(at, n)
	}
}

func (r *resolver) isNew(o types.Object) bool {
	followed := r.followed[o]
	r.followed[o] = true
	return !followed
}

func (r *resolver) resolveName(name *ast.Ident) {
	switch o := r.TypesInfo.Uses[name].(type) {
	case *types.Func:
		if !takesContext(o.Origin().Type()) {
			return
		}
		if at, ok := r.declarations[o.Origin()]; ok {
			r.here = append(r.here, at)
		} else {
			r.imported = append(r.imported, o.Origin())
		}
	case *types.Var:
		if !r.isNew(o) {
			return
		}
		for _, value := range r.values(o) {
			r.resolve(value)
		}
		for _, at := range r.mentions[o] {
			if element := at.Parent(); at.ParentEdgeKind() == edge.IndexExpr_X && element.ParentEdgeKind() == edge.AssignStmt_Lhs {
				r.resolve(assignedValue(element))
			}
		}
	}
}

// resolveResult looks into a conversion, an append, or a function of this package that makes operands.
func (r *resolver) resolveResult(at cursor, call *ast.CallExpr) {
	if fun := r.TypesInfo.Types[call.Fun]; fun.IsType() || fun.IsBuiltin() {
		for i := range call.Args {
			r.resolve(at.ChildAt(edge.CallExpr_Args, i))
		}
		return
	}
	fn := r.callee(call)
	maker, ok := r.declarations[fn]
	if !ok || !r.isNew(fn) {
		return
	}
	maker.Inspect([]ast.Node{(*ast.FuncLit)(nil), (*ast.ReturnStmt)(nil)}, func(at cursor) (descend bool) {
		if _, ok := at.Node().(*ast.ReturnStmt); ok {
			for result := range at.Children() {
				r.resolve(result)
			}
		}
		return false
	})
}
