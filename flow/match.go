package flow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	shellpattern "mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tarai/tarai/internal/shared/localpath"
)

// matchFiles returns the sorted paths of the files that match the pattern, relative to prefix.
func matchFiles(prefix, pattern string) ([]string, error) {
	if _, err := os.Stat(prefix + "."); err != nil {
		return nil, err
	}
	word := &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: pattern}}}
	syntax.SplitBraces(word)
	m := matcher{prefix: prefix, compiled: map[string]*regexp.Regexp{}}
	for alternative, err := range expand.BracesSeq(nil, word) {
		if err != nil {
			return nil, err
		}
		segments := strings.Split(path.Clean(alternative.Lit()), "/")
		segments = slices.CompactFunc(segments, func(a, b string) bool { return a == "**" && b == "**" })
		if err := m.match("", segments); err != nil {
			return nil, err
		}
	}
	slices.Sort(m.files)
	return slices.Compact(m.files), nil
}

// A matcher walks folders to match a pattern. Its paths are relative to prefix, and a folder's path is empty
// or ends with a slash.
//
// The existing libraries do not fit. doublestar follows symbolic links in circles and refuses names that are
// not UTF-8, and package expand silently skips folders that it cannot read.
type matcher struct {
	prefix   string
	compiled map[string]*regexp.Regexp // by segment
	files    []string
}

// match adds the files under folder that match the segments of a pattern.
func (m *matcher) match(folder string, segments []string) error {
	segment, rest := segments[0], segments[1:]
	if !shellpattern.HasMeta(segment, 0) {
		info, err := os.Lstat(m.prefix + folder + unescape(segment))
		if err != nil {
			return ignoreAbsent(err)
		}
		return m.visit(folder+unescape(segment), info.Mode(), rest)
	}
	entries, err := os.ReadDir(m.prefix + folder + ".")
	if err != nil {
		return ignoreAbsent(err)
	}
	if segment == "**" && len(rest) > 0 {
		if err := m.match(folder, rest); err != nil {
			return err
		}
	}
	names, err := m.compile(segment)
	for i := 0; i < len(entries) && err == nil; i++ {
		name, mode := entries[i].Name(), entries[i].Type()
		switch {
		case name[0] == '.' && unescape(segment)[0] != '.', !names.MatchString(name):
		case segment == "**" && mode.IsDir():
			err = m.match(folder+name+"/", segments)
		default:
			err = m.visit(folder+name, mode, rest)
		}
	}
	return err
}

// visit continues from an entry that has matched one segment, with the remaining segments.
func (m *matcher) visit(entry string, mode fs.FileMode, rest []string) error {
	isDir := mode.IsDir() || !mode.IsRegular() && localpath.IsFolder(m.prefix+entry)
	if isDir && len(rest) > 0 {
		return m.match(entry+"/", rest)
	} else if !isDir && len(rest) == 0 {
		m.files = append(m.files, entry)
	}
	return nil
}

func (m *matcher) compile(segment string) (*regexp.Regexp, error) {
	if m.compiled[segment] == nil {
		text, err := shellpattern.Regexp(segment, shellpattern.EntireString)
		if err == nil {
			m.compiled[segment], err = regexp.Compile(text)
		}
		if err != nil {
			return nil, fmt.Errorf("%q is not a valid pattern: %w", segment, err)
		}
	}
	return m.compiled[segment], nil
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
