package document

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDirectives(t *testing.T) {
	doc := files{
		"main.cwl": toolHeader + `
$schemas: [terms.owl]
doc: {$include: parts/doc.txt}
inputs:
  - {id: first, type: int}
  - $import: parts/inputs.yml
  - {$mixin: parts/mixin.yml, id: mixed}
  - $import: "parts/library.yml#wanted"
outputs: {$import: parts/outputs.yml}`,
		"parts/doc.txt":     "\uFEFFone\r\ntwo",
		"parts/inputs.yml":  "[{id: second, type: string}, {$import: third.yml}]",
		"parts/third.yml":   "{id: third, type: File}",
		"parts/mixin.yml":   "{id: replaced, type: long}",
		"parts/library.yml": "[{id: other, type: int}, {id: wanted, type: float}]",
		"parts/outputs.yml": "out: File[]",
	}.mustLoad(t)
	assert.Equal(t, "one\ntwo", doc.Process.Doc)
	assert.Equal(t, "first:int second:string third:File mixed:long wanted:float", signature(doc.Process.Inputs))
	assert.Equal(t, "out:File[]", signature(doc.Process.Outputs))
	assert.Equal(t, []string{local(t, "terms.owl")}, doc.Ontologies)
}

func TestBase(t *testing.T) {
	doc := files{
		"main.cwl":       workflowHeader + noParameters + "$base: tools/\nsteps: {s: {run: tool.cwl, in: [], out: []}}",
		"tools/tool.cwl": emptyTool,
	}.mustLoad(t)
	assert.Equal(t, "tool", doc.Process.Steps[0].Run.Name)
}

// The step main has an output that is named like an input, so only whole identifiers tell the two apart.
const packed = `{"cwlVersion": "v1.2", "$graph": [
{"class": "CommandLineTool", "id": "#tool.cwl", "cwlVersion": "v1.0", "intent": ["ignored"],
 "requirements": [{"class": "SchemaDefRequirement", "types": [{"$import": "#types.yml/Mode"}]}],
 "inputs": [{"id": "#tool.cwl/mode", "type": "#types.yml/Mode"}],
 "outputs": [{"id": "#tool.cwl/mode", "type": "#types.yml/Mode"}]},
{"class": "Workflow", "id": "#main",
 "requirements": [{"class": "SchemaDefRequirement", "types": [
  {"name": "#types.yml/Mode", "type": "enum", "symbols": ["#types.yml/Mode/fast", "#types.yml/Mode/slow"]}]}],
 "inputs": [{"id": "#main/mode", "type": "#types.yml/Mode"}],
 "outputs": [{"id": "#main/out", "type": "#types.yml/Mode", "outputSource": "#main/main/mode"}],
 "steps": [{"id": "#main/main", "run": "#tool.cwl", "in": [{"id": "#main/main/mode", "source": "#main/mode"}],
  "out": ["#main/main/mode"]}]}]}`

func TestPackedDocument(t *testing.T) {
	p := files{"main.cwl": packed}.mustLoad(t).Process
	assert.Equal(t, []string{"fast", "slow"}, p.Steps[0].Run.Inputs[0].Type.Symbols)
	assert.Equal(t, []Source{{Name: "mode"}}, p.Steps[0].In[0].Link.Sources)
	assert.Equal(t, []Source{{"main", "mode"}}, p.Outputs[0].Link.Sources)

	doc, err := Load(t.Context(), "main.cwl#tool.cwl", "")
	require.NoError(t, err)
	assert.Equal(t, CommandLineTool, doc.Process.Class)
	assert.Equal(t, V12, doc.Process.Version)

	_, err = Load(t.Context(), "main.cwl#mian", "")
	require.EqualError(t, err, `main.cwl has nothing with the id "mian"; did you mean "main"?`)
	_, err = files{"main.cwl": strings.ReplaceAll(packed, "#main", "#top")}.load(t)
	require.ErrorContains(t, err, "no process #main, so add one of these to its name: #tool.cwl, #top")
}

func TestJobFileNamesItsTool(t *testing.T) {
	files{"jobs/a#1.yml": "cwl:tool: ../count.cwl\nlimit: 3\n", "count.cwl": countTool}.enter(t)
	doc, err := Load(t.Context(), "jobs/a#1.yml", "")
	require.NoError(t, err)
	assert.Equal(t, "count", doc.Process.Name)
	assert.Equal(t, map[string]any{"limit": int64(3)}, doc.Inputs)
}

func TestLinkedDocumentFindsItsOwnFiles(t *testing.T) {
	files{"real/main.cwl": toolHeader + noParameters + "doc: {$include: doc.txt}", "real/doc.txt": "text"}.enter(t)
	if err := os.Symlink("real/main.cwl", "link.cwl"); err != nil {
		t.Skip(err)
	}
	doc, err := Load(t.Context(), "link.cwl", "")
	require.NoError(t, err)
	assert.Equal(t, "text", doc.Process.Doc)
}

