//go:build unix

package flow_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/sched"
)

// folderState returns the size and time of everything under the current folder.
func folderState(t *testing.T) map[string]string {
	state := map[string]string{}
	require.NoError(t, filepath.Walk(".", func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			state[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}))
	return state
}

var callSites = regexp.MustCompile(` \(\w+_test\.go:\d+\)`)

// dryRun returns the plan of a flow, without its call sites and indented lines. It checks that no file changed.
func dryRun(t *testing.T, main func(context.Context) error) string {
	var plan strings.Builder
	before := folderState(t)
	require.NoError(t, flow.Run(t.Context(), main, flow.DryRun(&plan)))
	require.Equal(t, before, folderState(t))
	lines := strings.Split(strings.TrimSpace(callSites.ReplaceAllString(plan.String(), "")), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, " ") }), "\n")
}

func starting(apps ...flow.App) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, app := range apps {
			flow.Start(ctx, app)
		}
		return nil
	}
}

func TestADryRunSaysWhatWouldRunAndWhy(t *testing.T) {
	inFreshFolder(t)
	first, env := "cat", []string(nil)
	main := func(ctx context.Context) error {
		middle := flow.Temp("middle")
		return starting(
			flow.App{Name: "b", Command: sh("b", "cat"), Env: env, Stdin: middle, Stdout: flow.Named("out")},
			flow.App{Name: "a", Command: append(sh("a", first), os.Getenv("TOP")+"/table"), Stdin: flow.Input("in"), Stdout: middle},
		)(ctx)
	}
	const mayRunB, oneAndOne = "\nmay run b: its input middle is not known yet", "\n2 apps: 1 would run, 1 may run, 0 up to date"
	const onlyOne, both = "\n2 apps: 1 would run, 0 may run, 1 up to date", "\n2 apps: 2 would run, 0 may run, 0 up to date"
	for _, c := range []struct {
		change func()
		want   string
	}{
		{func() { write(t, "in", "1"); write(t, "table", "1") }, "would run a: it has not succeeded before\nwould run b: it has not succeeded before" + both},
		{func() {}, "2 apps: 0 would run, 0 may run, 2 up to date"},
		{func() { write(t, "in", "2") }, "would run a: its input in changed" + mayRunB + oneAndOne},
		{func() { first = "cat -" }, "would run a: its command changed" + mayRunB + oneAndOne},
		{func() { write(t, "table", "2") }, "would run a: the file " + os.Getenv("TOP") + "/table changed" + mayRunB + oneAndOne},
		{func() { env = []string{"A=1"} }, "would run b: its Env changed" + onlyOne},
		{func() { write(t, "out", "x") }, "would run b: its output out is altered" + onlyOne},
		{func() { remove(t, ".tarai/tarai-files") }, "2 apps: 0 would run, 0 may run, 2 up to date"},
		{func() { remove(t, "out") }, "would run a: b needs its output middle, which is missing\nwould run b: its output out is missing" + both},
	} {
		c.change()
		assert.Equal(t, c.want, dryRun(t, main))
		require.NoError(t, flow.Run(t.Context(), main))
	}
}

