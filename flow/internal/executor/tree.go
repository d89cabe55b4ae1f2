package executor

import (
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/fnv"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A tree is a folder that is a single input or output. Its content is the names of everything in it, the bytes
// and the owner's execute permission of each file, and the target of each symbolic link that stays inside it.
//
// A link that leads out of the tree stands for the file or folder that it leads to. Its text would mean nothing
// on a worker, or once an output has been moved, and would hide a change to the data behind it.

// A treeEntry is a file, a folder or an inner link in a tree.
type treeEntry struct {
	name     string      // relative to the tree, with slashes
	path     string      // from which it can be read
	info     fs.FileInfo // of what it stands for
	target   string      // set only for a link that stays inside the tree
	followed bool        // path is a link that leads out of the tree
}

// listTree returns the entries of the tree at root. A folder comes before its entries, which are in order of
// name.
func listTree(root string) ([]treeEntry, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", root)
	}
	return appendFolder(nil, treeEntry{path: root, info: info}, 0, nil)
}

// appendFolder appends everything in a folder. depth is how far the folder is below the root, or below the last
// link that was followed. ancestors are the folders that contain it.
func appendFolder(entries []treeEntry, folder treeEntry, depth int, ancestors []fs.FileInfo) ([]treeEntry, error) {
	if slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, folder.info) }) {
		return nil, fmt.Errorf("%s contains itself, through a symbolic link", folder.path)
	}
	children, err := os.ReadDir(folder.path)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		e, err := readEntry(folder, child, depth)
		if err != nil {
			return nil, err
		}
		if entries = append(entries, e); !e.info.IsDir() {
			continue
		}
		below := depth + 1
		if e.followed {
			below = 0
		}
		if entries, err = appendFolder(entries, e, below, append(ancestors, folder.info)); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func readEntry(folder treeEntry, child fs.DirEntry, depth int) (e treeEntry, err error) {
	e = treeEntry{name: path.Join(folder.name, child.Name()), path: filepath.Join(folder.path, child.Name())}
	if e.info, err = child.Info(); err != nil {
		return e, err
	}
	if e.info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(e.path)
		if err != nil {
			return e, err
		} else if target = filepath.ToSlash(target); staysInside(target, depth) {
			e.target = target
			return e, nil
		} else if e.info, err = os.Stat(e.path); err != nil {
			return e, fmt.Errorf("a link to %s cannot be followed: %w", target, err)
		}
		e.followed = true
	}
	if !e.info.IsDir() && !e.info.Mode().IsRegular() {
		return e, fmt.Errorf("%s is not a regular file, a folder or a symbolic link", e.path)
	}
	return e, nil
}

// staysInside reports whether a link's target is in the tree, for a link that is depth folders below the root.
// A ".." after a name disqualifies it, because that name may itself be a link.
func staysInside(target string, depth int) bool {
	if path.IsAbs(target) || filepath.VolumeName(target) != "" {
		return false
	}
	for element := range strings.SplitSeq(target, "/") {
		switch element {
		case "", ".":
		case "..":
			if depth--; depth < 0 {
				return false
			}
		default:
			depth = 0
		}
	}
	return true
}

// DigestTree returns the digest of a tree's content, in hex. digestFile is [Digest], or a cache of it.
//
// Journals store these digests, so the way they are computed must not change. The hash is SHA-512/256, so that
// no tree has the digest of a file.
func DigestTree(root string, digestFile func(path string) (string, error)) (string, error) {
	entries, err := listTree(root)
	if err != nil {
		return "", err
	}
	hash := newTreeHash()
	for _, e := range entries {
		switch {
		case e.info.IsDir():
			hash.addFolder(e.name)
		case e.target != "":
			hash.add("link", e.name, e.target)
		default:
			digest, err := digestFile(e.path)
			if err != nil {
				return "", err
			}
			hash.addFile(e.name, digest, isExecutable(e.info))
		}
	}
	return hash.digest(), nil
}

// A treeHash computes the digest of a tree from its entries, which must be added in the order of listTree.
type treeHash struct{ hash.Hash }

func newTreeHash() treeHash { return treeHash{sha512.New512_256()} }

func (h treeHash) add(kind, name, content string) {
	_, _ = fmt.Fprintf(h, "%s\x00%s\x00%s\x00", kind, name, content) // a hash never fails
}

func (h treeHash) addFolder(name string) { h.add("folder", name, "") }

func (h treeHash) addFile(name, digest string, executable bool) {
	if executable {
		h.add("program", name, digest)
	} else {
		h.add("file", name, digest)
	}
}

func (h treeHash) digest() string { return hex.EncodeToString(h.Sum(nil)) }

// TreeStamp returns a stamp that stands to a tree as [StampOf] does to a file. It has the total size and the
// latest times of the tree's entries, and a hash of their names and stamps in place of an inode.
func TreeStamp(root string) (total Stamp, err error) {
	entries, err := listTree(root)
	if err != nil {
		return total, err
	}
	hash := fnv.New64a()
	for _, e := range entries {
		var stamp Stamp // the listing itself shows any change to a folder or a link
		if e.info.Mode().IsRegular() {
			if stamp, err = StampOf(e.path); err != nil {
				return total, err
			}
		}
		total.Size, total.Modified, total.Changed = total.Size+stamp.Size, max(total.Modified, stamp.Modified), max(total.Changed, stamp.Changed)
		_, _ = fmt.Fprintf(hash, "%s\x00%s\x00%v\x00", e.name, e.target, stamp)
	}
	total.Inode = hash.Sum64()
	return total, nil
}

// TreeFiles returns the names of a tree's files, folders and links, relative to it and with slashes.
func TreeFiles(root string) (names []string, err error) {
	entries, err := listTree(root)
	for _, e := range entries {
		names = append(names, e.name)
	}
	return names, err
}
