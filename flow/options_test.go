//go:build unix

package flow_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/estimate"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
)

func TestAnAppsNeedsReachItsProgramAndAreNoPartOfItsKey(t *testing.T) {
	inFreshFolder(t)
	for i, wantRan := range []string{"a", ""} {
		require.NoError(t, start(t, []flow.App{{
			Name: fmt.Sprint("app ", i), Command: append(sh("a", `echo "$0" $N $TARAI_CORES "$1"`), "-t"+flow.Cores, "${TARAI_CORES}"), Env: []string{"N=" + flow.Cores},
			Cores: 3 + i, Memory: int64(1+i) * flow.MiB, Resources: map[string]int{"licence": 1 + i}, TimeLimit: time.Duration(1+i) * time.Hour, Stdout: flow.Named("out"),
		}}, flow.Jobs(4), flow.Resource("licence", 2)))
		assert.Equal(t, wantRan, ran(t))
		assert.Equal(t, "-t3 3 3 ${TARAI_CORES}\n", read(t, "out"))
	}
}

func TestNeedsThatCannotBeMetAreErrors(t *testing.T) {
	inFreshFolder(t)
	for want, app := range map[string]flow.App{
		"only 4 bytes": {Memory: 4},
		"only 90ns":    {TimeLimit: 90},
		"negative":     {Cores: -1},
		"3 cores":      {Cores: 3},
		"2G of memory": {Memory: 2 * flow.GiB},
		"licence=1":    {Resources: map[string]int{"licence": 1}},
	} {
		app.Command = sh("a", "")
		assert.ErrorContains(t, start(t, []flow.App{app}, flow.Jobs(2), flow.Memory(flow.GiB)), want)
	}
	assert.Empty(t, ran(t))

	var failure *flow.AppError
	require.ErrorAs(t, start(t, []flow.App{{Command: []string{"sleep", "60"}, TimeLimit: time.Millisecond}}, flow.Retries(0)), &failure)
	assert.True(t, failure.TimedOut)
}

func TestKeepGoingRunsTheAppsThatDoNotDependOnAFailure(t *testing.T) {
	inFreshFolder(t)
	var progress strings.Builder
	run := func(inputs ...string) error {
		progress.Reset()
		return flow.Run(t.Context(), func(ctx context.Context) error {
			results := flow.Pattern("out/*")
			flow.Go(ctx, "samples", func(ctx context.Context) error {
				for _, name := range inputs {
					middle := flow.Temp("middle")
					flow.Start(ctx, flow.App{Name: "check " + name, Command: sh("check"+name, "echo why >clue; echo checked >&2; grep good"), Stdin: flow.Input(name), Stdout: middle})
					flow.Start(ctx, flow.App{Command: sh("copy"+name, "cat"), Stdin: middle, Stdout: results.Add(ctx, name)})
				}
				return nil
			}, results)
			flow.Start(ctx, flow.App{Command: sh("join", "cat from/*"), InSets: flow.FileSets{"from": results}, Stdout: flow.Named("all")})
			return nil
		}, flow.KeepGoing(), flow.Retries(0), flow.Progress(&progress))
	}
	write(t, "0", "good")
	require.NoError(t, run("0"))
	ran(t)

	write(t, "1", "bad")
	write(t, "2", "good")
	err := run("3", "2", "1")
	assert.Regexp(t, `(?s)^flow: check 1 .*exit status 1.*\nflow: check 3 .*no such file or directory$`, err)
	assert.Equal(t, "check1 check2 copy2", ran(t))
	assert.Equal(t, "0 2", listing(t, "out"), "the stale member stays")
	assert.Regexp(t, `7 apps .* 2 finished, 2 failed, .*3 blocked`, progress.String())

	failure, _ := errors.AsType[*flow.AppError](err)
	require.NotNil(t, failure)
	assert.Equal(t, "check 1 why\n", failure.Name+" "+read(t, failure.Folder+"/clue"))
	assert.Contains(t, read(t, failure.Log), "checked\n")
	assert.Contains(t, progress.String(), failure.Log)

	write(t, "1", "good")
	require.NoError(t, run("2", "1"))
	assert.Equal(t, "check1 copy1 join", ran(t))
	assert.Equal(t, "1 2", listing(t, "out"))
	assert.NoDirExists(t, failure.Folder)
}

func TestAFailureToRemakeAnIntermediateIsReportedOnce(t *testing.T) {
	inFreshFolder(t)
	write(t, "in", "x")
	apps := func() []flow.App { return fork(`test -e "$TOP/in2" && exit 3; cat`, "cat") }
	require.NoError(t, start(t, apps()))
	ran(t)
	write(t, "in2", "")
	remove(t, ".tarai/tarai-files", "left", "right")
	var progress strings.Builder
	err := start(t, apps(), flow.KeepGoing(), flow.Retries(0), flow.Progress(&progress))
	assert.Equal(t, 1, strings.Count(err.Error(), "exit status 3"))
	assert.Equal(t, "a", ran(t))
	assert.Regexp(t, `3 apps .* 1 failed, .*2 blocked`, progress.String())
}

