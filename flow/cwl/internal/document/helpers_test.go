package document

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// files maps names to texts. The process is in main.cwl, and the job file, if there is one, is job.yml.
type files map[string]string

const (
	toolHeader     = "cwlVersion: v1.2\nclass: CommandLineTool\n"
	workflowHeader = "cwlVersion: v1.2\nclass: Workflow\n"
	noParameters   = "inputs: []\noutputs: []\n"
	emptyTool      = toolHeader + noParameters
	countTool      = toolHeader + "inputs: {text: File, limit: int?}\noutputs: {count: int}\n"
)

// enter writes the files to a new folder, and makes that the current one.
func (fs files) enter(t testing.TB) {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(folder)
	for name, text := range fs {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func (fs files) load(t testing.TB) (*Document, error) {
	t.Helper()
	fs.enter(t)
	if _, ok := fs["job.yml"]; ok {
		return Load(t.Context(), "main.cwl", "job.yml")
	}
	return Load(t.Context(), "main.cwl", "")
}

func (fs files) mustLoad(t testing.TB) *Document {
	t.Helper()
	doc, err := fs.load(t)
	require.NoError(t, err)
	return doc
}

// local returns the location of a path that is relative to the current folder.
func local(t testing.TB, path string) string {
	t.Helper()
	absolute, err := filepath.Abs(path)
	require.NoError(t, err)
	return address{path: absolute}.location()
}

// signature returns the names and types of parameters, as in "a:int b:File?".
func signature(parameters []*Parameter) string {
	var words []string
	for _, p := range parameters {
		words = append(words, p.Name+":"+p.Type.String())
	}
	return strings.Join(words, " ")
}
