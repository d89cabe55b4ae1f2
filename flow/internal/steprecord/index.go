package steprecord

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
)

// An Index holds the records of all the recipes in a journal, and knows which steps wrote each file. The paths
// that it takes and returns are those of [naming.CanonicalPath]. It is not safe for concurrent use.
type Index struct {
	root    string             // the project's folder
	dir     string             // the journal's folder
	steps   map[string]Step    // by key
	writes  map[string][]write // by path, the oldest first
	folders map[string]string  // caches the canonical form of folders
}

// A write is a successful step's record of a file that it wrote.
type write struct {
	key string
	File
}

// ReadIndex reads the records in j, whose folder is dir.
func ReadIndex(j *journal.Journal, dir string) (*Index, error) {
	dir, err := naming.CanonicalPath(dir + "/")
	if err != nil {
		return nil, err
	}
	records, err := journal.Scan[Step](j, Prefix)
	if err != nil {
		return nil, err
	}
	x := &Index{root: j.Root().Dir(), dir: dir, steps: make(map[string]Step, len(records)), writes: map[string][]write{}, folders: map[string]string{}}
	for key, s := range records {
		x.steps[Prefix+key] = s
		for _, f := range s.Files {
			if !s.Failed && path.Base(key) != EndingLabel && f.Fate.IsAny(Made, Altered, Logged) {
				path := x.locate(s, f)
				x.writes[path] = append(x.writes[path], write{Prefix + key, f})
			}
		}
	}
	for _, writes := range x.writes {
		slices.SortFunc(writes, x.compare)
	}
	return x, nil
}

// compare orders two writes to one file. It prefers the file system's clock, because those of workers may
// differ.
func (x *Index) compare(a, b write) int {
	return cmp.Or(cmp.Compare(a.Stamp.Changed, b.Stamp.Changed), x.steps[a.key].Began.Compare(x.steps[b.key].Began), cmp.Compare(a.key, b.key))
}

// folderOf returns the folder in which a step ran.
func (x *Index) folderOf(s Step) string {
	if filepath.IsAbs(s.Folder) {
		return s.Folder
	}
	return filepath.Join(x.root, s.Folder)
}

// locate returns the path of one of a step's files.
func (x *Index) locate(s Step, f File) string {
	path := string(f.Path)
	if !filepath.IsAbs(path) {
		path = x.folderOf(s) + string(filepath.Separator) + path // Join would cancel a ".." after a link
	}
	folder, base := filepath.Split(path)
	canonical, known := x.folders[folder]
	if !known {
		var err error
		if canonical, err = naming.CanonicalPath(folder); err != nil {
			canonical = folder
		}
		x.folders[folder] = canonical
	}
	return filepath.Join(canonical, base)
}

// A Mention is one version of a file, which a step read or wrote.
type Mention struct {
	Path   string
	Digest string // the first half of its SHA-256 sum; only inputs have one
	Maker  string // the key of the step that wrote it, if that is known
	// Product is whether a stage made it. That can be known without its Maker, if only later stages name it.
	Product bool
	// State compares it with the disk. It is "intact", "changed", "missing", or "touched" for a file without a
	// digest that has the same size but another time, as after a copy.
	State string
}

func mention(path string, f File, maker string) Mention {
	m := Mention{Path: path, Digest: f.Digest, Maker: maker, Product: maker != "" || f.Fate.IsProduct() || f.Fate == Deleted, State: "changed"}
	info, _ := os.Stat(path)
	switch now, exists := StampOf(path, info); {
	case !exists:
		m.State = "missing"
	case f.Digest != "":
		if now == f.Stamp || DigestOf(context.Background(), path) == f.Digest {
			m.State = "intact"
		}
	case now.Size != f.Stamp.Size:
	case now.Modified == f.Stamp.Modified:
		m.State = "intact"
	default:
		m.State = "touched"
	}
	return m
}

// File returns the version of a file that a step last wrote. If no step names the file, it returns the nearest
// folder around it that a step wrote to.
func (x *Index) File(path string) (Mention, bool) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if writes := x.writes[path]; len(writes) > 0 {
			last := writes[len(writes)-1]
			return mention(path, last.File, last.key), true
		}
	}
	return Mention{}, false
}

// A Success describes a step that succeeded. Its Folder and Log are absolute.
type Success struct {
	Description
	Inputs []Mention
}

// Success returns the step that is the Maker of a [Mention].
func (x *Index) Success(maker string) (Success, bool) {
	s, known := x.steps[maker]
	if !known || s.Failed {
		return Success{}, false
	}
	success := Success{Description: s.Description}
	success.Folder, success.Log = x.folderOf(s), x.logOf(s)
	for _, f := range s.Files {
		if f.Fate == Made {
			continue
		}
		path := x.locate(s, f)
		switch source, found := x.source(path, write{maker, f}); {
		case found && f.Digest == "":
			success.Inputs = append(success.Inputs, mention(path, source.File, source.key))
		case f.Fate != Logged:
			success.Inputs = append(success.Inputs, mention(path, f, source.key))
		}
	}
	return success, true
}

// source returns the write that gave a file the content that a step found.
func (x *Index) source(path string, use write) (write, bool) {
	for _, w := range slices.Backward(x.writes[path]) {
		switch {
		case w.key == use.key:
		case runOf(w.key) != runOf(use.key): // another name or recipe made it, and it was an input here
			if use.Fate != Logged && w.Stamp.Size == use.Stamp.Size && w.Stamp.Modified == use.Stamp.Modified {
				return w, true
			}
		case use.Fate == Deleted || use.Fate.IsProduct() && x.compare(w, use) < 0:
			return w, true
		}
	}
	return write{}, false
}

// runOf returns the part of a key that all the records of one name share.
func runOf(key string) string {
	run, _, _ := strings.Cut(strings.TrimPrefix(key, Prefix), "/")
	return run
}

func (x *Index) logOf(s Step) string {
	if s.Log == "" {
		return ""
	}
	return filepath.Join(x.dir, s.Log)
}

// MadeAt returns the sorted paths of the files that were last written at a site.
func (x *Index) MadeAt(site string) (paths []string) {
	for path, writes := range x.writes {
		if x.steps[writes[len(writes)-1].key].Site == site {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
