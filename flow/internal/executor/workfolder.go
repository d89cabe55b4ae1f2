package executor

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/tarai/tarai/internal/shared/localpath"
)

// A work folder is an output that may hold anything. Its links would mean nothing once it has been moved, so they are
// described in its listing and removed from the disk. What remains is a tree of files and folders alone.

// A workFolderReader lists a work folder, and turns it into such a tree.
type workFolderReader struct {
	job     *Job
	folder  folderPaths // of the job's fresh folder
	root    string      // the resolved path of the work folder
	inputs  inputFinder
	entries []Entry
	// changes are made only after the whole folder has been read, because one link may lead through another.
	changes []func() error
}

// collectWorkFolder makes the job's work folder ready to be moved, and describes it.
func collectWorkFolder(job *Job, folder folderPaths, exitStatus int) (Output, error) {
	w := &workFolderReader{job: job, folder: folder, root: filepath.Join(folder.resolved, job.WorkFolder)}
	w.inputs = inputFinder{inputs: job.Inputs, folder: folder}
	for name := job.WorkFolder; name != "."; name = path.Dir(name) {
		if err := openUp(filepath.Join(folder.resolved, name)); err != nil {
			return Output{}, err
		}
	}
	if err := w.addEntries(w.root, "", nil); err != nil {
		return Output{}, err
	}
	for _, change := range w.changes {
		if err := change(); err != nil {
			return Output{}, err
		}
	}
	listing := &Listing{Folder: Text(folder.plain), ExitStatus: exitStatus, Entries: w.entries}
	if listing.Sort(); folder.resolved != folder.plain {
		listing.ResolvedFolder = Text(folder.resolved)
	}
	return Output{Name: job.WorkFolder, Digest: listing.FolderDigest("."), Tree: true, Listing: listing}, nil
}

// openUp gives the owner every permission for a folder, so that it can be read, changed and moved.
func openUp(folder string) error {
	info, err := os.Lstat(folder)
	if err != nil || !info.IsDir() {
		return errNoLongerAFolder
	} else if info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(folder, info.Mode()|0o700) // if the permission is needed, its use reports the problem
	}
	return nil
}

// addEntries adds all that is in the folder at source, under the given name. source is resolved. It is outside the
// work folder if a link to it is being replaced by a copy, and copying then lists the folders that have led to it.
func (w *workFolderReader) addEntries(source, name string, copying []string) error {
	children, err := os.ReadDir(source)
	for i := 0; i < len(children) && err == nil; i++ {
		child := children[i]
		err = w.add(filepath.Join(source, child.Name()), path.Join(name, child.Name()), child.Type(), copying)
	}
	return err
}

// add adds what is at source under a name.
func (w *workFolderReader) add(source, name string, kind fs.FileMode, copying []string) (err error) {
	e, own := Entry{Name: Text(name), Kind: OtherEntry}, filepath.Join(w.root, name)
	if source == own && !kind.IsDir() && !kind.IsRegular() {
		w.changes = append(w.changes, func() error { return os.Remove(own) })
	}
	if kind&fs.ModeSymlink != 0 {
		source, kind = w.follow(source, &e, copying)
	}
	switch {
	case kind.IsDir():
		if e.Kind = FolderEntry; source != own {
			copying = append(slices.Clip(copying), source)
			w.changes = append(w.changes, func() error { return os.Mkdir(own, 0o777) })
		}
		if err = openUp(source); err == nil {
			err = w.addEntries(source, name, copying)
		}
	case kind.IsRegular():
		if e.Kind = FileEntry; source != own {
			w.changes = append(w.changes, func() error { return CopyFile(source, own) })
		}
		if e.Content, err = ReadContent(source); errors.Is(err, fs.ErrPermission) && allowReading(source) {
			e.Content, err = ReadContent(source)
		}
	}
	w.entries = append(w.entries, e)
	return err
}

func allowReading(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && os.Chmod(file, info.Mode()|0o400) == nil
}

