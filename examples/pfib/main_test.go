package main

import (
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReport(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report(t.Context(), &out, settings{n: 20, cutoff: 5, small: 15, runs: 2, futures: 1000, workers: 3}))
	for _, want := range []string{"fib(20) = 6765", "fib(15) = 610", "future.New", "specmv.Let", "plet.Plus", "plet.Args2"} {
		assert.Contains(t, out.String(), want)
	}
	counts := regexp.MustCompile(`(\d+) before starting, (\d+) while running`).FindStringSubmatch(out.String())
	require.Len(t, counts, 3)
	before, _ := strconv.Atoi(counts[1])
	while, _ := strconv.Atoi(counts[2])
	assert.Equal(t, 1000, before+while)
}

func TestBadSettings(t *testing.T) {
	assert.ErrorContains(t, report(t.Context(), io.Discard, settings{cutoff: 1, runs: 1, workers: 1}), "-cutoff")
}
