//go:build unix

package cwl_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/cwl"
)

// TestCases runs each archive in testdata. It has main.cwl, perhaps job.yml, and either want.json, which is the summary
// of the outputs, or want.error, which is an expression that the error must match. Each case runs twice, so that the
// second answer comes from the journal.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		archive := read(t, path)
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			project(t, archive)
			for range 2 {
				if wantError, err := os.ReadFile("want.error"); err == nil {
					_, err := run(t, cwl.Options{NoContainer: true})
					require.Error(t, err)
					assert.Regexp(t, strings.TrimSpace(string(wantError)), err.Error())
					assert.NoDirExists(t, "out")
				} else {
					assert.JSONEq(t, read(t, "want.json"), mustRun(t))
				}
			}
		})
	}
}
