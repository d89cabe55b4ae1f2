package cwl

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"
)

// glob returns the names in the output folder that match a pattern of POSIX's glob, in order. A pattern that matches
// nothing is also tried as a plain name, since it is often the name of an input.
func (t *toolRun) glob(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	relative, ok := t.outputName(text)
	if !ok {
		return nil, fmt.Errorf("the pattern %q leads outside the output folder", text)
	}
	names := []string{"."}
	for element := range strings.SplitSeq(relative, "/") {
		var next []string
		matches := matcher(element)
		for _, folder := range names {
			found, err := t.matchIn(folder, element, matches)
			if err != nil {
				return nil, err
			}
			next = append(next, found...)
		}
		names = next
	}
	if strings.HasSuffix(text, "/") {
		names = slices.DeleteFunc(names, func(name string) bool { n, err := t.statOutput(name); return err != nil || !n.folder })
	}
	slices.Sort(names)
	return names, nil
}

// matcher returns the expression for one element of a pattern, or nil if the element can only be a plain name.
func matcher(element string) *regexp.Regexp {
	if !strings.ContainsAny(element, `*?[\`) {
		return nil
	}
	source, err := pattern.Regexp(element, pattern.EntireString)
	if err != nil {
		return nil
	}
	matches, _ := regexp.Compile(source) // nil after an error
	return matches
}

// matchIn returns the names of a folder's entries that match one element of a pattern.
func (t *toolRun) matchIn(folder, element string, matches *regexp.Regexp) (names []string, err error) {
	parent, err := t.statOutput(folder)
	if err != nil || !parent.folder {
		return nil, nil // what cannot be entered has no matches
	}
	if matches != nil {
		children, err := parent.children()
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			if matches.MatchString(child) && (child[0] != '.' || element[0] == '.') {
				names = append(names, path.Join(folder, child))
			}
		}
	}
	if name := path.Join(folder, element); len(names) == 0 {
		if _, err := t.statOutput(name); !errors.Is(err, fs.ErrNotExist) {
			names = []string{name}
		}
	}
	return names, nil
}

func (t *toolRun) statOutput(name string) (node, error) {
	return t.files.stat(filepath.Join(t.result.Path, name))
}
