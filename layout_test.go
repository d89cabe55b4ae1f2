package tarai_test

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tarai/tarai/"

// eachImport calls check on every import of the non-test code under the folders.
func eachImport(t *testing.T, folders []string, check func(dir, path string)) {
	t.Helper()
	for _, folder := range folders {
		require.NoError(t, filepath.WalkDir(folder, func(dir string, d fs.DirEntry, err error) error {
			if err != nil || !d.IsDir() {
				return err
			}
			pkg, _ := build.ImportDir(dir, 0) // a folder with no Go files has no imports
			for _, path := range pkg.Imports {
				check(dir, path)
			}
			return nil
		}))
	}
}

// coreLeaves returns the packages that the core stands on: all that are directly under internal, but the core itself.
func coreLeaves(t *testing.T) []string {
	t.Helper()
	dirs, err := filepath.Glob("internal/*")
	require.NoError(t, err)
	for i := range dirs {
		dirs[i] = filepath.ToSlash(dirs[i])
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		return dir == "internal/core" || dir == "internal/shared" || dir == "internal/testing"
	})
}

func TestCoreImports(t *testing.T) {
	core := append(coreLeaves(t), "internal/core", "abort", "sched", "future", "specmv", "plet", "par")
	eachImport(t, core, func(dir, path string) {
		standard := !strings.Contains(path, ".")
		allowed := path == "go.uber.org/atomic" || path == "github.com/puzpuzpuz/xsync/v4" || strings.HasPrefix(path, "golang.org/x/sync/")
		assert.True(t, standard || allowed || slices.Contains(core, strings.TrimPrefix(path, module)), "%s imports %s", dir, path)
	})
}

func TestLeavesImportOnlyLeaves(t *testing.T) {
	leaves := coreLeaves(t)
	eachImport(t, leaves, func(dir, path string) {
		if own, ok := strings.CutPrefix(path, module); ok {
			assert.Contains(t, leaves, own, "imported by %s", dir)
		}
	})
}

func TestLargeLibrariesHaveOneImporter(t *testing.T) {
	for library, folder := range map[string]string{
		"github.com/nats-io/": "cluster/", "github.com/dop251/goja": "flow/cwl/", "go.yaml.in/yaml/": "flow/cwl/",
	} {
		imports := 0
		eachImport(t, []string{"."}, func(dir, path string) {
			if strings.HasPrefix(path, library) {
				imports++
				assert.True(t, strings.HasPrefix(filepath.ToSlash(dir)+"/", folder), "%s imports %s", dir, path)
			}
		})
		assert.Positive(t, imports, library)
	}
}

func TestExamplesUsePublicPackagesAlone(t *testing.T) {
	eachImport(t, []string{"examples"}, func(dir, path string) {
		assert.False(t, strings.HasPrefix(path, module+"internal/"), "%s imports %s", dir, path)
	})
}
