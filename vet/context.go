package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
)

// An operand is a function whose first parameter is the context that it should use.
type operand struct {
	*tracker
	own     *types.Var // that parameter
	ownEnds token.Pos  // where the parameter is overwritten with another context, or else the function's end
	usesOwn bool       // it uses its own context for more than reading values
}

func (c *checker) newOperand(at cursor) *operand {
	fn, _ := c.functionAround(at)
	o := &operand{tracker: c.newTracker(fn), own: fn.signature.Params().At(0), ownEnds: fn.body.End()}
	for _, value := range c.values(o.own) {
		if fn.isUnconditional(value.Parent()) && len(c.mentionsIn(value.Node(), o.own)) == 0 && o.hasForeignContext(value) {
			o.ownEnds = min(o.ownEnds, value.Node().Pos())
		}
	}
	o.usesOwn = slices.ContainsFunc(o.ownUses(), func(at cursor) bool { return o.useOf(at) > read })
	o.isOwn = func(at cursor) bool { return o.hasOwn(at, map[*types.Var]bool{}) }
	o.isExcused = o.isCleanup
	return o
}

// ownUses returns the identifiers that read the operand's own context.
func (o *operand) ownUses() []cursor {
	return slices.DeleteFunc(o.mentionsIn(o.body, o.own), func(at cursor) bool { return isAssigned(at) || at.Node().Pos() > o.ownEnds })
}

// hasOwn reports whether the expression mentions the operand's context, or a local variable that was made from it.
func (o *operand) hasOwn(at cursor, followed map[*types.Var]bool) bool {
	for part := range at.Preorder((*ast.Ident)(nil)) {
		v := o.variable(part.Node())
		if v == o.own && part.Node().Pos() < o.ownEnds {
			return true
		}
		if v != nil && v != o.own && spans(o.body, v.Pos()) && !followed[v] && hasContextMethods(v.Type()) {
			followed[v] = true
			if slices.ContainsFunc(o.values(v), func(value cursor) bool { return o.hasOwn(value, followed) }) {
				return true
			}
		}
	}
	return false
}

// wrongContexts returns the expressions that the operand uses in place of its own context.
func (o *operand) wrongContexts() (wrong []cursor) {
	// An operand that uses its own context may have good reason to check another too, or to pass it for some
	// other purpose.
	least := checked
	if o.usesOwn {
		least = obeyed
	}
	o.at.Inspect(nil, func(at cursor) (descend bool) {
		if _, ok := at.Node().(*ast.FuncLit); ok && at != o.at {
			return o.isPartOfOperand(at)
		}
		if !o.isForeign(at) {
			return true
		}
		if o.useOf(at) >= least && !o.isIgnored(at) {
			wrong = append(wrong, at)
		}
		return false
	})
	if len(wrong) > 0 && o.awaitsOwnEnd() {
		return nil
	}
	return wrong
}

// isPartOfOperand reports whether a nested literal is likely to run before the operand returns, and on its behalf.
func (o *operand) isPartOfOperand(literal cursor) bool {
	if indexOf(asSignature(o.TypesInfo.TypeOf(literal.Node().(ast.Expr))).Params(), isContext) >= 0 {
		return false
	}
	if call, ok := literal.Parent().Node().(*ast.CallExpr); ok {
		return literal.ParentEdgeKind() == edge.CallExpr_Fun || o.taraiCallee(call) != nil || o.runsForCaller(literal, call)
	}
	v := o.variable(destination(literal, 0))
	return v != nil && slices.ContainsFunc(o.mentionsIn(o.body, v), func(at cursor) bool {
		return at.ParentEdgeKind() == edge.CallExpr_Fun && !o.isCleanup(at)
	})
}

