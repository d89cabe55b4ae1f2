//go:build unix

package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/journal"
)

// clean cleans the journal's folder, and checks that FindGarbage agrees before and finds nothing after.
func clean(t *testing.T) flow.Garbage {
	found, err := flow.FindGarbage(".tarai")
	require.NoError(t, err)
	for _, leftover := range found.Leftovers() {
		_, err := os.Lstat(leftover.Path)
		require.NoError(t, err)
	}
	removed, err := flow.Clean(".tarai")
	require.NoError(t, err)
	found.Compacted = removed.Compacted
	require.Equal(t, found, removed)
	found, err = flow.FindGarbage(".tarai")
	require.NoError(t, err)
	require.Zero(t, found)
	return removed
}

func intermediates(t *testing.T) []string {
	files, err := filepath.Glob(".tarai/tarai-files/*")
	require.NoError(t, err)
	return files
}

// readInGo is a flow with no named output.
func readInGo(t *testing.T) {
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		copied, counted := flow.TempFolder("copied"), flow.Temp("counted")
		flow.Start(ctx, flow.App{Command: sh("copy", "cat >d/f; chmod 500 d"), Stdin: flow.Input("in"), Out: flow.Files{"d": copied}})
		flow.Start(ctx, flow.App{Command: sh("count", "cksum <d/f"), In: flow.Files{"d": copied}, Stdout: counted})
		_, err := counted.Read(ctx)
		return err
	}))
}

func TestCleanKeepsWhatTheLastRunOfEachFlowUsed(t *testing.T) {
	inFreshFolder(t)
	t.Cleanup(func() { shell(t, "chmod -R u+w .", ".") })
	other := []flow.App{{Command: sh("no-output", "true")}}
	require.NoError(t, start(t, other))
	for _, edit := range []string{"1", "22", "333", "22"} {
		write(t, "in", edit)
		readInGo(t)
	}
	ran(t)
	garbage := clean(t)
	assert.Equal(t, []int{4, 4, 2}, []int{garbage.Records, len(garbage.Intermediates), len(intermediates(t))})
	readInGo(t)
	require.NoError(t, start(t, other))
	assert.Empty(t, ran(t))
}

func TestCleanKeepsWhatAFlowMadeInFormatOneAfterAnotherHasRun(t *testing.T) {
	inFreshFolder(t)
	t.Cleanup(func() { shell(t, "chmod -R u+w .", ".") })
	for _, edit := range []string{"1", "22"} {
		write(t, "in", edit)
		readInGo(t)
	}
	// Remove what format 1 lacks.
	j, err := journal.Open(".tarai", false)
	require.NoError(t, err)
	successes, errSuccesses := journal.Scan[map[string]any](j, "app/")
	lists, errLists := journal.Keys(j, "run/")
	changes := map[string]any{}
	for key, success := range successes {
		delete(success, "id")
		changes["app/"+key] = success
	}
	for _, key := range lists {
		changes["run/"+key] = nil
	}
	require.NoError(t, errors.Join(errSuccesses, errLists, j.Put(changes), j.Close()))

	require.NoError(t, start(t, []flow.App{{Command: sh("other", "true")}}))
	ran(t)
	assert.Equal(t, 2, clean(t).Records, "those of the first edit")
	readInGo(t)
	assert.Empty(t, ran(t))
}

func TestCleanKeepsWhatAFailedRunNeedsToResume(t *testing.T) {
	inFreshFolder(t)
	apps := func() []flow.App {
		middle := flow.Temp("middle")
		return []flow.App{
			{Command: sh("a", "echo kept >&2; cat"), Stdin: flow.Input("in"), Stdout: middle},
			{Command: sh("b", `echo half >half; test -e "$TOP/mended"`), Stdin: middle, Stdout: flow.Named("out")},
		}
	}
	write(t, "in", "x")
	require.Error(t, start(t, apps(), flow.Retries(0)))
	garbage := clean(t)
	assert.Equal(t, []int{0, 1, 1}, []int{len(garbage.Intermediates), len(garbage.Logs), len(garbage.AppFolders)})
	write(t, "mended", "")
	require.NoError(t, start(t, apps()))
	assert.Equal(t, "a b b", ran(t))

	logs, err := filepath.Glob(".tarai/tarai-logs/*/*")
	require.NoError(t, err)
	require.Len(t, logs, 1)
	assert.Contains(t, read(t, logs[0]), "kept")

	remove(t, "out")
	assert.Equal(t, 2, clean(t).Records, "no output is left")
	assert.Equal(t, "journal.db tarai-files", listing(t, ".tarai"))
	j, err := journal.Open(".tarai", true)
	require.NoError(t, err)
	lists, err := journal.Keys(j, "run/")
	require.NoError(t, errors.Join(err, j.Close()))
	assert.Empty(t, lists)
}

func TestCleanKeepsWhatAKilledRunHadMade(t *testing.T) {
	inFreshFolder(t)
	shell(t, "mkdir running; echo x >running/in", "running")
	run := func(then func()) {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			middle := flow.Temp("middle")
			flow.Start(ctx, flow.App{Command: sh("a", "cat"), Stdin: flow.Input("in"), Stdout: middle})
			_, err := middle.Path(ctx)
			then()
			return err
		}))
	}
	run(func() {})
	write(t, "in", "y")
	run(func() {
		shell(t, "cp -R running killed; echo >killed/.tarai/tarai-files/0123456789abcdef0123456789abcdef.unrecorded", "running")
	})
	ranBelow(t)
	shell(t, "", "killed")
	assert.Len(t, clean(t).Intermediates, 1)
	run(func() {})
	assert.Empty(t, ranBelow(t))
}

