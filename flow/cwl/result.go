package cwl

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow"
)

// A result is the output folder of a tool that has succeeded.
type result struct {
	*flow.Listing
	linked linkedInputs
}

// linkedInputs has the paths of a tool's inputs, by their names in the app's folder.
type linkedInputs map[string]string

// search returns the index of the first entry whose name is not less than name.
func (r *result) search(name string) (int, bool) {
	return slices.BinarySearchFunc(r.Entries, name, func(e flow.Entry, name string) int { return strings.Compare(e.Name, name) })
}

// below returns all the entries in a folder, at any depth.
func (r *result) below(folder string) []flow.Entry {
	if folder == "." {
		return r.Entries
	}
	first, _ := r.search(folder + "/")
	end, _ := r.search(folder + string(rune('/'+1)))
	return r.Entries[first:end]
}

func (r *result) children(folder string) (names []string) {
	for _, e := range r.below(folder) {
		if path.Dir(e.Name) == folder {
			names = append(names, path.Base(e.Name))
		}
	}
	return names
}

func (r *result) hasLinks(folder string) bool {
	return slices.ContainsFunc(r.below(folder), func(e flow.Entry) bool { return e.Kind != flow.FileEntry && e.Kind != flow.FolderEntry })
}

// stat returns the node with a name, or if the name leads through a link, the path that it stands for.
func (r *result) stat(name string) (n node, target string, err error) {
	n = node{path: filepath.Join(r.Path, name), folder: true, result: r, name: name}
	if name == "." {
		return n, "", nil
	}
	for prefix := name; prefix != "."; prefix = path.Dir(prefix) {
		i, found := r.search(prefix)
		if !found {
			continue
		}
		switch e, rest := r.Entries[i], name[len(prefix):]; {
		case e.Kind == flow.InnerLink:
			return node{}, filepath.Join(r.Path, e.Target, rest), nil
		case e.Kind == flow.InputLink:
			if target, ok := r.linked.pathOf(e.Target + rest); ok {
				return node{}, target, nil
			}
		case e.Kind == flow.OtherEntry:
			return node{}, "", fmt.Errorf("%s is not a file, a folder, or a link to one of the tool's own inputs or outputs", prefix)
		case rest == "":
			n.folder, n.size, n.sha1 = e.Kind == flow.FolderEntry, e.Size, e.SHA1
			return n, "", nil
		}
		break
	}
	return node{}, "", missingError(name)
}

// pathOf returns the path of the input, or the part of one, that has a name in the app's folder.
func (l linkedInputs) pathOf(name string) (string, bool) {
	input, below, ok := findAncestor(l, filepath.FromSlash(name))
	return filepath.Join(input, below), ok
}
