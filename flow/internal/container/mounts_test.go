//go:build unix

package container

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func numbered(format string, n int) (paths []string) {
	for i := range n {
		paths = append(paths, fmt.Sprintf(format, i))
	}
	return paths
}

func TestManyInputsShareAMountButHideNothingOfTheImage(t *testing.T) {
	assert.Equal(t, []string{"/d/a", "/d/a b", "/d/c"},
		fewerPaths([]string{"/d/c", "/d/a/x", "/d/a b", "/d/a", "/d/c"}, nil))
	many := slices.Concat(numbered("/home/u/reads/%d.fq", 5000), numbered("/home/u/p/files/%d/out", 5000),
		[]string{"/ref/g/a.fa"})
	assert.Equal(t, []string{"/home/u/p/files", "/home/u/reads", "/ref/g/a.fa"}, fewerPaths(many, nil))
	assert.Equal(t, []string{"/data"}, fewerPaths(numbered("/data/%d", 100), nil))
	assert.Len(t, fewerPaths(numbered("/data/%d", 100), []string{"/data/out"}), 100)
	for _, format := range []string{"/%d", "/tmp/%d", "/usr/lib/%d", "/opt/conda/%d"} {
		assert.Len(t, fewerPaths(numbered(format, 100), nil), 100, format)
	}
}

func resolvedTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

func TestEachLinkOnTheWayToAFileIsFollowed(t *testing.T) {
	dir := resolvedTempDir(t)
	require.NoError(t, os.Mkdir(dir+"/real", 0o700))
	for link, text := range map[string]string{"first": "alias/second", "alias": dir + "/real", "real/second": "../file"} {
		require.NoError(t, os.Symlink(text, dir+"/"+link))
	}
	assert.Equal(t, []string{dir + "/alias/second", dir + "/real/second", dir + "/file"}, pathsOnTheWay(dir+"/first"))
}

func TestMountsOfNamesInTheFolder(t *testing.T) {
	dir, input := resolvedTempDir(t), resolvedTempDir(t)
	require.NoError(t, os.MkdirAll(dir+"/out/sub", 0o700))
	require.NoError(t, os.Symlink(input, dir+"/in"))
	c := &Command{
		Spec:   &Spec{Mounts: map[string]string{"out": "/output", "in": "/output/ref"}},
		Folder: "/plain", ResolvedFolder: dir, Subdir: "out/sub",
	}
	mounts, err := c.mounts()
	require.NoError(t, err)
	assert.Equal(t, []mount{
		{dir + "/out", "/output", false}, {input, "/output/ref", true}, {dir, "/plain", false},
	}, mounts)
	assert.Equal(t, "/output/sub", c.workDir())

	require.NoError(t, os.Symlink("/output/sub/x", dir+"/out/link"))
	require.NoError(t, c.RepairLinks())
	text, err := os.Readlink(dir + "/out/link")
	require.NoError(t, err)
	assert.Equal(t, "/plain/out/sub/x", text)

	c.Inputs = []string{"/output/data"}
	_, err = c.mounts()
	require.ErrorContains(t, err, "the container needs /output/data")
}

func TestAPathStaysOneFieldOfItsMount(t *testing.T) {
	assert.Equal(t, `--mount=type=bind,"source=/a,readonly=false","destination=/b:""c""",readonly`,
		mount{"/a,readonly=false", `/b:"c"`, true}.option())
}
