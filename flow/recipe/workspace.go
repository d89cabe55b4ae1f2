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
	programs sync.Map        // the path of each, by name
	digests  sync.Map        // of shared files: a function that computes each once, by path and stamp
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
	paths, _ := filepath.Glob(goPattern(pattern)) // a malformed one matches nothing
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

// then returns the access of a command that does a and then next.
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

// A snapshot has the stamps of those of some files that exist.
type snapshot map[string]executor.Stamp

// observe adds the files to a snapshot, and returns that.
func (w *workspace) observe(into snapshot, files map[string]access) snapshot {
	for path := range files {
		if stamp, exists := w.stamp(path); exists {
			into[path] = stamp
		}
	}
	return into
}

// stamp returns that of a regular file, or of all that is in a folder of the name's own. A
// folder that all names share changes with the work of each, so it says nothing about one.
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

// isRegular is false for a link.
func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// isWithin reports whether the workspace is in a folder, or is that folder.
func (w *workspace) isWithin(folder string) bool {
	relative, err := filepath.Rel(filepath.Clean(w.absolute(folder)), w.dir)
	return err == nil && filepath.IsLocal(relative)
}

// membersOf returns the files in a folder and below, in order, as far as they can be listed.
func membersOf(folder string) (members []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			members = append(members, path)
		}
		return nil
	})
	return members
}

// sameVersion reports whether nothing was written between two stamps. A new link or mode is no change.
func sameVersion(a, b executor.Stamp) bool {
	a.Changed = b.Changed
	return a == b
}

// digest returns that of a file or folder with this stamp, or "" if it cannot be read or has changed.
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

// hashInto writes the content of a file, or the names and contents of a folder's files. It stops if ctx ends.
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
	_, err = io.CopyBuffer(sum, struct{ io.Reader }{f}, buffer[:]) // a File's own WriteTo would make a buffer each time
	return err
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}
