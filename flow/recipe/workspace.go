package recipe

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
)

// A workspace is the folder and the environment in which a batch's commands run.
type workspace struct {
	dir      string
	env      *environment
	shared   map[string]bool // the paths that the commands mention whatever the name is
	programs sync.Map        // caches lookPath
	digests  sync.Map        // by path and stamp, a function that computes a shared file's digest once
}

func (w *workspace) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(w.dir+string(os.PathSeparator)+path, string(os.PathSeparator))
}

// lookPath returns where a program is, or "".
func (w *workspace) lookPath(name string) string {
	path, known := w.programs.Load(name)
	if !known {
		path, _ = exec.LookPath(name) // it may be built in, or be only on the workers
		w.programs.Store(name, path)
	}
	return path.(string)
}

// glob returns the paths that a shell's pattern matches.
func (w *workspace) glob(pattern string) []string {
	paths, _ := filepath.Glob(goPattern(pattern)) // a malformed pattern matches nothing
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
	})
}

func goPattern(pattern string) string { return strings.ReplaceAll(pattern, "[!", "[^") }

// accesses returns what a command may do with each file, with its patterns matched now.
func (w *workspace) accesses(f footprint) map[string]access {
	all := make(map[string]access, len(f.mentions))
	for _, m := range f.mentions {
		paths := []string{m.path}
		if m.access.has(matches) {
			paths = w.glob(m.path)
		}
		for _, path := range paths {
			all[path] = all[path].then(m.access)
		}
	}
	return all
}

// then returns the combined access of a command that does a first, and next afterwards.
func (a access) then(next access) access {
	switch {
	case a.has(replaces):
		return a | next&^(reads|prints|appends)
	case a != 0:
		return a | next&^replaces
	default:
		return next
	}
}

// A snapshot holds the stamps of some files, by path. A file that does not exist has no entry.
type snapshot map[string]executor.Stamp

// observe adds the current stamps of the files to a snapshot, and returns the snapshot.
func (w *workspace) observe(into snapshot, files map[string]access) snapshot {
	for path := range files {
		if stamp, exists := w.stamp(path); exists {
			into[path] = stamp
		}
	}
	return into
}

// stamp returns the stamp of a regular file, or the combined stamp of a folder and all its files. It ignores
// a folder that all names share, because every name's work changes that folder.
func (w *workspace) stamp(path string) (whole executor.Stamp, exists bool) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return whole, false
	case info.Mode().IsRegular():
		whole, err = executor.StampOf(path)
		return whole, err == nil
	case !info.IsDir() || w.shared[path] || w.isWithin(path):
		return whole, false
	}
	if whole, err = executor.StampOf(path); err != nil {
		return whole, false
	}
	for _, member := range membersOf(path) {
		if s, err := executor.StampOf(filepath.Join(path, member)); err == nil {
			whole = executor.Stamp{Size: whole.Size + s.Size, Modified: whole.Modified + s.Modified%1e12, Changed: max(whole.Changed, s.Changed), Inode: whole.Inode + s.Inode}
		}
	}
	return whole, true
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isRegular reports whether path is a regular file, and not a symbolic link to one.
func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// isWithin reports whether the workspace is the given folder or lies inside it.
func (w *workspace) isWithin(folder string) bool {
	relative, err := filepath.Rel(filepath.Clean(w.absolute(folder)), w.dir)
	return err == nil && filepath.IsLocal(relative)
}

// membersOf returns the sorted paths of the files in a folder and its subfolders. It skips what it cannot
// list.
func membersOf(folder string) (members []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			members = append(members, path)
		}
		return nil
	})
	return members
}

// sameVersion reports whether two stamps show the same content. It ignores the change time, which a new hard
// link or mode alters.
func sameVersion(a, b executor.Stamp) bool {
	a.Changed = b.Changed
	return a == b
}

// digest returns the digest of the file or folder that has this stamp. It returns "" if the path cannot be
// read, or has changed.
func (w *workspace) digest(ctx context.Context, path string, stamp executor.Stamp) string {
	compute := sync.OnceValue(func() string {
		sum := sha256.New()
		if stamp.Settle(ctx) != nil || hashInto(ctx, sum, path) != nil {
			return ""
		}
		if now, _ := w.stamp(path); !sameVersion(now, stamp) {
			return ""
		}
		return hex.EncodeToString(sum.Sum(nil)[:16])
	})
	if w.shared[path] {
		first, _ := w.digests.LoadOrStore(fmt.Sprint(path, stamp), compute)
		compute = first.(func() string)
	}
	return compute()
}

// hashInto writes to sum the content of a file, or the names and contents of a folder's files. It stops if
// ctx ends.
func hashInto(ctx context.Context, sum io.Writer, path string) error {
	if isFolder(path) {
		for _, member := range membersOf(path) {
			info, err := os.Stat(filepath.Join(path, member))
			if err != nil || !info.Mode().IsRegular() {
				continue
			}
			_, _ = fmt.Fprintf(sum, "%q %d", member, info.Size()) // a hash does not fail
			if err := hashInto(ctx, sum, filepath.Join(path, member)); err != nil {
				return err
			}
		}
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	_, err = io.CopyBuffer(sum, struct{ io.Reader }{f}, buffer[:]) // hide File.WriteTo, which allocates a buffer
	return err
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}
