package container

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/internal/shared/localpath"
)

// A mount makes a file or a folder of this machine appear in a container.
type mount struct {
	source, target string
	readOnly       bool
}

// option returns the mount in a form that every runtime takes, and that allows any character in a path.
func (m mount) option() string {
	fields := []string{"type=bind", "source=" + m.source, "destination=" + m.target}
	if m.readOnly {
		fields = append(fields, "readonly")
	}
	return "--mount=" + csvLine(fields...)
}

func csvLine(fields ...string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields}) // a Builder never fails
	return strings.TrimSuffix(line.String(), "\n")
}

// mounts returns all the command's mounts, with the outer ones first.
func (c *Command) mounts() ([]mount, error) {
	needed := slices.Clone(c.Inputs)
	for _, link := range c.OuterLinks {
		needed = append(needed, pathsOnTheWay(link)...)
	}
	mounts := []mount{{source: c.ResolvedFolder, target: c.Folder}}
	for _, input := range fewerPaths(needed, slices.Collect(maps.Values(c.Mounts))) {
		mounts = append(mounts, mount{source: input, target: input, readOnly: true})
	}
	own := slices.Clone(mounts)
	for _, name := range slices.Sorted(maps.Keys(c.Mounts)) {
		target := c.Mounts[name]
		// The runtime would make the inner mount point among the job's files.
		if i := slices.IndexFunc(own, func(m mount) bool { return localpath.Contains(target, m.target) }); i >= 0 {
			return nil, fmt.Errorf("%q cannot be mounted at %s, because the container needs %s", name, target, own[i].target)
		}
		source, err := filepath.EvalSymlinks(filepath.Join(c.ResolvedFolder, name))
		if err != nil {
			return nil, fmt.Errorf("%q cannot be mounted: %w", name, err)
		}
		mounts = append(mounts, mount{source, target, !localpath.Contains(c.ResolvedFolder, source)})
	}
	slices.SortFunc(mounts, func(a, b mount) int { return cmp.Compare(a.target, b.target) })
	return mounts, nil
}

// pathsOnTheWay returns the paths that a path becomes as its links are followed, one at a time. Whichever of its
// folders is mounted, the container sees the links below that folder, and needs what they lead to.
func pathsOnTheWay(at string) (paths []string) {
	const mostLinks = 40 // as on Linux
	for end := 1; end <= len(at) && len(paths) < mostLinks; end++ {
		if end < len(at) && at[end] != '/' {
			continue
		}
		if text, err := os.Readlink(at[:end]); err == nil {
			if !path.IsAbs(text) {
				text = path.Join(path.Dir(at[:end]), text)
			}
			at, end = path.Join(text, at[end:]), 0
			paths = append(paths, at)
		}
	}
	return paths
}

// manyMounts is how many inputs are mounted one by one. Each mount takes time, and a command line has a limited length.
const manyMounts = 64

// fewerPaths returns paths that cover all the given ones. While there are many, it replaces those that share a folder
// by that folder, beginning with the deepest. It uses no folder that holds one of the paths in keepClear.
func fewerPaths(paths, keepClear []string) []string {
	paths = outermost(paths)
	depth := 0
	for _, at := range paths {
		depth = max(depth, strings.Count(at, "/")-1)
	}
	for ; depth > 0 && len(paths) > manyMounts; depth-- {
		members := map[string]int{}
		for _, at := range paths {
			if names := strings.Split(at, "/"); len(names) > depth+1 {
				members[strings.Join(names[:depth+1], "/")]++
			}
		}
		for folder, n := range members {
			holds := func(at string) bool { return localpath.Contains(folder, at) }
			if n > 1 && !imageMayNeed(folder) && !slices.ContainsFunc(keepClear, holds) {
				paths = append(paths, folder)
			}
		}
		paths = outermost(paths)
	}
	return paths
}

// outermost returns the paths that are inside no other, in order.
func outermost(paths []string) (outer []string) {
	all := make(map[string]bool, len(paths))
	for _, at := range paths {
		all[at] = true
	}
	for at := range all {
		parent := path.Dir(at)
		for parent != "/" && parent != "." && !all[parent] {
			parent = path.Dir(parent)
		}
		if !all[parent] {
			outer = append(outer, at)
		}
	}
	slices.Sort(outer)
	return outer
}

// imageMayNeed reports whether images keep their own files in a folder, so that to mount all of it could hide them.
func imageMayNeed(folder string) bool {
	top, rest, _ := strings.Cut(folder[1:], "/")
	switch top {
	case "bin", "etc", "lib", "lib32", "lib64", "proc", "sbin", "sys", "usr":
		return true
	case "dev", "opt", "run", "var":
		return !strings.Contains(rest, "/")
	case "home", "root", "tmp":
		return rest == ""
	}
	return false
}

// workDir returns the path in the container at which the command starts.
func (c *Command) workDir() string {
	subdir := cmp.Or(c.Subdir, ".")
	for name := subdir; ; name = path.Dir(name) {
		if at, mounted := c.Mounts[name]; mounted {
			below, _ := filepath.Rel(name, subdir) // name is one of its folders
			return path.Join(at, below)
		} else if name == "." {
			return path.Join(c.Folder, subdir)
		}
	}
}

// RepairLinks is called after the command. It finds the links in the job's folder that lead through one of c.Mounts,
// and makes them lead to the same files on this machine.
func (c *Command) RepairLinks() error {
	if len(c.Mounts) == 0 {
		return nil
	}
	names := map[string]string{}
	for name, at := range c.Mounts {
		names[at] = name
	}
	return filepath.WalkDir(c.ResolvedFolder, func(link string, d fs.DirEntry, _ error) error {
		if d == nil || d.Type()&fs.ModeSymlink == 0 {
			return nil // a folder that cannot be read is reported if it is an output
		}
		text, err := os.Readlink(link)
		for at := text; err == nil && path.IsAbs(at) && at != "/"; at = path.Dir(at) {
			if name, mounted := names[at]; mounted {
				below, _ := filepath.Rel(at, text) // at is one of its folders
				return cmp.Or(os.Remove(link), os.Symlink(path.Join(c.Folder, name, below), link))
			}
		}
		return err
	})
}
