package vet

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// A fixer makes the suggested fixes of one package. Each fix compiles, whether it is applied alone or with the
// others. If that leaves an import unused, the driver must remove it, as go vet and gopls do.
type fixer struct {
	replaced map[cursor]bool // the identifiers within all the wrong contexts
}

func newFixer(mistakes []mistake) fixer {
	f := fixer{map[cursor]bool{}}
	for _, m := range mistakes {
		for _, id := range m.identifiers() {
			f.replaced[id] = true
		}
	}
	return f
}

func (m mistake) identifiers() (ids []cursor) {
	for _, at := range m.wrong {
		ids = slices.AppendSeq(ids, at.Preorder((*ast.Ident)(nil)))
	}
	return ids
}

func insert(pos token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: pos, End: pos, NewText: []byte(text)}
}

// insertStatement puts a statement on a new line after pos, and after any comment that ends the line.
func (c *checker) insertStatement(pos token.Pos, statement string) analysis.TextEdit {
	file := c.Fset.File(pos)
	if text, err := c.ReadFile(file.Name()); err == nil && len(text) == file.Size() {
		rest, _, _ := bytes.Cut(text[file.Offset(pos):], []byte("\n"))
		if code := bytes.TrimSpace(rest); len(code) == 0 || bytes.HasPrefix(code, []byte("//")) {
			return insert(pos+token.Pos(len(rest)), "\n"+statement)
		}
	}
	return insert(pos, "\n"+statement+";")
}

func replace(n ast.Node, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: n.Pos(), End: n.End(), NewText: []byte(text)}
}

// fix returns the fix that puts the operand's own context in place of each wrong one, if there is such a fix.
func (f fixer) fix(m mistake) []analysis.SuggestedFix {
	name, edits := f.nameOwnContext(m)
	for _, at := range m.wrong {
		if types.ExprString(at.Node().(ast.Expr)) != name {
			edits = append(edits, replace(at.Node(), name))
		}
	}
	seen := map[*types.Var]bool{}
	for _, id := range m.identifiers() {
		if v := m.variable(id.Node()); v != nil && !seen[v] && f.leavesUnused(m, v) {
			seen[v] = true
			pos := positionForUse(m.mentions[v][0])
			if !pos.IsValid() {
				return nil
			}
			edits = append(edits, m.insertStatement(pos, "_ = "+v.Name()))
		}
	}
	return []analysis.SuggestedFix{{Message: "Use the operand's own context", TextEdits: edits}}
}

// nameOwnContext returns a name that refers to the operand's own context at each wrong context, and the edits
// that declare the name.
func (f fixer) nameOwnContext(m mistake) (name string, edits []analysis.TextEdit) {
	own, parameters := m.own.Name(), m.header.Params.List
	isNamed := own != "" && own != "_"
	if isNamed && !m.isShadowed(own) {
		return own, nil
	}
	name = "ctx"
	for n := 1; !f.isFree(m, name); n++ {
		if name = "taskCtx"; n > 1 {
			name += strconv.Itoa(n)
		}
	}
	switch {
	case isNamed:
		edits = append(edits, m.insertStatement(m.body.Lbrace+1, name+" := "+own))
	case own == "_":
		edits = append(edits, replace(parameters[0].Names[0], name))
	default:
		edits = append(edits, insert(parameters[0].Pos(), name+" "))
		for _, other := range parameters[1:] {
			edits = append(edits, insert(other.Pos(), "_ "))
		}
	}
	return name, edits
}

// isShadowed reports whether, at any of the wrong contexts, the name refers to a declaration in the operand's
// body.
func (m mistake) isShadowed(name string) bool {
	return slices.ContainsFunc(m.wrong, func(at cursor) bool {
		pos := at.Node().Pos()
		_, o := m.TypesInfo.Scopes[m.header].Innermost(pos).LookupParent(name, pos)
		return o != nil && spans(m.body, o.Pos())
	})
}

// isFree reports whether the operand can declare the name without changing the meaning of code that the fix
// leaves.
func (f fixer) isFree(m mistake, name string) bool {
	if m.TypesInfo.Scopes[m.header].Lookup(name) != nil || m.isShadowed(name) {
		return false
	}
	own := m.identifiers()
	for at := range m.at.Preorder((*ast.Ident)(nil)) {
		o := m.TypesInfo.Uses[at.Node().(*ast.Ident)]
		if o == nil || o.Name() != name || o.Parent() == nil || spans(m.body, o.Pos()) {
			continue
		}
		// The new name may capture the wrong context of a nested operand. That is harmless, because it has a
		// fix of its own.
		if !slices.Contains(own, at) && (!f.replaced[at] || !isContext(o.Type())) {
			return false
		}
	}
	return true
}

// leavesUnused reports whether the fixes together take away every use of a local variable, which would not compile.
func (f fixer) leavesUnused(m mistake, v *types.Var) bool {
	return v.Kind() == types.LocalVar && !slices.ContainsFunc(m.mentions[v], func(at cursor) bool {
		return at.Node().Pos() != v.Pos() && !isAssigned(at) && !f.replaced[at]
	})
}

// positionForUse returns where a statement that uses the declared variable can be inserted, or NoPos if it
// finds nowhere.
func positionForUse(declared cursor) token.Pos {
	if declared.ParentEdgeKind() != edge.RangeStmt_Key && declared.ParentEdgeKind() != edge.RangeStmt_Value && !isAssigned(declared) {
		return token.NoPos
	}
	for at := range declared.Enclosing() {
		switch n := at.Node().(type) {
		case *ast.RangeStmt:
			return n.Body.Lbrace + 1
		case *ast.ForStmt:
			return n.Body.Lbrace + 1
		case *ast.IfStmt:
			return n.Body.Lbrace + 1
		case *ast.CommClause:
			return n.Colon + 1
		case *ast.SwitchStmt, *ast.TypeSwitchStmt:
			return token.NoPos
		}
		switch at.ParentEdgeKind() {
		case edge.BlockStmt_List, edge.CaseClause_Body, edge.CommClause_Body:
			return at.Node().End()
		}
	}
	return token.NoPos
}
