//go:build unix

package flow_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
)

// fork is in -> a -> (b -> left, c -> right).
func fork(a, c string) []flow.App {
	middle := flow.Temp("middle")
	return []flow.App{
		{Command: sh("a", a), Stdin: flow.Input("in"), Stdout: middle},
		{Command: sh("b", "cat"), Stdin: middle, Stdout: flow.Named("left")},
		{Command: sh("c", c), Stdin: middle, Stdout: flow.Named("right")},
	}
}

func remove(t *testing.T, paths ...string) {
	for _, path := range paths {
		require.NoError(t, os.RemoveAll(path))
	}
}

func TestARerunRedoesOnlyWhatItMust(t *testing.T) {
	inFreshFolder(t)
	last := "cat"
	for _, c := range []struct {
		name      string
		change    func()
		ran, left string
	}{
		{"files that merely exist", func() { write(t, "in", "b\na\n"); write(t, "left", "a\nb\n") }, "a b c", "a\nb\n"},
		{"nothing", func() {}, "", "a\nb\n"},
		{"a touched input", func() { write(t, "in", "b\na\n") }, "", "a\nb\n"},
		{"an input that gives the same", func() { write(t, "in", "a\nb\n") }, "a", "a\nb\n"},
		{"an input", func() { write(t, "in", "a\nc\n") }, "a b c", "a\nc\n"},
		{"a command", func() { last = "cat -" }, "c", "a\nc\n"},
		{"a damaged output", func() { write(t, "left", "a\nX\n") }, "b", "a\nc\n"},
		{"an intermediate that is not needed", func() { remove(t, ".tarai/tarai-files") }, "", "a\nc\n"},
		{"one that is", func() { remove(t, "left", "right") }, "a b c", "a\nc\n"},
		{"an input, back again", func() { write(t, "in", "a\nb\n") }, "a b c", "a\nb\n"},
		{"no journal", func() { remove(t, ".tarai/journal.db") }, "a b c", "a\nb\n"},
	} {
		c.change()
		require.NoError(t, start(t, fork("sort", last)), c.name)
		assert.Equal(t, c.ran, ran(t), c.name)
		assert.Equal(t, c.left+c.left, read(t, "left")+read(t, "right"), c.name)
	}
}

func TestAChangedScriptIsAChangedCommand(t *testing.T) {
	inFreshFolder(t)
	for _, c := range [][2]string{{"one", "one"}, {"one", ""}, {"two", "two"}} {
		write(t, "script", "#!/bin/sh\n"+sh(c[0], "")[2])
		require.NoError(t, start(t, []flow.App{{Command: []string{"./script"}, Stdout: flow.Named("out")}}))
		assert.Equal(t, c[1], ran(t))
	}
}

func TestResultsNeverMixTwoVersionsOfAnIntermediate(t *testing.T) {
	inFreshFolder(t)
	write(t, "in", "")
	run := func() error { return start(t, fork(`echo >>"$TOP/count"; wc -l <"$TOP/count"`, "cat")) }
	require.NoError(t, run())

	remove(t, ".tarai/tarai-files", "left", "right")
	require.NoError(t, run(), "nothing is left of the old")
	assert.Equal(t, []string{"2", "2"}, strings.Fields(read(t, "left")+read(t, "right")))

	remove(t, ".tarai/tarai-files", "left")
	require.ErrorContains(t, run(), "run once more")
	require.NoError(t, run())
	assert.Equal(t, []string{"3", "3"}, strings.Fields(read(t, "left")+read(t, "right")))
}

func TestNoSuccessIsRecordedForAnInputThatChangedMeanwhile(t *testing.T) {
	inFreshFolder(t)
	run := func() error {
		write(t, "in", "first")
		return start(t, fork(`test -e "$TOP/once" || echo second >"$TOP/in"; touch "$TOP/once"; cat`, "cat"))
	}
	require.ErrorContains(t, run(), "changed while the run was using it")
	require.NoError(t, run())
	assert.Equal(t, "first", read(t, "left"))
}