func TestDocumentsOverHTTP(t *testing.T) {
	files{
		"flows/main.cwl": workflowHeader + `outputs: []
inputs: {text: {type: File, default: {class: File, location: a b.txt}}}
steps: {count: {run: ../count.cwl, in: {text: text}, out: []}}`,
		"count.cwl": countTool,
	}.enter(t)
	server := httptest.NewServer(http.FileServer(http.Dir(".")))
	defer server.Close()
	doc, err := Load(t.Context(), server.URL+"/flows/main.cwl", "")
	require.NoError(t, err)
	assert.Equal(t, server.URL+"/count.cwl", doc.Process.Steps[0].Run.At.File)
	assert.Equal(t, map[string]any{"class": "File", "location": server.URL + "/flows/a%20b.txt"},
		doc.Process.Inputs[0].Default)

	_, err = Load(t.Context(), server.URL+"/none.cwl", "")
	require.ErrorContains(t, err, "404 Not Found")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Load(ctx, server.URL+"/count.cwl", "")
	require.ErrorIs(t, err, context.Canceled)
}

// chain returns main.cwl, 1.cwl and so on. In the text of each but the last, NEXT is the name of the next.
func chain(length int, text, last string) files {
	fs, name := files{}, "main.cwl"
	for i := 1; i < length; i++ {
		next := fmt.Sprint(i, ".cwl")
		fs[name], name = strings.ReplaceAll(text, "NEXT", next), next
	}
	fs[name] = last
	return fs
}

func TestLimits(t *testing.T) {
	const (
		runs      = workflowHeader + noParameters + "requirements: {SubworkflowFeatureRequirement: {}}\nsteps:\n"
		runsOnce  = runs + "  a: {run: NEXT, in: [], out: []}\n"
		runsTwice = runsOnce + "  b: {run: NEXT, in: [], out: []}\n"
	)
	aliases, nestedAliases := "a0: &a0 [x]\n", "a0: &a0 x\n"
	for i := range 60 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		nestedAliases += fmt.Sprintf("a%d: &a%[1]d [[[[[[[[[[*a%d]]]]]]]]]]\n", i+1, i)
	}
	longText := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 400) + "]"
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	deepType := toolHeader + "outputs: []\ninputs:\n  a: int" + strings.Repeat("[]", 600)
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"aliases":        {files{"main.cwl": aliases}, "repeat more than the limit of 5000000 values"},
		"aliased text":   {files{"main.cwl": longText}, "repeat more than the limit"},
		"imports":        {chain(60, "[{$import: NEXT}, {$import: NEXT}]", "[[a]]"), "repeat more than the limit"},
		"import cycle":   {chain(3, "a: {$import: NEXT}", "$import: 1.cwl"), "2.cwl:1: $import: the imports form"},
		"mixin cycle":    {files{"main.cwl": "$mixin: main.cwl"}, "the imports form a cycle"},
		"fragment cycle": {files{"main.cwl": "a: {id: x, b: {$import: '#x'}}"}, "the imports form a cycle"},
		"import chain":   {chain(600, "$import: NEXT", "a"), "nested deeper than the limit of 500"},
		"nesting":        {files{"main.cwl": nested(600)}, "nested deeper than the limit of 500"},
		"more nesting":   {files{"main.cwl": nested(100_000)}, "exceeded max depth"},
		"nested aliases": {files{"main.cwl": nestedAliases}, "nested deeper than the limit of 500"},
		"nested type":    {files{"main.cwl": deepType}, "nested deeper than the limit of 500"},
		"recursive run":  {chain(2, runsOnce, strings.ReplaceAll(runsOnce, "NEXT", "main.cwl")), "main runs itself"},
		"runs":           {chain(60, runsTwice, emptyTool), "more than the limit of 200000 steps"},
		"nested runs":    {chain(101, runsOnce, emptyTool), "nested deeper than the limit of 100"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.files.load(t)
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "\n", "it is the only message")
		})
	}
	chain(100, runsOnce, emptyTool).mustLoad(t)
}

func TestHugeFileIsNotRead(t *testing.T) {
	files{"main.cwl": ""}.enter(t)
	require.NoError(t, os.Truncate("main.cwl", maxBytes+1))
	_, err := Load(t.Context(), "main.cwl", "")
	require.ErrorContains(t, err, "larger than the limit of 256 MiB")
}

func TestMessagesAreLimited(t *testing.T) {
	_, err := files{"main.cwl": emptyTool + "arguments:\n" + strings.Repeat("- 1\n", 1000)}.load(t)
	require.ErrorContains(t, err, "checking stopped after 100 mistakes")
	assert.Equal(t, maxMessages, strings.Count(err.Error(), "\n"))
}
