package publish

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
)

// A Target is a path, with all that is to be at it.
type Target struct {
	Path    string
	Sum     string // for the Record
	Sources []Source
	Last    *Record // what was last published at Path, or nil
	InPlace bool    // the only source is the file at Path itself

	// These are set by Prepare.
	items    []item   // in the order of Record.Entries
	unwanted []string // the paths to remove, each before the folder that holds it
}

// A Source is a file or a folder to put in a [Target].
type Source struct {
	Name   string // in the target, with slashes; "." for the target itself
	Path   string // where it is now; empty for a file with the content Text, or a new folder
	Folder bool
	Text   string
	Maker  string // the key of the app that made it, or empty
	// Stored means that it is in the store, which notices a change to it. It may then be shared through a hard link.
	Stored bool
	// Known, if it is not nil, describes a file by its name in the source, so that the file need not be read.
	Known func(name string) (executor.Entry, bool)
}

// An item is one file or folder of a target.
type item struct {
	Entry
	from    string // the file to link or copy; empty for text, and for a folder
	text    string
	mayLink bool
	exists  bool // one of the same kind is at its path
	done    bool // that one is right already
}

// Prepare finds out how to make a target. It changes nothing. It returns an error if something other than a regular
// file would have to be replaced, or if something would have to be removed that is not as it was last published.
func Prepare(t *Target) error {
	t.Last.forgetStaleStamps()
	folders := map[string]bool{}
	for _, s := range t.Sources {
		for parent := s.Name; parent != "." && !folders[path.Dir(parent)]; {
			parent = path.Dir(parent)
			t.addFolder(parent, "", folders)
		}
		if err := t.add(s, ".", s.Folder, nil, folders); err != nil {
			return err
		}
	}
	slices.SortFunc(t.items, func(a, b item) int { return compareNames(a.Name, b.Name) })
	if t.InPlace {
		for i := range t.items {
			t.items[i].exists, t.items[i].done = true, true
		}
		return nil
	}
	info, err := os.Lstat(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return t.compare(".", info.Mode().Type())
}

func compareNames(a, b executor.Text) int {
	if a == "." {
		a = ""
	}
	if b == "." {
		b = ""
	}
	return executor.CompareInTree(a, b)
}

func (t *Target) addFolder(name, maker string, folders map[string]bool) {
	if !folders[name] {
		folders[name] = true
		folder := executor.Entry{Name: executor.Text(name), Kind: executor.FolderEntry}
		t.items = append(t.items, item{Entry: Entry{Entry: folder, Maker: maker}})
	}
}

// add adds the items for the file or folder with a name in a source. It follows links, so that only files and folders
// are published. outer has the folders that lead to it.
func (t *Target) add(s Source, name string, folder bool, outer []fs.FileInfo, folders map[string]bool) error {
	if !folder {
		return t.addFile(s, name)
	}
	if t.addFolder(path.Join(s.Name, name), s.Maker, folders); s.Path == "" {
		return nil
	}
	dir := filepath.Join(s.Path, name)
	info, err := os.Stat(dir)
	if err != nil {
		return err
	} else if slices.ContainsFunc(outer, func(o fs.FileInfo) bool { return os.SameFile(o, info) }) {
		return fmt.Errorf("%s contains itself, through a symbolic link", dir)
	}
	children, err := os.ReadDir(dir)
	for i := 0; i < len(children) && err == nil; i++ {
		child, kind := children[i].Name(), children[i].Type()
		if kind&fs.ModeSymlink != 0 {
			linked, err := os.Stat(filepath.Join(dir, child))
			if err != nil {
				return fmt.Errorf("a link cannot be followed: %w", err)
			}
			kind = linked.Mode().Type()
		}
		err = t.add(s, path.Join(name, child), kind.IsDir(), append(outer, info), folders)
	}
	return err
}

func (t *Target) addFile(s Source, name string) (err error) {
	it := item{Entry: Entry{Maker: s.Maker}, text: s.Text, mayLink: s.Stored}
	known := false
	if s.Known != nil {
		it.Entry.Entry, known = s.Known(name)
	}
	if s.Path != "" {
		it.from = filepath.Join(s.Path, name)
	}
	switch {
	case known:
	case s.Path == "":
		it.Content, err = executor.ContentOf(strings.NewReader(s.Text))
	default:
		it.Content, err = executor.ReadContent(it.from)
	}
	it.Name, it.Kind = executor.Text(path.Join(s.Name, name)), executor.FileEntry
	t.items = append(t.items, it)
	return err
}

func (t *Target) find(name string) *item {
	i, found := slices.BinarySearchFunc(t.items, executor.Text(name), func(it item, name executor.Text) int {
		return compareNames(it.Name, name)
	})
	if !found {
		return nil
	}
	return &t.items[i]
}

// compare decides what becomes of the entry of the given type that is under a name now, and of all that is in it.
func (t *Target) compare(name string, kind fs.FileMode) error {
	at, wanted := filepath.Join(t.Path, name), t.find(name)
	last, isOurs := t.Last.Find(name)
	isOurs = isOurs && !t.Last.InPlace && last.isFolder() == kind.IsDir()
	switch {
	case !kind.IsDir() && !kind.IsRegular():
		return fmt.Errorf("%s is a symbolic link or a special file, so it is not replaced: "+
			"remove it, or publish elsewhere", at)
	case wanted != nil && wanted.isFolder() == kind.IsDir():
		if wanted.exists, wanted.done = true, true; kind.IsRegular() {
			if isOurs && last.Content == wanted.Content {
				wanted.Stamp = last.Stamp
			}
			wanted.Stamp, wanted.done = wanted.isAt(at)
		}
	case isOurs && kind.IsRegular():
		_, isOurs = last.isAt(at)
		fallthrough
	default:
		if !isOurs {
			return fmt.Errorf("%s is in the way, and is not as Tarai published it, so it is not removed: "+
				"move it, or publish elsewhere", at)
		}
		defer func() { t.unwanted = append(t.unwanted, at) }() // after its entries
	}
	if !kind.IsDir() {
		return nil
	}
	children, err := os.ReadDir(at)
	for i := 0; i < len(children) && err == nil; i++ {
		err = t.compare(path.Join(name, children[i].Name()), children[i].Type())
	}
	return err
}
