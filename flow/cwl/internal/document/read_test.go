package document

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func constant(v any) *Expression { return &Expression{Constant: v} }

func assertSame(t *testing.T, want, got any) {
	t.Helper()
	assert.Empty(t, cmp.Diff(want, got, cmpopts.IgnoreTypes(Position{}), cmpopts.IgnoreUnexported(Type{})))
}

func TestTool(t *testing.T) {
	p := files{"main.cwl": toolHeader + `
$namespaces: {ex: "http://example.test/"}
ex:author: ignored
label: Sorts
baseCommand: sort
arguments: [-u, {prefix: -k, valueFrom: "2", position: 3, separate: false, shellQuote: false}]
successCodes: [1]
permanentFailCodes: [0]
inputs:
  reads:
    type: File
    doc: [one, two]
    format: ex:bam
    secondaryFiles: [^.bai?, {pattern: .md5, required: true}]
    inputBinding: {itemSeparator: ",", loadContents: true}
outputs:
  - {id: "#folder", type: Directory, outputBinding: {glob: [a, b], loadListing: shallow_listing}}
`}.mustLoad(t).Process
	assertSame(t, &Process{
		Class: CommandLineTool, Name: "main", Doc: "Sorts", Version: V12,
		Requirements: Requirements{LoadListing: NoListing},
		Command: &Command{Base: []string{"sort"}, SuccessStatuses: []int{1}, Arguments: []*InputBinding{
			{ValueFrom: constant("-u"), Separate: true, ShellQuote: true},
			{ValueFrom: constant("2"), Prefix: new("-k"), Position: constant(int64(3))},
		}},
		Inputs: []*Parameter{{
			Name: "reads", Doc: "one\ntwo", Type: &Type{Kind: File}, LoadContents: true,
			Formats:        []*Expression{constant("http://example.test/bam")},
			SecondaryFiles: []SecondaryFile{{constant("^.bai"), constant(false)}, {constant(".md5"), constant(true)}},
			InputBinding:   &InputBinding{ItemSeparator: new(","), Separate: true, ShellQuote: true},
		}},
		Outputs: []*Parameter{{
			Name: "folder", Type: &Type{Kind: Directory},
			OutputBinding: &OutputBinding{
				Globs: []*Expression{constant("a"), constant("b")}, LoadListing: ShallowListing,
			},
		}},
	}, p)
	assert.Equal(t, Position{"main.cwl", 12, "inputs.reads"}, p.Inputs[0].At)
}

func TestStreams(t *testing.T) {
	const text = toolHeader + "inputs: {my-text: stdin}\noutputs: {out: stdout, err: stderr}\n"
	p := files{"main.cwl": text}.mustLoad(t).Process
	assert.Equal(t, "my-text:File", signature(p.Inputs))
	assert.NotNil(t, p.Command.Stdin.Template)
	assert.Equal(t, &OutputBinding{Globs: []*Expression{p.Command.Stdout}, IsStream: true}, p.Outputs[0].OutputBinding)
	assert.Regexp(t, "^[0-9a-f]{40}$", p.Command.Stdout.Constant)
	assert.NotEqual(t, p.Command.Stdout.Constant, p.Command.Stderr.Constant)

	nameWith := func(more string) any {
		return files{"main.cwl": text + more}.mustLoad(t).Process.Command.Stdout.Constant
	}
	assert.Equal(t, p.Command.Stdout.Constant, nameWith("doc: in another folder"))
	assert.NotEqual(t, p.Command.Stdout.Constant, nameWith("baseCommand: cat"))
	assert.Equal(t, "named", nameWith("stdout: named"))
}

func TestTypes(t *testing.T) {
	p := files{
		"main.cwl": toolHeader + `outputs: []
requirements:
  SchemaDefRequirement:
    types: [{$import: types.yml}, {name: Leaf, type: enum, symbols: [own]}]
inputs:
  a: int[][]?
  b: [File?, "string[]", "null"]
  c: types.yml#Tree[]
  d: Leaf
  e: Texts?
  f: {type: {name: Texts, type: array, items: [Texts, File], inputBinding: {loadContents: true}}}`,
		"types.yml": `
- {name: Tree, type: record, fields: {children: "Tree[]?", leaf: "#Leaf"}}
- {name: Leaf, type: enum, symbols: [imported, N/A, C#]}`,
	}.mustLoad(t).Process
	assert.Equal(t, "a:int[][]? b:[File, string[]]? c:Tree[] d:Leaf e:Texts? f:Texts", signature(p.Inputs))
	tree := p.Inputs[2].Type.Items
	assert.Same(t, tree.Fields[0], tree.Fields[0].Type.withoutNull().Items.Fields[0])
	assert.Equal(t, []string{"imported", "N/A", "C#"}, tree.Fields[1].Type.Symbols)
	assert.Equal(t, []string{"own"}, p.Inputs[3].Type.Symbols)
	assert.True(t, p.Inputs[4].LoadContents)
}

