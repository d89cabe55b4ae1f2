//go:build unix

package flow_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/sched"
)

// inFreshFolder changes to a new folder, and gives apps its path as $TOP.
func inFreshFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("TOP", dir)
}

// sh returns a command that logs its name, for ran to read, and then runs a script.
func sh(name, script string) []string {
	return []string{"sh", "-c", `echo ` + name + ` >>"$TOP/ran"; ` + script}
}

// ran returns the names of the commands that have run since it was last called, in order of name.
func ran(t *testing.T) string {
	log, _ := os.ReadFile("ran")
	require.NoError(t, os.RemoveAll("ran"))
	return strings.Join(slices.Sorted(strings.FieldsSeq(string(log))), " ")
}

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func start(t *testing.T, apps []flow.App, opts ...flow.Option) error {
	return flow.Run(t.Context(), func(ctx context.Context) error {
		for _, app := range apps {
			flow.Start(ctx, app)
		}
		return nil
	}, opts...)
}

func TestAnAppHasAFreshFolderAndNoShell(t *testing.T) {
	inFreshFolder(t)
	write(t, "data", "x")
	require.NoError(t, start(t, []flow.App{
		{Command: sh("a", `ls; echo $V; touch litter; echo >sub/o`), Env: []string{"V=v"}, In: flow.Files{"in": flow.Input("data")},
			Out: flow.Files{"sub/o": flow.Named("deep/o")}, Stdout: flow.Named("listing")},
		{Command: []string{"echo", "$HOME", "*", "a  b;"}, Stdout: flow.Named("words")},
	}))
	assert.Equal(t, "in\nsub\nv\n", read(t, "listing"))
	assert.Equal(t, "$HOME * a  b;\n", read(t, "words"))
	assert.FileExists(t, "deep/o")
	assert.NoFileExists(t, "litter")
	assert.NoDirExists(t, ".tarai/tarai-work")
}

func TestSetsHaveAnyNumberOfFiles(t *testing.T) {
	for _, n := range []int{0, 1, 5} {
		inFreshFolder(t)
		write(t, "in/passed-over.csv", "no")
		want := ""
		for i := range n {
			write(t, fmt.Sprintf("in/%d/f.txt", i), fmt.Sprintln(i))
			want += fmt.Sprint(i, "!\n")
		}
		for _, wantRan := range []int{n + 2, 0} {
			require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
				chunks, loud := flow.Pattern("chunks/*.part"), flow.Temps("loud")
				flow.Start(ctx, flow.App{Command: append(sh("join", `cat /dev/null "$@"`), "sh", "all/*"), InSets: flow.FileSets{"all": loud}, Stdout: flow.Named("out")})
				flow.ForEach(ctx, chunks.Collection, func(ctx context.Context, key string, chunk *flow.File) error {
					flow.Start(ctx, flow.App{Command: sh("each", "sed 's/$/!/'"), Stdin: chunk, Stdout: loud.Add(ctx, key)})
					return nil
				}, loud)
				flow.Start(ctx, flow.App{Command: append(sh("split", `for f; do cp $f to/$(cat $f); done`), "sh", "from/*"),
					InSets: flow.FileSets{"from": flow.Glob(ctx, "in/**/*.txt")}, OutSets: flow.FileSets{"to": chunks}})
				return nil
			}))
			assert.Len(t, strings.Fields(ran(t)), wantRan)
			assert.Equal(t, want, read(t, "out"))
			made, _ := filepath.Glob("chunks/?.part")
			assert.Len(t, made, n)
		}
	}
}

func TestAnEmptyInputSetIsAnEmptyFolder(t *testing.T) {
	inFreshFolder(t)
	for _, folder := range []string{"parts", "deep/parts"} {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			flow.Start(ctx, flow.App{Command: []string{"find", ".", "-type", "d", "-name", "parts"},
				InSets: flow.FileSets{folder: flow.Glob(ctx, "*.none")}, Stdout: flow.Named("out")})
			return nil
		}))
		assert.Equal(t, "./"+folder+"\n", read(t, "out"))
	}
}

