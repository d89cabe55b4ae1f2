package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSweep(t *testing.T) {
	cases, err := filepath.Abs("cases")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, run(t.Context(), "", cases, "results"))
	summary, err := os.ReadFile("results/summary")
	require.NoError(t, err)
	assert.Equal(t, 12, strings.Count(string(summary), "\n"))
	assert.Contains(t, string(summary), "outcomes/r2.8-from-0.4:2.8 0.642857\n", "the fixed point is 1 - 1/r")
}
