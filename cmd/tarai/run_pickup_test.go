//go:build unix

package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// killRecipeRun runs a recipe on a worker, and kills the submitter when as many stages as held are in
// "sh hold LABEL". That script adds LABEL to the file "held", and waits for the file LABEL.go. killRecipeRun returns
// the arguments that resume the run.
func killRecipeRun(t *testing.T, held int, names ...string) []string {
	t.Helper()
	server := startServe(t, t.TempDir(), "127.0.0.1:0")
	reach := []string{"--cluster", server.url, "--credential", server.credential}
	worker := recipeProcess(t, append([]string{"worker", "-j", "8", "--dir", t.TempDir()}, reach...)...)
	require.NoError(t, worker.Start())
	t.Cleanup(func() { _ = worker.Wait() })

	writeFiles(t, "hold", `echo $1 >>held; until test -e $1.go; do sleep 0.02; done`, "held", "")
	args := slices.Concat([]string{"run", "r.json"}, names, reach)
	submitter := recipeProcess(t, args...)
	require.NoError(t, submitter.Start())
	require.Eventually(t, func() bool { return len(heldLabels(t)) == held }, time.Minute, 10*time.Millisecond)
	require.NoError(t, submitter.Process.Kill())
	require.Error(t, submitter.Wait())
	return args
}

func heldLabels(t *testing.T) []string { return strings.Fields(contents(t, "held")) }

// writeFiles makes files, given as paths and contents in turn.
func writeFiles(t *testing.T, files ...string) {
	t.Helper()
	for pair := range slices.Chunk(files, 2) {
		require.NoError(t, os.WriteFile(pair[0], []byte(pair[1]), 0o666))
	}
}

func TestARecipePicksUpWhatAKilledRunLeftUnlessItsInputsChanged(t *testing.T) {
	recipeFolder(t, `"a": {"command": "cp {}.txt {}.a", "out": "a"},
		"b": {"command": "cat {}.a {}.key >{}.b; rm {}.a; sh hold {}; echo >{}.done", "in": "a", "out": "b"},
		"c": {"command": "cp {}.b {}.out; touch $(echo running edited stale | sed 's/[a-z]*/&.go/g')", "in": "b"}`)
	names := []string{"ended", "running", "edited", "stale"}
	for _, name := range names {
		writeFiles(t, name+".txt", "text ", name+".key", "key")
	}
	args := killRecipeRun(t, len(names), names...)
	writeFiles(t, "ended.go", "", "edited.key", "new key", "stale.txt", "new text ")
	require.Eventually(t, func() bool { _, err := os.Stat("ended.done"); return err == nil }, time.Minute, 10*time.Millisecond)

	code, _, stderr := tarai(t, args...)
	require.Zero(t, code, stderr)
	assert.ElementsMatch(t, append(names, "edited", "stale"), heldLabels(t))
	for name, want := range map[string]string{"ended": "text key", "running": "text key", "edited": "text new key", "stale": "new text key"} {
		assert.Equal(t, want, contents(t, name+".out"))
	}

	// The records of the steps that were picked up show their inputs, and that they deleted their intermediates.
	writeFiles(t, "ended.key", "last key")
	code, _, stderr = tarai(t, "run", "r.json", "ended", "running")
	require.Zero(t, code, stderr)
	assert.Contains(t, stderr, "skipped running")
	assert.Equal(t, "text last key", contents(t, "ended.out"))
}

func TestOtherBranchesGoOnWhileAStepOfAKilledRunIsAwaited(t *testing.T) {
	recipeFolder(t, `"slow": {"command": "sh hold slow; echo slow >{}.out"},
		"quick": {"command": "sh hold quick; echo >{}.done", "out": "t"}, "next": {"command": "touch slow.go", "in": "t"}`)
	args := killRecipeRun(t, 2, "x")
	_, stdout, _ := tarai(t, append(args, "--dry-run")...)
	assert.Contains(t, stdout, "# x: slow, because it was sent to a cluster")
	writeFiles(t, "quick.go", "")

	code, _, stderr := tarai(t, args...)
	require.Zero(t, code, stderr)
	assert.ElementsMatch(t, []string{"slow", "quick"}, heldLabels(t))
	assert.Contains(t, stderr, "1 succeeded, 0 failed, 2 done earlier")
	assert.Equal(t, "slow\n", contents(t, "x.out"))
}
