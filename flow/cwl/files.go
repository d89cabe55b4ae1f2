package cwl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/value"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
)

// files is a run's view of the file system. A path inside a tool's result is answered from the result's listing, and
// any other from the disk. It is safe for concurrent use.
type files struct {
	mu      sync.RWMutex
	results map[string]*result // by path
	// updated maps the path of what a tool has updated in place to the path of the new version. The tool changed a
	// copy, so the user's files and the journal's results stay as they are.
	updated map[string]string
	inputs  map[string]bool // the user's files that the run has seen, and the folders around them
}

func newFiles() *files {
	return &files{results: map[string]*result{}, updated: map[string]string{}, inputs: map[string]bool{}}
}

// noteInput records that the run uses one of the user's files, by any of its paths.
func (f *files) noteInput(path string) {
	if f.isInput(path) {
		return
	}
	canonical, _ := naming.CanonicalPath(path) // either of these is empty after an error
	target, _ := filepath.EvalSymlinks(path)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, path := range []string{path, canonical, target} {
		for ; !f.inputs[path]; path = filepath.Dir(path) {
			f.inputs[path] = true
		}
	}
}

// isInput reports whether replacing what is at a path would replace a file that the run uses.
func (f *files) isInput(path string) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.inputs[path]
}

// A node is a file or a folder that exists.
type node struct {
	path   string // with the links of results resolved
	folder bool
	size   int64
	result *result // nil if it is the user's
	name   string  // in the result
	sha1   string  // of a file in a result
}

func (n node) class() string {
	if n.folder {
		return value.Directory
	}
	return value.File
}

// A missingError names a file that does not exist.
type missingError string

func (e missingError) Error() string        { return string(e) + " does not exist" }
func (e missingError) Is(target error) bool { return target == fs.ErrNotExist }

func (f *files) addResult(r *result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.results[r.Path] = r
}

func (f *files) noteUpdate(old, now string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.updated[old] = now
}

// stat returns what is at a path, which must be absolute and clean.
func (f *files) stat(path string) (node, error) {
	var updates []string // the new versions that the search has entered
	for {
		f.mu.RLock()
		now, below, isUpdated := findAncestor(f.updated, path)
		r, name, inResult := findAncestor(f.results, path)
		f.mu.RUnlock()
		switch {
		case isUpdated && !slices.Contains(updates, now): // a link in the new version may lead back into the old
			updates, path = append(updates, now), filepath.Join(now, below)
		case inResult:
			// A link leads to a plain entry or to an earlier result, and an update to a later one's plain entry.
			n, target, err := r.stat(name)
			if target == "" {
				return n, err
			}
			path = target
		default:
			n, err := statOnDisk(path)
			if err == nil {
				f.noteInput(path)
			}
			return n, err
		}
	}
}

// findAncestor returns the entry of m for path or its nearest ancestor, and path relative to that, with slashes.
func findAncestor[V any](m map[string]V, path string) (v V, below string, found bool) {
	for dir := path; len(m) > 0; {
		if v, found = m[dir]; found && dir == path {
			return v, ".", true
		} else if found {
			return v, filepath.ToSlash(path[len(dir)+1:]), true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			break
		}
		dir = parent
	}
	return v, "", false
}

func statOnDisk(path string) (node, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return node{}, missingError(path)
	case err != nil:
		return node{}, err
	case !info.IsDir() && !info.Mode().IsRegular():
		return node{}, fmt.Errorf("%s is neither a regular file nor a folder", path)
	}
	return node{path: path, folder: info.IsDir(), size: info.Size()}, nil
}

// children returns the names in a folder, in order.
func (n node) children() (names []string, err error) {
	if n.result != nil {
		return n.result.children(n.name), nil
	}
	entries, err := os.ReadDir(n.path)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// isWhole reports whether the engine has all of n as one file or folder. A result's links are only in its listing, so a
// folder with links has to be put together from its parts.
func (n node) isWhole() bool { return n.result == nil || !n.folder || !n.result.hasLinks(n.name) }

// file returns the engine's File for a node that is whole.
func (n node) file() *flow.File {
	switch {
	case n.result != nil:
		return n.result.File(n.name)
	case n.folder:
		return flow.InputFolder(n.path)
	}
	return flow.Input(n.path)
}

// read returns the first bytes of a file, up to limit. If the file is a result that has been deleted, its tool runs
// again.
func (n node) read(ctx context.Context, limit int64) (data []byte, err error) {
	path := n.path
	if n.result != nil {
		if path, err = n.file().Path(ctx); err != nil {
			return nil, err
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit))
}

// deepestFolder bounds the recursion through a folder, which links can make endless.
const deepestFolder = 100

// enter returns the folders that a recursion is in once it has entered n, or an error if that would never end.
func enter(outer []node, n node) ([]node, error) {
	for _, o := range outer {
		if o.path == n.path || o.result == nil && n.result == nil && localpath.SameFile(o.path, n.path) {
			return nil, fmt.Errorf("the folder %s contains itself, through a symbolic link", filepath.Base(n.path))
		}
	}
	if len(outer) >= deepestFolder {
		return nil, fmt.Errorf("%s is nested in more than %d folders", n.path, deepestFolder)
	}
	return append(outer[:len(outer):len(outer)], n), nil
}
