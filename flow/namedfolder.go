package flow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/sched"
)

// Replacing a named folder removes all that is in it, so the journal lists the entries that apps have put there,
// and a folder with any other entry is never replaced.
//
// The list always covers what an app has left at the path, even after a crash. Before the folder is replaced, the
// list is extended with the new entries. The old ones are dropped from it only together with the app's success.

// entryID returns the journal's name for an entry of a folder. It is a hash, because a name need not be UTF-8.
func entryID(name string, entry fs.DirEntry) string {
	return executor.Key(name, entry.Type().String())[:16]
}

// walkEntries calls visit with the name and the ID of everything in a folder. It follows no link, because
// removing the folder would not.
func walkEntries(folder string, visit func(name, id string) error) error {
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == folder {
			return err
		}
		name := filepath.ToSlash(path[len(folder)+1:])
		return visit(name, entryID(name, entry))
	})
}

// knownEntries returns the sorted IDs of the entries that apps have put in the folder at path. It returns an error
// if the folder holds anything else.
func (s *store) knownEntries(path string) ([]string, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		// Replacing a link would move the output off the disk that the user chose for it.
		return nil, fmt.Errorf("%s is a symbolic link or a file, so the app's folder cannot replace it: name a real folder, or remove it", path)
	}
	known, err := getByPath[[]string](s.opened, folderKey, path)
	if err != nil {
		return nil, endsRun(err)
	} else if known == nil {
		known = new([]string)
	}
	return *known, walkEntries(path, func(name, id string) error {
		if _, found := slices.BinarySearch(*known, id); !found {
			return fmt.Errorf("the folder %s holds %q, which the journal does not know an app to have made, so the folder is not replaced: "+
				"move what you want to keep out of it, and remove the rest", path, name)
		}
		return nil
	})
}

// namedFolders returns the names, in the app's folder, of the outputs that NamedFolder made.
func (e *execution) namedFolders() []string {
	return slices.DeleteFunc(slices.Clone(e.job.Trees), func(name string) bool { return !e.isNamed(name) })
}

// checkNamedFolders returns an error if one of the app's named folders could not be replaced. It is called before
// the app runs, so that its work is not wasted.
func (e *execution) checkNamedFolders(ctx context.Context) error {
	s := &e.flow.store
	for _, name := range e.namedFolders() {
		if err := s.withDisk(ctx, func() error { _, err := s.knownEntries(e.namedPaths[name]); return err }); err != nil {
			return err
		}
	}
	return nil
}

// claimNamedFolders prepares to replace the app's named folders with those that it has filled in workDir. It
// extends their lists in the journal, and adds their final lists to changes.
func (e *execution) claimNamedFolders(ctx context.Context, workDir string, changes map[string]any) (err error) {
	s, extended := &e.flow.store, map[string]any{}
	for _, name := range e.namedFolders() {
		path := e.namedPaths[name]
		if err := s.withDisk(ctx, func() error {
			made := []string{}
			err := walkEntries(filepath.Join(workDir, name), func(_, id string) error { made = append(made, id); return nil })
			if err != nil {
				return err
			}
			slices.Sort(made)
			old, err := s.knownEntries(path)
			changes[folderKey+path], extended[folderKey+path] = made, slices.Compact(slices.Sorted(slices.Values(slices.Concat(old, made))))
			return err
		}); err != nil {
			return err
		}
	}
	if len(extended) > 0 {
		sched.Blocking(ctx, func() { err = putRecords(s.opened, extended) })
	}
	return endsRun(err)
}