// runsForCaller reports whether the call is likely to run the literal as part of the operand's work. That is so
// if both the callee and the literal return an error, as with a retry, or if the callee is the Go method of a
// group that the operand waits for.
func (o *operand) runsForCaller(literal cursor, call *ast.CallExpr) bool {
	fn := o.callee(call)
	if fn == nil || fn.Pkg().Path() == "sync" && fn.Name() != "Go" {
		return false // a sync.Once runs the literal on behalf of all its callers
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && fn.Name() == "Go" {
		return slices.ContainsFunc(o.mentionsIn(o.body, o.variable(method.X)), func(at cursor) bool {
			selector, ok := at.Parent().Node().(*ast.SelectorExpr)
			return ok && selector.Sel.Name == "Wait"
		})
	}
	// A method may well keep the literal, or share its result among callers as singleflight does.
	given, _ := o.functionAround(literal)
	return fn.Signature().Recv() == nil && indexOf(fn.Signature().Results(), isError) >= 0 && indexOf(given.signature.Results(), isError) >= 0
}

func (o *operand) hasForeignContext(in cursor) bool {
	return slices.ContainsFunc(slices.Collect(in.Preorder()), o.isForeign)
}

// isForeign reports whether the node is a context that comes from outside the operand.
func (o *operand) isForeign(at cursor) bool {
	e, ok := at.Node().(ast.Expr)
	if !ok || !o.TypesInfo.Types[e].IsValue() || isAssigned(at) {
		return false
	}
	// A value of another type can be replaced only where it is passed as a context.
	if t := o.TypesInfo.TypeOf(e); !isContext(t) && (at.ParentEdgeKind() != edge.CallExpr_Args || !hasContextMethods(t)) {
		return false
	}
	if call, ok := e.(*ast.CallExpr); ok && o.isBackground(call) {
		return !o.isTimedCleanup(at)
	}
	path := o.throughAlias(o.variablesOf(e))
	if len(path) == 0 || spans(o.body, path[0].Pos()) || slices.ContainsFunc(path, o.assigns) || o.isDetached(e, map[*types.Var]bool{}) {
		return false
	}
	_, isName := e.(*ast.Ident)
	return !isName || !spans(o.at.Node(), path[0].Pos()) // a parameter holds what the caller chose
}

// isTimedCleanup reports whether the context is given a timeout of its own after the operand has used its own context.
// That is the usual way to clean up or to report, whether or not the work was aborted.
func (o *operand) isTimedCleanup(background cursor) bool {
	call, ok := background.Parent().Node().(*ast.CallExpr)
	return ok && o.usesOwn && o.calls(call, "context.WithTimeout", "context.WithDeadline") &&
		slices.ContainsFunc(o.ownUses(), func(at cursor) bool { return at.Node().Pos() < call.Pos() })
}

// throughAlias extends a path of fields back through a local variable that is only an alias, such as s :=
// servers[i].
func (o *operand) throughAlias(path []*types.Var) []*types.Var {
	if len(path) < 2 || !spans(o.body, path[0].Pos()) {
		return path
	}
	values := o.values(path[0])
	if len(values) != 1 || values[0].Parent().Node().Pos() > path[0].Pos() {
		return path
	}
	if _, isCall := values[0].Node().(*ast.CallExpr); isCall {
		return path
	}
	if source := o.variablesOf(values[0].Node().(ast.Expr)); source != nil {
		return append(source, path[1:]...)
	}
	return path
}

// isDetached reports whether the context may have been derived from a result of context.WithoutCancel.
func (c *checker) isDetached(ctx ast.Expr, followed map[*types.Var]bool) bool {
	switch e := ast.Unparen(ctx).(type) {
	case *ast.CallExpr:
		return c.calls(e, "context.WithoutCancel") || takesContext(c.TypesInfo.TypeOf(e.Fun)) && c.isDetached(e.Args[0], followed)
	case *ast.SelectorExpr:
		return c.isDetached(e.Sel, followed)
	case *ast.Ident:
		if v := c.variable(e); v != nil && !followed[v] {
			followed[v] = true
			return slices.ContainsFunc(c.values(v), func(value cursor) bool { return c.isDetached(value.Node().(ast.Expr), followed) })
		}
	}
	return false
}

// variablesOf returns the variable from which e is reached, followed by the fields on the way. It is nil unless e is
// made of selections, indices and calls of methods with no arguments, as s.requests[i].Context() is.
func (o *operand) variablesOf(e ast.Expr) []*types.Var {
	switch e := e.(type) {
	case *ast.Ident:
		if v := o.variable(e); v != nil {
			return []*types.Var{v}
		}
	case *ast.SelectorExpr:
		if o.TypesInfo.Selections[e] == nil {
			return o.variablesOf(e.Sel) // of another package
		}
		if path := o.variablesOf(e.X); path != nil {
			return append(path, o.variablesOf(e.Sel)...)
		}
	case *ast.IndexExpr:
		return o.variablesOf(e.X)
	case *ast.StarExpr:
		return o.variablesOf(e.X)
	case *ast.CallExpr:
		if len(e.Args) == 0 && o.callee(e) != nil {
			return o.variablesOf(e.Fun)
		}
	}
	return nil
}

// assigns reports whether v may be assigned the operand's context, either by the operand or by a function to
// which the operand passes its context.
func (o *operand) assigns(v *types.Var) bool {
	bodies := []ast.Node{o.body}
	for _, at := range o.ownUses() {
		if call, ok := at.Parent().Node().(*ast.CallExpr); ok && v.IsField() {
			if callee, ok := o.declarations[o.callee(call)]; ok {
				bodies = append(bodies, callee.Node())
			}
		}
	}
	return slices.ContainsFunc(bodies, func(body ast.Node) bool {
		return slices.ContainsFunc(o.mentionsIn(body, v), func(at cursor) bool {
			for at.ParentEdgeKind() == edge.SelectorExpr_Sel || at.ParentEdgeKind() == edge.IndexExpr_X {
				at = at.Parent()
			}
			return isAssigned(at)
		})
	})
}

// isCleanup reports whether the node is in code that may be meant to continue after an abort.
func (o *operand) isCleanup(at cursor) bool {
	for around := range at.Enclosing((*ast.DeferStmt)(nil), (*ast.GoStmt)(nil)) {
		if spans(o.body, around.Node().Pos()) {
			return true
		}
	}
	return o.usesOwn && o.handlesError(at)
}

// awaitsOwnEnd reports whether the operand waits for its own context to end. It can then stop other work
// itself.
func (o *operand) awaitsOwnEnd() bool {
	for at := range o.at.Preorder((*ast.CallExpr)(nil)) {
		call := at.Node().(*ast.CallExpr)
		if o.calls(call, "context.AfterFunc") && o.isOwn(at.ChildAt(edge.CallExpr_Args, 0)) ||
			o.calls(call, "(context.Context).Done") && o.isOwn(at) && !isPolled(at) {
			return true
		}
	}
	return false
}

// isPolled reports whether the channel is that of a case in a select with a default.
func isPolled(channel cursor) bool {
	for around := range channel.Enclosing((*ast.SelectStmt)(nil)) {
		return selectCaseOf(channel) != nil &&
			slices.ContainsFunc(around.Node().(*ast.SelectStmt).Body.List, func(s ast.Stmt) bool { return s.(*ast.CommClause).Comm == nil })
	}
	return false
}

// describe names a foreign context for a report.
func (o *operand) describe(at cursor) string {
	e := at.Node().(ast.Expr)
	text := types.ExprString(e)
	if call, ok := e.(*ast.CallExpr); ok && o.isBackground(call) {
		return text
	}
	if path := o.variablesOf(e); len(path) == 1 && path[0].Kind() != types.PackageVar && !spans(o.at.Node(), path[0].Pos()) {
		return "the captured " + text
	}
	return "the stored " + text
}
