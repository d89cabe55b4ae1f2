package cwl

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A secondarySearch says how the secondary files of an input or an output are found.
type secondarySearch struct {
	onDisk   bool // a file that is not listed yet is looked for beside the primary file
	required bool // the default for a pattern that does not say
	// describe completes a File or Directory, and returns an error if it is missing or not allowed.
	describe func(value.Object) (value.Object, error)
}

// An unlistedError names a secondary file that a step needs, but that its source does not give. It may be on the disk.
type unlistedError struct{ missingError }

func (e unlistedError) Error() string {
	return string(e.missingError) + " does not come with it: add it to the secondaryFiles of the input or output that is its source"
}

// addSecondaryFiles adds to a File the secondary files that the parameter p asks for.
func (s *scope) addSecondaryFiles(p *document.Parameter, primary value.Object, search secondarySearch) error {
	if len(p.SecondaryFiles) == 0 {
		return nil
	}
	found := append([]any{}, value.List(primary["secondaryFiles"])...)
	for _, secondary := range p.SecondaryFiles {
		required, wanted, err := s.evalSecondary(secondary, primary, search.required)
		if err != nil {
			return err
		}
		for _, item := range wanted {
			if item == nil || item == "" {
				continue
			}
			found, err = s.addSecondaryFile(found, item, primary, secondary.Pattern, search)
			if err != nil && (required || !errors.Is(err, fs.ErrNotExist)) {
				return fmt.Errorf("a secondary file of %s: %w", primary["basename"], err)
			}
		}
	}
	primary["secondaryFiles"] = found
	return nil
}

// evalSecondary returns the names, Files and Directories that a pattern stands for.
func (s *scope) evalSecondary(secondary document.SecondaryFile, primary value.Object, byDefault bool) (required bool, wanted []any, err error) {
	stated, err := s.eval(secondary.Required, primary)
	required, isBool := stated.(bool)
	switch {
	case err != nil:
		return false, nil, err
	case secondary.Required == nil:
		required = byDefault
	case !isBool && stated != nil:
		return false, nil, wrongResult(secondary.Required, stated, "true or false")
	}
	v, err := s.eval(secondary.Pattern, primary)
	return required, value.List(v), err
}

// addSecondaryFile adds one item of a pattern's value to found, unless a file of that name is there already.
func (s *scope) addSecondaryFile(found []any, item any, primary value.Object, pattern *document.Expression, search secondarySearch) ([]any, error) {
	indexOf := func(field string, v any) int {
		return slices.IndexFunc(found, func(f any) bool { file, _ := value.AsFile(f); return file[field] == v })
	}
	if text, ok := item.(string); ok {
		name := secondaryName(pattern, text, value.String(primary, "basename"))
		switch {
		case indexOf("basename", path.Base(name)) >= 0:
			return found, nil
		case isLiteral(primary):
			return found, missingError(name)
		case !search.onDisk:
			return found, unlistedError{missingError(name)}
		}
		sibling, err := s.findSibling(primary, pattern, text)
		if err != nil {
			return found, err
		}
		item = sibling
	} else if _, ok := value.AsFile(item); !ok {
		return found, wrongResult(pattern, item, "a name, a File or a Directory")
	}
	described, err := value.MapAllFiles(item, search.describe)
	if err != nil {
		return found, err
	}
	file, _ := value.AsFile(described)
	if i := indexOf("location", file["location"]); i >= 0 {
		found[i] = file // the pattern has given it another name
	} else if indexOf("basename", file["basename"]) < 0 {
		found = append(found, file)
	}
	return found, nil
}

// findSibling returns the File or Directory beside primary that a pattern names. If primary has been given a basename
// other than its real name, the sibling is looked for under both, and is renamed to match.
func (s *scope) findSibling(primary value.Object, pattern *document.Expression, text string) (value.Object, error) {
	own, err := s.pathOf(s.ctx, primary)
	if err != nil {
		return nil, err
	}
	name := secondaryName(pattern, text, value.String(primary, "basename"))
	for _, candidate := range []string{secondaryName(pattern, text, filepath.Base(own)), name} {
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(filepath.Dir(own), candidate)
		}
		var n node
		if err = s.downloads.fetch(s.ctx, candidate); err == nil {
			n, err = s.files.stat(candidate)
		}
		if err == nil {
			return value.Object{"class": n.class(), "location": locationOf(candidate), "basename": path.Base(name)}, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, missingError(name)
}

// secondaryName returns the name that the text of a pattern stands for. What an expression returns is a whole name.
// A constant is a suffix, after a caret for each extension that is to be removed.
func secondaryName(pattern *document.Expression, text, primary string) string {
	if pattern.Template != nil {
		return text
	}
	suffix := strings.TrimLeft(text, "^")
	for range len(text) - len(suffix) {
		primary = strings.TrimSuffix(primary, path.Ext(primary))
	}
	return primary + suffix
}
