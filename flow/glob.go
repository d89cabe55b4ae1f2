package flow

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tarai/tarai/internal/shared/localpath"
)

// Glob returns the set of files that match a pattern at the time of the call. A file's key is its path
// relative to the folder in which the wildcards begin. That folder must exist.
//
// Patterns work as in Bash with globstar. No wildcard matches the leading dot of a name. "**" matches any
// depth of folders, but does not descend further after a symbolic link. A leading folder that exists exactly
// as written, such as "cases[v2]", is not treated as a pattern. If the folder's name comes from elsewhere,
// use [GlobIn].
func Glob(ctx context.Context, pattern string) *FileSet {
	return glob(ctx, pattern, "", pattern, userCallSite(ctx))
}

// GlobIn is like [Glob], but matches inside the folder dir. No character in dir is special.
func GlobIn(ctx context.Context, dir, pattern string) *FileSet {
	return glob(ctx, asPrefix(dir)+pattern, asPrefix(dir), pattern, userCallSite(ctx))
}

// asPrefix returns the text to put before a name to get its path in dir. Unlike filepath.Join it keeps ".."
// elements, whose meaning depends on symbolic links.
func asPrefix(dir string) string {
	if slices.Contains(strings.Split(filepath.ToSlash(dir), "/"), "..") {
		return strings.TrimRight(dir, "/") + "/"
	}
	return strings.TrimSuffix(filepath.Join(dir, "x"), "x")
}

func glob(ctx context.Context, name, prefix, pattern string, where callSite) *FileSet {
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

// splitAtWildcards moves the pattern's leading folders that have no wildcards to the end of prefix.
func splitAtWildcards(prefix, pattern string) (string, string) {
	for {
		folder, rest, found := strings.Cut(pattern, "/")
		switch {
		case found && strings.Trim(folder, "*?") != "" && localpath.IsFolder(prefix+folder+"/"):
			prefix += folder + "/"
		case found && !strings.ContainsAny(escaped.ReplaceAllString(folder, ""), "*?[{"):
			prefix += unescape(folder) + "/"
		default:
			return asPrefix(prefix), pattern
		}
		pattern = rest
	}
}