func TestRequirements(t *testing.T) {
	doc := files{"main.cwl": "cwlVersion: v1.0\nclass: CommandLineTool\n" + noParameters + `
$namespaces: {tool: "http://commonwl.org/cwltool#"}
requirements:
  ShellCommandRequirement: {}
  SoftwareRequirement: {packages: {sort: {version: ["9"]}}}
  EnvVarRequirement: {envDef: {A: b}}
  InitialWorkDirRequirement: {listing: [null, {entry: text, entryname: a, writable: true}, [{class: File, path: f}]]}
  tool:TimeLimit: {timelimit: 5}
  tool:WorkReuse: {enableReuse: false}
  tool:InplaceUpdateRequirement: {inplaceUpdate: true}
  tool:CUDARequirement: {cudaVersionMin: "11", cudaComputeCapability: "3", cudaDeviceCountMin: 2}
hints:
  - {class: DockerRequirement, dockerPull: debian}
  - {class: ResourceRequirement, coresMin: 2, ramMax: 100}
`}.mustLoad(t)
	assertSame(t, Requirements{
		LoadListing: DeepListing, Network: constant(true), Shell: true, InplaceUpdate: true,
		TimeLimit: constant(int64(5)), Reuse: constant(false), GPUs: constant(int64(2)),
		Env:       []EnvVar{{"A", constant("b")}},
		Docker:    &Docker{Pull: "debian"},
		Resources: &Resources{Cores: Range{Min: constant(int64(2))}, RAM: Range{Max: constant(int64(100))}},
		WorkDir: []WorkDirEntry{
			{IsDirent: true, Entry: constant("text"), Name: constant("a"), Writable: true},
			{Entry: constant(map[string]any{"class": "File", "location": local(t, "f")})},
		},
	}, doc.Process.Requirements)
}

func TestInheritance(t *testing.T) {
	docker := func(section, image string) string {
		return section + ": {DockerRequirement: {dockerPull: " + image + "}}"
	}
	fs := files{
		"main.cwl": workflowHeader + noParameters + docker("hints", "workflow") + `
steps:
  a: {run: plain.cwl, in: [], out: []}
  b: {run: hints.cwl, in: [], out: []}
  c: {run: hints.cwl, in: [], out: [], ` + docker("requirements", "step") + `}
  d: {run: requires.cwl, in: [], out: [], ` + docker("requirements", "step") + `}`,
		"plain.cwl":    emptyTool,
		"hints.cwl":    emptyTool + docker("hints", "hint"),
		"requires.cwl": emptyTool + docker("requirements", "tool"),
	}
	images := func() (images []string) {
		for _, step := range fs.mustLoad(t).Process.Steps {
			images = append(images, step.Run.Requirements.Docker.Pull)
		}
		return images
	}
	assert.Equal(t, []string{"workflow", "hint", "step", "tool"}, images())
	fs["job.yml"] = docker("cwl:requirements", "job")
	assert.Equal(t, []string{"job", "job", "step", "tool"}, images())
}

const allFeatures = `hints: [{class: ScatterFeatureRequirement}, {class: MultipleInputFeatureRequirement}]
`

func TestWorkflow(t *testing.T) {
	doc := files{"count.cwl": countTool, "main.cwl": workflowHeader + allFeatures + `
inputs: {texts: "File[]", text: File, go: boolean}
outputs:
  all: {type: "int[]", outputSource: [many/count, "#one/count"], linkMerge: merge_flattened, pickValue: all_non_null}
steps:
  many: {run: count.cwl, in: {text: texts, limit: one/count}, out: [count], scatter: text}
  one: {run: {$import: count.cwl}, in: {text: [text], go: go}, out: [{id: count}], when: $(inputs.go)}
`}.mustLoad(t)
	assert.Empty(t, doc.Warnings)
	one, many := doc.Process.Steps[0], doc.Process.Steps[1]
	assert.Equal(t, "one", one.Name)
	assert.NotNil(t, one.When.Template)
	assert.Equal(t, Link{Sources: []Source{{Name: "text"}}}, one.In[0].Link)
	assert.Equal(t, []string{"text"}, many.Scatter)
	assert.Equal(t, DotProduct, many.ScatterMethod)
	assert.Equal(t, []string{"count"}, many.Out)
	assert.Equal(t, Link{[]Source{{"many", "count"}, {"one", "count"}}, MergeFlattened, AllNonNull},
		doc.Process.Outputs[0].Link)
}

