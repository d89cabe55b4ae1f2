package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// TestMain lets the test binary stand in for a runner. It does what the fields of the last document say.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "runner" {
		os.Exit(m.Run())
	}
	v, _ := readYAML(withoutFragment(os.Args[len(os.Args)-1]))
	document, _ := v.(value.Object)
	_ = os.WriteFile("litter", nil, 0o600)
	fmt.Print(value.String(document, "print"))
	if document["hang"] == true {
		time.Sleep(time.Hour)
	} else if document["crash"] == true {
		panic("a fault")
	}
	status, _ := strconv.Atoi(value.String(document, "exit"))
	os.Exit(status)
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return folder
}

func TestRun(t *testing.T) {
	suite := writeFiles(t, map[string]string{
		"conformance_tests.yaml": `
- {id: right, tool: "one.cwl#main", output: {n: 1}, tags: [good]}
- {id: wrong, tool: one.cwl, output: {n: 2}}
- {id: refused, tool: one.cwl, job: fail.yml, should_fail: true, tags: [good]}
- {id: accepted, tool: one.cwl, should_fail: true}
- {id: crashed, tool: crash.cwl, should_fail: true}
- {id: slow, tool: hang.cwl, should_fail: true}
- {id: online, tool: hang.cwl, tags: [networkaccess, good]}
- $import: more/index.yaml`,
		"one.cwl":  `{print: '{"n": 1}', hints: [{class: DockerRequirement}]}`,
		"fail.yml": `exit: "1"`, "crash.cwl": `crash: true`, "hang.cwl": `hang: true`,
		"more/index.yaml": `
- {id: 1, label: imported, tool: ../one.cwl, job: null, output: {$import: output.json}, tags: [good]}
- {id: contained, tool: workflow.cwl, should_fail: true, tags: [good]}`,
		"more/output.json":  `{"n": 1.0}`,
		"more/workflow.cwl": `{exit: "33", steps: {a: {run: workflow.cwl}, b: {run: tool.cwl}}}`,
		"more/tool.cwl":     `requirements: {DockerRequirement: {}}`,
	})
	conform := func(args ...string) (string, error) {
		var out strings.Builder
		args = append(args, "-runner", quoteCommand([]string{os.Args[0]}), suite, "runner")
		err := run(t.Context(), args, &out)
		return out.String(), err
	}

	out, err := conform("-skip", "slow")
	require.EqualError(t, err, "not all tests passed")
	assert.Contains(t, out, "output.n is 1, but should be 2")
	assert.Contains(t, out, `
Tests that need neither a container nor the network: 3 passed, 3 failed, 0 unsupported, 0 left out
  failed:  accepted,crashed,wrong
Tests that need a container: 0 passed, 0 failed, 1 unsupported, 0 left out
  unsupported: contained
Tests that need the network: 0 passed, 0 failed, 0 unsupported, 1 left out
`)
	assert.NoFileExists(t, filepath.Join(suite, "litter"))
	assert.NoFileExists(t, "litter")

	out, err = conform("-tag", "good", "-v")
	require.NoError(t, err)
	assert.Contains(t, out, "PASSED imported")

	out, err = conform("-id", "slow", "-timeout", "50ms")
	require.Error(t, err)
	assert.Contains(t, out, "it ran for more than 50ms")

	_, err = conform("-id", "misspelt")
	assert.ErrorContains(t, err, `no test has the id or the tag "misspelt"`)
}

func TestCompare(t *testing.T) {
	folder := "/" + strings.TrimPrefix(filepath.ToSlash(writeFiles(t, map[string]string{"d/a b": "abc"})), "/")
	expand := strings.NewReplacer(
		"FILE", `"class": "File"`, "FOLDER", `"class": "Directory"`,
		"AT_A", `"location": "file://`+folder+`/d/a%20b"`, "AT_D", `"location": "file://`+folder+`/d/"`,
		"SUM", `"checksum": "sha1$a9993e364706816aba3e25717850c26c9cd0d89d"`,
	).Replace
	for _, test := range []struct{ want, got, difference string }{
		{`{"a": "Any", "b": "Any", "c": null, "d": [1.0]}`, `{"a": [1], "d": [1], "e": null}`, ""},
		{`{}`, ``, ""},
		{`{}`, `done`, "is not JSON"},
		{`{}`, `{"a": 1}`, "output.a is 1, but should be null"},
		{`{"a": 1}`, `{"a": {}}`, "output.a is {}, but should be 1"},
		{`[1, 2]`, `[1]`, "should be [1,2]"},
		{`[9007199254740993]`, `[9007199254740992]`, "output[0] is"},
		{`{FILE, "location": "d/a%20b", SUM, "size": 3, "contents": "abc"}`, `{FILE, AT_A, SUM, "more": 1}`, ""},
		{`{FILE, "location": "b"}`, `{FILE, AT_A}`, `should end in "b"`},
		{`{FILE, "location": "Any"}`, `{FILE, "path": "absent"}`, "is not on disk"},
		{`{FILE, "location": "Any"}`, `{FILE, AT_D}`, "is not a File on disk"},
		{`{FILE, "size": 4}`, `{FILE, AT_A, "size": 4}`, "output.size on disk is 3"},
		{`{FILE, "contents": "x"}`, `{FILE, AT_A, "contents": "x"}`, `output.contents on disk is "abc"`},
		{`{FILE, SUM}`, `{FILE, AT_A, "checksum": "sha1$0"}`, `output.checksum is "sha1$0"`},
		{`{FILE, "format": "f"}`, `{FILE, AT_A}`, "output.format is null"},
		{`{FOLDER, "location": "d", "listing": [{FILE, SUM}]}`, `{FOLDER, AT_D, "listing": [{}, {FILE, AT_A}]}`, ""},
		{`{FOLDER, "listing": []}`, `{FOLDER, AT_D}`, "has no listing"},
		{`{FOLDER, "listing": [{FILE, "size": 1}]}`, `{FOLDER, AT_D, "listing": [{FILE, AT_A}]}`, "listing lacks"},
	} {
		want, err := value.ParseJSON([]byte(expand(test.want)))
		require.NoError(t, err)
		if err := checkOutput(want, []byte(expand(test.got))); test.difference == "" {
			require.NoError(t, err, test.want)
		} else {
			require.ErrorContains(t, err, test.difference, test.want)
		}
	}
}
