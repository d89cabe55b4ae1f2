package flow

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Glob maps the files that match a pattern now, as in Bash with globstar: no wildcard matches a
// name's leading dot, and "**" stands for any depth of folders, but goes no deeper after a link.
// Their keys are their paths from the folder at which the wildcards begin, which must exist.
//
// A leading folder that exists as it is written, such as "cases[v2]", has no wildcards.
// For a folder whose name comes from elsewhere, use [GlobIn].
func Glob(ctx context.Context, pattern string) *FileSet {
	return glob(ctx, pattern, "", pattern, here())
}

// GlobIn is [Glob] inside the folder dir, in whose name no character is special.
func GlobIn(ctx context.Context, dir, pattern string) *FileSet {
	return glob(ctx, asPrefix(dir)+pattern, asPrefix(dir), pattern, here())
}

// asPrefix returns what to put before a name in dir. Unlike filepath.Join it leaves ".." for the
// system, to which that means something else after a link.
func asPrefix(dir string) string {
	if slices.Contains(strings.Split(filepath.ToSlash(dir), "/"), "..") {
		return strings.TrimRight(dir, "/") + "/"
	}
	return strings.TrimSuffix(filepath.Join(dir, "x"), "x")
}

func glob(ctx context.Context, name, prefix, pattern string, where place) *FileSet {
	t, set := taskOf(ctx, "flow.Glob"), &FileSet{NewCollection[string, *File](name)}
	prefix, pattern = splitAtWildcards(prefix, filepath.ToSlash(pattern))
	keys, err := matchFiles(prefix, pattern)
	t.spawnSoleWriter("the glob "+name, where, set, func(ctx context.Context) error {
		for i := 0; i < len(keys) && err == nil; i++ {
			if file := prefix + filepath.FromSlash(keys[i]); !t.flow.store.owns(file) {
				err = set.put(ctx, keys[i], Input(file), where)
			}
		}
		return err
	})
	return set
}

var escaped = regexp.MustCompile(`(?s)\\(.)`)

func unescape(segment string) string { return escaped.ReplaceAllString(segment, "$1") }

// splitAtWildcards moves the pattern's leading folders to the end of prefix.
func splitAtWildcards(prefix, pattern string) (string, string) {
	for {
		folder, rest, found := strings.Cut(pattern, "/")
		switch {
		case found && strings.Trim(folder, "*?") != "" && isFolder(prefix+folder+"/"):
			prefix += folder + "/"
		case found && !strings.ContainsAny(escaped.ReplaceAllString(folder, ""), "*?[{"):
			prefix += unescape(folder) + "/"
		default:
			return asPrefix(prefix), pattern
		}
		pattern = rest
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
