package flow

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
)

// WorkFolder returns a File for the whole folder in which an app's command runs, whatever the command leaves in it. It
// is for an app whose outputs are known only afterwards: [File.Listing] says what they are. Like a [TempFolder], it is
// stored under a generated name. An app can have one, which is its default Dir.
//
// Links and special files never fail the app. They are removed from the stored folder, and only its listing describes
// them. A link to a file or folder elsewhere in the app's folder, which is not a stored input, is replaced by a copy.
func WorkFolder(name string) *File {
	f := TempFolder(name)
	f.listed = true
	return f
}

// A Listing describes what an app left in its [WorkFolder]. It is safe for concurrent use.
type Listing struct {
	// Path is where the folder is stored. It may have been deleted: the Path of a [Listing.File] makes it again.
	Path string
	// Folder is what the constant [Folder] stood for when the command ran, and ResolvedFolder is the same path
	// without symbolic links. The command may have written either in its outputs.
	Folder, ResolvedFolder string
	ExitStatus             int
	Entries                []Entry // at every depth, in the order of the bytes of their names

	file   *File
	stored *listing
}

// An Entry is a file, a folder or a link, in a [Listing] or in what [Publish] has made.
type Entry struct {
	Name   string // relative to the folder, with slashes
	Kind   EntryKind
	Size   int64  // of a FileEntry, in bytes
	SHA1   string // of a FileEntry, in hex
	Target string // of an InnerLink or an InputLink
}

// An EntryKind says what an [Entry] is.
type EntryKind string

// These are the kinds of entry.
const (
	FileEntry   = EntryKind(executor.FileEntry)
	FolderEntry = EntryKind(executor.FolderEntry)
	// An InnerLink leads to the file or folder whose Name is its Target, or to the work folder if that is ".".
	InnerLink = EntryKind(executor.InnerLink)
	// An InputLink is an input, or a link to one or into one. Its Target is the name of that in the app's folder.
	InputLink = EntryKind(executor.InputLink)
	// An OtherEntry is a link that leads nowhere or elsewhere, or a special file such as a pipe.
	OtherEntry = EntryKind(executor.OtherEntry)
)

func newEntry(e executor.Entry) Entry {
	return Entry{Name: string(e.Name), Kind: EntryKind(e.Kind), Size: e.Size, SHA1: e.SHA1, Target: string(e.Target)}
}

// Listing waits until a [WorkFolder] is assigned, and describes it. The description comes from the journal, so the
// folder need not be on disk. If the folder was lost and this run has made it again, Listing describes the new one.
func (f *File) Listing(ctx context.Context) (*Listing, error) {
	t := taskOf(ctx, "File.Listing")
	if !f.listed {
		return nil, fmt.Errorf("flow: %s is not a WorkFolder, so it has no listing", f)
	}
	c, err := f.get(ctx, userCallSite(ctx))
	if err != nil {
		return nil, err
	} else if c.isPending() {
		return nil, blockCaller(ctx, f)
	} else if c, err = c.latest(ctx); err != nil {
		return nil, err
	}
	t.noteRead(c)
	stored := c.listing
	l := &Listing{
		Path: c.path, Folder: string(stored.Folder),
		ResolvedFolder: string(cmp.Or(stored.ResolvedFolder, stored.Folder)),
		ExitStatus:     stored.ExitStatus, Entries: make([]Entry, len(stored.Entries)), file: f, stored: stored,
	}
	for i, e := range stored.Entries {
		l.Entries[i] = newEntry(e)
	}
	return l, nil
}

// File returns the file or folder with the Name of an entry, or the whole folder for ".". An app that reads it depends
// only on its content, and not on the rest of the folder. If there is no such file or folder, every use of the result
// gives an error that matches [fs.ErrNotExist].
func (l *Listing) File(name string) *File {
	shown, c := path.Join(l.file.String(), name), l.stored.part(name)
	if c == nil {
		return invalid(shown, fmt.Errorf("%s has no file or folder %q: %w", l.file, name, fs.ErrNotExist))
	}
	f := derive(shown, c.folder, derivation{kind: listedPart, part: c})
	f.maker = l.file.maker
	return f
}

// A listing is the journal's description of one version of a work folder.
type listing struct {
	*executor.Listing
	whole *content

	mu      sync.Mutex
	digests map[string]string // of the subfolders that have been asked for
}

func (c *content) setListing(stored *executor.Listing) {
	c.listing = &listing{Listing: stored, whole: c}
}

// part returns the content of the file or folder with a name, or nil if there is none.
func (l *listing) part(name string) *content {
	if name == "." {
		return l.whole
	}
	e, found := l.Find(name)
	if !found || e.Kind != executor.FileEntry && e.Kind != executor.FolderEntry {
		return nil
	}
	c := *l.whole
	c.path, c.name = filepath.Join(c.path, name), c.name+"/"+name
	c.digest, c.folder = e.Digest, e.Kind == executor.FolderEntry
	if c.folder {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.digests[name] == "" {
			put(&l.digests, name, l.FolderDigest(name))
		}
		c.digest = l.digests[name]
	}
	return &c
}

// entryName returns the name in the work folder for a name in the app's folder, if that is inside the work folder.
func (e *execution) entryName(name string) (string, bool) {
	return strings.CutPrefix(name, e.job.WorkFolder+"/")
}

// output returns the output, or the part of the work folder, that has a name in the app's folder. It returns nil if
// there is none. The caller must hold e.mu, unless every task has ended.
func (e *execution) output(name string) *content {
	if entry, ok := e.entryName(name); ok {
		return e.outputs[e.job.WorkFolder].listing.part(entry)
	}
	return e.outputs[name]
}

// latest returns the current version of c, which differs if its maker has run again since.
func (c *content) latest(ctx context.Context) (*content, error) {
	e := c.maker
	if e == nil {
		return c, nil
	}
	if !e.mu.TryLock() {
		e.lock(ctx)
	}
	defer e.mu.Unlock()
	if now := e.output(c.name); now != nil {
		return now, nil
	}
	return nil, c.errNotRemade()
}

// noteLargeParts notes the large files of a work folder that has just been stored, and the folders around them, as
// intact. So they are not read again in this run. The small ones are checked only if they are used.
func (e *execution) noteLargeParts(ctx context.Context, l *listing) {
	for _, entry := range l.Entries {
		for name := string(entry.Name); entry.IsLarge(); name = path.Dir(name) {
			c, written := l.part(name), executor.WrittenFile
			if e.intact[c.name] != nil {
				break
			} else if c.folder {
				written = executor.WrittenTree
			}
			e.intact[c.name] = written(ctx, c.path, c.digest)
		}
	}
}
