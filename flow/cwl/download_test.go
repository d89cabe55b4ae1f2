//go:build unix

package cwl_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/cwl"
)

func TestFilesOnTheWebAreDownloadedWhenTheyHaveChanged(t *testing.T) {
	project(t, `
-- main.cwl --
cwlVersion: v1.2
class: CommandLineTool
baseCommand: [sh, -c, 'cat "$0" "$0.fai" | xargs']
inputs: {genome: {type: File, secondaryFiles: [.fai, '.gzi?'], inputBinding: {}}}
stdout: both
outputs: {both: stdout}
-- served/my g.fa --
genome
-- served/my g.fa.fai --
index
`)
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("HOME", cache)
	served, err := filepath.Abs("served")
	require.NoError(t, err)
	var unconditional atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "100")
			return
		case r.URL.Path == "/my g.fa" && r.Header.Get("If-Modified-Since") == "":
			unconditional.Add(1)
		}
		http.FileServer(http.Dir(served)).ServeHTTP(w, r)
	}))
	defer server.Close()
	use := func(name string) { write(t, "job.yml", "genome: {class: File, location: '"+server.URL+"/"+name+"'}") }

	use("my%20g.fa")
	assert.JSONEq(t, `{"both": {"both": "genome index"}}`, mustRun(t))
	write(t, "served/my g.fa.fai", "newer")
	require.NoError(t, os.Chtimes("served/my g.fa.fai", time.Time{}, time.Now().Add(time.Hour)))
	assert.JSONEq(t, `{"both": {"both": "genome newer"}}`, mustRun(t))
	assert.EqualValues(t, 1, unconditional.Load())

	for name, want := range map[string]string{"absent": "does not exist", "cut": "unexpected EOF", "": "does not end in the name"} {
		use(name)
		_, err = run(t, cwl.Options{})
		assert.ErrorContains(t, err, want)
	}
}
