package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/cfg"
)

// checkFutures checks each call of Tarai that starts a future under a context. It skips promises, which do no
// work.
func (c *checker) checkFutures() {
	for at := range c.root.Preorder((*ast.CallExpr)(nil)) {
		call := at.Node().(*ast.CallExpr)
		callee := c.taraiCallee(call)
		if callee == nil || !takesContext(callee.Type()) || c.isIgnored(at) {
			continue
		}
		result := indexOf(callee.Signature().Results(), isFuture)
		if result < 0 || c.isDetached(call.Args[0], map[*types.Var]bool{}) {
			continue
		}
		if how := c.howLost(parenthesised(at), result, c.lifetimeOf(call.Args[0], map[*types.Var]bool{})); how != "" {
			c.Report(analysis.Diagnostic{
				Pos: call.Pos(), End: call.Lparen, Category: "future",
				Message: fmt.Sprintf("the future from %s is neither read nor aborted%s", shortName(callee), how),
			})
		}
	}
}

// A lifetime says what will abort a future if its holder does not. The greater it is, the less is reported.
type lifetime int

const (
	endless      lifetime = iota // nothing: the context is context.Background
	untilFailure                 // the failure of a task, whose context it is or may be
	untilEnd                     // the end of a request or a test, which code that drops the future may not expect
	untilCancel                  // a cancel function, a flag, or the end of sched.Run
)

// lifetimeOf returns the lifetime of a future that is started under ctx.
func (c *checker) lifetimeOf(ctx ast.Expr, followed map[*types.Var]bool) lifetime {
	ctx = ast.Unparen(ctx)
	if call, ok := ctx.(*ast.CallExpr); ok {
		switch sig := c.signatureOf(call); {
		case c.isBackground(call):
			return endless
		case sig != nil && sig.Results().Len() == 1 && takesContext(sig):
			return c.lifetimeOf(call.Args[0], followed)
		case sig == nil || sig.Results().Len() == 1:
			return untilEnd
		}
		return untilCancel
	}
	v := c.variable(ctx)
	if v == nil || len(c.mentions[v]) == 0 {
		return untilFailure
	}
	if followed[v] {
		return endless
	}
	followed[v] = true
	longest, values := endless, c.values(v)
	if fn, ok := c.functionAround(c.mentions[v][0]); ok && v.Kind() == types.ParamVar && c.runFunctions[fn.at.Node()] {
		longest = untilCancel
	} else if v.Kind() == types.ParamVar || len(values) == 0 {
		longest = untilFailure
	}
	for _, value := range values {
		longest = max(longest, c.lifetimeOf(value.Node().(ast.Expr), followed))
	}
	return longest
}

// howLost returns the end of the message that reports the call's future, or "" if the future is not lost.
// result is the index of the future among the call's results.
func (c *checker) howLost(call cursor, result int, life lifetime) string {
	dropped := ": it is dropped"
	if life == untilCancel {
		dropped = ""
	}
	to := destination(call, result)
	if isBlank(to) || slices.Contains([]edge.Kind{edge.ExprStmt_X, edge.GoStmt_Call, edge.DeferStmt_Call}, call.ParentEdgeKind()) {
		return dropped
	}
	v := c.variable(to)
	fn, ok := c.functionAround(call)
	if v == nil || !ok || !spans(fn.body, v.Pos()) {
		return ""
	}
	s := pathSearch{checker: c, function: fn, life: life, visited: map[*cfg.Block]bool{}}
	isUsed := false
	for _, at := range c.mentions[v] {
		switch around, _ := c.functionAround(at); {
		case isAssigned(at):
			s.assignments = append(s.assignments, at.Node().Pos())
		case isBlank(destination(at, 0)):
		case at.Node().Pos() < to.Pos() && (around.at != fn.at || at.ParentEdgeKind() == edge.UnaryExpr_X):
			return "" // an earlier closure or pointer may use the variable on any path
		case at.ParentEdgeKind() == edge.BinaryExpr_X:
			s.uses = append(s.uses, at.Node().Pos()) // a test for nil ends the search, which cannot tell its branches apart
		case around.at == fn.at && selectCaseOf(at) != nil && at.ParentEdgeKind() == edge.SelectorExpr_X:
			isUsed, s.selected = true, append(s.selected, selectCaseOf(at))
		default:
			isUsed, s.uses = true, append(s.uses, at.Node().Pos())
		}
	}
	if !isUsed {
		return dropped
	}
	// A variable that is assigned in an inner scope is assigned conditionally, and is likely to be used on the
	// same condition.
	if life >= untilEnd || v.Parent() != c.Pkg.Scope().Innermost(to.Pos()) {
		return ""
	}
	return s.from(call.Parent().Node())
}

