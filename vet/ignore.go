package vet

import (
	"go/ast"
	"go/token"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const ignoreDirective = "//tarai:ignore"

// A line is a physical line of a file, whatever //line directives say.
type line struct {
	file   *token.File
	number int
}

func lineOf(fset *token.FileSet, pos token.Pos) line {
	return line{fset.File(pos), fset.PositionFor(pos, false).Line}
}

// ignoredLines returns the lines that the directives apply to. For each directive, that is its own line or else
// the next line that has code.
func ignoredLines(pass *analysis.Pass) map[line]bool {
	ignored := map[line]bool{}
	for _, file := range pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if strings.Fields(comment.Text)[0] != ignoreDirective {
					continue
				}
				at := lineOf(pass.Fset, comment.Pos())
				for at.number < at.file.LineCount() && !hasCode(pass.Fset, file, at) {
					at.number++
				}
				ignored[at] = true
			}
		}
	}
	return ignored
}

func hasCode(fset *token.FileSet, file *ast.File, at line) bool {
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case *ast.CommentGroup, *ast.Comment:
		default:
			if lineOf(fset, n.Pos()) == at || lineOf(fset, n.End()) == at {
				return true
			}
		}
	}
	return false
}

// isIgnored reports whether the node, or one around it, begins on an ignored line.
func (c *checker) isIgnored(at cursor) bool {
	for around := range at.Enclosing() {
		if c.ignoredLines[lineOf(c.Fset, around.Node().Pos())] {
			return true
		}
	}
	return false
}
