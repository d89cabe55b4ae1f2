package cwl

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/executor"
)

// Python writes __pycache__ beside the modules that it imports. Without a container, that would go through the link to
// an input folder and change the original, which fails the run. So the tool gets a copy of a folder with Python code.
//
// Setting PYTHONDONTWRITEBYTECODE would break the standard, which lists a tool's variables. Leaving __pycache__ out of
// a folder's digest would hide files that a tool can read.

// A folder that exceeds one of these limits is not copied, because each run of a tool would pay for the copy.
const mostCopiedEntries, mostCopiedBytes = 1000, 8 << 20

// copyPythonFolders marks the tool's input folders that are to be copied because they have Python code.
func (t *toolRun) copyPythonFolders() {
	if t.container != nil {
		return // the inputs are read-only there, and Python does without its cache
	}
	t.folder.eachSource("", func(_ string, part *layout) {
		if n := *part.source; n.folder && part.children == nil && !part.writable {
			stored, _ := t.pythonFolders.LoadOrStore(n.path, sync.OnceValue(n.isSmallPythonFolder))
			once, _ := stored.(func() bool)
			part.copied = once()
		}
	})
}

// isSmallPythonFolder reports whether a folder has a Python module at any depth, and is within the limits for a copy.
func (n node) isSmallPythonFolder() bool {
	if n.result != nil {
		entries, size := n.result.below(n.name), int64(0)
		for _, e := range entries {
			size += e.Size
		}
		return len(entries) <= mostCopiedEntries && size <= mostCopiedBytes &&
			slices.ContainsFunc(entries, func(e flow.Entry) bool { return isPythonModule(e.Name) })
	}
	entries, hasModule := 0, false
	// The engine reports a folder that cannot be read.
	_ = fs.WalkDir(os.DirFS(n.path), ".", func(name string, _ fs.DirEntry, err error) error {
		if name != "." {
			entries, hasModule = entries+1, hasModule || isPythonModule(name)
		}
		if entries > mostCopiedEntries {
			return fs.SkipAll
		}
		return err
	})
	if !hasModule || entries > mostCopiedEntries {
		return false
	}
	stamp, err := executor.TreeStamp(n.path) // its size includes what links lead to, as a copy would
	return err == nil && stamp.Size <= mostCopiedBytes
}

func isPythonModule(name string) bool { return path.Ext(name) == ".py" }