// A pathSearch looks for a path through a function on which the future in a variable is not used.
type pathSearch struct {
	*checker
	function
	life              lifetime
	made              ast.Node // the assignment of the future
	uses, assignments []token.Pos
	selected          []ast.Stmt // the select cases that wait for Done, which are uses only if they are chosen
	visited           map[*cfg.Block]bool
}

func (s *pathSearch) from(made ast.Node) string {
	s.made = made
	graphs := s.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs)
	var graph *cfg.CFG
	if decl, ok := s.at.Node().(*ast.FuncDecl); ok {
		graph = graphs.FuncDecl(decl)
	} else {
		graph = graphs.FuncLit(s.at.Node().(*ast.FuncLit))
	}
	for _, block := range graph.Blocks {
		if i := slices.Index(block.Nodes, made); i >= 0 && block.Live {
			return s.search(block, i+1)
		}
	}
	return ""
}

func spansAny(n ast.Node, positions []token.Pos) bool {
	return slices.ContainsFunc(positions, func(pos token.Pos) bool { return spans(n, pos) })
}

// search returns how the future is lost on some path that starts at block.Nodes[node], or "" if it is lost on
// none.
func (s *pathSearch) search(block *cfg.Block, node int) string {
	// Assume that a loop that uses the future runs at least once.
	isLoop := block.Kind == cfg.KindForLoop || block.Kind == cfg.KindRangeLoop
	if isLoop && !spans(block.Stmt, s.made.Pos()) && spansAny(block.Stmt, s.uses) {
		return ""
	}
	if block.Kind == cfg.KindSelectCaseBody && slices.Contains(s.selected, block.Stmt) {
		return ""
	}
	for _, n := range block.Nodes[node:] {
		ret, returns := n.(*ast.ReturnStmt)
		switch line := s.Fset.Position(n.Pos()).Line; {
		case spansAny(n, s.uses), returns && s.isAbortedAt(ret):
			return ""
		case returns:
			return fmt.Sprintf(" before the return on line %d", line)
		case spansAny(n, s.assignments):
			return fmt.Sprintf(" before it is overwritten on line %d", line)
		}
	}
	for _, next := range block.Succs {
		if !s.visited[next] {
			s.visited[next] = true
			if how := s.search(next, 0); how != "" {
				return how
			}
		}
	}
	return ""
}

// isAbortedAt reports whether the future is likely to be aborted at the return: either the return is a failure,
// or it follows a check that the context has ended.
func (s *pathSearch) isAbortedAt(ret *ast.ReturnStmt) bool {
	at, isWritten := s.at.FindNode(ret)
	if !isWritten || s.life == endless {
		return false
	}
	if isGuarded(at, func(e ast.Expr) bool { call, ok := e.(*ast.CallExpr); return ok && s.isCheck(call) }) {
		return true
	}
	results := s.signature.Results()
	i := indexOf(results, isError)
	if i < 0 {
		return false
	}
	if len(ret.Results) < results.Len() {
		return s.handlesError(at)
	}
	if v := s.variable(ret.Results[i]); v != nil && v.Kind() != types.PackageVar {
		return isGuarded(at, func(ast.Expr) bool { return true })
	}
	return !s.TypesInfo.Types[ret.Results[i]].IsNil()
}
