package executor

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Listing describes what a command left in its work folder; see [Job.WorkFolder]. Its field names are a wire format,
// and its JSON is a stored format.
type Listing struct {
	Folder         Text    `json:"folder"`                   // what FolderPlaceholder stood for
	ResolvedFolder Text    `json:"resolvedFolder,omitempty"` // the same without symbolic links, if that differs
	ExitStatus     int     `json:"exitStatus,omitempty"`
	Entries        []Entry `json:"entries"` // in the order of the bytes of their names
}

// An Entry is a file, a folder or a link in a [Listing].
type Entry struct {
	Name   Text      `json:"name"` // relative to the work folder, with slashes
	Kind   EntryKind `json:"kind"`
	Target Text      `json:"target,omitempty"` // of an InnerLink or an InputLink
	Content
}

// A Content describes a regular file, apart from its name.
type Content struct {
	Size       int64  `json:"size,omitempty"`
	Digest     string `json:"digest,omitempty"` // as [Digest] returns it
	SHA1       string `json:"sha1,omitempty"`
	Executable bool   `json:"executable,omitempty"`
}

// An EntryKind says what an [Entry] is. Only files and folders remain on disk.
type EntryKind string

// These are the kinds of entry.
const (
	FileEntry   EntryKind = "file"
	FolderEntry EntryKind = "folder"
	InnerLink   EntryKind = "link"  // Target is the name of a file or a folder in the same listing, or "."
	InputLink   EntryKind = "input" // Target is the name of an input, or of a part of one, in the job's folder
	OtherEntry  EntryKind = "other" // any other link, or a special file
)

// A Text is a name or a path that keeps all its bytes in JSON, even if they are not UTF-8.
type Text string

// MarshalText implements [encoding.TextMarshaler]. Text that is not UTF-8 becomes a zero byte, which no path has,
// followed by the text with percent escapes.
func (t Text) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return []byte(t), nil
	}
	return []byte("\x00" + url.PathEscape(string(t))), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Text) UnmarshalText(stored []byte) (err error) {
	text, escaped := strings.CutPrefix(string(stored), "\x00")
	if escaped {
		text, err = url.PathUnescape(text)
	}
	*t = Text(text)
	return err
}

// Sort puts the entries in order.
func (l *Listing) Sort() {
	slices.SortFunc(l.Entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
}

// search returns the index of the first entry whose name is not less than name, and whether it has that name.
func (l *Listing) search(name string) (int, bool) {
	return slices.BinarySearchFunc(l.Entries, Text(name), func(e Entry, name Text) int {
		return cmp.Compare(e.Name, name)
	})
}

// Find returns the entry with a name, which is "." for the work folder itself.
func (l *Listing) Find(name string) (Entry, bool) {
	if name == "." {
		return Entry{Name: ".", Kind: FolderEntry}, true
	} else if i, found := l.search(name); found {
		return l.Entries[i], true
	}
	return Entry{}, false
}

// FolderDigest returns what [DigestTree] returns for one of the listing's folders, without reading it.
func (l *Listing) FolderDigest(name string) string {
	entries, prefix := l.Entries, ""
	if name != "." {
		prefix = name + "/"
		first, _ := l.search(prefix)
		end, _ := l.search(name + string(rune('/'+1)))
		entries = entries[first:end]
	}
	hash := newTreeHash()
	entries = slices.SortedFunc(slices.Values(entries), func(a, b Entry) int { return CompareInTree(a.Name, b.Name) })
	for _, e := range entries {
		switch name := string(e.Name[len(prefix):]); e.Kind {
		case FolderEntry:
			hash.addFolder(name)
		case FileEntry:
			hash.addFile(name, e.Digest, e.Executable)
		default:
		}
	}
	return hash.digest()
}

// CompareInTree orders names as a walk of their tree does: the entries of a folder directly follow it.
func CompareInTree(a, b Text) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}
