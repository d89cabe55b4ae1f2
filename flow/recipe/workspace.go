package recipe

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/internal/shared/localpath"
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

// stamp returns the stamp of a file or folder. It ignores a folder that all names share, because every name's
// work changes that folder.
func (w *workspace) stamp(path string) (whole executor.Stamp, exists bool) {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() && (w.shared[path] || w.isWithin(path)) {
		return whole, false
	}
	return steprecord.StampOf(path, info)
}

// isRegular reports whether path is a regular file, and not a symbolic link to one.
func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// isWithin reports whether the workspace is the given folder or lies inside it.
func (w *workspace) isWithin(folder string) bool {
	return localpath.Contains(w.absolute(folder), w.dir)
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
		if stamp.Settle(ctx) != nil {
			return ""
		}
		digest := steprecord.DigestOf(ctx, path)
		if now, _ := w.stamp(path); !sameVersion(now, stamp) {
			return ""
		}
		return digest
	})
	if w.shared[path] {
		first, _ := w.digests.LoadOrStore(fmt.Sprint(path, stamp), compute)
		compute = first.(func() string)
	}
	return compute()
}
