package cwl

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A layout is a file or a folder as it is to be made: in an app's folder, or among the final outputs.
type layout struct {
	source   *node              // what exists already, or nil for a literal
	text     string             // the content of a File literal
	children map[string]*layout // not nil for a folder that is put together from parts
	writable bool               // the tool has asked for a copy that it may change
	copied   bool               // it is copied although the tool has not asked for that
}

func newFolderLayout() *layout { return &layout{children: map[string]*layout{}} }

func (l *layout) isFolder() bool { return l.children != nil || l.source != nil && l.source.folder }

// layOut returns the layout of a described File or Directory, without its secondary files.
func (r *run) layOut(ctx context.Context, file value.Object, writable bool) (*layout, error) {
	switch {
	case !isLiteral(file):
		n, err := r.nodeOf(ctx, file)
		if err != nil {
			return nil, err
		}
		return r.layOutNode(nil, n, writable)
	case !value.IsDirectory(file):
		return &layout{text: value.String(file, "contents")}, nil
	}
	folder := newFolderLayout()
	for _, item := range value.List(file["listing"]) {
		child, _ := value.AsFile(item)
		if err := r.place(ctx, folder, value.String(child, "basename"), child, writable); err != nil {
			return nil, err
		}
	}
	return folder, nil
}

func (r *run) layOutNode(outer []node, n node, writable bool) (*layout, error) {
	l := &layout{source: &n, writable: writable}
	if n.isWhole() {
		return l, nil
	}
	return l, r.split(outer, l)
}

// split turns the layout of a folder that exists into the layouts of its parts, unless that has been done.
func (r *run) split(outer []node, folder *layout) error {
	if folder.children != nil {
		return nil
	}
	outer, err := enter(outer, *folder.source)
	if err != nil {
		return err
	}
	names, err := folder.source.children()
	folder.children = make(map[string]*layout, len(names))
	for _, name := range names {
		n, err := r.files.stat(filepath.Join(folder.source.path, name))
		if err != nil {
			return err
		} else if folder.children[name], err = r.layOutNode(outer, n, folder.writable); err != nil {
			return err
		}
	}
	return err
}

// place puts a described File or Directory in a folder, with its secondary files beside it. The name must be clean and
// relative.
func (r *run) place(ctx context.Context, folder *layout, name string, file value.Object, writable bool) error {
	l, err := r.layOut(ctx, file, writable)
	if err != nil {
		return err
	}
	if err := r.insert(folder, name, l); err != nil {
		return err
	}
	for _, item := range value.List(file["secondaryFiles"]) {
		secondary, _ := value.AsFile(item)
		if err := r.place(ctx, folder, path.Join(path.Dir(name), value.String(secondary, "basename")), secondary, writable); err != nil {
			return err
		}
	}
	return nil
}

// insert puts l in a folder under a name, which may have several elements. Folders of the same name are merged.
func (r *run) insert(folder *layout, name string, l *layout) error {
	if first, rest, nested := strings.Cut(name, "/"); nested {
		parent := newFolderLayout()
		if err := r.insert(parent, rest, l); err != nil {
			return err
		}
		name, l = first, parent
	}
	old := folder.children[name]
	switch {
	case old == nil:
		folder.children[name] = l
	case old.hasSameContent(l):
		old.writable = old.writable || l.writable
	case old.isFolder() && l.isFolder():
		return r.merge(old, l)
	default:
		return fmt.Errorf("two different files would both be named %s", name)
	}
	return nil
}

func (l *layout) hasSameContent(other *layout) bool {
	if l.children != nil || other.children != nil || (l.source == nil) != (other.source == nil) {
		return false
	}
	return l.source == nil && l.text == other.text || l.source != nil && l.source.path == other.source.path
}

func (r *run) merge(into, from *layout) error {
	for _, folder := range []*layout{into, from} {
		if err := r.split(nil, folder); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(from.children)) {
		if err := r.insert(into, name, from.children[name]); err != nil {
			return err
		}
	}
	return nil
}

// file returns the engine's File for the layout. literal makes the File for the text of a literal.
func (l *layout) file(literal func(text string) *flow.File) *flow.File {
	switch {
	case l.children != nil:
		parts := make(flow.Files, len(l.children))
		for name, child := range l.children {
			parts[name] = child.file(literal)
		}
		return flow.FolderOf(parts)
	case l.source == nil:
		return literal(l.text)
	case l.writable || l.copied:
		return l.source.file().Writable()
	}
	return l.source.file()
}

// eachSource calls visit for each part of the layout that exists already, with its name below the given one.
func (l *layout) eachSource(name string, visit func(name string, part *layout)) {
	if l.source != nil {
		visit(name, l)
	}
	for childName, child := range l.children {
		child.eachSource(filepath.Join(name, childName), visit)
	}
}
