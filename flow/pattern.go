package flow

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/naming"
)

// Pattern maps files that apps are to make: each is at the pattern, with its key in place of the "*".
//
// If the set has had a writer and the run succeeds, the members that only earlier runs made are
// removed, unless they have been changed since or are inputs of this run.
func Pattern(pattern string) *FileSet { return PatternIn("", pattern) }

// PatternIn is [Pattern] inside the folder dir, in whose name no character is special.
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

// String returns the pattern as it is written, or nothing for nil.
func (p *filePattern) String() string {
	if p == nil {
		return ""
	}
	return p.path("*")
}

// locate returns the one absolute form of p.
func (p *filePattern) locate() (filePattern, error) {
	before, err := naming.CanonicalPath(p.before + "*")
	return filePattern{strings.TrimSuffix(before, "*"), p.after}, err
}

// id names a located pattern in the journal.
func (p *filePattern) id() string { return executor.Key(p.before, p.after) }

func (p *filePattern) matches(path string) bool {
	rest, ok := strings.CutPrefix(path, p.before)
	return ok && strings.HasSuffix(rest, filepath.FromSlash(p.after))
}
