//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/recipe"
	"github.com/tarai/tarai/internal/shared/naming"
)

// beVariants is the variable that makes the test binary run as the program.
const beVariants = "TARAI_TEST_BE_VARIANTS"

// source is this package's folder.
var source, _ = os.Getwd()

func TestMain(m *testing.M) {
	if os.Getenv(beVariants) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// newProject moves to a new folder with simulated data. It skips the test if the tools are not installed.
func newProject(t *testing.T, length, samples int) {
	t.Helper()
	for _, tool := range []string{"bwa", "samtools", "bcftools"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("this example needs bwa, samtools and bcftools: %v", err)
		}
	}
	t.Chdir(t.TempDir())
	require.NoError(t, simulate(length, samples))
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// results returns the contents of the files that match the patterns, by path.
func results(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // the patterns are valid
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			files[path] = contents(t, path)
		}
	}
	return files
}

const sampleVariants = "results/samples/*.vcf.gz"

// An expectation is the results of an undisturbed run on this machine.
type expectation struct{ all, variants map[string]string }

func runUndisturbed(t *testing.T, length, samples int) expectation {
	newProject(t, length, samples)
	require.NoError(t, flow.Run(t.Context(), findVariants, flow.Jobs(2)))
	planted := contents(t, "data/planted.tsv")
	require.Contains(t, planted, "0/1")
	require.Contains(t, planted, "1/1")
	require.Equal(t, planted, contents(t, "results/variants.tsv"))
	return expectation{allResults(t), results(t, sampleVariants)}
}

func allResults(t *testing.T) map[string]string {
	return results(t, "results/*.*", "results/samples/*")
}

// stopAndResume runs a command until it first calls bcftools, and sends it a signal. It then runs the command to
// its end, and returns what that printed.
func stopAndResume(t *testing.T, signal syscall.Signal, command ...string) string {
	t.Helper()
	// This stand-in for bcftools waits until it is released, so that the signal always comes in the middle of the run.
	bcftools, err := exec.LookPath("bcftools")
	require.NoError(t, err)
	bin := t.TempDir()
	reached, released := filepath.Join(bin, "reached"), filepath.Join(bin, "released")
	script := fmt.Sprintf("#!/bin/sh\n: > %[1]s\nwhile [ -e %[1]s ] && [ ! -e %[2]s ]; do sleep 0.02; done\nexec %[3]s \"$@\"\n",
		naming.Quote(reached), naming.Quote(released), naming.Quote(bcftools))
	require.NoError(t, os.WriteFile(filepath.Join(bin, "bcftools"), []byte(script), 0o777))
	process := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Env = append(os.Environ(), beVariants+"=1", "PATH="+bin+":"+os.Getenv("PATH"))
		cmd.WaitDelay = time.Second
		return cmd
	}

	var printed bytes.Buffer
	first, ended := process(), make(chan error, 1)
	first.Stderr = &printed
	require.NoError(t, first.Start())
	go func() { ended <- first.Wait() }()
	require.Eventually(t, func() bool {
		_, err := os.Stat(reached)
		return err == nil || len(ended) > 0
	}, 2*time.Minute, 5*time.Millisecond)
	_ = first.Process.Signal(signal) // if it has ended already, the next lines report why
	require.Error(t, <-ended)
	require.FileExists(t, reached, printed.String())

	require.NoError(t, os.WriteFile(released, nil, 0o666))
	out, err := process().CombinedOutput()
	require.NoError(t, err, string(out))
	again, err := process().CombinedOutput()
	require.NoError(t, err, string(again))
	assert.Contains(t, string(again), ": 0 finished, 0 failed", "a third run has nothing to do")
	return string(out)
}

func self(t *testing.T) string {
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

var stops = []syscall.Signal{syscall.SIGINT, syscall.SIGKILL}

func TestEveryWayOfRunningFindsThePlantedVariants(t *testing.T) {
	const length, samples = 2000, 2
	want := runUndisturbed(t, length, samples)
	for _, signal := range stops {
		t.Run(signal.String(), func(t *testing.T) {
			newProject(t, length, samples)
			assert.NotContains(t, stopAndResume(t, signal, self(t), "-j", "2"), " 0 skipped")
			assert.Equal(t, want.all, allResults(t))
		})
	}
	t.Run("recipes", func(t *testing.T) {
		newProject(t, length, samples)
		for _, args := range [][]string{{"index.json", referencePath}, {"sample.json", "s1", "s2"}} {
			r, err := recipe.Read(strings.NewReader(contents(t, filepath.Join(source, args[0]))), args[0])
			require.NoError(t, err)
			require.NoError(t, r.Run(t.Context(), args[1:], recipe.Options{Jobs: 2, Report: func(o recipe.Outcome) { assert.Empty(t, o.Failures) }}))
		}
		assert.Equal(t, want.variants, results(t, sampleVariants))
	})
}
