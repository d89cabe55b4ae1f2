//go:build unix

package cwl_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl"
)

// shouting makes each file upper case, and joins the results. Each tool adds a line to the file $STARTED, and fails if
// its input says so.
const shouting = `
-- main.cwl --
cwlVersion: v1.2
class: Workflow
requirements: {ScatterFeatureRequirement: {}}
inputs: {files: 'File[]'}
outputs: {all: {type: File, outputSource: join/all}}
steps:
  shout:
    scatter: file
    in: {file: files}
    out: [loud]
    run:
      class: CommandLineTool
      baseCommand: [sh, -c, 'basename "$0" >>"$STARTED"; ! grep -q fail "$0" && tr a-z A-Z <"$0"']
      inputs: {file: {type: File, inputBinding: {}}}
      outputs: {loud: stdout}
  join:
    in: {parts: shout/loud}
    out: [all]
    run:
      class: CommandLineTool
      baseCommand: [sh, -c, 'echo join >>"$STARTED"; cat "$@" | xargs', sh]
      inputs: {parts: {type: 'File[]', inputBinding: {}}}
      stdout: all
      outputs: {all: stdout}
-- job.yml --
files: [{class: File, path: a}, {class: File, path: b}]
-- a --
one
-- b --
two
`

// A startCounter runs the project of shouting, and tells which tools each run started.
type startCounter struct {
	*testing.T
	options cwl.Options
	log     string
}

func newStartCounter(t *testing.T) *startCounter {
	project(t, shouting)
	log := filepath.Join(t.TempDir(), "started")
	return &startCounter{t, cwl.Options{Env: []string{"STARTED=" + log}}, log}
}

func (c *startCounter) started() string {
	data, _ := os.ReadFile(c.log) // it is missing if no tool started
	_ = os.Remove(c.log)
	return strings.Join(slices.Sorted(strings.FieldsSeq(string(data))), " ")
}

// expect runs the project, and checks its output and which tools it started.
func (c *startCounter) expect(output, started string) {
	c.Helper()
	outputs, err := run(c.T, c.options)
	require.NoError(c, err)
	assert.JSONEq(c, `{"all": {"all": "`+output+`"}}`, summary(c, outputs))
	assert.Equal(c, started, c.started())
}

func TestOnlyWhatAChangeAffectsRunsAgain(t *testing.T) {
	c := newStartCounter(t)
	c.expect("ONE TWO", "a b join")
	c.expect("ONE TWO", "")

	write(t, "a", "One\n") // its result is the same
	c.expect("ONE TWO", "a")
	write(t, "b", "too\n")
	c.expect("ONE TOO", "b join")

	write(t, "c", "zero\n")
	write(t, "job.yml", "files: [{class: File, path: c}, {class: File, path: a}, {class: File, path: b}]")
	c.expect("ZERO ONE TOO", "c join")

	c.options.Fresh = true
	c.expect("ZERO ONE TOO", "a b c join")
}

func TestReplicatesEachRun(t *testing.T) {
	c := newStartCounter(t)
	write(t, "job.yml", "files: [{class: File, path: a}, {class: File, path: a}]")
	c.expect("ONE ONE", "a a join")
}

func TestAMovedProjectRunsNothing(t *testing.T) {
	c := newStartCounter(t)
	c.expect("ONE TWO", "a b join")
	here, err := os.Getwd()
	require.NoError(t, err)
	require.NoError(t, os.Rename(here, here+" moved"))
	t.Chdir(here + " moved")
	c.expect("ONE TWO", "")
}

func TestLostOrEditedOutputsComeBack(t *testing.T) {
	c := newStartCounter(t)
	c.expect("ONE TWO", "a b join")
	require.NoError(t, os.RemoveAll("out"))
	c.expect("ONE TWO", "")

	write(t, "out/all", "edited\n")
	_, err := run(t, c.options)
	require.NoError(t, err)
	assert.Equal(t, "ONE TWO\n", read(t, "out/all"))
	c.started()

	require.NoError(t, os.RemoveAll("out"))
	require.NoError(t, os.RemoveAll(".tarai/tarai-files"))
	c.expect("ONE TWO", "a b join")
}

func TestARunGoesOnFromAFailure(t *testing.T) {
	c := newStartCounter(t)
	write(t, "a", "fail\n")
	_, err := run(t, c.options, flow.KeepGoing(), flow.Retries(1))
	var failure *flow.AppError
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, "shout a", failure.Name)
	assert.Equal(t, "a a b", c.started())
	assert.NoDirExists(t, "out")

	write(t, "a", "one\n")
	c.expect("ONE TWO", "a join")
}

func TestAToolThatMadeNoOutputRunsAgain(t *testing.T) {
	project(t, `
-- main.cwl --
cwlVersion: v1.2
class: CommandLineTool
baseCommand: [sh, -c, 'echo >>"$HERE/started"; cp "$HERE/database" found || true']
inputs: []
outputs: {found: {type: File, outputBinding: {glob: $(runtime.outdir)/found}}}
`)
	here, err := os.Getwd()
	require.NoError(t, err)
	options := cwl.Options{Env: []string{"HERE=" + here}}
	for _, started := range []string{"\n", "\n\n"} {
		_, err = run(t, options)
		require.ErrorContains(t, err, "the tool made no file that matches")
		assert.Equal(t, started, read(t, "started"))
	}

	var plan strings.Builder
	_, err = run(t, options, flow.DryRun(&plan))
	require.NoError(t, err)
	assert.Contains(t, plan.String(), "its last run did not give its outputs")

	write(t, "database", "installed\n")
	for range 2 {
		outputs, err := run(t, options)
		require.NoError(t, err)
		assert.JSONEq(t, `{"found": {"found": "installed"}}`, summary(t, outputs))
		assert.Equal(t, "\n\n\n", read(t, "started"))
	}
}

func TestADryRunSaysWhatWouldRun(t *testing.T) {
	c := newStartCounter(t)
	c.expect("ONE TWO", "a b join")
	write(t, "b", "too\n")
	var plan strings.Builder
	outputs, err := run(t, c.options, flow.DryRun(&plan))
	require.NoError(t, err)
	assert.Nil(t, outputs)
	assert.Contains(t, plan.String(), "would run shout b (main.cwl:")
	assert.NotContains(t, plan.String(), "shout a")
	assert.Empty(t, c.started())
}

func TestCleaningKeepsWhatTheOutputsNeed(t *testing.T) {
	c := newStartCounter(t)
	c.expect("ONE TWO", "a b join")
	write(t, "b", "too\n")
	c.expect("ONE TOO", "b join")
	_, err := flow.Clean(".tarai")
	require.NoError(t, err)
	c.expect("ONE TOO", "")
}

func TestAnOutputNeverReplacesAnInput(t *testing.T) {
	c := newStartCounter(t)
	write(t, "all", "mine\n")
	write(t, "job.yml", "files: [{class: File, path: all}]")
	c.options.OutDir = "."
	outputs, err := run(t, c.options)
	require.NoError(t, err)
	assert.JSONEq(t, `{"all": {"all_2": "MINE"}}`, summary(t, outputs))
	assert.Equal(t, "mine\n", read(t, "all"))
}
