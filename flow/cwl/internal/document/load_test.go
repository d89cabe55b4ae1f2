package document

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const smallTool = toolHeader + `baseCommand: [wc, -l]
inputs:
  text: {type: File, inputBinding: {position: 1}}
  name: {type: string, default: count.txt}
outputs:
  count: stdout
stdout: $(inputs.name)
`

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) { return nil, errors.New("offline") }

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		smallTool, packed, toolWith("\n    type: " + samplesType),
		workflowWith("in: {text: {source: [texts], pickValue: all_non_null}}, out: [], scatter: text") + allFeatures,
		emptyTool + "x:a: &a {class: EnvVarRequirement, envDef: {A: b}}\nhints: [{<<: *a}, {$mixin: count.cwl}]",
		emptyTool + "requirements: {InitialWorkDirRequirement: {listing: [{entry: {$include: count.cwl}}]}}",
	} {
		f.Add(seed)
	}
	defer func(transport http.RoundTripper) { http.DefaultTransport = transport }(http.DefaultTransport)
	http.DefaultTransport = offline{}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `%\`) || strings.Contains(text, "..") || strings.Contains(text, "/dev") {
			t.Skip("a link might lead to a device, or out of the folder")
		}
		doc, err := files{"main.cwl": text, "count.cwl": countTool}.load(t)
		if err != nil {
			return
		}
		for _, in := range doc.Process.Inputs {
			require.NotEmpty(t, in.Type.String())
			require.Equal(t, in.Type.accepts(in.Default), in.Type.Check(in.Default) == nil)
		}
		for _, step := range doc.Process.Steps {
			require.NotNil(t, step.Run)
		}
	})
}

func BenchmarkLoadSmallTool(b *testing.B) {
	files{"main.cwl": smallTool}.enter(b)
	for b.Loop() {
		_, err := Load(b.Context(), "main.cwl", "")
		require.NoError(b, err)
	}
}

func BenchmarkLoadJob(b *testing.B) {
	files{"main.cwl": toolWith("File[]")}.enter(b)
	const item = `{"class": "File", "path": "a.txt"}`
	for _, n := range []int{10_000, 100_000} {
		for _, c := range []struct{ format, text string }{
			{"JSON", `{"a": [` + strings.Repeat(item+",", n-1) + item + "]}"},
			{"YAML", "a:\n" + strings.Repeat("- "+item+"\n", n)},
		} {
			b.Run(fmt.Sprint(c.format, "/", n), func(b *testing.B) {
				require.NoError(b, os.WriteFile("job", []byte(c.text), 0o600))
				for b.Loop() {
					_, err := Load(b.Context(), "main.cwl", "job")
					require.NoError(b, err)
				}
			})
		}
	}
}
