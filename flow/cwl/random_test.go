//go:build unix

package cwl_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

type object = map[string]any

// subtract is a tool that prints a-b, modulo 100.
var subtract = object{
	"class": "CommandLineTool", "baseCommand": []string{"sh", "-c", "echo $((($0 - $1 + 100) % 100))"},
	"arguments": []string{"$(inputs.a)", "$(inputs.b)"}, "inputs": object{"a": "int", "b": "int"}, "stdout": "n",
	"outputs": object{"n": object{"type": "int", "outputBinding": object{
		"glob": "n", "loadContents": true, "outputEval": "$(parseInt(self[0].contents))",
	}}},
}

// A randomWorkflow is built step by step, beside the values that a serial program computes for its steps.
type randomWorkflow struct {
	*rand.Rand
	steps   object
	sources []string
	values  map[string][]int // by source
}

// link returns one source or two, and their merged value.
func (w *randomWorkflow) link() (link object, values []int) {
	var sources []string
	for _, i := range w.Perm(len(w.sources))[:1+w.IntN(2)] {
		sources, values = append(sources, w.sources[i]), append(values, w.values[w.sources[i]]...)
	}
	return object{"source": sources, "linkMerge": "merge_flattened"}, values
}

// addStep adds a conditional scatter, inside a subworkflow that drops the runs that were skipped.
func (w *randomWorkflow) addStep() {
	linkA, as := w.link()
	linkB, bs := w.link()
	method, skipped, results := "flat_crossproduct", w.IntN(4), []int{}
	if len(as) == len(bs) {
		method = "dotproduct"
	} else if len(as)*len(bs) > 12 {
		return
	}
	for i, a := range as {
		for j, b := range bs {
			if (method != "dotproduct" || i == j) && (a+b)%3 != skipped {
				results = append(results, (a-b+100)%100)
			}
		}
	}
	name := fmt.Sprint("step", len(w.steps))
	w.steps[name] = object{"in": object{"a": linkA, "b": linkB}, "out": []string{"n"}, "run": object{
		"class": "Workflow", "inputs": object{"a": "int[]", "b": "int[]"},
		"outputs": object{"n": object{"type": "int[]", "outputSource": "each/n", "pickValue": "all_non_null"}},
		"steps": object{"each": object{
			"run": subtract, "in": object{"a": "a", "b": "b"}, "out": []string{"n"}, "scatter": []string{"a", "b"},
			"scatterMethod": method, "when": fmt.Sprintf("$((inputs.a + inputs.b) %% 3 != %d)", skipped),
		}},
	}}
	w.sources, w.values[name+"/n"] = append(w.sources, name+"/n"), results
}

func TestRandomWorkflowsGiveTheSerialAnswer(t *testing.T) {
	toJSON := func(v any) string {
		text, err := json.Marshal(v)
		require.NoError(t, err)
		return string(text)
	}
	results := 0
	for seed := range uint64(10) {
		w := randomWorkflow{Rand: rand.New(rand.NewPCG(seed, 0)), steps: object{}, sources: []string{"x", "y"}}
		w.values = map[string][]int{"x": w.Perm(100)[:2], "y": slices.Repeat([]int{w.IntN(100)}, w.IntN(3))}
		project(t, "-- job.yml --\n"+toJSON(w.values))
		for range 8 {
			w.addStep()
		}
		outputs, want := object{}, object{}
		for i, source := range w.sources[2:] {
			name := fmt.Sprint("out", i)
			outputs[name], want[name] = object{"type": "int[]", "outputSource": source}, w.values[source]
			results += len(w.values[source])
		}
		write(t, "main.cwl", toJSON(object{
			"cwlVersion": "v1.2", "class": "Workflow", "inputs": object{"x": "int[]", "y": "int[]"},
			"outputs": outputs, "steps": w.steps, "requirements": object{
				"InlineJavascriptRequirement": object{}, "MultipleInputFeatureRequirement": object{},
				"ScatterFeatureRequirement": object{}, "SubworkflowFeatureRequirement": object{},
			},
		}))
		for range 2 {
			assert.JSONEq(t, toJSON(want), mustRun(t, flow.Jobs(1+w.IntN(4))), "seed %d", seed)
		}
	}
	assert.Greater(t, results, 50)
}
