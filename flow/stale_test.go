//go:build unix

package flow_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// listing returns all that is under dir.
func listing(t *testing.T, dir string) string {
	var paths []string
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return strings.Join(paths[1:], " ")
}

// A filler makes the members of a set with these keys.
type filler func(ctx context.Context, set *flow.FileSet, keys string)

func byOneApp(ctx context.Context, set *flow.FileSet, keys string) {
	flow.Start(ctx, flow.App{Command: sh("split", "for k in "+keys+"; do echo $k >to/$k; done"), OutSets: flow.FileSets{"to": set}})
}

func byAdd(ctx context.Context, set *flow.FileSet, keys string) {
	flow.Go(ctx, "add", func(ctx context.Context) error {
		for key := range strings.FieldsSeq(keys) {
			flow.Start(ctx, flow.App{Command: []string{"echo", key}, Stdout: set.Add(ctx, key)})
		}
		return nil
	}, set.Collection)
}

func (fill filler) run(t *testing.T, pattern, keys string, others ...flow.App) error {
	return flow.Run(t.Context(), func(ctx context.Context) error {
		set := flow.Pattern(pattern)
		fill(ctx, set, keys)
		members, err := flow.Sorted(ctx, set.Collection)
		for _, member := range members {
			_, _ = member.Path(ctx) // which fails only with the flow
		}
		for _, app := range others {
			flow.Start(ctx, app)
		}
		return err
	})
}

func TestOnlyUnchangedMembersOfEarlierRunsAreRemoved(t *testing.T) {
	for _, fill := range []filler{byOneApp, byAdd} {
		inFreshFolder(t)
		require.NoError(t, start(t, []flow.App{{Command: []string{"echo"}, Stdout: flow.Named("out/named")}}))
		require.NoError(t, fill.run(t, "out/other-*", "set"))
		require.NoError(t, fill.run(t, "out/*", "a b deleted edited input"))
		write(t, "out/edited", "mine")
		write(t, "out/mine", "b\n")
		remove(t, "out/deleted")

		require.Error(t, fill.run(t, "out/*", "a", flow.App{Command: []string{"false"}}))
		require.FileExists(t, "out/b", "a run that fails does not know all its members")

		require.NoError(t, fill.run(t, "./out/*", "a c", flow.App{Command: []string{"true"}, Stdin: flow.Input("out/input")}))
		assert.Equal(t, "a c edited input mine named other-set", listing(t, "out"))
		require.NoError(t, fill.run(t, "out/*", ""))
		assert.Equal(t, "edited mine named other-set", listing(t, "out"))
		require.NoError(t, fill.run(t, "out/*", "b"))
		assert.Equal(t, "b\n", read(t, "out/b"))
	}
}

func TestAStaleMembersEmptyFolderIsRemovedToo(t *testing.T) {
	inFreshFolder(t)
	require.NoError(t, filler(byAdd).run(t, "out/*/result", "a b/deep c moved"))
	write(t, "out/c/notes", "")
	require.NoError(t, os.Rename("out/moved", "elsewhere"))
	require.NoError(t, os.Symlink("../elsewhere", "out/moved"))
	require.NoError(t, filler(byAdd).run(t, "out/*/result", "a moved"))
	assert.Equal(t, "a a/result c c/notes moved", listing(t, "out"))
	assert.FileExists(t, "out/moved/result", "it is the member of this run, by another path")
}

func TestARemakeWithFewerMembersRemovesTheRest(t *testing.T) {
	inFreshFolder(t)
	write(t, "keys", "a b c")
	require.NoError(t, filler(byOneApp).run(t, "out/*", `$(cat "$TOP/keys")`))
	write(t, "keys", "c")
	remove(t, "out/c")
	require.NoError(t, filler(byOneApp).run(t, "out/*", `$(cat "$TOP/keys")`))
	assert.Equal(t, "c", listing(t, "out"))
}

func TestIntermediatesAreKeptForTwoVersionsOfAnOutput(t *testing.T) {
	inFreshFolder(t)
	apps := func(out string) []flow.App {
		middle := flow.Temp("middle")
		return []flow.App{
			{Command: sh("a", "cat"), Stdin: flow.Input("in"), Stdout: middle},
			{Command: sh("b", "cat"), Stdin: middle, Stdout: flow.Named(out)},
		}
	}
	run := func(in int, out string) string {
		write(t, "in", fmt.Sprint(in))
		require.NoError(t, start(t, apps(out)))
		return ran(t)
	}
	run(0, "another flow's")
	for i := range 6 {
		run(i, "out")
	}
	files, err := filepath.Glob(".tarai/tarai-files/*")
	require.NoError(t, err)
	assert.Len(t, files, 3)
	assert.Equal(t, []string{"b", "b", "b", "a b"}, []string{run(4, "out"), run(5, "out"), run(0, "out"), run(1, "out")})
	assert.Empty(t, run(0, "another flow's"))
}
