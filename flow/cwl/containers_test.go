//go:build unix

package cwl_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/cwl"
	"github.com/tarai/tarai/flow/internal/container/containertest"
)

// imageProject makes a workflow whose first step has no container, and whose second says twice which image it is in.
// section is "hints" or "requirements".
func imageProject(t *testing.T, section, fields string) {
	project(t, "")
	top, err := os.Getwd()
	require.NoError(t, err)
	write(t, "main.cwl", fmt.Sprintf(`cwlVersion: v1.2
class: Workflow
requirements: {ScatterFeatureRequirement: {}}
inputs: []
outputs: {images: {type: "File[]", outputSource: second/image}}
steps:
  first:
    in: []
    out: [done]
    run: {class: CommandLineTool, baseCommand: [touch, %q], inputs: [], outputs: {done: stdout}}
  second:
    in: {after: first/done, n: {default: [1, 2]}}
    scatter: n
    out: [image]
    run:
      class: CommandLineTool
      %s: {DockerRequirement: {%s}}
      baseCommand: [sh, -c, "echo in-$IMAGE"]
      inputs: {after: File, n: {type: int, inputBinding: {}}}
      outputs: {image: stdout}
`, top+"/began", section, fields))
}

// runWithWarnings returns the summary of a run's outputs, and its warnings.
func runWithWarnings(t *testing.T, options cwl.Options) (outputs string, warnings []string) {
	var mu sync.Mutex
	options.Warn = func(message string) {
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, message)
	}
	made, err := run(t, options)
	require.NoError(t, err)
	return summary(t, made), warnings
}

func TestEachFieldOfDockerRequirementGivesAnImage(t *testing.T) {
	for fields, call := range map[string]string{
		"dockerPull: tool":                       "pull",
		"dockerPull: tool, dockerImageId: other": "pull",
		"dockerImageId: stored":                  "image inspect",
		"dockerFile: FROM tool":                  "build",
		"dockerLoad: main.cwl":                   "load",
		"dockerImport: main.cwl":                 "import",
	} {
		t.Run(fields, func(t *testing.T) {
			runtimes := containertest.Install(t, "podman")
			runtimes.Publish("tool", "1")
			runtimes.Store("stored", "2")
			imageProject(t, "requirements", fields)
			assert.Regexp(t, `"in-\d+".*"in-\d+"`, mustRun(t))
			assert.Equal(t, 1, strings.Count(runtimes.Calls(), "podman "+call))
		})
	}
}

func TestARequiredContainerIsNeverLeftOut(t *testing.T) {
	containertest.Install(t)
	imageProject(t, "requirements", "dockerPull: tool")
	for _, options := range []cwl.Options{{}, {NoContainer: true}} {
		_, err := run(t, options)
		require.ErrorIs(t, err, cwl.ErrUnsupported)
		require.ErrorContains(t, err, "main.cwl:17")
		assert.NoFileExists(t, "began")
	}
	containertest.Install(t, "docker")
	_, err := run(t, cwl.Options{})
	require.ErrorIs(t, err, cwl.ErrUnsupported)
	require.ErrorContains(t, err, "manifest unknown")
}

func TestAMistakeInARequiredContainerIsFoundFirst(t *testing.T) {
	for fields, want := range map[string]string{
		"dockerPull: --privileged":                  "is not the name of an image",
		"dockerPull: a, dockerOutputDirectory: out": "must be an absolute path",
		"dockerOutputDirectory: /out":               "has no image",
	} {
		containertest.Install(t, "docker")
		imageProject(t, "requirements", fields)
		_, err := run(t, cwl.Options{})
		require.ErrorContains(t, err, want)
		assert.NoFileExists(t, "began")
	}
}

func TestAHintThatCannotBeFollowedGivesOneWarning(t *testing.T) {
	for _, working := range [][]string{nil, {"apptainer"}} {
		runtimes := containertest.Install(t, working...)
		imageProject(t, "hints", "dockerPull: absent, dockerOutputDirectory: /output")
		outputs, warnings := runWithWarnings(t, cwl.Options{})
		assert.Contains(t, outputs, `"in-"`)
		assert.Len(t, warnings, 1)

		runtimes.Calls()
		_, warnings = runWithWarnings(t, cwl.Options{NoContainer: true})
		assert.Empty(t, warnings)
		assert.Empty(t, runtimes.Calls())
	}
}