// toolWith returns a tool whose only input, a, is on line 5.
func toolWith(input string) string { return toolHeader + "outputs: []\ninputs:\n  a: " + input + "\n" }

// workflowWith returns a workflow whose first step, s, is on line 6, and runs countTool.
func workflowWith(step string) string {
	return workflowHeader + "inputs: {text: File, maybe: File?, texts: 'File[]', word: string}\noutputs: []\nsteps:\n" +
		"  s: {run: count.cwl, " + step + "}\n"
}

func older(version, text string) string { return strings.Replace(text, "v1.2", version, 1) }

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"# nothing", "main.cwl:1: it is empty"},
		{"class: Workflow", "main.cwl:1: the field cwlVersion is missing"},
		{older("draft-3", emptyTool), `main.cwl:1: cwlVersion: it must be v1.0, v1.1 or v1.2, but it is "draft-3"`},
		{"cwlVersion: v1.2\nclass: Tool", "main.cwl:2: class: it must be one of CommandLineTool, "},
		{toolHeader + "inputs: []", "main.cwl:1: the field outputs is missing"},
		{emptyTool + "baseComand: ls", `main.cwl:5: baseComand: there is no such field; did you mean "baseCommand"?`},
		{emptyTool + "baseCommand: [sleep, 1]", "main.cwl:5: baseCommand[1]: it must be a string, but it is 1; put"},
		{emptyTool + "arguments: -l", "main.cwl:5: arguments: it must be a list"},
		{emptyTool + "doc: {$include: none}", "main.cwl:5: $include: cannot read none: "},
		{emptyTool + "doc: {$import: count.cwl, a: b}", "main.cwl:5: $import: it must be the only field"},
		{emptyTool + "stdout: $(1 + 1)", "JavaScript needs InlineJavascriptRequirement"},
		{emptyTool + "stdout: $(inputs.a", "main.cwl:5: stdout: "},
		{emptyTool + "stdout: $(1 +)\nhints: {InlineJavascriptRequirement: {}}", "main.cwl:5: stdout: "},
		{emptyTool + "hints: {EnvVarRequirement: {envDef: {A: $(1 + 1)}}}", "envDef.A.envValue: "},
		{emptyTool + "hints: {InlineJavascriptRequirement: {expressionLib: ['var']}}", "expressionLib: "},
		{emptyTool + "hints: {ResourceRequirement: {ramMin: 4G}}", "ramMin: it must be a number"},
		{emptyTool + "hints: {ToolTimeLimit: {timelimit: -1}}", "timelimit: it must be a number that is not negative"},
		{toolWith("Flie"), `main.cwl:5: inputs.a.type: there is no type "Flie"; did you mean "File"?`},
		{toolWith("stdout"), "only a parameter of a CommandLineTool can have the type stdout"},
		{toolWith("{doc: x}"), "main.cwl:5: inputs.a: the field type is missing"},
		{toolWith("{type: {type: array}}"), "inputs.a.type: the field items is missing"},
		{toolWith("{type: int, inputBinding: {separate: no}}"), `separate: it must be true or false, but it is "no"`},
		{toolWith("stdin") + "stdin: a", "standard input is already given on line 6"},
		{older("v1.0", toolWith("{type: File, secondaryFiles: [{pattern: a}]}")), "needs cwlVersion v1.1"},
		{older("v1.0", emptyTool) + "requirements: {WorkReuse: {}}", "needs cwlVersion v1.1"},
		{older("v1.1", emptyTool) + "hints: {ResourceRequirement: {coresMin: 0.5}}", "needs cwlVersion v1.2"},
		{older("v1.1", workflowWith("in: {text: text}, out: [], when: $(self)")), "when: this field needs cwlVersion"},
		{
			workflowWith("in: {text: txet}, out: []"),
			`steps.s.in.text.source: there is no source "txet"; did you mean "text"?`,
		},
		{workflowWith("in: {text: other/text}, out: []"), `there is no source "other/text"`},
		{
			workflowWith("in: {text: text, limit: s/count}, out: []"),
			`the step s does not list "count" in its field out`,
		},
		{
			workflowWith("in: {text: text}, out: [cuont]"),
			`main.cwl:6: steps.s.out[0]: count has no output "cuont"; did`,
		},
		{workflowWith("in: [], out: []"), `main.cwl:6: steps.s: count requires the input "text"`},
		{workflowWith("in: {text: word}, out: []"), "it needs File, but word gives string"},
		{workflowWith("in: {text: texts}, out: []"), "it needs File, but texts gives File[]"},
		{
			workflowWith("in: {text: text}, out: [], scatter: text") + allFeatures,
			"it needs File[], but text gives File",
		},
		{workflowWith("in: {text: {default: 3}}, out: []"), "its default cannot be used: it must be File, but it is 3"},
		{
			workflowWith("in: {text: text, limit: s/count}, out: [count]"),
			"form a cycle, in which each needs the next: s, s",
		},
		{workflowWith("in: {text: texts}, out: [], scatter: text"), "scatter: this needs ScatterFeatureRequirement"},
		{workflowWith("in: {text: text}, out: [], scatter: x") + allFeatures, `the step has no input "x"`},
		{
			workflowWith("in: {text: texts}, out: [], scatter: [text, text], when: $(self)") + allFeatures,
			"scatterMethod",
		},
		{workflowWith("in: {text: {valueFrom: $(self)}}, out: []"), "this needs StepInputExpressionRequirement"},
		{workflowWith("in: {text: {source: [text, text], pickValue: first_non_null}}, out: []"), "needs MultipleInput"},
		{
			workflowHeader + noParameters + "steps: {s: {in: [], out: [], run: " +
				"{class: Workflow, inputs: [], outputs: [], steps: []}}}",
			"steps.s.run: this needs SubworkflowFeatureRequirement",
		},
	} {
		_, err := files{"main.cwl": c.text, "count.cwl": countTool}.load(t)
		if assert.ErrorContains(t, err, c.want) {
			assert.NotErrorIs(t, err, ErrUnsupported)
		}
	}
}

