//go:build unix

package flow_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// publishing returns a flow that runs a script, and publishes the given parts of its work folder in "results".
func publishing(script string, names ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		l, err := inWorkFolder(ctx, "tool", script, nil)
		if err != nil {
			return err
		}
		files := flow.Files{}
		for _, name := range names {
			files["results/"+name] = l.File(name)
		}
		_, err = flow.Publish(ctx, files)
		return err
	}
}

func sameFile(t *testing.T, a, b string) bool {
	infoA, err := os.Stat(a)
	require.NoError(t, err)
	infoB, err := os.Stat(b)
	require.NoError(t, err)
	return os.SameFile(infoA, infoB)
}

func TestPublishLinksOnlyWhatNoOtherFileOfTheUsersShares(t *testing.T) {
	inFreshFolder(t)
	write(t, "input", "i")
	write(t, "tree/a/leaf", "l")
	require.NoError(t, os.Symlink("a/leaf", "tree/link"))
	for range 2 {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			l, err := inWorkFolder(ctx, "tool", `printf m >made; printf t >twice; ln "$TOP/input" hard`, nil)
			if err != nil {
				return err
			}
			published, err := flow.Publish(ctx, flow.Files{
				"r/made": l.File("made"), "r/1": l.File("twice"), "r/2": l.File("twice"), "r/hard": l.File("hard"),
				"r/copy": flow.Input("input"), "input": flow.Input("input"), "tree/": flow.InputFolder("tree"),
				"r/all": flow.FolderOf(flow.Files{
					"t": flow.InputFolder("tree"), "t-x/text": flow.Literal("x"), "empty": flow.FolderOf(nil),
				}),
			})
			if err != nil {
				return err
			}
			assert.Equal(t, []flow.Entry{
				folderEntry("."), folderEntry("empty"), folderEntry("t"), folderEntry("t/a"),
				fileEntry("t/a/leaf", "l"),
				fileEntry("t/link", "l"), folderEntry("t-x"), fileEntry("t-x/text", "x"),
			}, published["r/all"])
			assert.Equal(t, []flow.Entry{fileEntry(".", "i")}, published["input"])
			assert.Equal(t, []flow.Entry{fileEntry(".", "m")}, published["r/made"])
			assert.Len(t, published["tree/"], 4)
			assert.True(t, sameFile(t, l.Path+"/made", "r/made"))
			return nil
		}))
		assert.False(t, sameFile(t, "r/1", "r/2") || sameFile(t, "r/hard", "input") || sameFile(t, "r/copy", "input"))
		assert.Equal(t, "lxt", read(t, "r/all/t/link")+read(t, "r/all/t-x/text")+read(t, "r/2"))
	}
}

func TestAnEditedOrRemovedFileIsPublishedAgain(t *testing.T) {
	inFreshFolder(t)
	rerun := func() string {
		require.NoError(t, flow.Run(t.Context(), publishing(`mkdir d; printf a >a; printf b >d/b`, "a", "d")))
		assert.Equal(t, "ab", read(t, "results/a")+read(t, "results/d/b"))
		return ran(t)
	}
	assert.Equal(t, "tool", rerun())
	write(t, "results/a", "!") // this changes the stored file too
	assert.Equal(t, "tool", rerun())
	write(t, "results/d/b", "!") // this is no longer a link to the stored file, which has been made again
	assert.Empty(t, rerun())
	require.NoError(t, os.RemoveAll("results"))
	assert.Empty(t, rerun())
	require.NoError(t, os.RemoveAll(".tarai/tarai-files"))
	assert.Empty(t, rerun())
	require.NoError(t, os.RemoveAll(".tarai"))
	assert.Equal(t, "tool", rerun())
}

func TestFilesThatAreMadeAgainDifferentlyArePublishedTogether(t *testing.T) {
	inFreshFolder(t)
	main := publishing(`cat "$TOP/state" >a; cp a b`, "a", "b")
	write(t, "state", "old")
	require.NoError(t, flow.Run(t.Context(), main))
	write(t, "state", "new")
	write(t, "results/b", "edited")
	require.NoError(t, flow.Run(t.Context(), main))
	assert.Equal(t, "newnew", read(t, "results/a")+read(t, "results/b"))
}