func TestFlagsOverrideTheProgramsOptionsOnlyIfGiven(t *testing.T) {
	inFreshFolder(t)
	run := func(args ...string) error {
		set := flag.NewFlagSet("", flag.ContinueOnError)
		set.SetOutput(io.Discard)
		flags := flow.Flags(set)
		if err := set.Parse(append(args, "-quiet")); err != nil {
			return err
		}
		return start(t, []flow.App{{Command: sh("a", "false"), Cores: 2, Resources: map[string]int{"licence": 1}}}, flow.Retries(1), flow.Jobs(1), flags)
	}
	require.ErrorContains(t, run("-resource", "licence=1"), "2 cores")
	require.ErrorContains(t, run("-resource", "licence=1", "-j", "2"), "2 attempts")
	require.ErrorContains(t, run("-resource", "licence=1", "-j", "2", "-retries", "2", "-dir", "state", "-graph", "g.dot", "-timeline", "t.html"), "3 attempts")
	assert.Subset(t, strings.Fields(listing(t, ".")), []string{"state", "g.dot", "t.html"})
	assert.ErrorContains(t, run("-memory", "4"), "invalid value")
}

func TestADryRunDrawsTheGraphAndReplacesOnlyAGraph(t *testing.T) {
	inFreshFolder(t)
	write(t, "in", "x")
	run := func(path string) error {
		return flow.Run(t.Context(), func(ctx context.Context) error {
			parts, both := flow.Temps("parts"), flow.Temps("both")
			flow.Start(ctx, flow.App{Name: "a", Command: []string{"true"}, Stdin: flow.Input("in"), OutSets: flow.FileSets{"to": parts}})
			flow.Go(ctx, "b", func(ctx context.Context) error {
				flow.Start(ctx, flow.App{Name: "b", Command: []string{"true"}, InSets: flow.FileSets{"from": parts}, Stdout: both.Add(ctx, "k")})
				return nil
			}, both)
			flow.Start(ctx, flow.App{Name: "c", Command: []string{"true"}, InSets: flow.FileSets{"from": both}, Stdout: flow.Named("out")})
			return nil
		}, flow.DryRun(io.Discard), flow.Graph(path))
	}
	for range 2 {
		require.NoError(t, run("g.dot"))
		assert.Regexp(t, `"job1" -> "job2" \[label="parts"\];\s+"job2" -> "job3" \[label="both\[k\]"\]`, read(t, "g.dot"))
	}
	require.ErrorContains(t, run("in"), "will not be replaced")
	assert.Equal(t, "x", read(t, "in"))
}

// Only Go code knows that the app "first" leads to a long one, so the first run has to show it.
func TestTheNextRunKnowsThePathAfterAnApp(t *testing.T) {
	inFreshFolder(t)
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		first := flow.Named("first")
		flow.Start(ctx, flow.App{Name: "first", Command: []string{"true"}, Stdout: first})
		_, err := first.Read(ctx)
		middle := flow.Named("middle")
		flow.Start(ctx, flow.App{Name: "middle", Command: []string{"true"}, Stdout: middle})
		flow.Start(ctx, flow.App{Name: "last", Command: []string{"true"}, Stdin: middle, Stdout: flow.Named("last")})
		return err
	}))
	j, err := journal.Open(".tarai", true)
	require.NoError(t, err)
	defer func() { assert.NoError(t, j.Close()) }()
	times := estimate.New(j, "flow")
	job := func(path string) estimate.Job { return estimate.Job{ID: executor.Key(path)} }
	middle, _ := times.Of(job("middle"))
	last, _ := times.Of(job("last"))
	assert.Positive(t, last)
	assert.Equal(t, []time.Duration{middle + last, last, 0}, []time.Duration{times.After(job("first")), times.After(job("middle")), times.After(job("last"))})
}

func TestFlagsThatWereNotParsedAreAnError(t *testing.T) {
	inFreshFolder(t)
	flags := flow.Flags(flag.NewFlagSet("", flag.ContinueOnError))
	require.ErrorContains(t, start(t, []flow.App{{Command: sh("a", "")}}, flags), "call flag.Parse")
	assert.Empty(t, ran(t))
}

func TestAnAppsNameStaysOneLineOfText(t *testing.T) {
	inFreshFolder(t)
	err := start(t, []flow.App{{Name: " align\ts1\r\n\x1b[2J", Command: []string{"false"}}}, flow.Retries(0))
	assert.ErrorContains(t, err, `flow: align s1 \x1b[2J (`)
}

func TestTheGraphAndTheTimelineCannotTakeAnAppsPath(t *testing.T) {
	for name, report := range map[string]func(string) flow.Option{"graph": flow.Graph, "timeline": flow.Timeline} {
		t.Run(name, func(t *testing.T) {
			inFreshFolder(t)
			run := func(out *flow.File, opts ...flow.Option) error {
				return start(t, []flow.App{{Command: sh("a", "echo result >o"), Out: flow.Files{"o": out}}}, opts...)
			}
			require.ErrorAs(t, run(flow.Named("out"), report("./out")), new(*flow.AssignmentError))
			require.ErrorContains(t, run(flow.NamedFolder("folder"), report("folder/report")), "is inside")
			require.ErrorContains(t, run(flow.Named("other"), flow.Graph("both"), flow.Timeline("./both")), "cannot both")
			assert.Empty(t, ran(t))
		})
	}
}
