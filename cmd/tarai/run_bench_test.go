//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// A launcher runs a command for each of the numbers below n, with as many at once as there are processors.
type launcher func(n int)

// rate returns how many commands a second l launches, in a new folder and so with a new journal.
func (l launcher) rate(b *testing.B, n int) float64 {
	b.Helper()
	// Nothing is deleted between runs, because ext4 is slow to create a file just after many were removed.
	b.Chdir(b.TempDir())
	return float64(n) / l.seconds(n)
}

// seconds returns how long l takes in the current folder.
func (l launcher) seconds(n int) float64 {
	began := time.Now()
	l(n)
	return time.Since(began).Seconds()
}

var processors = strconv.Itoa(runtime.GOMAXPROCS(0))

// feedNumbers runs cmd with the numbers below n on its input.
func feedNumbers(b *testing.B, cmd *exec.Cmd, n int) {
	b.Helper()
	var numbers strings.Builder
	for i := range n {
		fmt.Fprintln(&numbers, i)
	}
	cmd.Stdin = strings.NewReader(numbers.String())
	out, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", out)
}

func peerLauncher(b *testing.B, command ...string) launcher {
	return func(n int) { feedNumbers(b, exec.Command(command[0], command[1:]...), n) }
}

func xargsLauncher(b *testing.B, program string) launcher {
	return peerLauncher(b, "xargs", "-P", processors, "-n", "1", program)
}

func recipeLauncher(b *testing.B, program string) launcher {
	return func(n int) {
		require.NoError(b, os.WriteFile("r.json", []byte(`{"stages": {"only": {"command": "`+program+` {}"}}}`), 0o600))
		feedNumbers(b, recipeProcess(b, "run", "-j", processors, "--names", "-", "r.json"), n)
	}
}

func appLauncher(b *testing.B, program string) launcher {
	return func(n int) {
		require.NoError(b, flow.Run(b.Context(), func(ctx context.Context) error {
			for i := range n {
				flow.Start(ctx, flow.App{Command: []string{program, strconv.Itoa(i)}})
			}
			return nil
		}, flow.Output(nil, nil)))
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkLaunch compares how fast a recipe, a flow, GNU parallel and xargs launch a command that does little.
// They take turns, and each ratio to xargs compares rates from the same round.
func BenchmarkLaunch(b *testing.B) {
	b.Run("silent", func(b *testing.B) { compareLaunchers(b, "/bin/true") })
	b.Run("logged", func(b *testing.B) { compareLaunchers(b, "/bin/echo") })
}

func compareLaunchers(b *testing.B, program string) {
	const n = 2000
	xargs := xargsLauncher(b, program)
	others := map[string]launcher{"recipe": recipeLauncher(b, program), "flow": appLauncher(b, program)}
	if version, _ := exec.Command("parallel", "--version").Output(); strings.HasPrefix(string(version), "GNU") {
		b.Setenv("PARALLEL_SHELL", "/bin/sh")
		b.Setenv("PARALLEL_HOME", b.TempDir())
		others["parallel"] = peerLauncher(b, "parallel", "--will-cite", "-j", processors, program, "{}")
	}
	figures := map[string][]float64{}
	for b.Loop() {
		base := xargs.rate(b, n)
		figures["xargs/s"] = append(figures["xargs/s"], base)
		for name, l := range others {
			rate := l.rate(b, n)
			figures[name+"/s"] = append(figures[name+"/s"], rate)
			figures[name+"/xargs"] = append(figures[name+"/xargs"], rate/base)
		}
	}
	reportMedians(b, figures)
}

func reportMedians(b *testing.B, figures map[string][]float64) {
	for unit, values := range figures {
		b.ReportMetric(median(values), unit)
	}
}

// BenchmarkRunSizes compares a recipe and a flow with xargs on runs of several sizes. It also times a second run of
// each, which finds every job in the journal.
func BenchmarkRunSizes(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("recipe/", n), func(b *testing.B) { measureRun(b, recipeLauncher(b, "/bin/true"), n) })
		b.Run(fmt.Sprint("flow/", n), func(b *testing.B) { measureRun(b, appLauncher(b, "/bin/true"), n) })
	}
}

// measureRun times xargs before and after l. xargs keeps no state, so it gets at most 10,000 commands.
func measureRun(b *testing.B, l launcher, n int) {
	xargs := func() float64 { return xargsLauncher(b, "/bin/true").rate(b, min(n, 10_000)) }
	figures := map[string][]float64{}
	for b.Loop() {
		before, rate, rerun, after := xargs(), l.rate(b, n), l.seconds(n), xargs()
		base := (before + after) / 2
		for unit, value := range map[string]float64{"jobs/s": rate, "xargs/s": base, "x-xargs": rate / base, "s/rerun": rerun} {
			figures[unit] = append(figures[unit], value)
		}
	}
	reportMedians(b, figures)
}

// BenchmarkScaling reports how many times longer 100,000 jobs take than 10,000. It times the smaller run before
// and after the larger.
func BenchmarkScaling(b *testing.B) {
	b.Run("recipe", func(b *testing.B) { measureScaling(b, recipeLauncher(b, "/bin/true")) })
	b.Run("flow", func(b *testing.B) { measureScaling(b, appLauncher(b, "/bin/true")) })
}

func measureScaling(b *testing.B, l launcher) {
	seconds := func(n int) float64 { return float64(n) / l.rate(b, n) }
	var ratios, longs []float64
	for b.Loop() {
		before, long, after := seconds(10_000), seconds(100_000), seconds(10_000)
		ratios, longs = append(ratios, 2*long/(before+after)), append(longs, long)
	}
	b.ReportMetric(median(ratios), "x-time")
	b.ReportMetric(median(longs), "s/100000")
}
