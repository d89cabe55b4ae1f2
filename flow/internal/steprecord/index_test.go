//go:build unix

package steprecord_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/flow/recipe"
	"github.com/tarai/tarai/internal/shared/naming"
)

func run(t *testing.T, path, stages string, names ...string) {
	t.Helper()
	r, err := recipe.Read(strings.NewReader(`{"stages": {`+stages+`}}`), path)
	require.NoError(t, err)
	require.NoError(t, r.Run(t.Context(), names, recipe.Options{}))
}

func readIndex(t *testing.T) *steprecord.Index {
	t.Helper()
	j, err := journal.Open(naming.DefaultDir, true)
	require.NoError(t, err)
	defer func() { assert.NoError(t, j.Close()) }()
	x, err := steprecord.ReadIndex(j, naming.DefaultDir)
	require.NoError(t, err)
	return x
}

func canonical(t *testing.T, path string) string {
	t.Helper()
	path, err := naming.CanonicalPath(path)
	require.NoError(t, err)
	return path
}

func TestAFileIsTracedThroughStagesAndRecipesAfterAMove(t *testing.T) {
	top := t.TempDir()
	t.Chdir(top)
	require.NoError(t, os.Mkdir("old", 0o777))
	t.Chdir("old")
	require.NoError(t, os.WriteFile("n.txt", []byte("a\n"), 0o666))
	run(t, "first.json", `"copy": {"command": "cp {}.txt {}.a", "out": "a"}, "move": {"command": "mv {}.a {}.b", "in": "a", "out": "b"},
		"append": {"command": "echo b >>{}.b", "in": "b"}`, "n")
	run(t, "second.json", `"pack": {"command": "mkdir {}.d; cat {}.b >{}.d/$(echo f); echo packed"}`, "n")
	require.NoError(t, os.Rename(filepath.Join(top, "old"), filepath.Join(top, "new")))
	t.Chdir(filepath.Join(top, "new"))
	require.NoError(t, os.WriteFile("n.txt", []byte("b\n"), 0o666))

	x := readIndex(t)
	file, found := x.File(canonical(t, "n.d/f"))
	require.True(t, found)
	pack, _ := x.Success(file.Maker)
	assert.Equal(t, "mkdir n.d; cat n.b >n.d/$(echo f); echo packed", pack.Command)
	assert.FileExists(t, pack.Log)

	var trace []string
	for range 5 {
		s, _ := x.Success(file.Maker)
		trace = append(trace, filepath.Base(file.Path)+" "+file.State+": "+s.Name)
		if file.Maker != "" {
			require.Len(t, s.Inputs, 1)
			file = s.Inputs[0]
		}
	}
	assert.Equal(t, []string{"n.d intact: pack n", "n.b intact: append n", "n.b changed: move n", "n.a missing: copy n", "n.txt changed: "}, trace)
	assert.Equal(t, []string{canonical(t, "n.a"), canonical(t, "n.b"), canonical(t, "n.d")}, x.MadeAt(naming.HostName()))
	_, found = x.File(canonical(t, "n.txt"))
	assert.False(t, found)
}

func TestOnlyTheRecordsOfRemovedResultsAreUnneeded(t *testing.T) {
	t.Chdir(t.TempDir())
	const stages = `"make": {"command": "echo {}; echo >{}.a", "out": "a"}, "use": {"command": "case {} in failed) exit 1;; esac; mv {}.a {}.out", "in": "a"}`
	run(t, "r.json", stages, "kept", "removed", "failed")
	run(t, "send.json", `"make": {"command": "echo >{}.out", "out": "a"}, "send": {"command": "true", "in": "a"}`, "sent")
	run(t, "tidy.json", `"make": {"command": "echo >{}.a", "out": "a"}, "tidy": {"command": "rm {}.a", "in": "a"}`, "tidied")
	assert.Empty(t, readIndex(t).Unneeded())
	for _, path := range []string{"removed.out", "failed.a", "sent.out"} {
		require.NoError(t, os.Remove(path))
	}

	x := readIndex(t)
	removed, _ := x.File(canonical(t, "removed.out"))
	require.Contains(t, x.Unneeded(), removed.Maker)
	for _, key := range x.Unneeded() {
		assert.Equal(t, filepath.Dir(removed.Maker), filepath.Dir(key))
	}
	var logs []string
	for _, path := range x.Logs() {
		logs = append(logs, filepath.Base(path))
	}
	assert.Regexp(t, `^make.failed\S* make.kept\S* use.failed\S*$`, strings.Join(logs, " "))
}
