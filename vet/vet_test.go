package vet_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/tarai/tarai/vet"
)

// The test data are packages of this module, so they are checked against the real library.
func TestAnalyzer(t *testing.T) {
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	fixes := 0
	for _, result := range analysistest.RunWithSuggestedFixes(t, root, vet.Analyzer,
		"./vet/testdata/library", "./vet/testdata/wrong", "./vet/testdata/deliberate", "./vet/testdata/futures") {
		if result.Pass.Pkg.Name() != "wrong" {
			continue
		}
		assert.NoError(t, typeCheck(result.Pass, contents(t, "testdata/wrong/wrong.go.golden")), "all the fixes together")
		for _, d := range result.Diagnostics {
			for _, fix := range d.SuggestedFixes {
				fixes++
				fixed := applied(result.Pass.Fset, contents(t, "testdata/wrong/wrong.go"), fix)
				assert.NoError(t, typeCheck(result.Pass, fixed), "the fix for %v alone", result.Pass.Fset.Position(d.Pos))
			}
		}
	}
	assert.Greater(t, fixes, 30)
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func applied(fset *token.FileSet, text []byte, fix analysis.SuggestedFix) []byte {
	for _, edit := range slices.SortedFunc(slices.Values(fix.TextEdits), func(a, b analysis.TextEdit) int { return int(b.Pos - a.Pos) }) {
		text = slices.Replace(text, fset.Position(edit.Pos).Offset, fset.Position(edit.End).Offset, edit.NewText...)
	}
	return text
}

// importsOf gives a package's imports to another version of it.
type importsOf struct{ *types.Package }

func (p importsOf) Import(path string) (*types.Package, error) {
	return p.Imports()[slices.IndexFunc(p.Imports(), func(p *types.Package) bool { return p.Path() == path })], nil
}

func typeCheck(pass *analysis.Pass, text []byte) error {
	file, err := parser.ParseFile(pass.Fset, "fixed.go", text, 0)
	if err == nil {
		_, err = (&types.Config{Importer: importsOf{pass.Pkg}}).Check("fixed", pass.Fset, []*ast.File{file}, nil)
	}
	return err
}
