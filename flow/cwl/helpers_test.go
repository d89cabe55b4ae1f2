//go:build unix

package cwl_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// project moves to a new folder, and writes the files of a txtar archive there. The folder's name has characters that
// are special to shells and in URLs.
func project(t testing.TB, archive string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my project #1")
	require.NoError(t, os.Mkdir(dir, 0o777))
	t.Chdir(dir)
	for _, file := range txtar.Parse([]byte(archive)).Files {
		write(t, file.Name, string(file.Data))
	}
}

func write(t require.TestingT, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

func read(t require.TestingT, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// run runs main.cwl, with job.yml if there is one, and puts the outputs in the folder out.
func run(t testing.TB, options cwl.Options, settings ...flow.Option) (map[string]any, error) {
	t.Helper()
	jobFile := "job.yml"
	if _, err := os.Stat(jobFile); err != nil {
		jobFile = ""
	}
	job, err := cwl.Load(t.Context(), "main.cwl", jobFile)
	if err != nil {
		return nil, err
	}
	if options.OutDir == "" {
		options.OutDir = "out"
	}
	return job.Run(t.Context(), options, append([]flow.Option{flow.Output(nil, nil)}, settings...)...)
}

// mustRun returns the summary of the outputs of a run that must succeed.
func mustRun(t testing.TB, settings ...flow.Option) string {
	t.Helper()
	outputs, err := run(t, cwl.Options{}, settings...)
	require.NoError(t, err)
	return summary(t, outputs)
}

// summary returns an output object as JSON in which a File is {name: content} and a Directory is {name/: listing}, each
// with its format and its secondary files. The contents are read from the disk.
func summary(t require.TestingT, outputs map[string]any) string {
	var summarise func(file value.Object) (value.Object, error)
	summarise = func(file value.Object) (_ value.Object, err error) {
		path := value.String(file, "path")
		short := value.Object{}
		if name := filepath.Base(path); value.IsDirectory(file) {
			require.DirExists(t, path)
			short[name+"/"], err = value.MapFiles(file["listing"], summarise)
		} else {
			text := read(t, path)
			require.EqualValues(t, len(text), file["size"])
			short[name] = strings.TrimSuffix(text, "\n")
		}
		if file["format"] != nil {
			short["format"] = file["format"]
		}
		if len(value.List(file["secondaryFiles"])) > 0 {
			short["with"], err = value.MapFiles(file["secondaryFiles"], summarise)
		}
		return short, err
	}
	short, err := value.MapFiles(outputs, summarise)
	require.NoError(t, err)
	text, err := json.Marshal(short)
	require.NoError(t, err)
	return string(text)
}
