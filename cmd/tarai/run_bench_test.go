//go:build unix

package main

import (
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
)

// recipeLaunchRate returns how many times a second cmd launches a command, given n names on its input.
func recipeLaunchRate(b *testing.B, cmd *exec.Cmd, n int) float64 {
	b.Helper()
	var names strings.Builder
	for i := range n {
		fmt.Fprintln(&names, i)
	}
	require.NoError(b, os.RemoveAll(".tarai"))
	cmd.Stdin = strings.NewReader(names.String())
	began := time.Now()
	out, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", out)
	return float64(n) / time.Since(began).Seconds()
}

func recipeMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// BenchmarkRecipeLaunch compares how fast Tarai, GNU parallel and xargs launch a command that does nothing,
// with as many at once as there are processors. A recipe and GNU parallel launch through /bin/sh, and xargs is
// timed both with and without it. The tools take turns, and each ratio compares rates from the same round.
func BenchmarkRecipeLaunch(b *testing.B) {
	b.Run("builtin", func(b *testing.B) { recipeRace(b, "true") })      // all start one program a name
	b.Run("program", func(b *testing.B) { recipeRace(b, "/bin/true") }) // the tools that use a shell start two
}

func recipeRace(b *testing.B, noOp string) {
	const n = 1000
	recipeFolder(b, `"nothing": {"command": "`+noOp+` {}"}`)
	b.Setenv("PARALLEL_SHELL", "/bin/sh")
	b.Setenv("PARALLEL_HOME", b.TempDir())
	jobs := strconv.Itoa(runtime.GOMAXPROCS(0))
	peers := map[string][]string{
		"parallel": {"parallel", "--will-cite", "-j", jobs, noOp, "{}"},
		"xargs":    {"xargs", "-P", jobs, "-n", "1", noOp},
		"xargs-sh": {"xargs", "-P", jobs, "-I", "{}", "/bin/sh", "-c", noOp + " {}"},
	}
	if version, _ := exec.Command("parallel", "--version").Output(); !strings.HasPrefix(string(version), "GNU") {
		delete(peers, "parallel")
	}
	if _, err := exec.LookPath("xargs"); err != nil {
		delete(peers, "xargs")
		delete(peers, "xargs-sh")
	}
	figures := map[string][]float64{}
	for b.Loop() {
		ours := recipeLaunchRate(b, recipeProcess(b, "run", "-j", jobs, "--names", "-", "r.json"), n)
		figures["tarai/s"] = append(figures["tarai/s"], ours)
		for name, command := range peers {
			theirs := recipeLaunchRate(b, exec.Command(command[0], command[1:]...), n)
			figures[name+"/s"] = append(figures[name+"/s"], theirs)
			figures["x-"+name] = append(figures["x-"+name], ours/theirs)
		}
	}
	for unit, values := range figures {
		b.ReportMetric(recipeMedian(values), unit)
	}
}

// BenchmarkRecipeScaling reports how many times longer 100,000 names take than 10,000. It times the smaller
// run before and after the larger.
func BenchmarkRecipeScaling(b *testing.B) {
	recipeFolder(b, `"nothing": {"command": "true {}"}`)
	seconds := func(n int) float64 {
		return float64(n) / recipeLaunchRate(b, recipeProcess(b, "run", "--names", "-", "r.json"), n)
	}
	var ratios, longs []float64
	for b.Loop() {
		before, long, after := seconds(10_000), seconds(100_000), seconds(10_000)
		ratios, longs = append(ratios, 2*long/(before+after)), append(longs, long)
	}
	b.ReportMetric(recipeMedian(ratios), "x-time")
	b.ReportMetric(recipeMedian(longs), "s/100000")
}
