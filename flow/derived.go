package flow

import (
	"context"
	"fmt"
	"maps"
	"path"
)

// A derivation says how a File follows from a text or from other files. Such a File is never an output.
type derivation struct {
	kind     derivationKind
	text     string   // of a literalFile
	members  Files    // of an assembledFolder
	original *File    // of a writableCopy
	part     *content // of a listedPart
	err      error    // of an invalidFile
}

type derivationKind int

const (
	literalFile derivationKind = iota
	assembledFolder
	writableCopy
	listedPart
	invalidFile
)

func derive(name string, folder bool, d derivation) *File {
	return &File{folder: folder, derived: &d, content: Var[*content]{name: name}}
}

// invalid returns a File whose every use gives an error.
func invalid(name string, err error) *File {
	return derive(name, false, derivation{kind: invalidFile, err: err})
}

// Literal returns an input that holds the given text. It is written afresh in the folder of each app that uses it, with
// [Folder] and [Cores] replaced, so it has no Path.
func Literal(text string) *File {
	return derive("a literal", false, derivation{kind: literalFile, text: text})
}

// FolderOf returns an input that is a folder with the given files and folders in it, under names that may have several
// elements. There may be none. It is put together in the folder of each app that uses it, so it has no Path. The app
// may add files of its own to it.
func FolderOf(members Files) *File {
	const name = "an assembled folder"
	for _, key := range sortedKeys(members) {
		if !isPlain(key) || members[key] == nil || members[key].hasEmptyPath() {
			return invalid(name, fmt.Errorf("%q is not a plain name inside a folder, or has no file", key))
		}
		for parent := path.Dir(key); parent != "."; parent = path.Dir(parent) {
			if members[parent] != nil {
				return invalid(name, fmt.Errorf("%q is inside %q", key, parent))
			}
		}
	}
	return derive(name, true, derivation{kind: assembledFolder, members: maps.Clone(members)})
}

// Writable returns an input with the content of f, of which each app gets its own copy to change. The changes are lost,
// unless the copy is inside one of the app's output folders.
func (f *File) Writable() *File {
	if f.derived != nil && f.derived.kind == literalFile {
		return f
	}
	return derive(f.String(), f.folder, derivation{kind: writableCopy, original: f})
}

// get implements [File.get] for f, whose derivation is d.
func (d *derivation) get(ctx context.Context, f *File, where callSite) (*content, error) {
	switch d.kind {
	case listedPart:
		return d.part, nil
	case writableCopy:
		return d.original.get(ctx, where)
	case invalidFile:
		return nil, d.err
	default:
		return nil, fmt.Errorf("flow: %s exists only in the folder of an app, so it has no path", f)
	}
}
