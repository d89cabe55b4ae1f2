//go:build unix

package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// printed runs tarai, which must succeed, and returns its standard output.
func printed(t *testing.T, args ...string) string {
	t.Helper()
	code, stdout, stderr := tarai(t, args...)
	require.Zero(t, code, stderr)
	return stdout
}

func TestCleanSaysWhatItFrees(t *testing.T) {
	f := newFlowFolder(t)
	code, _, stderr := tarai(t, "clean")
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, stderr, "nothing has been run")
	for _, letter := range []string{"a", "b", "c"} {
		f.write("in", strings.Repeat(letter, 1<<20))
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			flow.Start(ctx, flow.App{Command: []string{"cat"}, Stdin: flow.Input("in"), Stdout: flow.Temp("copy")})
			return nil
		}))
	}
	assert.Regexp(t, `^( +1M  .tarai/tarai-files/\S+\n){2}would remove 2 intermediates and 2 records, and free 2M\n$`, printed(t, "clean", "--dry-run"))
	assert.Regexp(t, `^removed 2 intermediates and 2 records, and freed 2[.\d]*M\n$`, printed(t, "clean"))
	assert.Equal(t, "nothing to remove\n", printed(t, "clean"))
}

func TestWhyAndCleanKnowARecipesFilesAfterAMove(t *testing.T) {
	f := newFlowFolder(t)
	require.NoError(t, os.Mkdir("first", 0o777))
	f.write("first/r.json", `{"stages": {
		"sort":  {"command": "echo sorting >&2; sort {}.txt > {}.sorted", "out": "sorted"},
		"count": {"command": "uniq -c {}.sorted > \"$PWD/\"{}.counts", "in": "sorted"}
	}}`)
	f.write("first/a.txt", "a\n")
	f.write("first/b.txt", "b\n")
	t.Chdir("first")
	printed(t, "run", "r.json", "a", "b")
	require.NoError(t, os.Rename("../first", "../second"))
	t.Chdir(os.Getenv("TOP") + "/second")

	require.NoError(t, os.Remove("b.sorted"))
	require.NoError(t, os.Remove("b.counts"))
	assert.Contains(t, printed(t, "clean"), "removed 1 log and 2 records")
	assert.Regexp(t, `^a.counts, made by \[1\] \(intact\)

\[1\] .*count.*
    command: uniq -c a.sorted > .*
    ran on \S+ at 20\S+, for .*
    read a.sorted, made by \[2\] \(intact\)

\[2\] .*sort.*
    command: echo sorting >&2; sort a.txt > a.sorted
    ran on .*
    log: .tarai/tarai-logs/\S+
    read a.txt, an input \(intact, sha256 87428fc52280\)
$`, printed(t, "why", "a.counts"))
	_, _, stderr := tarai(t, "run", "r.json", "a")
	assert.NotContains(t, stderr, "sorting")
}

func TestWhyFindsTheJournalAboveTheFile(t *testing.T) {
	f := newFlowFolder(t)
	require.NoError(t, os.MkdirAll("project/results", 0o777))
	f.write("project/r.json", `{"stages": {"greet": {"command": "echo hello > results/{}.txt"}}}`)
	t.Chdir("project")
	printed(t, "run", "r.json", "a")
	t.Chdir("results")
	assert.Contains(t, printed(t, "why", "a.txt"), "a.txt, made by [1] (intact)")
	_, _, stderr := tarai(t, "why", "--dir", ".tarai", "a.txt")
	assert.Equal(t, "tarai: nothing has been run with its journal in .tarai\n", stderr)
	t.Chdir("../..")
	assert.Contains(t, printed(t, "why", "project/results/a.txt"), "project/results/a.txt, made by [1] (intact)")
}