func TestADryRunSaysWhereItCannotSeeFurther(t *testing.T) {
	inFreshFolder(t)
	main := func(ctx context.Context) error {
		parts, copies := flow.Temps("parts"), flow.Pattern("out/*")
		flow.Start(ctx, flow.App{Name: "split", Command: sh("split", `for k in $(cat); do echo $k >to/$k; done`), Stdin: flow.Input("in"), OutSets: flow.FileSets{"to": parts}})
		flow.ForEach(ctx, parts.Collection, func(ctx context.Context, key string, part *flow.File) error {
			flow.Start(ctx, flow.App{Name: "copy " + key, Command: []string{"cat"}, Stdin: part, Stdout: copies.Add(ctx, key)})
			return nil
		}, copies)
		all := flow.Named("all")
		flow.Start(ctx, flow.App{Name: "join", Command: []string{"cat", "from/*"}, InSets: flow.FileSets{"from": copies}, Stdout: all})
		_, err := all.Read(ctx)
		return err
	}
	const unknown = "unknown: what for each of parts does with the rest of parts\nunknown: what main does with all\n"
	write(t, "in", "a b")
	assert.Equal(t, "would run split: it has not succeeded before\nwould run join: it has not succeeded before\n"+unknown+
		"2 apps: 2 would run, 0 may run, 0 up to date; more may be started", dryRun(t, main))
	require.NoError(t, flow.Run(t.Context(), main))
	assert.Equal(t, "4 apps: 0 would run, 0 may run, 4 up to date", dryRun(t, main))
	write(t, "in", "a")
	assert.Equal(t, "would run split: its input in changed\nmay run join: the members of its input out/* are not known yet\n"+unknown+
		"2 apps: 1 would run, 1 may run, 0 up to date; more may be started", dryRun(t, main))
}

func TestADryRunListsRemovalsAndEveryMissingInput(t *testing.T) {
	inFreshFolder(t)
	keys := []string{"a", "b", "c"}
	main := func(ctx context.Context) error {
		copies := flow.Pattern("out/*")
		flow.Go(ctx, "copies", func(ctx context.Context) error {
			for _, key := range keys {
				flow.Start(ctx, flow.App{Command: []string{"cat"}, Stdin: flow.Input(key), Stdout: copies.Add(ctx, key)})
			}
			return nil
		}, copies)
		flow.Start(ctx, flow.App{Name: "join", Command: []string{"cat", "from/*"}, InSets: flow.FileSets{"from": copies}, Stdout: flow.Named("all")})
		return nil
	}
	var plan strings.Builder
	err := flow.Run(t.Context(), main, flow.DryRun(&plan))
	assert.Equal(t, 3, strings.Count(err.Error(), "no such file"))
	assert.Equal(t, "4 apps: 0 would run, 0 may run, 0 up to date, 3 would fail, 1 unknown\n", plan.String())

	for _, key := range keys {
		write(t, key, key)
	}
	require.NoError(t, flow.Run(t.Context(), main))
	keys = keys[:1]
	write(t, "out/c", "edited, so it stays")
	assert.Equal(t, "would run join: from/b is no longer an input; from/c is no longer an input\nwould remove out/b, which only an earlier run made\n"+
		"2 apps: 1 would run, 0 may run, 1 up to date", dryRun(t, main))
}

func TestADryRunDoesNotDisturbARun(t *testing.T) {
	inFreshFolder(t)
	apps := func() []flow.App {
		return []flow.App{
			{Name: "quick", Command: []string{"true"}, Stdout: flow.Named("quick")},
			{Name: "slow", Command: []string{"sh", "-c", `echo >"$TOP/began"; read x <"$TOP/go"; echo done`}, Stdout: flow.Named("slow")},
		}
	}
	require.NoError(t, errors.Join(syscall.Mkfifo("began", 0o600), syscall.Mkfifo("go", 0o600)))
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		assert.False(t, flow.IsDryRun(ctx))
		live := apps()
		_ = starting(live...)(ctx)
		_, err := live[0].Stdout.Path(ctx)
		sched.Blocking(ctx, func() {
			read(t, "began")
			var plan strings.Builder
			assert.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error { //tarai:ignore it is a run of its own
				assert.True(t, flow.IsDryRun(ctx))
				return starting(apps()...)(ctx)
			}, flow.DryRun(&plan)))
			assert.Contains(t, plan.String(), "2 apps: 1 would run, 0 may run, 1 up to date")
			write(t, "go", "\n")
		})
		return err
	}, flow.Jobs(2)))
	assert.Equal(t, "done\n", read(t, "slow"))
}

// A randomApp reads inputs and the outputs of earlier apps, and writes one line.
type randomApp struct {
	reads          []int // a negative number is an input
	named, folder  bool
	version, gives int // a change of version changes the command, but not the output
	constant       bool
}

