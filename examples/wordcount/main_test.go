package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCount(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("in", []byte("b\na\nb\n"), 0o600))
	require.NoError(t, count(t.Context(), "in", "out"))
	out, err := os.ReadFile("out")
	require.NoError(t, err)
	assert.Equal(t, []string{"1", "a", "2", "b"}, strings.Fields(string(out)))
}
