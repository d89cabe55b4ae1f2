//go:build unix

package recipe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/recipe"
)

func TestBadNeedsAreReportedWithTheirLines(t *testing.T) {
	for needs, want := range map[string]string{
		`"cores": 0`:                        `"cores" of the stage "a" must be a whole number from 1`,
		`"cores": 1.5`:                      `must be a whole number`,
		`"cores": 1e99`:                     `must be a whole number`,
		`"cores": "all"`:                    `must be a whole number`,
		`"cores": [2]`:                      `must be a whole number`,
		`"memory": 4000`:                    `"4000" is not an amount of memory`,
		`"memory": "1,5G"`:                  `"1,5G" is not an amount of memory`,
		`"memory": null`:                    `must be a string`,
		`"time": 90`:                        `"90" is not a time limit`,
		`"time": "1:30"`:                    `"1:30" is not a time limit`,
		`"resources": "gpu=1"`:              `must be an object`,
		`"resources": {"gpu": -1}`:          `"gpu" of the stage "a" must be a whole number from 0`,
		`"resources": {"cores": 2}`:         `has a setting of its own`,
		`"resources": {"gpu": 1, "gpu": 2}`: `twice`,
		`"threads": 2`:                      `it may have command, in, out, cores, memory, resources, time`,
	} {
		_, err := recipe.Read(strings.NewReader(`{"stages": {"a": {"command": "x",`+"\n"+needs+`}}}`), "r.json")
		assert.ErrorContains(t, err, "r.json:2: ", needs)
		assert.ErrorContains(t, err, want, needs)
	}
}

func TestAStageIsToldWhatItGotAndChangingThatRunsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	const stages = `"splitjoin": {
		"split": {"command": "echo $TARAI_CORES $TARAI_MEMORY", "cores": %d, "memory": "1M", "time": "1h"},
		"count": {"command": "echo $TARAI_CORES", "cores": "2"},
		"stages": {"w": {"command": "echo $TARAI_CORES", "out": "w", "cores": 3.0}},
		"join": {"command": "echo $TARAI_CORES", "fanin": "w", "resources": {"licence": 1}}}`
	opts := recipe.Options{Jobs: 5, Resources: map[string]int{"licence": 1}}
	words, _ := run(t, fmt.Sprintf(stages, 4), "n", opts)
	assert.Equal(t, []string{"4", "1048576", "3", "3", "1"}, words)
	t.Setenv("TARAI_CORES", "7")
	_, o := run(t, fmt.Sprintf(stages, 5), "n", opts)
	assert.True(t, o.Skipped, o.Redone)
}

func TestStagesThatDoNotFitTogetherTakeTurns(t *testing.T) {
	for _, needs := range []string{`"cores": 3`, `"memory": "2M"`, `"resources": {"licence": 1}`} {
		t.Chdir(t.TempDir())
		r := read(t, `{"stages": {"a": {"command": "mkdir lock && sleep 0.02 && rmdir lock", `+needs+`}}}`)
		require.NoError(t, r.Run(t.Context(), []string{"a", "b", "c"}, recipe.Options{
			Jobs: 4, Memory: 3 << 20, Resources: map[string]int{"licence": 1}, Report: func(o recipe.Outcome) { assert.Equal(t, 1, o.Ran, needs) },
		}))
	}
}

func TestAStageThatFitsNowhereIsReportedBeforeItsTurn(t *testing.T) {
	t.Chdir(t.TempDir())
	const stages = `"a": {"command": "echo a", "out": "t"}, "b": {"command": "echo b", "in": "t", "cores": 99999}`
	assert.Contains(t, preview(t, stages, "n"), "# the stage b cannot run here, because it needs 99999 cores")
	assert.Contains(t, preview(t, stages, "n"), "0 to run, 1 that would fail")
	const branches = `"big": {"command": "", "out": "t", "cores": 99999}, "small": {"command": "", "out": "t"}, "use": {"command": "", "in": "t"}`
	assert.Contains(t, preview(t, branches, "n"), "1 to run, 0 that would fail")
	var out strings.Builder
	require.NoError(t, read(t, `{"stages": {`+stages+`}}`).Run(t.Context(), []string{"m", "n"}, recipe.Options{Jobs: 2, Stdout: &out, Progress: &out}))
	assert.Regexp(t, `(?s)^tarai: the stage b cannot run here, [^\n]*offers 2 cores[^\n]*\na\n.*b failed: .*99999 cores.*2 cores.*-j`, out.String())
	assert.Equal(t, 1, strings.Count(out.String(), "cannot run here"))
}

func TestACountThatRunsOutOfTimeFailsWhateverItPrinted(t *testing.T) {
	t.Chdir(t.TempDir())
	words, o := run(t, `"splitjoin": {"split": {"command": ""}, "stages": {}, "join": {"command": "echo join"},
		"count": {"command": "trap 'exit 1' TERM; echo 1; sleep 60 & wait", "time": "50ms"}}`, "n", recipe.Options{})
	assert.Empty(t, words)
	assert.Regexp(t, "^splitjoin/count failed: .*time limit", strings.Join(o.Failures, ""))
}