func TestASecondRunOnAJournalIsRefusedAndHarmsNothing(t *testing.T) {
	inFreshFolder(t)
	write(t, "in", "x")
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		first := flow.Temp("first")
		flow.Start(ctx, flow.App{Command: []string{"true"}, Stdout: first})
		_, err := first.Path(ctx)
		flow.Start(ctx, flow.App{Command: sh("slow", `echo ok; until [ -e "$TOP/go" ]; do sleep 0.02; done`), Stdout: flow.Named("out")})
		assert.ErrorIs(t, start(t, fork("cat", "cat")), journal.ErrBusy)
		write(t, "go", "")
		return err
	}))
	assert.Equal(t, "slow ok\n", ran(t)+" "+read(t, "out"))
}

func TestAJournalThatCannotBeReadIsAnError(t *testing.T) {
	for name, spoil := range map[string]func([]byte) []byte{
		"overwritten": func(b []byte) []byte { return bytes.Repeat([]byte("x"), len(b)) },
		"cut short":   func(b []byte) []byte { return b[:2*os.Getpagesize()] },
		"pages": func(b []byte) []byte {
			clear(b[2*os.Getpagesize():])
			return b
		},
		"newer": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("format2"), []byte("format3")) },
	} {
		inFreshFolder(t)
		write(t, "in", "x")
		require.NoError(t, start(t, fork("cat", "cat")))
		ran(t)
		write(t, ".tarai/journal.db", string(spoil([]byte(read(t, ".tarai/journal.db")))))
		assert.ErrorContains(t, start(t, fork("cat", "cat")), "journal.db", name)
		assert.Empty(t, ran(t), name)
	}
}

// Later releases must skip this app and explain its output, so the records must never be changed.
func TestFormatOneIsStillRead(t *testing.T) {
	var records map[string]any
	require.NoError(t, json.Unmarshal([]byte(read(t, filepath.Join("testdata", "format1.json"))), &records))
	inFreshFolder(t)
	j, err := journal.Open(".tarai", false)
	require.NoError(t, err)
	require.NoError(t, j.Put(records))
	require.NoError(t, j.Close())

	write(t, "in", "b\na\n")
	require.NoError(t, start(t, []flow.App{{Command: sh("a", "sort"), Env: []string{"LC_ALL=C"}, Stdin: flow.Input("in"), Stdout: flow.Temp("sorted")}}))
	assert.Empty(t, ran(t))

	h, err := flow.OpenHistory(".tarai")
	require.NoError(t, err)
	defer func() { assert.NoError(t, h.Close()) }()
	paths, err := h.MadeAt("alpha")
	require.NoError(t, err)
	require.Len(t, paths, 1)
	file, err := h.File(paths[0])
	require.NoError(t, err)
	s, err := h.Success(file.Maker)
	require.NoError(t, err)
	assert.Equal(t, []any{sh("a", "sort"), 2026, 5 * time.Millisecond, "/data/in", "missing"},
		[]any{s.Command, s.Began.Year(), s.Took, s.Inputs[0].Path, file.State()})
}

func TestALargeInputWithTheSameSizeAndTimeIsStillSeenToChange(t *testing.T) {
	inFreshFolder(t)
	for _, c := range []struct{ text, writtenAs string }{{"a", "in"}, {"b", "other"}, {"c", "in"}} {
		write(t, c.writtenAs, c.text)
		require.NoError(t, os.Truncate(c.writtenAs, 64<<20))
		require.NoError(t, os.Chtimes(c.writtenAs, time.Time{}, time.Unix(1e9, 0)))
		require.NoError(t, os.Rename(c.writtenAs, "in"))
		stamp, err := executor.StampOf("in")
		require.NoError(t, err)
		require.NoError(t, stamp.Settle(t.Context()))
		require.NoError(t, start(t, []flow.App{{Command: sh("head", "head -c 1"), Stdin: flow.Input("in"), Stdout: flow.Named("out")}}))
		assert.Equal(t, c.text, read(t, "out"))
	}
}