func TestOutputsAppearOnlyOnSuccessAndAFailureIsExplained(t *testing.T) {
	inFreshFolder(t)
	write(t, "old", "old")
	command := sh("bad", `echo half >a; echo half; cat "$TOP/old" >>"$TOP/seen"; seq 5000 >&2; exit 7`)
	var failure *flow.AppError
	require.ErrorAs(t, start(t, []flow.App{{Command: command, Out: flow.Files{"a": flow.Named("new")}, Stdout: flow.Named("old")}}), &failure)
	assert.Equal(t, "bad bad bad", ran(t))
	assert.Equal(t, []any{command, 7, 3}, []any{failure.Command, failure.ExitStatus, failure.Attempts})
	assert.Regexp(t, `(?s)^exit status 7 on .*3 attempts\n  command: sh -c .*exit 7.*stderr: 4991\n.*5000\n  log: .*\n  folder: .*$`, failure.Error())
	assert.NoFileExists(t, "new")
	assert.Equal(t, "old oldoldold", read(t, "old")+" "+read(t, "seen"))
}

func TestRetries(t *testing.T) {
	for retries, want := range []string{"exit status 1", "left no regular file", ""} {
		inFreshFolder(t)
		err := start(t, []flow.App{{
			Command: sh("try", `test -e litter && exit 9; touch litter; case $(($(wc -l <"$TOP/ran"))) in 1) exit 1;; 3) touch o;; esac`),
			Out:     flow.Files{"o": flow.Named("o")},
		}}, flow.Retries(retries))
		if assert.Len(t, strings.Fields(ran(t)), retries+1); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestJobsBoundsHowManyRunAtOnce(t *testing.T) {
	inFreshFolder(t)
	var apps []flow.App
	for i := range 12 { // none ends until three have begun
		apps = append(apps, flow.App{Command: sh(fmt.Sprint(i),
			`cd "$TOP"; echo + >>log; until [ $(grep -c + log) -ge 3 ]; do sleep 0.01; done; sleep 0.02; echo - >>log`)})
	}
	require.NoError(t, start(t, apps, flow.Jobs(3)))
	running, most := 0, 0
	for sign := range strings.FieldsSeq(read(t, "log")) {
		running += map[string]int{"+": 1, "-": -1}[sign]
		most = max(most, running)
	}
	assert.Equal(t, 3, most)
}

func TestInvalidAppsAreErrors(t *testing.T) {
	inFreshFolder(t)
	write(t, "data", "x")
	ok, twice := []string{"true"}, flow.Temp("t")
	for want, apps := range map[string][]flow.App{
		"no command":                {{}},
		`"a" is nil`:                {{Command: ok, Out: flow.Files{"a": nil}}},
		`"s" is nil`:                {{Command: ok, InSets: flow.FileSets{"s": {}}}},
		"empty path":                {{Command: ok, Stdout: flow.Named("")}},
		"not a plain name":          {{Command: ok, Out: flow.Files{"../a": flow.Temp("a")}}},
		`"a/b" is inside "a"`:       {{Command: ok, Out: flow.Files{"a": flow.Temp("a"), "a/b": flow.Temp("b")}}},
		"are for Stdin":             {{Command: ok, Out: flow.Files{".stdout": flow.Temp("a")}, Stdout: flow.Temp("b")}},
		"cannot be an output":       {{Command: ok, Stdout: flow.Input("data")}},
		"t is assigned twice":       {{Command: ok, Stdout: twice}, {Command: ok, Stdout: twice}},
		"same is assigned twice":    {{Command: ok, Stdout: flow.Named("same")}, {Command: ok, Stdout: flow.Named("./same")}},
		"absent: no such file":      {{Command: ok, Stdin: flow.Input("absent")}},
		"is not a regular file":     {{Command: ok, Stdin: flow.Input(".")}},
		"executable file not found": {{Command: []string{"no-such-program"}}},
		"file name too long":        {{Command: sh("long", ""), Stdout: flow.Named(strings.Repeat("n", 256))}},
		"is also made at":           {{Command: ok, Stdin: flow.Input("data"), Stdout: flow.Named("data")}},
	} {
		assert.ErrorContains(t, start(t, apps), want)
	}
	assert.Equal(t, "x", read(t, "data"))
	assert.Empty(t, ran(t))
	assert.ErrorContains(t, start(t, nil, flow.Jobs(-1)), "negative")
	assert.Panics(t, func() { flow.Pattern("no-star") })
}

func TestAnInputThatIsAnOutputIsRefusedInEitherOrder(t *testing.T) {
	for _, readFirst := range []bool{true, false} {
		inFreshFolder(t)
		write(t, "f", "x")
		assert.ErrorContains(t, flow.Run(t.Context(), func(ctx context.Context) error {
			files := []*flow.File{flow.Named("f"), flow.Input("f")}
			if readFirst {
				_, _ = files[1].Read(ctx)
			}
			flow.Start(ctx, flow.App{Command: []string{"true"}, Stdout: files[0]})
			_, _ = files[0].Read(ctx)
			_, err := files[1].Read(ctx)
			return err
		}), "is mapped as an input, and is also made")
	}
}

func TestTheStateMayShareAFolderWithTheUsersFiles(t *testing.T) {
	inFreshFolder(t)
	mine := []string{"files/a", "shipped", "work/b"}
	for _, path := range mine {
		write(t, path, "mine")
	}
	for range 2 {
		var found []string
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			all := flow.Glob(ctx, "**")
			flow.Start(ctx, flow.App{Command: []string{"echo"}, Stdout: flow.Temp("t")})
			seen := make(chan string, 100)
			flow.ForEach(ctx, all.Collection, func(_ context.Context, key string, _ *flow.File) error { seen <- key; return nil })
			for range mine {
				sched.Blocking(ctx, func() { found = append(found, <-seen) })
			}
			return nil
		}, flow.Dir(".")))
		assert.ElementsMatch(t, mine, found)
	}
	for _, path := range mine {
		assert.Equal(t, "mine", read(t, path))
	}
}

