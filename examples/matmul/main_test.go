package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/profile"
)

func TestProduct(t *testing.T) {
	// Each block of the product is [1 2; 3 4]·[5 6; 7 8] plus a multiple of the identity.
	x, y := block{1, 2, 3, 4}, block{5, 6, 7, 8}
	got, err := product{a: matrix{{x, {1, 0, 0, 1}}, {x, {2, 0, 0, 2}}}, b: matrix{{y, y}, {{1, 0, 0, 1}, {3, 0, 0, 3}}}, side: 2}.multiply(t.Context())
	require.NoError(t, err)
	assert.Equal(t, matrix{{{20, 22, 43, 51}, {22, 22, 43, 53}}, {{21, 22, 43, 52}, {25, 22, 43, 56}}}, got)
}

func TestSpaceIsCubicBreadthFirstAndOtherwiseQuadratic(t *testing.T) {
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "matmul.tarai")
	require.NoError(t, report(t.Context(), &out, settings{largest: 15, workers: 2, rows: 2, check: 2, side: 2, runs: 1, profile: file}))

	var breadth, depth, stealing float64
	_, exponents, _ := strings.Cut(out.String(), "exponent")
	_, err := fmt.Sscanf(exponents, "%f %f %f", &breadth, &depth, &stealing)
	require.NoError(t, err, out.String())
	assert.InDelta(t, 3, breadth, 0.35)
	assert.InDelta(t, 2, depth, 0.35)
	assert.InDelta(t, 2, stealing, 0.35)
	assert.Regexp(t, `depth-first +\d+ +\d+ +[-+]\d+\.\d%`, out.String())

	_, err = profile.ReadFile(file)
	assert.NoError(t, err)
}

// In a bubble only the sleeps take time, so the workers keep pace however busy the machine is.
func TestRealPeaksAreThePredictedOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peaks, err := compare(t.Context(), settings{workers: 2, rows: 4, check: 128, side: 32, runs: 1, afterTerm: func() { time.Sleep(200 * time.Microsecond) }})
		require.NoError(t, err)
		t.Log(peaks)
		for i, c := range peaks {
			assert.InEpsilon(t, c.measured, c.predicted, 0.25, "%v", schedules[i].real)
		}
		breadth, depth, stealing := peaks[0].measured, peaks[1].measured, peaks[2].measured
		assert.Greater(t, breadth, 2*stealing)
		assert.Greater(t, 2*stealing, 3*depth)
	})
}
