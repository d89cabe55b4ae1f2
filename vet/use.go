package vet

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
)

// A use is what code does with a context. The greater it is, the more surely the code depends on when the
// context ends.
type use int

const (
	unused  use = iota
	read        // only its values or its deadline matter
	kept        // it is stored, detached or merged, or goes where the analysis cannot follow
	checked     // the code asks whether it has ended
	passed      // it is given to a function that may or may not stop when it ends
	obeyed      // it is given to Tarai, or to a function that can fail
)

// A tracker follows a context through a function, by way of local variables and derived contexts.
type tracker struct {
	*checker
	function
	isOwn      func(cursor) bool   // whether the expression contains the operand's own context
	isExcused  func(cursor) bool   // whether a use at the node is assumed to be deliberate
	followedTo map[*types.Var]bool // the variables that are being followed, to stop cycles
}

func (c *checker) newTracker(fn function) *tracker {
	never := func(cursor) bool { return false }
	return &tracker{c, fn, never, never, map[*types.Var]bool{}}
}

// useOf returns the strongest use of the context that the expression evaluates to.
func (t *tracker) useOf(at cursor) use {
	at = parenthesised(at)
	parent := at.Parent()
	switch at.ParentEdgeKind() {
	case edge.BinaryExpr_X, edge.BinaryExpr_Y:
		return unused
	case edge.AssignStmt_Rhs, edge.ValueSpec_Values:
		return t.useOfAssigned(at, 0)
	case edge.SelectorExpr_X:
		switch parent.Node().(*ast.SelectorExpr).Sel.Name {
		case "Value", "Deadline":
			return read
		case "Done", "Err":
			return t.unlessExcused(at, checked)
		}
	case edge.CallExpr_Args:
		return t.useOfArgument(at)
	case edge.CompositeLit_Elts, edge.UnaryExpr_X:
		return t.useOfWrapper(parent)
	case edge.KeyValueExpr_Value:
		return t.useOfWrapper(parent.Parent())
	}
	return kept
}

func (t *tracker) unlessExcused(at cursor, u use) use {
	if t.isExcused(at) {
		return min(u, kept)
	}
	return u
}

func (t *tracker) useOfWrapper(wrapper cursor) use {
	if !hasContextMethods(t.TypesInfo.TypeOf(wrapper.Node().(ast.Expr))) || t.isOwn(wrapper) {
		return kept
	}
	return t.useOf(wrapper)
}

// useOfAssigned follows the expression into the variable that it is assigned to. For a call with several
// results, result says which one to follow.
func (t *tracker) useOfAssigned(at cursor, result int) use {
	to := destination(at, result)
	if isBlank(to) {
		return unused
	}
	v := t.variable(to)
	if v == nil || !spans(t.at.Node(), v.Pos()) || v.Kind() == types.ResultVar || slices.ContainsFunc(t.values(v), t.isOwn) {
		return kept
	}
	if v.Kind() == types.ParamVar && !t.isUnconditional(at.Parent()) {
		return kept // a default for a nil context
	}
	if t.followedTo[v] {
		return unused
	}
	t.followedTo[v] = true
	defer delete(t.followedTo, v)
	return t.useOfVariable(v, at.Parent().Node())
}

func (fn function) isUnconditional(statement cursor) bool {
	return statement.Parent().Node() == fn.body
}

// useOfVariable returns the strongest use of v that follows the node.
func (t *tracker) useOfVariable(v *types.Var, after ast.Node) (strongest use) {
	for _, at := range t.mentions[v] {
		if at.Node().Pos() >= after.End() && !isAssigned(at) {
			strongest = max(strongest, t.useOf(at))
		}
	}
	return strongest
}

func (t *tracker) useOfArgument(argument cursor) use {
	at := argument.Parent()
	call := at.Node().(*ast.CallExpr)
	sig := t.signatureOf(call)
	if sig == nil {
		return t.useOfWrapper(at)
	}
	if !isContext(parameterType(sig, argument.ParentEdgeIndex())) || t.isMerge(argument) ||
		t.calls(call, "context.WithoutCancel", "context.AfterFunc") {
		return kept
	}
	if derived := indexOf(sig.Results(), isContext); derived >= 0 {
		if sig.Results().Len() == 1 {
			return t.useOf(at)
		}
		return t.useOfAssigned(at, derived)
	}
	return t.unlessExcused(at, t.useByCallee(at, sig))
}

// isMerge reports whether the call that has this argument is also given the operand's own context.
func (t *tracker) isMerge(argument cursor) bool {
	for other := range argument.Parent().Children() {
		if other != argument && hasContextMethods(t.TypesInfo.TypeOf(other.Node().(ast.Expr))) && t.isOwn(other) {
			return true
		}
	}
	return false
}

// loggerName matches the functions of loggers. They take a context only for its values, but the analysis cannot
// see that, because they pass it to unknown code.
var loggerName = regexp.MustCompile(`^(?i:log|print|trace|debug|info|warn|error)`)

func (c *checker) useByCallee(at cursor, sig *types.Signature) use {
	call := at.Node().(*ast.CallExpr)
	fn := c.callee(call)
	switch {
	case c.isCheck(call):
		return checked
	case c.taraiCallee(call) != nil:
		return obeyed
	case fn != nil && (c.onlyReadsValues(fn) || sig.Results().Len() == 0 && loggerName.MatchString(fn.Name())):
		return read
	case len(call.Args) == 1 && at.ParentEdgeKind() == edge.BinaryExpr_X:
		return checked // by a helper, as in check(ctx) == nil
	case indexOf(sig.Results(), isError) >= 0:
		return obeyed
	}
	return passed
}

// isCheck reports whether the call asks if a context has ended.
func (c *checker) isCheck(call *ast.CallExpr) bool {
	if fn := c.taraiCallee(call); fn != nil {
		return fn.Pkg().Name() == "abort" && takesContext(fn.Type())
	}
	return c.calls(call, "context.Cause", "(context.Context).Err", "(context.Context).Done")
}
