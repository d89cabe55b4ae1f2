package main

import (
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/prove/prover"
)

func surveyOf(t *testing.T, folder, match string) (string, error) {
	t.Helper()
	return surveyWith(t, prover.Auto, folder, match)
}

func surveyWith(t *testing.T, engine prover.Engine, folder, match string) (string, error) {
	t.Helper()
	var out strings.Builder
	s := survey{
		opts:      prover.Options{Engine: engine, Workers: 2, Library: folder},
		match:     regexp.MustCompile(match),
		timedRuns: 1,
		out:       log.New(&out, "", 0),
	}
	err := s.run(t.Context())
	return out.String(), err
}

func folderWith(t *testing.T, table string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range map[string]string{"expected.tsv": table, "true.p": "fof(a,conjecture,$true)."} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	return folder
}

func TestTheQuickShippedProblems(t *testing.T) {
	for _, engine := range []prover.Engine{prover.Auto, prover.Tableau, prover.Roo} {
		out, err := surveyWith(t, engine, "../problems", "drinker|lighthouse|pigeons|wet_grass")
		require.NoError(t, err)
		assert.Contains(t, out, "proved 3 of 3, found 1 of 1 satisfiable, 0 wrong\n", "%v", engine)
	}
}

func TestAWrongAnswerFailsTheSurvey(t *testing.T) {
	out, err := surveyOf(t, folderWith(t, "true.p\tCounterSatisfiable\n"), "")
	require.EqualError(t, err, "1 wrong")
	assert.Contains(t, out, "WRONG: it is CounterSatisfiable")
	assert.Contains(t, out, "found 0 of 1")
}

func TestASurveyThatChecksNothingFails(t *testing.T) {
	_, err := surveyOf(t, folderWith(t, "true.p\tTheorem\nabsent.p\tTheorem\nexpected.tsv\tTheorem\n"), "")
	require.EqualError(t, err, "2 could not be read")
	_, err = surveyOf(t, folderWith(t, "true.p\tTheorem\n"), "false")
	require.EqualError(t, err, `no problem's path matches "false"`)
}

func TestTheTableAsPeopleSaveIt(t *testing.T) {
	const clean = "file\tstatus\na.p\tTheorem\nb.p\tSatisfiable\n"
	for name, table := range map[string]string{
		"CRLF, notes and blanks": "\ufefffile\tstatus\r\n\t\r\n# note\r\na.p \tContradictoryAxioms\tx\r\n\r\nb.p\tSatisfiable",
		"CR":                     strings.ReplaceAll(clean, "\n", "\r"),
		"commas":                 strings.ReplaceAll(clean, "\t", ","),
		"semicolons":             strings.ReplaceAll(clean, "\t", ";"),
		"quotes":                 "\"a.p\", \"Theorem\"\n\"b.p\",\"Satisfiable\"\n,\n",
		"a title":                "Results, \"as of May\"\n\t\nSecond try\n" + clean,
		"joined files":           "\ufefffile\tstatus\na.p\tTheorem\n\ufefffile\tstatus\n\ufeffb.p\u200b\tSatisfiable\n",
	} {
		entries, err := readExpected(filepath.Join(folderWith(t, table), "expected.tsv"))
		require.NoError(t, err, name)
		assert.Equal(t, []entry{{"a.p", prover.Theorem}, {"b.p", prover.Satisfiable}}, entries, name)
	}
}

func TestNoRowOfTheTableIsDropped(t *testing.T) {
	for table, line := range map[string]string{
		"true.p\tTheorm\nb.p\tTheorem\n":             "1",
		"Title\nfile\tstatus\nabsent.p\n":            "3",
		"file\tstatus\r\rtrue.p\tTheorem\rb\tOpen\r": "4",
		"\tTheorem\n": "1",
		"a.p\tTheorem\t\"unclosed\nb.p\tTheorem\nc.p\t?\n": "3",
	} {
		_, err := surveyOf(t, folderWith(t, table), "")
		assert.ErrorContains(t, err, "expected.tsv:"+line+": expected a path, a tab and a status", "%q", table)
	}
}

func TestAverages(t *testing.T) {
	assert.InDelta(t, 2, geometricMean([]float64{1, 4}), 1e-9)
	assert.InDelta(t, 2, median([]float64{9, 1, 2}), 1e-9)
	assert.InDelta(t, 3, median([]float64{9, 1, 2, 4}), 1e-9)
}
