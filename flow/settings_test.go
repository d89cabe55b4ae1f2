//go:build unix

package flow_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

func TestAnAppChangesOnlyItsOwnCopyOfAWritableInput(t *testing.T) {
	onEachSite(t, func(t *testing.T, site func() flow.Option) {
		write(t, "file", "a")
		write(t, "tree/leaf", "b")
		require.NoError(t, os.Chmod("file", 0o400))
		file, tree := flow.Input("file"), flow.InputFolder("tree")
		require.NoError(t, start(t, []flow.App{{
			Command: sh("tool", `for f in o/file o/tree/leaf all/x/file; do printf ! >>$f; done
				cp all/x/file o/assembled`),
			In: flow.Files{
				"o/file": file.Writable(), "o/tree": tree.Writable(), "o/linked": file,
				"all": flow.FolderOf(flow.Files{"x/file": file}).Writable(),
			},
			Out: flow.Files{"o": flow.NamedFolder("made")},
		}}, site()))
		for path, want := range map[string]string{
			"file": "a", "tree/leaf": "b", "made/file": "a!", "made/tree/leaf": "b!", "made/assembled": "a!",
			"made/linked": "a",
		} {
			assert.Equal(t, want, read(t, path), path)
		}
	})
}

func TestDirCleanEnvStreamsAndStatuses(t *testing.T) {
	onEachSite(t, func(t *testing.T, site func() flow.Option) {
		write(t, "program", "#!/bin/sh\ncat; echo \"${TOP:-clean} $V ${PWD##*/}\" >&2; exit 3")
		require.NoError(t, start(t, []flow.App{{
			Command: []string{"./run"}, Dir: "a/b", Env: []string{"V=v"}, CleanEnv: true, SuccessStatuses: []int{3},
			In:  flow.Files{"a/b/run": flow.Input("program"), "text": flow.Literal("in\n")},
			Out: flow.Files{"both": flow.Named("both")}, Streams: flow.Streams{In: "text", Out: "both", Err: "both"},
		}}, site()))
		assert.Equal(t, "in\nclean v b\n", read(t, "both"))

		var failure *flow.AppError
		require.ErrorAs(t, start(t, []flow.App{{
			Command: sh("tool", "echo why >&2; : "+flow.Folder), SuccessStatuses: []int{1},
			Streams: flow.Streams{Err: "errors"},
		}}, site(), flow.Retries(0)), &failure)
		assert.Equal(t, []any{0, "why\n"}, []any{failure.ExitStatus, failure.Stderr})
		assert.True(t, strings.HasSuffix(failure.Command[2], ": "+failure.Folder))

		require.ErrorAs(t, start(t, []flow.App{
			{Command: []string{"cat"}, Streams: flow.Streams{In: "absent"}},
		}, site(), flow.Retries(0)), &failure)
		assert.ErrorContains(t, failure, "absent: no such file")
	})
}

func TestEachSettingIsPartOfTheKey(t *testing.T) {
	inFreshFolder(t)
	write(t, "file", "a")
	variants := []flow.App{
		{}, {Dir: "d"}, {Dir: "e"}, {CleanEnv: true}, {SuccessStatuses: []int{0, 1}},
		{Streams: flow.Streams{Out: "s"}}, {Streams: flow.Streams{Err: "s"}},
		{In: flow.Files{"x": flow.Literal("a")}}, {In: flow.Files{"x": flow.Literal("b")}},
		{In: flow.Files{"x": flow.FolderOf(nil)}},
		{In: flow.Files{"x": flow.Input("file")}}, {In: flow.Files{"x": flow.Input("file").Writable()}},
	}
	for _, want := range []string{"tool", ""} {
		for i, app := range variants {
			app.Command, app.Env = sh("tool", ""), []string{"TOP=" + os.Getenv("TOP")}
			require.NoError(t, start(t, []flow.App{app}))
			assert.Equal(t, want, ran(t), "variant %d", i)
		}
	}
}

func TestADryRunNamesALiteralThatChanged(t *testing.T) {
	inFreshFolder(t)
	app := func(text string) []flow.App {
		return []flow.App{{Command: []string{"cat"}, Stdin: flow.Literal(text), Stdout: flow.Named("out")}}
	}
	require.NoError(t, start(t, app("old")))
	var plan strings.Builder
	require.NoError(t, start(t, app("new"), flow.DryRun(&plan)))
	assert.Contains(t, plan.String(), "the text of its input .stdin changed")
}

