package cwl

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A workDir is the InitialWorkDirRequirement of a tool, while it is laid out.
type workDir struct {
	*toolRun
	// paths says where the tool finds each file that has been placed, by its earlier path and by its location. Two inputs
	// that are the same file have one location, but different paths.
	paths map[string]string
}

// stageWorkDir fills the output folder as the tool asks, and gives the inputs that it puts there their new paths.
func (t *toolRun) stageWorkDir() error {
	if len(t.requirements.WorkDir) == 0 {
		return nil
	}
	w := workDir{t, map[string]string{}}
	for _, entry := range t.requirements.WorkDir {
		if err := w.addEntry(entry); err != nil {
			return err
		}
	}
	inputs, _ := value.MapAllFiles(t.inputs, func(file value.Object) (value.Object, error) { // nothing here fails
		if at := cmp.Or(w.paths[value.String(file, "path")], w.paths[value.String(file, "location")]); at != "" {
			return w.moved(file, at), nil
		}
		return file, nil
	})
	t.inputs, _ = inputs.(value.Object)
	return nil
}

// moved returns an input with a new path. Its secondary files keep theirs, unless they have been placed too.
func (w workDir) moved(file value.Object, at string) value.Object {
	secondaryFiles, had := file["secondaryFiles"]
	if file = setPath(file, at); had {
		file["secondaryFiles"] = secondaryFiles
	}
	return file
}

func (w workDir) addEntry(entry document.WorkDirEntry) error {
	v, err := w.eval(entry.Entry, nil)
	if err != nil {
		return err
	}
	if entry.IsDirent && v != nil {
		name, err := w.eval(entry.Name, nil)
		if err != nil {
			return err
		}
		v = value.Object{"entry": v, "entryname": name, "writable": entry.Writable}
	}
	if err := w.addItem(v); err != nil {
		return entry.Entry.At.Errorf("%w", err)
	}
	return nil
}

// addItem adds a File, a Directory, a Dirent, a list of those, or null.
func (w workDir) addItem(v any) error {
	if file, ok := value.AsFile(v); ok {
		return w.addFile(file, "", false)
	} else if dirent, ok := v.(value.Object); ok {
		return w.addDirent(dirent)
	} else if _, ok := v.([]any); !ok && v != nil {
		return fmt.Errorf("it must give Files, Directories or Dirents, but it gives %s", brief(v))
	}
	for _, item := range value.List(v) {
		if err := w.addItem(item); err != nil {
			return err
		}
	}
	return nil
}

func (w workDir) addDirent(dirent value.Object) error {
	entry, hasEntry := dirent["entry"]
	name, named := dirent["entryname"].(string)
	writable, _ := dirent["writable"].(bool)
	switch file, isFile := value.AsFile(entry); {
	case !hasEntry:
		return fmt.Errorf("%s is not a File, a Directory or a Dirent", brief(dirent))
	case !named && dirent["entryname"] != nil:
		return fmt.Errorf("an entryname must be a string, and %s is not", brief(dirent["entryname"]))
	case entry == nil:
		return nil
	case isFile:
		return w.addFile(file, name, writable)
	case isFileList(entry) && !named:
		for _, item := range value.List(entry) {
			if err := w.addDirent(value.Object{"entry": item, "writable": writable}); err != nil {
				return err
			}
		}
		return nil
	case isFileList(entry) && len(value.List(entry)) > 0:
		return errors.New("a list of files cannot have an entryname")
	case name == "":
		return errors.New("an entry that is the content of a file needs an entryname")
	}
	return w.addFile(value.Object{"class": value.File, "contents": expression.Text(entry)}, name, writable)
}

func isFileList(v any) bool {
	items, ok := v.([]any)
	for i := 0; ok && i < len(items); i++ {
		_, ok = value.AsFile(items[i])
	}
	return ok
}

// addFile adds a File or a Directory at a path, or under its basename if that is empty.
func (w workDir) addFile(file value.Object, at string, writable bool) error {
	var oldPaths []string
	described, err := value.MapAllFiles(file, func(part value.Object) (value.Object, error) {
		oldPaths = append(oldPaths, value.String(part, "path"))
		return w.describeStaged(part)
	})
	if err != nil {
		return err
	}
	if file, _ = value.AsFile(described); at == "" {
		at = value.String(file, "basename")
	}
	name, err := w.nameFor(at, file)
	if err != nil {
		return err
	}
	w.notePaths(setPath(file, w.pathTo(name)), oldPaths)
	if name == outFolder {
		l, err := w.layOut(w.ctx, file, writable)
		if err != nil {
			return err
		}
		return w.merge(w.folder.children[outFolder], l)
	}
	return w.place(w.ctx, w.folder, name, file, writable)
}

// describeStaged describes a file that an expression has returned. One without a location may be named by a path
// among the tool's inputs.
func (w workDir) describeStaged(file value.Object) (value.Object, error) {
	if name, ok := w.nameOf(value.String(file, "path")); ok && file["location"] == nil && file["path"] != nil {
		if original, ok := w.linkedInputs().pathOf(name); ok {
			file["location"] = locationOf(original)
		}
	}
	return w.describe(w.ctx)(file)
}

// nameFor returns the name in the app's folder for an entry at a path. Only a required container lets that path be
// outside the output folder.
func (w workDir) nameFor(at string, file value.Object) (string, error) {
	if name, ok := w.outputName(at); ok && (name != "." || value.IsDirectory(file)) {
		return path.Join(outFolder, name), nil
	} else if !path.IsAbs(at) || ok {
		return "", fmt.Errorf("the entryname %q is not a name inside the output folder", at)
	} else if w.container == nil || !w.requirements.Docker.Required {
		return "", fmt.Errorf("the entryname %q is absolute, which needs a DockerRequirement under requirements", at)
	}
	at = path.Clean(at)
	folder := "mount" + strconv.Itoa(len(w.container.Mounts))
	w.mount(path.Join(folder, path.Base(at)), at)
	for _, item := range value.List(file["secondaryFiles"]) {
		secondary, _ := value.AsFile(item)
		name := value.String(secondary, "basename")
		w.mount(path.Join(folder, name), path.Join(path.Dir(at), name))
	}
	return path.Join(folder, path.Base(at)), nil
}

// notePaths records the paths of a file that has been placed, and of its parts, whose earlier paths are given in order.
// Of several places, the first counts.
func (w workDir) notePaths(file value.Object, oldPaths []string) {
	_, _ = value.MapAllFiles(file, func(part value.Object) (value.Object, error) { // nothing here fails
		at := value.String(part, "path")
		for _, key := range []string{oldPaths[0], at, value.String(part, "location")} {
			if key != "" && w.paths[key] == "" {
				w.paths[key] = at
			}
		}
		oldPaths = oldPaths[1:]
		return part, nil
	})
}