func startRandomApps(ctx context.Context, apps []randomApp) {
	var outputs []*flow.File
	for i, a := range apps {
		name, in, script, to := fmt.Sprint("app", i), flow.Files{}, "", "o"
		for k, j := range a.reads {
			file := fmt.Sprint("i", k)
			if j < 0 {
				in[file] = flow.Input(fmt.Sprint("in", -j))
			} else if in[file] = outputs[j]; apps[j].folder {
				file += "/f"
			}
			if !a.constant {
				script += fmt.Sprintf("read x%d <%s; ", k, file)
			}
		}
		out := map[[2]bool]func(string) *flow.File{
			{false, false}: flow.Temp, {true, false}: flow.Named, {false, true}: flow.TempFolder, {true, true}: flow.NamedFolder,
		}[[2]bool{a.named, a.folder}](name)
		if outputs = append(outputs, out); a.folder {
			to = "o/f"
		}
		script += fmt.Sprintf(`echo %d "($x0$x1)" >%s # %d`, a.gives, to, a.version)
		flow.Start(ctx, flow.App{Name: name, Command: sh(name, script), In: in, Out: flow.Files{"o": out}})
	}
}

func TestADryRunAgreesWithTheRealRun(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(3, 4)), map[string]int{}
	verdicts := regexp.MustCompile(`(?m)^(would|may) run (\w+)`)
	for range scaled(3, 2) {
		inFreshFolder(t)
		write(t, "in1", "a\n")
		write(t, "in2", "b\n")
		apps := make([]randomApp, 7)
		for i := range apps {
			apps[i] = randomApp{reads: []int{random.IntN(i+2) - 2, random.IntN(i+2) - 2}, named: random.IntN(2) == 0, folder: random.IntN(4) == 0, constant: random.IntN(4) == 0}
		}
		main := func(ctx context.Context) error { startRandomApps(ctx, apps); return nil }
		for step := range 10 {
			for range 2 {
				switch i := random.IntN(len(apps)); random.IntN(5) {
				case 0:
					write(t, fmt.Sprint("in", 1+i%2), fmt.Sprintln(random.IntN(3))) // often an earlier content
				case 1:
					apps[i].version = step + 1
				case 2:
					apps[i].gives = random.IntN(2)
				case 3:
					remove(t, fmt.Sprint("app", i))
				case 4:
					remove(t, ".tarai/tarai-files")
				}
			}
			plan, predicted := dryRun(t, main), map[string]string{}
			for _, match := range verdicts.FindAllStringSubmatch(plan, -1) {
				predicted[match[2]] = match[1]
			}
			require.NoError(t, flow.Run(t.Context(), main))
			didRun := strings.Fields(ran(t))
			for i := range apps {
				name := fmt.Sprint("app", i)
				seen[fmt.Sprint(predicted[name], " ", slices.Contains(didRun, name))]++
			}
			require.Zero(t, seen["would false"]+seen[" true"], "%s\nran: %v", plan, didRun)
		}
	}
	assert.Len(t, seen, 4, "apps ran and were skipped, as predicted and where it was open")
}

func TestADryRunMarksAnAppThatIsTooLargeAndPlansPastIt(t *testing.T) {
	inFreshFolder(t)
	plan := func(cores int) string {
		var text strings.Builder
		middle := flow.Temp("middle")
		require.NoError(t, start(t, []flow.App{
			{Name: "large", Command: sh("a", ""), Cores: 3, Stdout: middle},
			{Name: "small", Command: sh("b", ""), Stdin: middle},
		}, flow.DryRun(&text), flow.Jobs(cores)))
		return text.String()
	}
	assert.Regexp(t, `outputs: middle\n  it cannot run here: it needs 3 cores, and this machine offers 2 cores.*\nwould run small`, plan(2))
	assert.NotContains(t, plan(3), "cannot run")
}
