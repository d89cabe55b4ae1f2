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
	out, err := surveyOf(t, folderWith(t, "true.p\tCounterSatisfiable\nabsent.p\tTheorem\n"), "")
	require.EqualError(t, err, "1 wrong")
	assert.Contains(t, out, "WRONG: it is CounterSatisfiable")
	assert.Contains(t, out, "proved 0 of 1")
}

func TestTheTableAsPeopleSaveIt(t *testing.T) {
	out, err := surveyOf(t, folderWith(t, "\ufefffile\tstatus\r\n\t\r\n# note\r\ntrue.p \tContradictoryAxioms\tx"), "")
	require.NoError(t, err)
	assert.Contains(t, out, "proved 1 of 1")

	_, err = surveyOf(t, folderWith(t, "file\tstatus\n\ntrue.p,Theorem\n"), "")
	assert.ErrorContains(t, err, "expected.tsv:3: expected a path, a tab and a status")
}

func TestAverages(t *testing.T) {
	assert.InDelta(t, 2, geometricMean([]float64{1, 4}), 1e-9)
	assert.InDelta(t, 2, median([]float64{9, 1, 2}), 1e-9)
	assert.InDelta(t, 3, median([]float64{9, 1, 2, 4}), 1e-9)
}