func TestPublishReplacesItsOwnEntriesButDestroysNothingElse(t *testing.T) {
	const before = `mkdir -p d/old d/x; echo 1 >d/old/f; echo 1 >d/y; echo 1 >a`
	const after = `mkdir -p d/y; echo 2 >d/x; echo 2 >a`
	for _, users := range []string{"", "results/d/notes", "results/d/old/f", "results/d/x/notes"} {
		inFreshFolder(t)
		write(t, "results/a", "a regular file of the same name")
		require.NoError(t, flow.Run(t.Context(), publishing(before, "a", "d")))
		if users != "" {
			write(t, users, "mine")
			require.ErrorContains(t, flow.Run(t.Context(), publishing(after, "a", "d")), users+" is in the way")
			assert.Equal(t, "mine1\n", read(t, users)+read(t, "results/a"))
			continue
		}
		require.NoError(t, flow.Run(t.Context(), publishing(after, "a", "d")))
		left, _ := filepath.Glob("results/*/*")
		assert.Equal(t, []string{"results/d/x", "results/d/y"}, left)
		assert.Equal(t, "2\n2\n", read(t, "results/a")+read(t, "results/d/x"))
	}
}

func TestPublishRefusesPathsThatAreNotItsToWrite(t *testing.T) {
	inFreshFolder(t)
	write(t, "input", "i")
	write(t, "folder/file", "f")
	require.NoError(t, os.Symlink("folder/file", "link"))
	for path, want := range map[string]string{
		"input": "is mapped as an input", "link": "is a symbolic link", "folder": "is in the way", "": "is empty",
		".tarai": "holds the journal", ".tarai/journal.db": "holds the journal",
		".tarai/tarai-files/x": "holds the journal",
	} {
		assert.ErrorContains(t, flow.Run(t.Context(), func(ctx context.Context) error {
			_, err := flow.Publish(ctx, flow.Files{path: flow.Literal("x"), "copy": flow.Input("input")})
			return err
		}), want, path)
	}
	assert.Equal(t, "if", read(t, "input")+read(t, "link"))
}

func TestPublishedFilesAreKnownToTheJournalAfterAMove(t *testing.T) {
	inFreshFolder(t)
	require.NoError(t, os.Mkdir("old", 0o700))
	t.Chdir("old")
	main := publishing(`mkdir d; echo `+flow.Folder+` >d/f`, "d")
	require.NoError(t, flow.Run(t.Context(), main, flow.Graph("graph")))
	assert.Contains(t, read(t, "graph"), `label="d"`)
	require.NoError(t, os.Rename("../old", "../new"))
	t.Chdir(os.Getenv("TOP") + "/new")
	require.NoError(t, flow.Run(t.Context(), main))
	assert.Equal(t, "tool\n", read(t, "../ran"))

	// After another run of the flow, only the published folder keeps the first result.
	require.NoError(t, flow.Run(t.Context(), publishing(`echo >other`, "other")))
	garbage, err := flow.Clean(".tarai")
	require.NoError(t, err)
	assert.Zero(t, garbage.Records)
	h, err := flow.OpenHistory(".tarai")
	require.NoError(t, err)
	for _, path := range []string{"results/d", "results/d/f"} {
		file, err := h.File(path)
		require.NoError(t, err)
		maker, err := h.Success(file.Maker)
		require.NoError(t, err)
		assert.Equal(t, []string{"tool", "intact"}, []string{maker.Name, file.State()})
	}
	require.NoError(t, h.Close())

	require.NoError(t, os.RemoveAll("results/d"))
	var plan strings.Builder
	require.NoError(t, flow.Run(t.Context(), main, flow.DryRun(&plan)))
	assert.Contains(t, plan.String(), "would publish results/d\n")
	assert.NoDirExists(t, "results/d")
	garbage, err = flow.Clean(".tarai")
	require.NoError(t, err)
	assert.Len(t, garbage.Intermediates, 1)
}

func TestABlockedTaskPublishesNothing(t *testing.T) {
	inFreshFolder(t)
	require.Error(t, flow.Run(t.Context(), func(ctx context.Context) error {
		_, _ = inWorkFolder(ctx, "tool", "false", nil)
		_, err := flow.Publish(ctx, flow.Files{"result": flow.Literal("made up")})
		assert.ErrorIs(t, err, flow.ErrBlocked)
		return err
	}, flow.KeepGoing(), flow.Retries(0)))
	assert.NoFileExists(t, "result")
}

func TestALargeFileIsPassedOnAndPublished(t *testing.T) {
	inFreshFolder(t)
	for _, wantRan := range []string{"count tool", ""} {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			l, err := inWorkFolder(ctx, "tool", "mkdir d; head -c 17000000 /dev/zero >d/large", nil)
			if err != nil {
				return err
			}
			size := flow.Temp("size")
			flow.Start(ctx, flow.App{
				Command: sh("count", "wc -c <d/large"), In: flow.Files{"d": l.File("d")}, Stdout: size,
			})
			published, err := flow.Publish(ctx, flow.Files{"large": l.File("d/large"), "size": size})
			if err == nil {
				assert.EqualValues(t, 17000000, published["large"][0].Size)
			}
			return err
		}))
		assert.Equal(t, []string{wantRan, "17000000"}, []string{ran(t), strings.TrimSpace(read(t, "size"))})
	}
}
