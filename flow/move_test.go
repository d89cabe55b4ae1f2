//go:build unix

package flow_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// writeProject writes the files that runProject reads.
func writeProject(t *testing.T) {
	write(t, "tool", "#!/bin/sh\necho \"$1\" >>\"$TOP/ran\"; eval \"$2\"\n")
	write(t, "words", "b\na\n")
	write(t, "table", "table\n")
}

// runProject runs a flow that has the current folder's path in every place where a path can be.
func runProject(t *testing.T) {
	here, err := os.Getwd()
	require.NoError(t, err)
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		sorted := flow.Temp("sorted")
		flow.Start(ctx, flow.App{Command: []string{"./tool", "sort", "sort"}, Stdin: flow.Input("words"), Stdout: sorted})
		flow.Start(ctx, flow.App{Command: []string{here + "/tool", "split", "for k in $(cat); do echo $k >to/$k; done"},
			Stdin: sorted, OutSets: flow.FileSets{"to": flow.PatternIn(here, "out/*")}})
		flow.Start(ctx, flow.App{Command: []string{"./tool", "join", `cat - "$3" "$TABLE"`, here + "/table"},
			Env: []string{"TABLE=" + here + "/table"}, Stdin: sorted, Stdout: flow.Named(here + "/joined")})
		flow.Start(ctx, flow.App{Command: []string{"./tool", "count", "wc -l"}, Stdin: sorted, Stdout: flow.Named("deep/count")})
		return nil
	}))
}

// shell runs a script in $TOP, and then changes to a folder in $TOP.
func shell(t *testing.T, script, folder string) {
	t.Chdir(os.Getenv("TOP"))
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, string(out))
	t.Chdir(filepath.Join(os.Getenv("TOP"), folder))
}

// ranBelow is ran for a test whose current folder is not $TOP.
func ranBelow(t *testing.T) string {
	here, err := os.Getwd()
	require.NoError(t, err)
	t.Chdir(os.Getenv("TOP"))
	defer t.Chdir(here)
	return ran(t)
}

// ancestry returns the state of a file and of everything that went into it, by path.
func ancestry(t *testing.T, path string) map[string]string {
	h, err := flow.OpenHistory(".tarai")
	require.NoError(t, err)
	defer func() { assert.NoError(t, h.Close()) }()
	file, err := h.File(path)
	require.NoError(t, err)
	states := map[string]string{}
	for files := []flow.Mention{file}; len(files) > 0; files = files[1:] {
		if states[files[0].Path] = files[0].State(); files[0].Maker != "" {
			s, err := h.Success(files[0].Maker)
			require.NoError(t, err)
			files = append(files, s.Inputs...)
		}
	}
	return states
}

func assertMadeHere(t *testing.T, path string) {
	here, err := filepath.EvalSymlinks(os.Getenv("PWD"))
	require.NoError(t, err)
	for ancestor, state := range ancestry(t, path) {
		assert.Regexp(t, `^\Q`+here+`/\E.* intact$`, ancestor+" "+state)
	}
}

func TestAMovedProjectRunsOnlyWhatHasChanged(t *testing.T) {
	inFreshFolder(t)
	shell(t, "mkdir first; ln -s first link", "link")
	writeProject(t)
	runProject(t)
	require.Equal(t, "count join sort split", ranBelow(t))
	for _, c := range []struct{ script, folder, ran string }{
		{"mv first 'with space'; ln -s 'with space' other", "other", ""},
		{"mkdir deeper; mv 'with space' deeper/still; ln -s deeper/still third", "third", ""},
		{"echo new >third/table", "third", "join"},
		{"echo a >third/words", "third", "count join sort split"},
		{"mv deeper/still first", "link", ""},
	} {
		shell(t, c.script, c.folder)
		runProject(t)
		assert.Equal(t, c.ran, ranBelow(t), c.script)
		assertMadeHere(t, "joined")
	}
	assert.Equal(t, "a", listing(t, "out"), "a member from before the move is stale too")
}

func TestACopyNeverTouchesTheOriginal(t *testing.T) {
	inFreshFolder(t)
	shell(t, "mkdir original", "original")
	writeProject(t)
	runProject(t)
	ranBelow(t)
	shell(t, "cp -R original copy; cp -R original before", "copy")
	runProject(t)
	assert.Empty(t, ranBelow(t))
	for _, words := range []string{"c\n", "d\n", "e\n"} {
		write(t, "words", words)
		runProject(t)
	}
	_, err := flow.Clean(".tarai")
	require.NoError(t, err)
	assert.Equal(t, "e", listing(t, "out"))
	assertMadeHere(t, "out/e")
	shell(t, "diff -r before original", "copy")
}

func TestACopyTellsItsOwnFilesFromTheOriginals(t *testing.T) {
	inFreshFolder(t)
	show := func(folder string) string {
		path := filepath.Join(os.Getenv("TOP"), folder, "table")
		require.NoError(t, start(t, []flow.App{{Command: []string{"sh", "-c", "cat '" + path + "'"}, Stdout: flow.Named("out")}}))
		return read(t, "out")
	}
	shell(t, "mkdir original; echo original >original/table", "original")
	show("original")
	shell(t, "cp -R original copy; echo copy >copy/table", "copy")
	assert.Equal(t, "original\n", show("original"))
	require.NoError(t, os.Remove("out"))
	assert.Equal(t, "copy\n", show("copy"))
	assert.Equal(t, "original\n", show("original"))
}
