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

// sweepOne returns the summary for one case, in a folder of its own.
func sweepOne(t *testing.T, cases, results, text string) (string, error) {
	require.NoError(t, os.MkdirAll(cases, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(cases, "r.txt"), []byte(text), 0o600))
	err := run(t.Context(), "", cases, results)
	summary, _ := os.ReadFile(filepath.Join(results, "summary")) // there is none after an error
	return string(summary), err
}

const oneSummary = "outcomes/r-from-0.1:2.8 0.642857\noutcomes/r-from-0.4:2.8 0.642857\noutcomes/r-from-0.7:2.8 0.642857\n"

func TestACaseAsPeopleSaveItGivesTheSameResult(t *testing.T) {
	for _, text := range []string{"2.8", "\ufeff2.8\n", "2.8\r\n\r\n", "# rate\r2.8\r", "\n 2.8\u00a0 # stable\n", "\xff\xfe2\x00.\x008\x00\n\x00"} {
		t.Chdir(t.TempDir())
		summary, err := sweepOne(t, "cases", "results", text)
		require.NoError(t, err, "%q", text)
		assert.Equal(t, oneSummary, summary, "%q", text)
	}
}

func TestAnUnclearCaseIsRefusedWithItsLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"\r\n2,8\r\n":                       `r.txt:2: "2,8" is not a number`,
		"\u200b2.8":                         `r.txt:1: "\u200b2.8" is not a number`,
		"rate\n2.8":                         `r.txt:1: "rate"`,
		"2.8 3.2":                           `r.txt:1: "2.8 3.2"`,
		"NaN":                               `r.txt:1: "NaN"`,
		"2.8\n3.2":                          "r.txt:2: a second rate",
		"# none":                            "r.txt: it has no rate",
		strings.Repeat("\n", largestCase+1): "at most 1 MiB",
	} {
		_, err := sweepOne(t, "cases", "results", text)
		require.ErrorContains(t, err, want)
		assert.NoDirExists(t, "results")
	}
	assert.ErrorContains(t, run(t.Context(), "", ".", "results"), "has no case")
}

func TestAFoldersNameIsNotAPattern(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := sweepOne(t, "cases2", "results", "3.2")
	require.NoError(t, err)
	require.ErrorIs(t, run(t.Context(), "", "cases[v2]", "results"), os.ErrNotExist)
	for _, folder := range []string{"cases[v2]", "*", "{cases2,x}", `cases\2`} {
		summary, err := sweepOne(t, folder, folder+" results", "2.8")
		require.NoError(t, err, folder)
		assert.Equal(t, oneSummary, summary, folder)
	}
}
