//go:build unix

package flow_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// folderChain is in/ -> index -> an intermediate folder -> use -> out/.
func folderChain() []flow.App {
	index := flow.TempFolder("index")
	return []flow.App{
		{Command: sh("index", "cp -R i/. o"), In: flow.Files{"i": flow.InputFolder("in/")}, Out: flow.Files{"o": index}},
		{Command: sh("use", "cp -R i/. o"), In: flow.Files{"i": index}, Out: flow.Files{"o": flow.NamedFolder("out/")}},
	}
}

func TestAFolderIsOneInputOrOutput(t *testing.T) {
	inFreshFolder(t)
	for _, c := range []struct {
		name      string
		change    func()
		ran, want string
	}{
		{"first", func() { write(t, "in/a", "1"); write(t, "in/sub/b", "2") }, "index use", "a sub sub/b"},
		{"nothing", func() { write(t, "in/a", "1") }, "", "a sub sub/b"},
		{"a file deep inside", func() { write(t, "in/sub/b", "3") }, "index use", "a sub sub/b"},
		{"a renamed file", func() { require.NoError(t, os.Rename("in/a", "in/c")) }, "index use", "c sub sub/b"},
		{"an altered output", func() { write(t, "out/c", "x") }, "use", "c sub sub/b"},
		{"a lost intermediate", func() { remove(t, ".tarai/tarai-files") }, "", "c sub sub/b"},
		{"a part of the output", func() { remove(t, "out/sub") }, "index use", "c sub sub/b"},
		{"an empty folder", func() { remove(t, "in/c", "in/sub") }, "index use", ""},
	} {
		c.change()
		require.NoError(t, start(t, folderChain()), c.name)
		assert.Equal(t, c.ran, ran(t), c.name)
		assert.Equal(t, c.want, listing(t, "out"), c.name)
	}
}

func TestANamedFolderIsNeverReplacedWithTheUsersFilesInIt(t *testing.T) {
	inFreshFolder(t)
	write(t, "in/sub/a", "1")
	write(t, "out/sub/a", "mine")
	require.ErrorContains(t, start(t, folderChain()), `holds "sub"`)
	assert.Equal(t, "index mine", ran(t)+" "+read(t, "out/sub/a"))

	remove(t, "out/sub")
	require.NoError(t, start(t, folderChain()), "an empty folder can be replaced")
	write(t, "out/sub/notes", "mine")
	require.ErrorContains(t, start(t, folderChain()), `holds "sub/notes"`)
	assert.Equal(t, "use", ran(t))

	remove(t, "out/sub/notes")
	err := start(t, []flow.App{{Command: sh("late", `echo mine >"$TOP/out/late"`), Out: flow.Files{"o": flow.NamedFolder("out")}}})
	require.ErrorContains(t, err, `holds "late"`)
	assert.Equal(t, "late sub sub/a", listing(t, "out"))

	remove(t, "out")
	require.NoError(t, os.Symlink("in", "out"))
	require.ErrorContains(t, start(t, []flow.App{{Command: []string{"true"}, Out: flow.Files{"o": flow.NamedFolder("out")}}}), "is a symbolic link")
}

// A run that fails between replacing a folder and recording its success leaves what a crash there would.
func TestAFolderThatWasPlacedButNotRecordedCanBeReplaced(t *testing.T) {
	inFreshFolder(t)
	apps := func(script string) []flow.App {
		return []flow.App{{Command: sh("a", "touch f; "+script), Out: flow.Files{"d": flow.NamedFolder("out"), "f": flow.Named("sub/file")}}}
	}
	require.Error(t, start(t, apps(`touch d/first "$TOP/sub"`)))
	assert.Equal(t, "first", listing(t, "out"))
	remove(t, "sub")
	require.NoError(t, start(t, apps("touch d/second")))
	assert.Equal(t, "second", listing(t, "out"))
}

func TestPathsInsideOneAnotherAreRefusedInEitherOrder(t *testing.T) {
	use := func(ctx context.Context, file *flow.File, isInput bool) error {
		if !isInput {
			flow.Start(ctx, flow.App{Command: []string{"touch", "o"}, Out: flow.Files{"o": file}})
		}
		_, err := file.Path(ctx)
		return err
	}
	type path struct {
		file    func(string) *flow.File
		name    string
		isInput bool
	}
	for _, c := range []struct {
		a, b path
		want string
	}{
		{path{flow.NamedFolder, "new", false}, path{flow.Named, "new/sub/f", false}, "new/sub/f, the output of the app at folder_test.go"},
		{path{flow.NamedFolder, "new", false}, path{flow.NamedFolder, "new/sub", false}, "is inside"},
		{path{flow.NamedFolder, "empty", false}, path{flow.InputFolder, "link", true}, "is also made at"},
		{path{flow.InputFolder, "link", true}, path{flow.Named, "empty/f", false}, "is inside the input folder"},
	} {
		for _, order := range [][]path{{c.a, c.b}, {c.b, c.a}} {
			inFreshFolder(t)
			require.NoError(t, errors.Join(os.Mkdir("empty", 0o700), os.Symlink("empty", "link")))
			assert.ErrorContains(t, flow.Run(t.Context(), func(ctx context.Context) error {
				for _, p := range order {
					if err := use(ctx, p.file(p.name), p.isInput); err != nil {
						return err
					}
				}
				return nil
			}), c.want)
		}
	}
}

func TestMisusedFoldersAreErrors(t *testing.T) {
	inFreshFolder(t)
	write(t, "data/f", "x")
	ok := []string{"true"}
	for want, app := range map[string]flow.App{
		"cannot be its Stdin":     {Command: ok, Stdin: flow.InputFolder("data")},
		"data/f is not a folder":  {Command: ok, In: flow.Files{"i": flow.InputFolder("data/f")}},
		"use InputFolder":         {Command: ok, In: flow.Files{"i": flow.Input("data")}},
		"which the run changes":   {Command: ok, In: flow.Files{"i": flow.InputFolder(".")}},
		"which holds the journal": {Command: ok, Out: flow.Files{"o": flow.NamedFolder(".")}},
		"cannot replace":          {Command: ok, Out: flow.Files{"o": flow.NamedFolder("data/f")}},
		"is inside":               {Command: ok, In: flow.Files{"i": flow.Input("data/f")}, Out: flow.Files{"o": flow.NamedFolder("data")}},
		"changed while the run":   {Command: []string{"touch", "i/new"}, In: flow.Files{"i": flow.InputFolder("data")}},
	} {
		assert.ErrorContains(t, start(t, []flow.App{app}), want)
	}
	assert.Equal(t, "x", read(t, "data/f"))
}

func TestAProgramMayBeInsideAnInputFolder(t *testing.T) {
	inFreshFolder(t)
	write(t, "tools/bin/hello", "#!/bin/sh\necho hello")
	require.NoError(t, start(t, []flow.App{{Command: []string{"t/bin/hello"}, In: flow.Files{"t": flow.InputFolder("tools")}, Stdout: flow.Named("out")}}))
	assert.Equal(t, "hello\n", read(t, "out"))
}
