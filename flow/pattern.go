package flow

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
)

// Pattern returns a set of files for apps to write. A file's path is the pattern with its key substituted for
// the "*". Pattern panics unless the pattern has exactly one "*".
//
// If the set has had a writer and the run succeeds, the files that earlier runs made for this pattern, and
// this run did not, are removed. A file stays if it has been changed since, or if this run reads it.
func Pattern(pattern string) *FileSet { return PatternIn("", pattern) }

// PatternIn is like [Pattern], but for files inside the folder dir. No character in dir is special.
func PatternIn(dir, pattern string) *FileSet {
	if strings.Count(pattern, "*") != 1 {
		panic(fmt.Sprintf("tarai: flow.Pattern(%q) needs one \"*\", for the key", pattern))
	}
	before, after, _ := strings.Cut(pattern, "*")
	p := &filePattern{asPrefix(dir) + before, after}
	set := &FileSet{NewCollection[string, *File](p.String())}
	set.pattern = p
	return set
}

// A filePattern is what comes before and after the key in the paths of a set's members.
type filePattern struct{ before, after string }

func (p *filePattern) path(key string) string { return p.before + key + p.after }

// String returns the pattern as it was written, or "" if p is nil.
func (p *filePattern) String() string {
	if p == nil {
		return ""
	}
	return p.path("*")
}

// canonical returns p with an absolute path, and with the symbolic links before the key resolved.
func (p *filePattern) canonical() (filePattern, error) {
	before, err := naming.CanonicalPath(p.before + "*")
	return filePattern{strings.TrimSuffix(before, "*"), p.after}, err
}

// id returns the journal's name for p, which must be canonical.
func (p *filePattern) id(root *journal.Root) string {
	// The "*" makes a whole path, so that the folder "/a/b" is not taken for the start of the name in "/a/b*".
	return executor.Key(strings.TrimSuffix(root.StoredPath(p.before+"*"), "*"), p.after)
}

func (p *filePattern) matches(path string) bool {
	rest, ok := strings.CutPrefix(path, p.before)
	return ok && strings.HasSuffix(rest, filepath.FromSlash(p.after))
}
