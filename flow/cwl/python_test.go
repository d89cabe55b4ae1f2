//go:build unix

package cwl_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// importing has tools that write a cache in a folder of modules, as Python does. They get the user's folder, that
// folder in their output folder, and a folder that an earlier tool has made.
const importing = `
-- main.cwl --
cwlVersion: v1.2
class: Workflow
inputs: {code: Directory}
outputs:
  given: {type: File, outputSource: given/said}
  staged: {type: File, outputSource: staged/said}
  made: {type: File, outputSource: made/said}
  same: {type: Directory, outputSource: given/same}
steps:
  given: {run: import.cwl, in: {code: code}, out: [said, same]}
  staged:
    run: import.cwl
    requirements:
      InitialWorkDirRequirement: {listing: [$(inputs.code)]}
      InplaceUpdateRequirement: {inplaceUpdate: true}
    in: {code: code}
    out: [said]
  make:
    run:
      class: CommandLineTool
      baseCommand: [sh, -c, 'mkdir -p new/lib; echo new >new/lib/m.py']
      inputs: []
      outputs: {code: {type: Directory, outputBinding: {glob: new}}}
    in: []
    out: [code]
  made: {run: import.cwl, in: {code: make/code}, out: [said]}
-- import.cwl --
cwlVersion: v1.2
class: CommandLineTool
baseCommand: [sh, -c, 'echo x >>"$STARTED"; cd "$0/lib"; mkdir -p __pycache__; tee __pycache__/m.pyc <m.py']
inputs: {code: {type: Directory, inputBinding: {}}}
stdout: said
outputs: {said: stdout, same: {type: Directory, outputBinding: {outputEval: $(inputs.code)}}}
-- job.yml --
code: {class: Directory, path: code}
-- code/lib/m.py --
one
`

func TestPythonsCacheDoesNotChangeAnInputFolder(t *testing.T) {
	c := newStartCounter(t)
	project(t, importing)
	expect := func(text string, imports int) {
		t.Helper()
		outputs, err := run(t, c.options)
		require.NoError(t, err)
		for name, want := range map[string]string{"given": text, "staged": text, "made": "new\n"} {
			file, _ := outputs[name].(map[string]any)
			assert.Equal(t, want, read(t, fmt.Sprint(file["path"])), name)
		}
		assert.Len(t, strings.Fields(c.started()), imports)
	}
	expect("one\n", 3)
	expect("one\n", 0)
	assert.NoDirExists(t, "code/lib/__pycache__")
	assert.FileExists(t, "out/code/lib/m.py")
	assert.NoDirExists(t, "out/code/lib/__pycache__")

	write(t, "code/lib/m.py", "two\n")
	write(t, "code/lib/__pycache__/m.pyc", "outdated")
	expect("two\n", 2)
	expect("two\n", 0)
	assert.Equal(t, "outdated", read(t, "code/lib/__pycache__/m.pyc"))
}

func TestALargeFolderWithPythonCodeIsNotCopied(t *testing.T) {
	c := newStartCounter(t)
	project(t, importing)
	write(t, "code/data", "")
	require.NoError(t, os.Truncate("code/data", 8<<20))
	_, err := run(t, c.options)
	assert.ErrorContains(t, err, "code changed while the run was using it")
}