func TestCleanLeavesTheUsersFilesAndARunAlone(t *testing.T) {
	inFreshFolder(t)
	_, err := flow.Clean(".tarai")
	require.ErrorIs(t, err, os.ErrNotExist)
	require.NoDirExists(t, ".tarai")

	mine := []string{"data/file", ".tarai/notes", ".tarai/tarai-files/notes.txt", ".tarai/tarai-logs/notes", ".tarai/tarai-logs/run/notes", ".tarai/tarai-failed/notes"}
	for _, path := range mine {
		write(t, path, "mine")
	}
	require.NoError(t, start(t, copying("data/file", "out")))
	require.Error(t, start(t, []flow.App{{Command: sh("a", `ln -s "$TOP/data" link; false`)}}, flow.Retries(0)))
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		path := flow.Temp("path")
		flow.Start(ctx, flow.App{Command: []string{"echo"}, Stdout: path})
		_, err := path.Path(ctx)
		_, busy := flow.Clean(".tarai")
		assert.ErrorIs(t, busy, journal.ErrBusy)
		return err
	}))
	assert.Len(t, clean(t).AppFolders, 1)
	for _, path := range append(mine, "out") {
		assert.FileExists(t, path)
	}
}

func TestCleanFollowsNoLinkOutOfTheJournalsFolder(t *testing.T) {
	inFreshFolder(t)
	write(t, "in", "x")
	require.NoError(t, start(t, copying("in", "out")))
	shell(t, "rm -rf .tarai/tarai-*; for f in files logs work failed; do ln -s ../shared .tarai/tarai-$f; done", ".")
	for _, path := range []string{"shared/run/my.log", "shared/0123456789abcdef0123456789abcdef", "shared/commit-4ec167b0"} {
		write(t, path, "mine")
	}
	assert.Empty(t, clean(t).Leftovers())
}

func TestCleanKeepsAnInterruptedRunWithOtherArguments(t *testing.T) {
	inFreshFolder(t)
	defer func(args []string) { os.Args = args }(os.Args)
	run := func(sample string) error {
		os.Args = []string{"align", sample}
		middle := flow.Temp("middle")
		return start(t, []flow.App{
			{Command: sh("a", "echo "+sample), Stdout: middle},
			{Command: sh("b", `test -e "$TOP/`+sample+`"`), Stdin: middle, Stdout: flow.Named(sample + ".out")},
		}, flow.Retries(0))
	}
	write(t, "second", "")
	require.Error(t, run("first"))
	require.NoError(t, run("second"))
	ran(t)
	clean(t)
	write(t, "first", "")
	require.NoError(t, run("first"))
	assert.Equal(t, "b", ran(t))
}

func TestCleanKeepsTheRecordsOfOutputsThatAreOutOfReach(t *testing.T) {
	t.Run("on a disk that is not mounted", func(t *testing.T) {
		inFreshFolder(t)
		shell(t, "mkdir disk project; echo x >project/in", "project")
		require.NoError(t, start(t, copying("in", "../disk/out")))
		require.NoError(t, os.Rename("../disk", "../unmounted"))
		assert.Zero(t, clean(t).Records)
		require.NoError(t, os.Mkdir("../disk", 0o777))
		assert.Positive(t, clean(t).Records, "the folder is there, without the output")
	})
	t.Run("in a project that was renamed without its journal", func(t *testing.T) {
		inFreshFolder(t)
		shell(t, "mkdir project; echo x >project/in", "project")
		require.NoError(t, start(t, copying("in", "out"), flow.Dir("../state")))
		t.Chdir("..")
		require.NoError(t, os.Rename("project", "renamed"))
		garbage, err := flow.Clean("state")
		require.NoError(t, err)
		assert.Zero(t, garbage.Records)
	})
}

func TestARunWithNothingToDoLeavesTheJournalAlone(t *testing.T) {
	inFreshFolder(t)
	write(t, "in", "x")
	readInGo(t)
	before := read(t, ".tarai/journal.db")
	readInGo(t)
	assert.True(t, before == read(t, ".tarai/journal.db"))
}

// Two workflows share a journal and one call of Run. Some edits change nothing after the first app, and some
// bring back an earlier input.
func TestAfterCleanNothingRunsAndEveryOutputIsExplained(t *testing.T) {
	inFreshFolder(t)
	random, removed := rand.New(rand.NewPCG(5, 6)), 0
	run := func(name string) {
		sorted, doubled := flow.Temp("sorted"), flow.Temp("doubled")
		require.NoError(t, start(t, []flow.App{
			{Command: sh("sort", "sort # "+name), Stdin: flow.Input(name), Stdout: sorted},
			{Command: sh("double", "sed p # "+name), Stdin: sorted, Stdout: doubled},
			{Command: sh("copy", "cat"), Stdin: doubled, Stdout: flow.Named(name + ".out")},
		}))
	}
	edit := func(name string) {
		write(t, name, fmt.Sprintf("%d\n%d\n", random.IntN(2), random.IntN(2)))
		run(name)
	}
	names := []string{"a", "b"}
	edit("a")
	edit("b")
	for range 10 {
		for range 1 + random.IntN(3) {
			edit(names[random.IntN(2)])
		}
		ran(t)
		removed += clean(t).Records
		for _, name := range names {
			assert.Len(t, ancestry(t, name+".out"), 4)
			run(name)
		}
		require.Empty(t, ran(t))
		require.LessOrEqual(t, len(intermediates(t)), 6)
	}
	assert.Greater(t, removed, 5)
}
