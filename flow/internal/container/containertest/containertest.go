// Package containertest gives tests stand-ins for the container runtimes.
//
// A command that a stand-in runs has no mounts, and finds the ID of its image in $IMAGE.
package containertest

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/internal/container"
)

//go:embed runtime.sh
var script string

// Runtimes is a set of stand-ins.
type Runtimes struct {
	t   testing.TB
	dir string
}

// Install puts stand-ins for all the runtimes first on PATH. Only those that are named work.
func Install(t testing.TB, working ...string) Runtimes {
	r := Runtimes{t, t.TempDir()}
	for _, name := range []string{"docker", "podman", "apptainer", "singularity"} {
		r.write(name, script)
		r.write(name+".broken", "")
	}
	for _, name := range working {
		require.NoError(t, os.Remove(filepath.Join(r.dir, name+".broken")))
	}
	r.write("local/.keep", "")
	t.Setenv("PATH", r.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv(container.RuntimeVariable, "")
	t.Setenv(container.ImagesVariable, filepath.Join(r.dir, "local"))
	return r
}

func (r Runtimes) write(name, text string) {
	path := filepath.Join(r.dir, name)
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(r.t, os.WriteFile(path, []byte(text), 0o700))
}

// Publish puts an image in the registry.
func (r Runtimes) Publish(name, id string) { r.write("remote/"+name, id) }

// Store puts an image on the machine, for every runtime.
func (r Runtimes) Store(name, id string) {
	r.write("local/"+name, id)
	r.write("local/"+name+".sif", id)
}

// RefuseToRun makes every container fail to start.
func (r Runtimes) RefuseToRun() { r.write("cannot-run", "") }

// Calls returns the command lines that the stand-ins have been given since it was last called.
func (r Runtimes) Calls() string {
	calls, _ := os.ReadFile(filepath.Join(r.dir, "calls")) // there may have been none
	r.write("calls", "")
	return strings.ReplaceAll(string(calls), r.dir, "")
}
