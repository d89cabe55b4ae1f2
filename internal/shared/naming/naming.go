// Package naming is how workflows spell the names of files, commands and machines. The tarai command prints
// and looks up what package flow records, so the two must spell those names in the same way.
package naming

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// DefaultDir is the folder in which a workflow keeps its journal, unless the user names another.
const DefaultDir = ".tarai"

// HostName returns this machine's default site name, which the journal records with each command that ran here.
func HostName() string {
	name, _ := os.Hostname() // name is empty if this fails
	return cmp.Or(name, "local")
}

// Quote joins words into a line that a shell would read as those same words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			quoted[i] = fmt.Sprintf("%q", word)
		}
	}
	return strings.Join(quoted, " ")
}

// CanonicalPath returns path as an absolute path, with the symbolic links among its folders resolved. Neither
// the folders nor the last element need exist. The last element is resolved only if path ends with a separator.
func CanonicalPath(path string) (canonical string, err error) {
	if !filepath.IsAbs(path) {
		if path, err = absolute(path); err != nil {
			return "", err
		}
	}
	dir, base := filepath.Split(filepath.FromSlash(path))
	canonical, err = filepath.EvalSymlinks(dir)
	parent := strings.TrimRight(dir, string(filepath.Separator))
	if errors.Is(err, fs.ErrNotExist) && parent != filepath.VolumeName(dir) {
		canonical, err = CanonicalPath(parent)
	}
	return filepath.Join(canonical, base), err
}

// absolute is like filepath.Abs, but keeps ".." elements. After a symbolic link, ".." means the parent of the
// link's target, so it cannot be removed by looking at the text.
func absolute(path string) (string, error) {
	if runtime.GOOS == "windows" {
		return filepath.Abs(path)
	}
	dir, err := os.Getwd()
	return dir + "/" + path, err
}
