// Package publish puts files and folders at paths that belong to the user, and tells later whether they are still
// there.
//
// A [Target] is one such path with all that is to be in it. [Prepare] compares it with the disk, and refuses to go on
// if that would destroy something of the user's. [Place] then makes the changes. What was placed is described by a
// [Record], which the caller stores. The next run needs only [Record.Verify] if it has the same things to publish.
//
// Each file appears atomically, but a folder is filled in place. After a crash it holds a part of its entries, which
// the next attempt accepts and completes.
package publish

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/localpath"
)

// A Record describes what was published at one path. Its JSON is a stored format.
type Record struct {
	// Sum is the caller's hash of all that went into it.
	Sum string `json:"sum"`
	// Entries begin with ".", which is the file or folder itself, and are in the order of a walk.
	Entries []Entry `json:"entries"`
	// InPlace means that it is one of the user's own files or folders, which was at the path already.
	InPlace bool `json:"inPlace,omitempty"`
	// Boot identifies the boot in which its small files were written without a sync, if they were.
	Boot string `json:"boot,omitempty"`
}

// An Entry is a published file or folder. Unlike in a listing, a folder has a digest too.
type Entry struct {
	executor.Entry
	// Maker is the key of the app that made it. A folder that no app made has the first maker of anything in it.
	Maker string `json:"maker,omitempty"`
	// Stamp is one at which a file is known to have its digest, or zero.
	Stamp executor.Stamp `json:"stamp,omitzero"`
}

func (e Entry) isFolder() bool { return e.Kind == executor.FolderEntry }

// Find returns the entry with a name. r may be nil.
func (r *Record) Find(name string) (Entry, bool) {
	if r == nil || len(r.Entries) == 0 {
		return Entry{}, false
	} else if name == "." {
		return r.Entries[0], true
	}
	i, found := slices.BinarySearchFunc(r.Entries[1:], executor.Text(name), func(e Entry, name executor.Text) int {
		return executor.CompareInTree(e.Name, name)
	})
	if !found {
		return Entry{}, false
	}
	return r.Entries[1+i], true
}

// Makers returns the keys of the apps that made the entries. It may repeat one.
func (r Record) Makers() (keys []string) {
	for _, e := range r.Entries {
		if e.Maker != "" && (len(keys) == 0 || keys[len(keys)-1] != e.Maker) {
			keys = append(keys, e.Maker)
		}
	}
	return keys
}

// Verify reports whether root holds exactly what r describes. It reads a file only if its stamp does not prove that.
// It then gives the entry the new stamp, and reports that r is to be stored again.
func (r *Record) Verify(root string) (intact, updated bool) {
	r.forgetStaleStamps()
	found, expected := 0, len(r.Entries)-1
	for i, e := range r.Entries {
		path := filepath.Join(root, string(e.Name))
		if e.isFolder() {
			info, errStat := os.Lstat(path)
			children, errRead := os.ReadDir(path)
			if found += len(children); errStat != nil || errRead != nil || !info.IsDir() {
				return false, false
			}
			continue
		}
		stamp, same := e.isAt(path)
		if !same {
			return false, false
		}
		r.Entries[i].Stamp, updated = stamp, updated || stamp != e.Stamp
	}
	return found == expected, updated
}

// isAt reports whether path is a regular file with e's content. It also returns the stamp to record for that.
func (e Entry) isAt(path string) (_ executor.Stamp, same bool) {
	stamp, err := executor.StampOf(path)
	if err != nil || stamp.Size != e.Size {
		return stamp, false
	} else if stamp == e.Stamp {
		return stamp, true
	}
	stamp = ifSettled(stamp)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return stamp, false
	}
	now, err := executor.ReadContent(path)
	return stamp, err == nil && now == e.Content
}

// ifSettled returns a stamp if any write from now on must change it, and otherwise zero. It goes by the time of the
// last write, because linking or renaming the file has just set the other time.
func ifSettled(stamp executor.Stamp) executor.Stamp {
	if lastWrite(stamp).Settled() {
		return stamp
	}
	return executor.Stamp{}
}

func lastWrite(stamp executor.Stamp) executor.Stamp {
	stamp.Changed = min(stamp.Changed, stamp.Modified)
	return stamp
}

// describeFolders gives each folder its digest, and a maker if it has none.
func (r *Record) describeFolders() {
	if !r.Entries[0].isFolder() {
		return
	}
	var listing executor.Listing
	for _, e := range r.Entries[1:] {
		listing.Entries = append(listing.Entries, e.Entry)
	}
	listing.Sort()
	for i, e := range r.Entries {
		if !e.isFolder() {
			continue
		}
		r.Entries[i].Digest = listing.FolderDigest(string(e.Name))
		for _, inner := range r.Entries[i+1:] {
			if r.Entries[i].Maker != "" || !localpath.Contains(string(e.Name), string(inner.Name)) {
				break
			}
			r.Entries[i].Maker = inner.Maker
		}
	}
}