func TestAnOutputNeverReplacesWhatIsNotAFile(t *testing.T) {
	inFreshFolder(t)
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	assert.ErrorContains(t, start(t, []flow.App{{Command: sh("a", ""), Stdout: flow.Named("pipe")}}), "is not a regular file")
	assert.Empty(t, ran(t))
}

func TestAStreamHoldsAnElementUntilItsAppsEndAndThenForgetsThem(t *testing.T) {
	inFreshFolder(t)
	const size, elements = 3, 60
	var outputs [elements]weak.Pointer[flow.File]
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		stream := flow.NewStream[int, *flow.File]("stream", size)
		flow.ForEach(ctx, stream, func(ctx context.Context, i int, out *flow.File) error {
			flow.Start(ctx, flow.App{Command: sh(fmt.Sprint(i), ""), Stdout: out})
			return nil
		})
		flow.Go(ctx, "source", func(ctx context.Context) (err error) {
			for i := 0; i < elements && err == nil; i++ {
				out := flow.Temp("out")
				outputs[i], err = weak.Make(out), stream.Put(ctx, i, out)
				log, _ := os.ReadFile("ran") // there is none at first
				assert.Greater(t, strings.Count(string(log), "\n"), i-size)
			}
			runtime.GC()
			live := slices.DeleteFunc(outputs[:], func(p weak.Pointer[flow.File]) bool { return p.Value() == nil })
			assert.Less(t, len(live), elements/2)
			return err
		}, stream)
		return nil
	}))
}
