package tptp_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/logic/tptp"
)

// readTree writes files under a new folder and reads home/main.p, with lib as the library.
func readTree(t *testing.T, files map[string]string) (*tptp.Problem, error) {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return tptp.ReadFile(t.Context(), filepath.Join(root, "home", "main.p"), filepath.Join(root, "lib"))
}

func TestIncludes(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  string
	}{
		"the library comes last": {map[string]string{
			"home/main.p": "include('a.ax').", "lib/a.ax": "fof(lib,axiom,p).", "home/a.ax": "fof(home,axiom,p).",
		}, "home"},
		"a file of the library finds its own neighbour": {map[string]string{
			"home/main.p": "include('b.ax').", "lib/b.ax": "include('a.ax').",
			"lib/a.ax": "fof(lib,axiom,p).", "home/a.ax": "fof(home,axiom,p).",
		}, "lib"},
		"an empty selection takes nothing": {map[string]string{
			"home/main.p": "include('a.ax',[]). fof(y,axiom,p).", "lib/a.ax": "fof(x,axiom,p).",
		}, "y"},
		"a star takes everything": {map[string]string{
			"home/main.p": "include('a.ax', *). fof(y,axiom,p).", "lib/a.ax": "fof(x,axiom,p).",
		}, "x y"},
		"the includer's folder, then the problem's": {map[string]string{
			"home/main.p":   "fof(first,axiom,p). include('sub/a.ax'). fof(last,axiom,p).",
			"home/sub/a.ax": "include('b.ax'). include('sub/b.ax').",
			"home/sub/b.ax": "fof(b,axiom,p).",
		}, "first b b last"},
		"a selection reaches into nested includes": {map[string]string{
			"home/main.p": "include('a.ax', ['z', x]).",
			"lib/a.ax":    "fof(x,axiom,p). fof(y,axiom,p). include('b.ax').",
			"lib/b.ax":    "\ufefffof(z,axiom,p).\r\n",
		}, "x z"},
	} {
		p, err := readTree(t, test.files)
		require.NoError(t, err, name)
		var names []string
		for _, s := range p.Statements {
			names = append(names, s.Name)
		}
		assert.Equal(t, test.want, strings.Join(names, " "), name)
	}
}

func TestAnIncludeLeavesALinkedFolderAsTheSystemDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("real/problems", 0o700))
	require.NoError(t, os.WriteFile("real/problems/main.p", []byte("include('../a.ax')."), 0o600))
	require.NoError(t, os.WriteFile("real/a.ax", []byte("fof(right,axiom,p)."), 0o600))
	require.NoError(t, os.WriteFile("a.ax", []byte("fof(wrong,axiom,p)."), 0o600))
	if err := os.Symlink("real/problems", "link"); err != nil {
		t.Skip("no symbolic links:", err)
	}
	p, err := tptp.ReadFile(t.Context(), "link/main.p", "")
	require.NoError(t, err)
	assert.Equal(t, "right", p.Statements[0].Name)
}

func TestFaultyIncludes(t *testing.T) {
	for want, files := range map[string]map[string]string{
		`main.p:2:9: bad include: cannot find "a.ax"`: {"home/main.p": "\ninclude('a.ax')."},
		"main.p:1:9: bad include: cycle":              {"home/main.p": "include('../home/main.p')."},
		"main.p:1:9: bad include: read":               {"home/main.p": "include('sub').", "home/sub/a.ax": ""},
		"a.ax:1:4: syntax error":                      {"home/main.p": "include('a.ax').", "lib/a.ax": "fof"},
		"b.ax:1:9: bad include: cycle": {
			"home/main.p": "include('a.ax').", "lib/a.ax": "include('b.ax').", "lib/b.ax": "include('a.ax').",
		},
		`main.p:1:17: bad include: the included file has no statement named "y"`: {
			"home/main.p": "include('a.ax',[y]).", "lib/a.ax": "fof(x,axiom,p).",
		},
	} {
		_, err := readTree(t, files)
		assert.ErrorContains(t, err, want)
	}
}

func TestIncludesThatDoubleAtEachLevelAreRefused(t *testing.T) {
	files := map[string]string{"home/main.p": "include('0').", "lib/40": ""}
	for i := range 40 {
		files[fmt.Sprint("lib/", i)] = strings.Repeat(fmt.Sprintf("include('%d').", i+1), 2)
	}
	_, err := readTree(t, files)
	assert.ErrorIs(t, err, tptp.ErrTooLarge)
}

func TestTheLimitOnTextCoversAllFilesTogether(t *testing.T) {
	_, err := readTree(t, map[string]string{
		"home/main.p": strings.Repeat("include('a.ax').", tptp.MaxBytes>>20),
		"lib/a.ax":    "/*" + strings.Repeat(" ", 1<<20) + "*/",
	})
	assert.ErrorIs(t, err, tptp.ErrTooLarge)
}

func TestAMissingProblemIsNotASyntaxError(t *testing.T) {
	_, err := readTree(t, nil)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