func TestAnAppThatAlwaysRunsDoesNotRedoItsReaders(t *testing.T) {
	onEachSite(t, func(t *testing.T, site func() flow.Option) {
		apps := func() []flow.App {
			probed := flow.Temp("probed")
			return []flow.App{
				{Command: sh("probe", `cat "$TOP/state"`), Always: true, Stdout: probed},
				{Command: sh("read", "cat"), Stdin: probed, Stdout: flow.Named("out")},
			}
		}
		for _, step := range [][2]string{{"a", "probe read"}, {"a", "probe"}, {"b", "probe read"}} {
			write(t, "state", step[0])
			require.NoError(t, start(t, apps(), site()))
			assert.Equal(t, step, [2]string{read(t, "out"), ran(t)})
		}
		var plan strings.Builder
		require.NoError(t, start(t, apps(), flow.DryRun(&plan)))
		assert.Contains(t, plan.String(), "1 would run, 1 may run")
	})
}

func TestAnElasticAppGetsWhatTheLargestSiteHas(t *testing.T) {
	onEachSite(t, func(t *testing.T, site func() flow.Option) {
		var apps []flow.App
		for _, name := range []string{"a", "b"} {
			apps = append(apps, flow.App{
				Command: sh(name, "echo $TARAI_CORES "+flow.Cores), Stdout: flow.Named(name),
				Cores: 1000, Memory: 1 << 50, Elastic: flow.Elastic{Cores: true, Memory: true},
			})
		}
		var progress strings.Builder
		require.NoError(t, start(t, apps, site(), flow.Progress(&progress)))
		assert.Equal(t, "2 2\n2 2\n", read(t, "a")+read(t, "b"))
		assert.Equal(t, 1, strings.Count(progress.String(), "so it gets 2 cores"), progress.String())
	})
}

func TestMessagesGiveThePositionAndTheFlagsOfAFrontEnd(t *testing.T) {
	inFreshFolder(t)
	err := flow.Run(t.Context(), func(ctx context.Context) error {
		flow.Go(flow.At(ctx, "steps.cwl:12"), "step", func(ctx context.Context) error {
			flow.Start(ctx, flow.App{
				Command: []string{"true"}, Cores: 9, Memory: 1 << 50, Elastic: flow.Elastic{Cores: true},
			})
			return nil
		})
		return nil
	}, flow.FlagNames("--cores", "--ram", "--has"))
	assert.Regexp(t, `true \(steps.cwl:12\): it cannot run.*--ram`, err)
}

func TestMistakesInTheLayoutOfAnAppAreRefused(t *testing.T) {
	inFreshFolder(t)
	write(t, "tree/file", "a")
	tree, text := flow.Files{"in": flow.InputFolder("tree")}, flow.Literal("")
	for want, app := range map[string]flow.App{
		`"in" is its Dir`:        {In: tree, Dir: "in"},
		`"in/new" is its Dir or`: {In: tree, Streams: flow.Streams{Out: "in/new"}},
		`"../x" is not a plain`:  {Streams: flow.Streams{Err: "../x"}},
		`"../y" is not a plain`:  {In: flow.Files{"in": flow.FolderOf(flow.Files{"../y": text})}},
		`"a/b" is inside "a"`:    {In: flow.Files{"in": flow.FolderOf(flow.Files{"a": tree["in"], "a/b": text})}},
		`"o/x" is inside "o"`:    {Out: flow.Files{"o": flow.WorkFolder("o"), "o/x": flow.Temp("x")}},
		"more than one":          {Out: flow.Files{"a": flow.WorkFolder("a"), "b": flow.WorkFolder("b")}},
		"cannot be an output":    {Stdout: text},
		"is given both":          {Stdin: text, Streams: flow.Streams{In: "x"}},
	} {
		app.Command = []string{"true"}
		assert.ErrorContains(t, start(t, []flow.App{app}), want)
	}
}

// A signalWriter closes a channel when it is first written to.
type signalWriter struct{ written chan struct{} }

func (w *signalWriter) Write(p []byte) (int, error) {
	if w.written != nil {
		close(w.written)
		w.written = nil
	}
	return len(p), nil
}

func TestARunCanWaitForTheJournal(t *testing.T) {
	inFreshFolder(t)
	warned, second := make(chan struct{}), make(chan error)
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		_, err := inWorkFolder(ctx, "first", "", nil)
		go func() {
			second <- start(t, []flow.App{{Command: sh("second", "")}}, flow.WaitForJournal(),
				flow.Progress(&signalWriter{warned}))
		}()
		<-warned
		assert.Equal(t, "first", ran(t))
		return err
	}))
	require.NoError(t, <-second)
	assert.Equal(t, "second", ran(t))
}