// follow finds out where a link leads. If that is another of the job's own files or folders, which the job's end
// would remove, follow returns its path and type so that it is copied. Otherwise it describes the link in e, and
// returns the link.
func (w *workFolderReader) follow(link string, e *Entry, copying []string) (string, fs.FileMode) {
	if w.inputs.isStaged(link) {
		name, _ := nameInside(w.folder.resolved, link)
		e.Kind, e.Target = InputLink, Text(name)
		return link, fs.ModeSymlink
	}
	info, errStat := os.Stat(link)
	target, errResolve := filepath.EvalSymlinks(link)
	if errStat != nil || errResolve != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return link, fs.ModeSymlink
	}
	holds := func(inner string) bool { return localpath.Contains(target, inner) }
	if name, inside := nameInside(w.root, target); inside {
		e.Kind, e.Target = InnerLink, Text(name)
	} else if localpath.Contains(w.folder.resolved, target) {
		if !holds(w.root) && !slices.ContainsFunc(copying, holds) { // or the copy would never end
			return target, info.Mode().Type()
		}
	} else if name, found := w.inputs.find(link, target, info); found {
		e.Kind, e.Target = InputLink, Text(name)
	}
	return link, fs.ModeSymlink
}

// nameInside returns a path relative to a folder, with slashes, if it is the folder or is in it.
func nameInside(folder, path string) (name string, inside bool) {
	name = localpath.Relative(folder, path)
	return filepath.ToSlash(name), name != ""
}

// An inputFinder tells which of a job's inputs a link leads to.
type inputFinder struct {
	inputs []Input
	folder folderPaths
	staged map[string]Input // by the resolved path of their links; nil until it is needed
	byPath map[string]Input // by every path that the command may know them by; nil until it is needed
}

// isStaged reports whether a link is one that was made for an input.
func (f *inputFinder) isStaged(link string) bool {
	if f.staged == nil {
		f.staged = make(map[string]Input, len(f.inputs))
		for _, in := range f.inputs {
			f.staged[filepath.Join(f.folder.resolved, in.Name)] = in
		}
	}
	in, found := f.staged[link]
	if !found {
		return false
	}
	text, err := os.Readlink(link)
	return err == nil && text == in.Path
}

// find returns the name in the job's folder of the input, or the part of one, that a link leads to. target is the
// link's resolved path, and info describes that.
//
// The target alone would not do, because an input folder may itself hold links that lead out of it. So find looks at
// each link on the way.
func (f *inputFinder) find(link, target string, info fs.FileInfo) (name string, found bool) {
	const mostLinks = 40 // as on Linux
	for range mostLinks {
		text, err := os.Readlink(link)
		if err != nil {
			break
		} else if !filepath.IsAbs(text) {
			text = filepath.Join(filepath.Dir(link), text)
		}
		link = filepath.Clean(text)
		if name, found := f.match(link, info); found {
			return name, true
		}
	}
	return f.match(target, info)
}

// match returns the name of the input, or the part of one, that has the given path and is the file that info describes.
func (f *inputFinder) match(at string, info fs.FileInfo) (name string, found bool) {
	if f.byPath == nil {
		f.byPath = map[string]Input{}
		for _, in := range slices.Backward(f.inputs) { // so that the first of several with one path counts
			resolved, _ := filepath.EvalSymlinks(in.Path) // after an error it is empty, and matches nothing
			f.byPath[resolved], f.byPath[in.Path] = in, in
			f.byPath[filepath.Join(f.folder.plain, in.Name)] = in
			f.byPath[filepath.Join(f.folder.resolved, in.Name)] = in
		}
	}
	for dir := at; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if in, found := f.byPath[dir]; found {
			below, _ := nameInside(dir, at)
			if part, err := os.Stat(filepath.Join(in.Path, below)); err == nil && os.SameFile(part, info) {
				return path.Join(in.Name, below), true
			}
		}
	}
	return "", false
}

// MoveWorkFolder is like [MoveTree] for the work folder of a command that took the given time. It reports whether it
// has synced the folder.
//
// It does not sync a small folder that was quick to make, since that would cost more than making it again. The caller
// must therefore compare a file with its digest before a later run uses it.
func MoveWorkFolder(from, to string, l *Listing, took time.Duration) (synced bool, err error) {
	quick := took < time.Second && !slices.ContainsFunc(l.Entries, Entry.IsLarge)
	if quick && syscall.Rename(from, to) == nil { // it fails if there is an older folder
		return false, nil
	}
	return true, MoveTree(from, to)
}
