//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sayTool = `cwlVersion: v1.2
class: CommandLineTool
baseCommand: echo
inputs:
  words: {type: 'string[]', doc: what to say, inputBinding: {position: 1}}
  times: {type: int, default: 1, inputBinding: {position: 2}}
  loud: {type: boolean?, inputBinding: {position: 3, prefix: LOUD}}
  file: {type: File?, inputBinding: {position: 4, valueFrom: $(self.basename)}}
stdout: said
outputs: {said: stdout}
`

func TestCWLTakesInputsFromAJobFileAndFromFlags(t *testing.T) {
	f := newFlowFolder(t)
	f.write("say.cwl", sayTool)
	f.write("job.yml", "\ufeffwords: [from, job]\r\ntimes: 2\r\n")
	for args, want := range map[string]string{
		"say.cwl job.yml": "from job 2",
		"say.cwl --words a --words=b --loud --file in": "a b 1 LOUD in",
		"say.cwl job.yml --times 3":                    "from job 3",
		"say.cwl --times 4 job.yml -j 1":               "from job 4",
	} {
		code, stdout, stderr := tarai(t, strings.Fields("cwl --quiet --outdir out "+args)...)
		require.Zero(t, code, stderr)
		assert.Empty(t, stderr)
		var outputs map[string]struct{ Class, Path, Checksum string }
		require.NoError(t, json.Unmarshal([]byte(stdout), &outputs))
		assert.Equal(t, "File", outputs["said"].Class)
		assert.Regexp(t, `^sha1\$[0-9a-f]{40}$`, outputs["said"].Checksum)
		assert.Equal(t, want+"\n", contents(t, outputs["said"].Path))
	}
	code, stdout, stderr := tarai(t, "why", "out/said")
	require.Zero(t, code, stderr)
	assert.Contains(t, stdout, "command: echo ")
}

func TestCWLCreatesNothingUnlessItRuns(t *testing.T) {
	f := newFlowFolder(t)
	f.write("say.cwl", sayTool)
	f.write("unknown.cwl", sayTool+"requirements: [{class: 'http://example.org/Teleport'}]\n")
	f.write("docker.cwl", sayTool+"requirements: {DockerRequirement: {dockerPull: debian}}\n")
	f.write("classless.yml", "words: [a]\nfile: {path: in}\n")
	f.write("misspelt.cwl", sayTool+"stderror: x\n")
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"--validate say.cwl":                  {0, "^say.cwl is valid CWL"},
		"--validate say.cwl --times 2":        {exitFailure, "say.cwl:5: inputs.words: .*required"},
		"--validate misspelt.cwl":             {exitFailure, "^tarai: misspelt.cwl:11: .*stderror"},
		"say.cwl --help":                      {0, `--words string\[\] +what to say \(required\)`},
		"--dry-run say.cwl --words a":         {0, "would run say"},
		"say.cwl --words a --times many":      {exitUsage, `"many" is not of the type int`},
		"say.cwl --word a":                    {exitUsage, "unknown flag: --word"},
		"--outdir in say.cwl --words a":       {exitFailure, "^tarai: in cannot receive the outputs: not a directory"},
		"--version":                           {0, "^tarai version "},
		"say.cwl classless.yml":               {exitFailure, `classless.yml:2: file: .* without "class: File"`},
		"--dry-run say.cwl --words b":         {0, `unknown: what main \(say.cwl:1\)`},
		"absent.cwl":                          {exitFailure, "absent.cwl"},
		"unknown.cwl --words a":               {exitUnsupported, "unknown.cwl:11: .*Teleport"},
		"--no-container docker.cwl --words a": {exitUnsupported, "docker.cwl:11: .*container"},
	} {
		code, stdout, stderr := tarai(t, strings.Fields("cwl --outdir out "+args)...)
		assert.Equal(t, want.code, code, args)
		assert.Regexp(t, want.text, stdout+stderr, args)
		assert.NoDirExists(t, "out", args)
		assert.NoDirExists(t, ".tarai", args)
	}
}

func TestCWLBeginsAToolsMistakeWithItsPosition(t *testing.T) {
	newFlowFolder(t).write("say.cwl", sayTool+"stderr: $(inputs.absent)\n")
	code, _, stderr := tarai(t, "cwl", "--quiet", "say.cwl", "--words", "a")
	assert.Equal(t, exitFailure, code)
	assert.Regexp(t, "^tarai: say.cwl:11: stderr: ", stderr)
}

func TestCWLRunsOnWorkers(t *testing.T) {
	f := newFlowFolder(t)
	f.write("main.cwl", `cwlVersion: v1.2
class: Workflow
requirements: {ScatterFeatureRequirement: {}}
inputs: {file: File, names: 'string[]'}
outputs: {found: {type: File, outputSource: list/found}}
steps:
  make:
    scatter: name
    in: {name: names, file: file}
    out: [folder]
    run:
      class: CommandLineTool
      requirements: {InitialWorkDirRequirement: {listing: [$(inputs.file)]}}
      arguments: [sh, -c, 'mkdir $0 $0/empty && echo $0 >$0/own && ln -s ../in $0/link', $(inputs.name)]
      inputs: {name: string, file: File}
      outputs: {folder: {type: Directory, outputBinding: {glob: $(inputs.name)}}}
  list:
    in: {folders: make/folder}
    out: [found]
    run:
      class: CommandLineTool
      baseCommand: [sh, -c, 'for d; do test -d $d/empty && cat $d/own $d/link; done', sh]
      inputs: {folders: {type: 'Directory[]', inputBinding: {}}}
      stdout: found
      outputs: {found: stdout}
`)
	s := f.serve()
	f.worker(s, "one")
	f.worker(s, "two")
	code, _, stderr := tarai(t, "cwl", "--cluster", s.url, "--outdir", "out", "main.cwl", "--file", "in", "--names", "a", "--names", "b")
	require.Zero(t, code, stderr)
	assert.Equal(t, "a\nx\nb\nx\n", contents(t, filepath.Join("out", "found")))
	_, stdout, _ := tarai(t, "why", "out/found")
	assert.Len(t, strings.Split(stdout, "ran on one")[1:], 3-strings.Count(stdout, "ran on two"), stdout)

	// The results are the same wherever they were made, so a local run has nothing to do.
	require.NoError(t, os.RemoveAll("out"))
	code, stdout, stderr = tarai(t, "cwl", "--dry-run", "main.cwl", "--file", "in", "--names", "a", "--names", "b")
	require.Zero(t, code, stderr)
	assert.Contains(t, stdout, "3 up to date")
}
