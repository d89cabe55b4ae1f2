package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/profile"
)

func TestProduct(t *testing.T) {
	got, err := multiply(t.Context(), matrix{{1, 2}, {3, 4}}, matrix{{5, 6}, {7, 8}}, nil)
	require.NoError(t, err)
	assert.Equal(t, matrix{{19, 22}, {43, 50}}, got)
}

func TestSpaceIsCubicBreadthFirstAndOtherwiseQuadratic(t *testing.T) {
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "matmul.tarai")
	require.NoError(t, report(t.Context(), &out, settings{largest: 20, workers: 2, check: 48, profile: file}))

	var breadth, depth, stealing, predicted, live float64
	_, exponents, _ := strings.Cut(out.String(), "exponent")
	_, err := fmt.Sscanf(exponents, "%f %f %f\n\nSerial peak at n = 48: %f bytes predicted, %f", &breadth, &depth, &stealing, &predicted, &live)
	require.NoError(t, err, out.String())
	assert.InDelta(t, 3, breadth, 0.35)
	assert.InDelta(t, 2, depth, 0.35)
	assert.InDelta(t, 2, stealing, 0.35)
	assert.InEpsilon(t, live, predicted, 0.25)

	_, err = profile.ReadFile(file)
	assert.NoError(t, err)
}