func TestAChangeDuringTheRunIsSeenThoughSizeAndTimeStay(t *testing.T) {
	rewrite := func(path string) {
		old, err := os.Stat(path)
		require.NoError(t, err)
		write(t, path, "new")
		require.NoError(t, os.Chtimes(path, time.Time{}, old.ModTime()))
	}
	for name, main := range map[string]func(context.Context) error{
		"by the app": func(ctx context.Context) error {
			flow.Start(ctx, flow.App{Command: sh("a", "touch -r f time; printf new >f; touch -r time f"), In: flow.Files{"f": flow.Input("in")}})
			return nil
		},
		"by an app that fails": func(ctx context.Context) error {
			flow.Start(ctx, flow.App{Command: sh("a", "printf new >f; false"), In: flow.Files{"f": flow.Input("in")}})
			return nil
		},
		"between two reads": func(ctx context.Context) error {
			_, _ = flow.Input("in").Read(ctx)
			rewrite("in")
			_, err := flow.Input("in").Read(ctx)
			return err
		},
		"to an intermediate": func(ctx context.Context) error {
			middle := flow.Temp("middle")
			flow.Start(ctx, flow.App{Command: []string{"cat"}, Stdin: flow.Input("in"), Stdout: middle})
			path, err := middle.Path(ctx)
			rewrite(path)
			flow.Start(ctx, flow.App{Command: []string{"cat"}, Stdin: middle, Stdout: flow.Named("out")})
			return err
		},
	} {
		inFreshFolder(t)
		write(t, "in", "old")
		assert.ErrorContains(t, flow.Run(t.Context(), main), "changed while the run was using it", name)
	}
}

func TestAFileThatAnAppNamesWithoutDeclaringItIsAnInputToo(t *testing.T) {
	inFreshFolder(t)
	top := os.Getenv("TOP")
	t.Setenv("PATH", top+"/first:"+top+"/bin:"+os.Getenv("PATH"))
	const tool = "#!/bin/sh\necho tool >>\"$3\"; cat \"$1\" \"${2#*=}\" \"$TABLE\"\n"
	for _, name := range []string{"script", "reference", "table"} {
		write(t, name, "old ")
	}
	for _, c := range []struct{ path, text, ran string }{
		{"bin/tool", tool, "tool"},
		{"bin/tool", tool, ""},
		{"bin/tool", tool + "#", "tool"},
		{"first/tool", tool, "tool"},
		{"script", "new ", "tool"},
		{"reference", "new ", "tool"},
		{"table", "new ", "tool"},
		{"unrelated", "", ""},
	} {
		write(t, c.path, c.text)
		write(t, "ran", "") // the app names this too, but writes it
		require.NoError(t, start(t, []flow.App{{
			Command: []string{"tool", top + "/script", "--ref=" + top + "/reference", top + "/ran", top + "/out"},
			Env:     []string{"TABLE=" + top + "/table"}, Stdout: flow.Named("out"),
		}}))
		assert.Equal(t, c.ran, ran(t), c.path)
	}
	assert.Equal(t, "new new new ", read(t, "out"))
}

func TestEachAppFollowsTheProgramInItsOwnPath(t *testing.T) {
	inFreshFolder(t)
	write(t, "a/echo", "#!/bin/sh\n"+sh("a", "")[2])
	for _, c := range [][2]string{{"b", "a b"}, {"b", ""}, {"changed", "changed"}} {
		write(t, "b/echo", "#!/bin/sh\n"+sh(c[0], "")[2])
		var apps []flow.App
		for _, folder := range []string{"a", "b"} {
			apps = append(apps, flow.App{Command: []string{"echo"}, Env: []string{"PATH=" + filepath.Join(os.Getenv("TOP"), folder)}})
		}
		require.NoError(t, start(t, apps))
		assert.Equal(t, c[1], ran(t))
	}
}
