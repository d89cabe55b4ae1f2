//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	echoTool = `{cwlVersion: v1.2, class: CommandLineTool, baseCommand: echo,
inputs: {n: {type: int, inputBinding: {}}}, stdout: $(inputs.n).txt, outputs: {file: stdout}}`
	echoScatter = `{cwlVersion: v1.2, class: Workflow, requirements: {ScatterFeatureRequirement: {}},
inputs: {n: 'int[]'}, outputs: {files: {type: 'File[]', outputSource: echo/file}},
steps: {echo: {run: echo.cwl, scatter: n, in: {n: n}, out: [file]}}}`
)

// buildTarai builds the command as users do, since the test binary takes longer to start.
func buildTarai(b *testing.B) string {
	b.Helper()
	if built := os.Getenv("TARAI_BINARY"); built != "" {
		return built
	}
	path := filepath.Join(b.TempDir(), "tarai")
	out, err := exec.Command("go", "build", "-o", path, ".").CombinedOutput()
	require.NoError(b, err, "%s", out)
	return path
}

// echoProject returns a new folder whose main.cwl and job.json run echo for n numbers, or run it alone if n is 1.
func echoProject(b *testing.B, n int) string {
	b.Helper()
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	job, err := json.Marshal(map[string][]int{"n": numbers})
	require.NoError(b, err)
	files := map[string]string{"echo.cwl": echoTool, "main.cwl": echoScatter, "job.json": string(job)}
	if n == 1 {
		files["main.cwl"], files["job.json"] = echoTool, `{"n": 0}`
	}
	dir := b.TempDir()
	for name, text := range files {
		require.NoError(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// A runCost is what a runner took, with the tools that it started.
type runCost struct{ processor, wall, peakMemory float64 }

// costOf runs an echoProject of n numbers.
func costOf(b *testing.B, dir string, n int, runner ...string) runCost {
	b.Helper()
	cmd := exec.Command(runner[0], append(runner[1:], "--quiet", "--outdir", "out", "main.cwl", "job.json")...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	began := time.Now()
	require.NoError(b, cmd.Run())
	wall := time.Since(began)
	require.Equal(b, fmt.Sprintln(n-1), contents(b, filepath.Join(dir, "out", fmt.Sprint(n-1, ".txt"))))
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return runCost{(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), wall.Seconds(), float64(usage.Maxrss)}
}

// BenchmarkCWL compares Tarai with cwltool, in turns. A ratio says how many times as long cwltool takes. For a first
// run, cwltool keeps no cache, which is its fastest way.
func BenchmarkCWL(b *testing.B) {
	if _, err := exec.LookPath("cwltool"); err != nil {
		b.Skip("cwltool is not installed")
	}
	tarai := []string{buildTarai(b), "cwl"}
	compare := func(b *testing.B, n int, cwltool []string, folders func() (ours, theirs string)) {
		figures := map[string][]float64{}
		for b.Loop() {
			ourFolder, theirFolder := folders()
			ours, theirs := costOf(b, ourFolder, n, tarai...), costOf(b, theirFolder, n, cwltool...)
			for unit, value := range map[string]float64{
				"cpu-s": ours.processor, "cwltool-cpu-s": theirs.processor, "x-cpu": theirs.processor / ours.processor,
				"wall-s": ours.wall, "cwltool-wall-s": theirs.wall, "x-wall": theirs.wall / ours.wall,
			} {
				figures[unit] = append(figures[unit], value)
			}
		}
		reportMedians(b, figures)
	}
	for name, n := range map[string]int{"one": 1, "scatter": 1000} {
		b.Run(name, func(b *testing.B) {
			compare(b, n, []string{"cwltool"}, func() (string, string) { return echoProject(b, n), echoProject(b, n) })
		})
	}
	b.Run("rerun", func(b *testing.B) {
		const n = 1000
		ours, theirs, cwltool := echoProject(b, n), echoProject(b, n), []string{"cwltool", "--cachedir", "cache"}
		costOf(b, ours, n, tarai...)
		costOf(b, theirs, n, cwltool...)
		compare(b, n, cwltool, func() (string, string) { return ours, theirs })
	})
}

// BenchmarkScatterSizes reports the cost of each item of a scatter, which should not grow with its size.
func BenchmarkScatterSizes(b *testing.B) {
	tarai := []string{buildTarai(b), "cwl"}
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				dir := echoProject(b, n)
				first, second := costOf(b, dir, n, tarai...), costOf(b, dir, n, tarai...)
				b.ReportMetric(1000*first.processor/float64(n), "cpu-ms/item")
				b.ReportMetric(1000*first.wall/float64(n), "wall-ms/item")
				b.ReportMetric(1000*second.wall/float64(n), "rerun-ms/item")
				b.ReportMetric(first.peakMemory/float64(n), "maxrss/item") // KiB on Linux
			}
		})
	}
}
