package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
)

// Within a run, a path is either an input or the output of one app. A folder stands for all that is in it, so no
// output may contain another path of the run or lie inside one. Inputs may overlap. The checks are symmetric, so
// whether a flow is refused does not depend on timing. Which of two apps is refused does, so even with KeepGoing
// the error ends the run.

// A folderIndex finds the run's paths that lie inside one another. It is guarded by store.mu.
type folderIndex struct {
	inputs map[string]bool // the input folders, with links resolved
	// For each folder that has inputs or outputs in it at any depth, these hold one of them.
	inputBelow, outputBelow map[string]string
}

func newFolderIndex() folderIndex {
	return folderIndex{inputs: map[string]bool{}, inputBelow: map[string]string{}, outputBelow: map[string]string{}}
}

// ancestors yields the folders that contain path, from the innermost.
func ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := filepath.Dir(path); dir != path && yield(dir); {
			path, dir = dir, filepath.Dir(dir)
		}
	}
}

// noteBelow adds path to index, under each of its ancestors.
func noteBelow(index map[string]string, path string) {
	for dir := range ancestors(path) {
		if index[dir] != "" {
			return // and so has every folder above it
		}
		index[dir] = path
	}
}

// input returns the content that an input had when this run first read it. It returns an error if the input has
// changed since, or if the run also writes it.
func (s *store) input(ctx context.Context, path string, folder bool) (c *content, err error) {
	if path, err = naming.CanonicalPath(path); err != nil {
		return nil, err
	}
	target := linkTarget(path)
	if folder && s.overlapsState(target) {
		return nil, fmt.Errorf("the input folder %s overlaps %s, which the run changes: choose another folder, or another Dir", path, s.dir)
	}
	s.mu.Lock()
	if err := cmp.Or(s.noteInput(path, folder), s.noteInput(target, folder)); err != nil {
		s.mu.Unlock()
		return nil, endsRun(err)
	}
	if target != path {
		s.targets[target] = true
	}
	again := s.inputs[path] != nil
	if !again {
		s.inputs[path] = sync.OnceValues(func() (*content, error) { return s.readInput(path) })
	}
	look := s.inputs[path]
	s.mu.Unlock()
	err = s.withDisk(ctx, func() (err error) {
		// Check the kind of file first, so as not to read a large folder that was taken for a file.
		if err = checkKind(path, folder); err != nil {
			return err
		}
		c, err = look()
		return err
	})
	if err == nil && again {
		err = s.checkUnchanged(ctx, c) // otherwise an app could be skipped on the basis of old content
	}
	return c, err
}

// checkKind returns an error unless path is a folder or a regular file, as folder says.
func checkKind(path string, folder bool) error {
	switch info, err := os.Stat(path); {
	case err != nil:
		return err
	case folder && !info.IsDir():
		return fmt.Errorf("%s is not a folder", path)
	case !folder && info.IsDir():
		return fmt.Errorf("%s is not a regular file: for a folder, use InputFolder or NamedFolder", path)
	case !folder && !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	}
	return nil
}

func (s *store) readInput(path string) (*content, error) {
	c := &content{path: path, folder: localpath.IsFolder(path)}
	file, err := s.read(c)
	if err != nil {
		return nil, err
	}
	c.digest, c.file = file.Digest, file
	return c, nil
}

// read returns the file or folder that is now at c's path.
func (s *store) read(c *content) (*executor.KnownFile, error) {
	if c.folder {
		return executor.NewKnownTree(c.path, s.digest)
	}
	return executor.NewKnownFile(c.path, s.digest)
}

// noteInput records that the run reads path, unless that overlaps an output. The caller must hold s.mu.
func (s *store) noteInput(path string, folder bool) error {
	if where, made := s.outputs[path]; made {
		return errInputAndOutput(path, where)
	} else if output := s.folders.outputBelow[path]; output != "" && folder {
		return errOutputInInput(output, s.outputs[output], path)
	}
	for dir := range ancestors(path) {
		if where, made := s.outputs[dir]; made {
			return errInputInOutput(path, dir, where)
		}
	}
	if noteBelow(s.folders.inputBelow, path); folder {
		s.folders.inputs[path] = true
	}
	return nil
}

// overlapsState reports whether a folder holds the flow's state, or is a part of it.
func (s *store) overlapsState(folder string) bool {
	for dir := range ancestors(s.scratch()) {
		if dir == folder {
			return true
		}
	}
	for dir := range ancestors(filepath.Join(folder, "x")) {
		if filepath.Dir(dir) == s.dir && strings.HasPrefix(filepath.Base(dir), ownPrefix) {
			return true
		}
	}
	return false
}

// linkTarget returns path with all its symbolic links resolved, or path itself if that fails.
func linkTarget(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func errInputAndOutput(path string, where callSite) error {
	return fmt.Errorf("%s is mapped as an input, and is also made at %s: use the one File for both", path, where)
}

func errInputInOutput(input, output string, where callSite) error {
	return fmt.Errorf("the input %s is inside %s, which is made at %s: use the File of the whole folder", input, output, where)
}

func errOutputInInput(output string, where callSite, input string) error {
	return fmt.Errorf("%s, the output of the app at %s, is inside the input folder %s", output, where, input)
}

func errOutputInOutput(inner string, innerAt callSite, outer string, outerAt callSite) error {
	return fmt.Errorf("%s, the output of the app at %s, is inside %s, the output of the app at %s", inner, innerAt, outer, outerAt)
}

// reserve records that the app started at where will write the file or folder at path, which must be canonical.
// It returns an error if that cannot be written, or the run already uses the path.
func (f *flow) reserve(path string, folder bool, where callSite) error {
	s := &f.store
	if err := checkKind(path, folder); errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("the output of the app at %s cannot be made: %w", where, err)
	} else if err != nil && !errors.As(err, new(*os.PathError)) {
		return fmt.Errorf("the output of the app at %s cannot replace what exists: %w", where, err)
	} else if folder && s.overlapsState(path) {
		return fmt.Errorf("%s, the output of the app at %s, overlaps %s, which holds the journal", path, where, s.dir)
	}
	return f.claim(path, where)
}

// claim is the part of reserve that does not look at the disk.
func (f *flow) claim(path string, where callSite) error {
	s := &f.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, taken := s.outputs[path]; taken {
		return f.assignedTwice(path, first, where)
	}
	err := endsRun(s.checkOverlap(path, where))
	s.outputs[path] = where
	noteBelow(s.folders.outputBelow, path)
	return err
}

// checkOverlap returns an error if an output at path would overlap another path of the run. The caller must hold
// s.mu.
func (s *store) checkOverlap(path string, where callSite) error {
	if s.inputs[path] != nil || s.targets[path] {
		return errInputAndOutput(path, where)
	} else if input := s.folders.inputBelow[path]; input != "" {
		return errInputInOutput(input, path, where)
	} else if inner := s.folders.outputBelow[path]; inner != "" {
		return errOutputInOutput(inner, s.outputs[inner], path, where)
	}
	for dir := range ancestors(path) {
		if outerAt, made := s.outputs[dir]; made {
			return errOutputInOutput(path, where, dir, outerAt)
		} else if s.folders.inputs[dir] {
			return errOutputInInput(path, where, dir)
		}
	}
	return nil
}
