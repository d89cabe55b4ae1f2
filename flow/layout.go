package flow

import (
	"fmt"
	"maps"
	"path"
)

// A layout is how an app's inputs are more than links to stored files. Its keys are names in the app's folder, and its
// maps are nil while they are empty.
type layout struct {
	literals map[string]string // their texts
	folders  map[string]bool   // those of FolderOf
	writable map[string]bool   // the stored files that are copied
}

func (l *layout) clone() layout {
	return layout{maps.Clone(l.literals), maps.Clone(l.folders), maps.Clone(l.writable)}
}

// add takes an input apart. It adds the stored files that the input is made of to files, and the rest to l.
func (l *layout) add(files Files, name string, f *File, writable bool) error {
	d := f.derived
	switch {
	case d == nil || d.kind == listedPart:
		if files[name] = f; writable {
			put(&l.writable, name, true)
		}
	case d.kind == literalFile:
		put(&l.literals, name, d.text)
	case d.kind == writableCopy:
		return l.add(files, name, d.original, true)
	case d.kind == assembledFolder:
		put(&l.folders, name, true)
		for _, key := range sortedKeys(d.members) {
			if err := l.add(files, path.Join(name, key), d.members[key], writable); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("%s: %w", name, d.err)
	}
	return nil
}

// put adds to a map that may be nil.
func put[V any](m *map[string]V, key string, v V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = v
}

// layOutInputs leaves only stored files in a.In, and moves the rest to a.layout.
func (a *startedApp) layOutInputs() error {
	files := make(Files, len(a.In))
	for _, name := range sortedKeys(a.In) {
		if err := a.layout.add(files, name, a.In[name], false); err != nil {
			return err
		}
	}
	a.In = files
	return a.checkWrittenNames(files, a.layout)
}

// checkWrittenNames returns an error if the app's Dir or an output stream would replace an input, or lead through the
// link to one into the user's folder or the store.
func (app *App) checkWrittenNames(files Files, l layout) error {
	for i, name := range []string{app.Dir, app.Streams.Out, app.Streams.Err} {
		isDir := i == 0
		for at := name; at != "" && at != "."; at = path.Dir(at) {
			_, isLiteral := l.literals[at]
			isOwnFolder := l.folders[at] || l.writable[at] && files[at].folder
			isInput := isLiteral || files[at] != nil || l.folders[at]
			if isInput && (!isOwnFolder || at == name && !isDir) {
				return fmt.Errorf("%q is its Dir or the file of an output stream, but the input %q is in the way",
					name, at)
			}
		}
	}
	return nil
}
