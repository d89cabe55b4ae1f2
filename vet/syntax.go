package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
)

// A function is a function declaration or a function literal.
type function struct {
	at        cursor
	header    *ast.FuncType
	body      *ast.BlockStmt
	signature *types.Signature
}

// functionAround returns the innermost function that is or holds the node.
func (c *checker) functionAround(at cursor) (_ function, ok bool) {
	for around := range at.Enclosing() {
		switch n := around.Node().(type) {
		case *ast.FuncDecl:
			return function{around, n.Type, n.Body, asSignature(c.TypesInfo.TypeOf(n.Name))}, true
		case *ast.FuncLit:
			return function{around, n.Type, n.Body, asSignature(c.TypesInfo.TypeOf(n))}, true
		}
	}
	return function{}, false
}

func spans(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }

// variable returns the variable or field that n names, if it is an identifier.
func (c *checker) variable(n ast.Node) *types.Var {
	id, ok := n.(*ast.Ident)
	if !ok {
		return nil
	}
	if v, ok := c.TypesInfo.ObjectOf(id).(*types.Var); ok {
		return v.Origin()
	}
	return nil
}

func isBlank(n ast.Node) bool {
	id, ok := n.(*ast.Ident)
	return ok && id.Name == "_"
}

// parenthesised returns the expression with all the parentheses around it.
func parenthesised(at cursor) cursor {
	for at.ParentEdgeKind() == edge.ParenExpr_X {
		at = at.Parent()
	}
	return at
}

// isAssigned reports whether the expression is given a value here, rather than read.
func isAssigned(at cursor) bool {
	return slices.Contains([]edge.Kind{edge.AssignStmt_Lhs, edge.ValueSpec_Names}, at.ParentEdgeKind())
}

// destination returns what the expression is assigned to, or nil if it is not assigned. For a call with several
// results, result says which one is meant.
func destination(at cursor, result int) ast.Expr {
	switch kind, i := at.ParentEdge(); kind {
	case edge.AssignStmt_Rhs:
		return at.Parent().Node().(*ast.AssignStmt).Lhs[i+result]
	case edge.ValueSpec_Values:
		return at.Parent().Node().(*ast.ValueSpec).Names[i+result]
	}
	return nil
}

// assignedValue returns the expression that is assigned to left. That may be a call with several results.
func assignedValue(left cursor) cursor {
	last := len(left.Parent().Node().(*ast.AssignStmt).Rhs) - 1
	return left.Parent().ChildAt(edge.AssignStmt_Rhs, min(left.ParentEdgeIndex(), last))
}

// values returns the expressions that the variable or field v is declared with or assigned.
func (c *checker) values(v *types.Var) (values []cursor) {
	for _, at := range c.mentions[v] {
		if at.ParentEdgeKind() == edge.SelectorExpr_Sel {
			at = at.Parent()
		}
		switch kind, i := at.ParentEdge(); kind {
		case edge.AssignStmt_Lhs:
			values = append(values, assignedValue(at))
		case edge.KeyValueExpr_Key:
			if v.IsField() {
				values = append(values, at.Parent().ChildAt(edge.KeyValueExpr_Value, -1))
			}
		case edge.ValueSpec_Names:
			if n := len(at.Parent().Node().(*ast.ValueSpec).Values); n > 0 {
				values = append(values, at.Parent().ChildAt(edge.ValueSpec_Values, min(i, n-1)))
			}
		}
	}
	return values
}

// mentionsIn returns the mentions of v that lie within n.
func (c *checker) mentionsIn(n ast.Node, v *types.Var) []cursor {
	return slices.DeleteFunc(slices.Clone(c.mentions[v]), func(at cursor) bool { return !spans(n, at.Node().Pos()) })
}

// selectCaseOf returns the case of a select whose send or receive holds the node, or nil.
func selectCaseOf(at cursor) ast.Stmt {
	for around := range at.Enclosing((*ast.CommClause)(nil)) {
		if clause := around.Node().(*ast.CommClause); at.Node().Pos() < clause.Colon {
			return clause
		}
	}
	return nil
}

// isGuarded reports whether the node lies in a branch of its function whose condition has a part that matches.
func isGuarded(at cursor, matches func(ast.Expr) bool) bool {
	for around := range at.Enclosing() {
		var conditions []ast.Node
		switch n := around.Node().(type) {
		case *ast.FuncLit:
			return false
		case *ast.IfStmt:
			if at.Node().Pos() > n.Body.Pos() {
				conditions = append(conditions, n.Cond)
			}
		case *ast.CaseClause:
			for _, condition := range n.List {
				conditions = append(conditions, condition)
			}
		case *ast.CommClause:
			if n.Comm != nil {
				conditions = append(conditions, n.Comm)
			}
		}
		for _, condition := range conditions {
			for part := range ast.Preorder(condition) {
				if e, ok := part.(ast.Expr); ok && matches(e) {
					return true
				}
			}
		}
	}
	return false
}

// handlesError reports whether the node lies in a branch whose condition involves an error.
func (c *checker) handlesError(at cursor) bool {
	return isGuarded(at, func(e ast.Expr) bool { return isError(c.TypesInfo.TypeOf(e)) })
}
