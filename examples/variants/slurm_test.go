//go:build unix && slurm

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlurmGivesTheSameResultsAfterAStop(t *testing.T) {
	require.NotEmpty(t, os.Getenv("SLURM_CONF"), "run this test with .ci/slurm")
	bin := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../../cmd/tarai").CombinedOutput()
	require.NoError(t, err, string(out))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	const length, samples = 5000, 3
	want := runUndisturbed(t, length, samples)
	onSlurm := func(t *testing.T, signal syscall.Signal, command ...string) {
		printed := stopAndResume(t, signal, append(command, "--slurm", "--slurm-listen", "127.0.0.1:0")...)
		if signal == syscall.SIGKILL {
			assert.Contains(t, printed, " picked up", "the attempt that was running must not be repeated")
		}
	}
	for _, signal := range stops {
		t.Run("flow/"+signal.String(), func(t *testing.T) {
			newProject(t, length, samples)
			onSlurm(t, signal, self(t))
			assert.Equal(t, want.all, allResults(t))
		})
		t.Run("recipes/"+signal.String(), func(t *testing.T) {
			newProject(t, length, samples)
			out, err := exec.CommandContext(t.Context(), "tarai", "run", filepath.Join(source, "index.json"), referencePath).CombinedOutput()
			require.NoError(t, err, string(out))
			onSlurm(t, signal, "tarai", "run", filepath.Join(source, "sample.json"), "s1", "s2", "s3")
			assert.Equal(t, want.variants, results(t, sampleVariants))
		})
	}
}