func TestEachMistakeIsReportedOnce(t *testing.T) {
	_, err := files{
		"main.cwl":  workflowWith("in: {a: word}, out: []") + "  t: {run: count.cwl, in: {a: word}, out: [], wen: x}",
		"count.cwl": toolWith("Strung") + "stdout: 1",
	}.load(t)
	require.EqualError(t, err, `count.cwl:6: stdout: it must be a string, but it is 1; put it in quotes
count.cwl:5: inputs.a.type: there is no type "Strung"; did you mean "string"?
main.cwl:7: steps.t.wen: there is no such field; did you mean "when"?`)
}

func TestUnknownRequirement(t *testing.T) {
	_, err := files{"main.cwl": emptyTool + "requirements: {DockerRequirment: {}}"}.load(t)
	require.ErrorIs(t, err, ErrUnsupported)
	require.ErrorContains(t, err, `did you mean "DockerRequirement"?`)
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{emptyTool + "hints: {ex:Fast: {a: b}}", "main.cwl:5: hints.ex:Fast: this hint is unknown"},
		{toolWith("{type: int, default: x}"), "main.cwl:5: inputs.a: its default cannot be used"},
		{toolWith("{type: int?, inputBinding: {valueFrom: $(1 + 1)}}"), "JavaScript needs"},
		{toolHeader + "outputs: []\ninputs: [{id: a, type: int}, {id: a, type: int}]", `"a" is already used on line 4`},
		{workflowWith("in: {text: maybe}, out: []"), "it needs File, but maybe gives File?, which may not match"},
		{workflowWith("in: {text: text, limt: word}, out: []"), `count has no such input; did you mean "limit"?`},
		{workflowHeader + "inputs: []\nsteps: []\noutputs: {a: int}", "outputs.a: it has no outputSource"},
	} {
		warnings := files{"main.cwl": c.text, "count.cwl": countTool}.mustLoad(t).Warnings
		if assert.Len(t, warnings, 1, c.text) {
			assert.Contains(t, warnings[0], c.want)
		}
	}
}

func TestLinkedRecordsAreComparedByField(t *testing.T) {
	record := func(size string) string {
		return "{type: {name: Node, type: record, fields: {next: Node?, size: " + size + "}}}"
	}
	fs := files{
		"main.cwl": workflowHeader + "outputs: []\ninputs: {a: " + record("int") + "}\n" +
			"steps: {s: {run: tool.cwl, in: {a: a}, out: []}}",
		"tool.cwl": toolWith(record("double")),
	}
	assert.Empty(t, fs.mustLoad(t).Warnings)
	fs["tool.cwl"] = toolWith(record("File"))
	_, err := fs.load(t)
	require.ErrorContains(t, err, "it needs Node, but a gives Node, whose field size is int and not File")
}
