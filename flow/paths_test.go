//go:build unix

package flow_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

func copying(from, to string) []flow.App {
	return []flow.App{{Command: sh("copy", "echo more; cat"), Stdin: flow.Input(from), Stdout: flow.Named(to)}}
}

func TestLinksDoNotLetAnAppOverwriteItsInput(t *testing.T) {
	inFreshFolder(t)
	write(t, "folder/data", "kept")
	require.NoError(t, os.Symlink("folder/data", "to-data"))
	require.NoError(t, os.Symlink("folder", "to-folder"))
	for from, to := range map[string]string{"to-data": "folder/data", "to-folder/data": "folder/data", "folder/data": "to-folder/data"} {
		require.ErrorContains(t, start(t, copying(from, to)), "is mapped as an input")
	}
	require.NoError(t, start(t, copying("folder/data", "to-data")), "which replaces the link")
	assert.Equal(t, "kept", read(t, "folder/data"))

	var twice *flow.AssignmentError
	assert.ErrorAs(t, start(t, append(copying("to-data", "folder/new/out"), copying("folder/data", "to-folder/new/out")...)), &twice)
}

func TestDotDotFollowsTheRealParentOfALinkedFolder(t *testing.T) {
	inFreshFolder(t)
	top := os.Getenv("TOP")
	write(t, "deep/in", "right")
	write(t, "deep/er/x", "")
	write(t, "in", "wrong")
	require.NoError(t, os.Symlink("deep/er", "link"))
	for _, way := range []string{"link", "deep/er"} {
		t.Chdir(filepath.Join(top, way))
		require.NoError(t, start(t, copying("../in", "out")))
		assert.Equal(t, "more\nright", read(t, "out"))
	}
	assert.Equal(t, "copy\n", read(t, filepath.Join(top, "ran")))
}

func TestANameThatIsNotUTF8SurvivesTheJournal(t *testing.T) {
	inFreshFolder(t)
	if os.WriteFile("caf\xe9", nil, 0o600) != nil {
		t.Skip("the file system refuses such names")
	}
	for _, want := range []string{"make", ""} {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			set := flow.Temps("set")
			flow.Start(ctx, flow.App{Command: sh("make", "echo here >d/caf\xe9"), OutSets: flow.FileSets{"d": set}})
			file, err := set.Get(ctx, "caf\xe9")
			if err == nil {
				_, err = file.Read(ctx)
			}
			return err
		}))
		assert.Equal(t, want, ran(t))
	}
}

func TestLongOutputNamesWorkOnAnyFileSystem(t *testing.T) {
	inFreshFolder(t)
	elsewhere, err := os.MkdirTemp("/dev/shm", "") //nolint:usetesting // it must be on another file system
	if err != nil {
		t.Skip(err)
	}
	defer remove(t, elsewhere)
	defer syscall.Umask(syscall.Umask(0o077))
	name := "a." + strings.Repeat("n", 253)
	middle, out := flow.Temp("middle"), filepath.Join(elsewhere, name)
	require.NoError(t, start(t, []flow.App{
		{Command: sh("a", "echo text >"+name), Out: flow.Files{name: middle}},
		{Command: sh("b", "cat"), Stdin: middle, Stdout: flow.Named(out)},
	}))
	info, err := os.Stat(out)
	require.NoError(t, err)
	assert.Equal(t, []any{"text\n", os.FileMode(0o600), name}, []any{read(t, out), info.Mode(), listing(t, elsewhere)})
}
