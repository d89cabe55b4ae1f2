package document

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

func inputsOf(t *testing.T, job string) value.Object {
	t.Helper()
	return files{"main.cwl": emptyTool, "job.yml": job}.mustLoad(t).Inputs
}

func TestScalarsFollowYAML12(t *testing.T) {
	for text, want := range map[string]any{
		"yes": "yes", "no": "no", "on": "on", "True": true, "FALSE": false, "tRue": "tRue", "~": nil, "": nil,
		"2001-12-14": "2001-12-14", "1_000": "1_000", "12:30": "12:30", "0b11": "0b11", "1.2.3": "1.2.3", "e": "e",
		"0777": int64(777), "0o17": int64(15), "0x1F": int64(31), "+7": int64(7), "-0x1F": "-0x1F",
		"1.0": 1.0, ".5": 0.5, "1e-3": 0.001, "1.23e5": int64(123000), "1e30": 1e30, "Infinity": "Infinity",
		"9223372036854775807": int64(9223372036854775807), "100000000000000000000": 1e20,
		"'12'": "12", "!!str 12": "12", "!!int '12'": int64(12), "|\n  12": "12\n",
	} {
		assert.Equal(t, value.Object{"x": want}, inputsOf(t, "x: "+text+"\n"), text)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const job = "# samples\nname: é\ntext: |\n  one\n  two\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(job)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"BOM":       "\uFEFF" + job,
		"CRLF":      strings.ReplaceAll(job, "\n", "\r\n"),
		"UTF-16":    utf16,
		"directive": "%YAML 1.2\n---\n" + job + "---\n",
		"JSON":      "\uFEFF{\r\n\t\"name\":\t\"\\u00e9\",\r\n\t\"text\": \"one\\ntwo\\n\"\r\n}",
	} {
		assert.Equal(t, value.Object{"name": "é", "text": "one\ntwo\n"}, inputsOf(t, text), name)
	}
	assert.Equal(t, value.Object{"x": "😀/"}, inputsOf(t, `{"x": "\ud83d\ude00\/"}`))
	assert.Empty(t, inputsOf(t, "# nothing\n"))
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	inputs := inputsOf(t, "a: &a {x: p, y: p}\nb: &b {y: q, z: q}\nc: {<<: [*a, *b], x: r}\nd: *b\n")
	assert.Equal(t, value.Object{"x": "r", "y": "p", "z": "q"}, inputs["c"])
	assert.Equal(t, inputs["b"], inputs["d"])
}

func TestBadJobFiles(t *testing.T) {
	for job, want := range map[string]string{
		"a: 1\nb: 2\na: 3\n":              `job.yml:3: the key "a" is already on line 1`,
		"{\"a\": 1,\n\n\"a\": 2}":         `job.yml:3: the key "a" is already on line 1`,
		"a:\n\tb: 1\n":                    "line 2 is indented with a tab",
		"a:\u00a01\nb: 2\n":               "line 1 has a no-break space",
		"// note\n{\"a\": 1}":             "line 1 begins with //",
		"a: 1\nb: c: d\n":                 "job.yml:2: this is not valid YAML",
		"a: 1\nb: caf\xe9\n":              "job.yml:2: this is not UTF-8 text",
		"a: 1\n---\nb: 2\n":               "job.yml:3: a second YAML document",
		"a: &a [*a]\n":                    "job.yml:1: the alias *a is inside",
		"a: {<<: 3}\n":                    "job.yml:1: the merge key << needs a mapping",
		"a: !thing x\n":                   "job.yml:1: CWL does not allow the YAML tag !thing",
		"a: {{b}}\n":                      "job.yml:1: a key must be text",
		"a:\n- .inf\n":                    "job.yml:2: a: a number must be finite",
		"- a\n":                           "job.yml:1: a job file must map inputs to values",
		"a:\n  class: File\n  path: 12\n": "job.yml:3: a: the path must be a string, but it is 12",
		"cwltool:overrides: {}\n":         "unsupported requirement",
	} {
		_, err := files{"main.cwl": emptyTool, "job.yml": job}.load(t)
		assert.ErrorContains(t, err, want)
	}
}

func TestLocationsAreRelativeToTheirOwnFile(t *testing.T) {
	files{
		"tools/main.cwl": toolHeader + `
$namespaces: {fmt: "http://formats.test/"}
inputs: {a: {type: File, default: {class: File, path: ../data/a.txt}}}
outputs: []`,
		"jobs/job.yml": `
escaped: {class: File, location: "a%20b%23.txt", format: "fmt:text"}
bare: {class: File, location: "50% #1?.txt", path: ignored}
percent: {class: File, path: "x%20y"}
colon: {class: File, path: "chr1:100.bed"}
remote: {class: File, location: "s3://bucket/a%20b"}
literal: {class: File, location: "_:1", contents: text}
imported: {$import: more/folder.yml}`,
		"jobs/x%20y":           "",
		"jobs/more/folder.yml": "{class: Directory, listing: [{class: File, path: f}]}",
	}.enter(t)
	doc, err := Load(t.Context(), "tools/main.cwl", "jobs/job.yml")
	require.NoError(t, err)
	file := func(path string) value.Object { return value.Object{"class": "File", "location": local(t, path)} }
	assert.Equal(t, file("data/a.txt"), doc.Process.Inputs[0].Default)
	assert.Equal(t, value.Object{
		"escaped":  value.With(file("jobs/a b#.txt"), "format", "http://formats.test/text"),
		"bare":     file("jobs/50% #1?.txt"),
		"percent":  file("jobs/x%20y"),
		"colon":    file("jobs/chr1:100.bed"),
		"remote":   value.Object{"class": "File", "location": "s3://bucket/a%20b"},
		"literal":  value.Object{"class": "File", "contents": "text"},
		"imported": value.Object{"class": "Directory", "listing": []any{file("jobs/more/f")}},
	}, doc.Inputs)
	at, ok := doc.InputPosition("bare")
	assert.True(t, ok)
	assert.Equal(t, Position{"jobs/job.yml", 3, "bare"}, at)
	assert.Equal(t, "http://formats.test/x", doc.ExpandPrefix("fmt:x"))
}

func TestJobOnStandardInput(t *testing.T) {
	files{"main.cwl": emptyTool, "jobs/job.yml": "a: {class: File, path: a.txt}"}.enter(t)
	job, err := os.Open(filepath.Join("jobs", "job.yml"))
	require.NoError(t, err)
	defer func(stdin *os.File) { os.Stdin = stdin; assert.NoError(t, job.Close()) }(os.Stdin)
	os.Stdin = job
	doc, err := Load(t.Context(), "main.cwl", "-")
	require.NoError(t, err)
	assert.Equal(t, value.Object{"class": "File", "location": local(t, "a.txt")}, doc.Inputs["a"])
}
