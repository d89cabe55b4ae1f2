package expression

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A reference is a parameter reference: a path from inputs, self or runtime to a part of it, or the word null.
type reference struct {
	root     string
	segments []segment
}

// A segment is one step of a reference.
type segment struct {
	of    string // the text of the reference before this segment
	field string
	index int // -1 if the segment is a field
}

// parseReference returns nil unless source, a whole $(...) or ${...}, is a parameter reference.
func parseReference(source string) *reference {
	if source[1] != '(' {
		return nil
	}
	path := source[2 : len(source)-1]
	root, rest := cutSymbol(path)
	if root != "inputs" && root != "self" && root != "runtime" && path != "null" {
		return nil
	}
	r := &reference{root: root}
	for rest != "" {
		s := segment{of: path[:len(path)-len(rest)], index: -1}
		var ok bool
		if rest, ok = s.parse(rest); !ok {
			return nil
		}
		r.segments = append(r.segments, s)
	}
	return r
}

func cutSymbol(text string) (symbol, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.N) })
	return text[:len(text)-len(rest)], rest
}

// parse sets s to the segment that text starts with.
func (s *segment) parse(text string) (rest string, ok bool) {
	switch {
	case text[0] == '.':
		s.field, rest = cutSymbol(text[1:])
		return rest, s.field != ""
	case strings.HasPrefix(text, `['`), strings.HasPrefix(text, `["`):
		s.field, rest = cutQuoted(text[1:])
		return strings.CutPrefix(rest, "]")
	case text[0] == '[':
		digits, rest, closed := strings.Cut(text[1:], "]")
		index, err := strconv.ParseUint(digits, 10, 31)
		s.index = int(index)
		return rest, closed && err == nil
	}
	return "", false
}

// cutQuoted reads the string that text starts with. It returns no rest if the string is not closed, or has an escape
// that only JavaScript knows.
func cutQuoted(text string) (content, rest string) {
	var b strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return b.String(), text[i+1:]
		} else if text[i] == '\\' {
			if i++; i == len(text) || text[i] != '\'' && text[i] != '"' {
				break
			}
		}
		b.WriteByte(text[i])
	}
	return "", ""
}

func (r *reference) resolve(c Context) (v any, err error) {
	switch r.root {
	case "inputs":
		v = c.Inputs
	case "self":
		v = c.Self
	case "runtime":
		v = c.Runtime
	}
	for _, s := range r.segments {
		if s.index < 0 {
			v, err = s.fieldOf(v)
		} else {
			v, err = s.itemOf(v)
		}
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (s segment) fieldOf(v any) (any, error) {
	switch v := v.(type) {
	case value.Object:
		if field, ok := v[s.field]; ok {
			return field, nil
		}
		return nil, fmt.Errorf("%s has no field %q", s.of, s.field)
	case []any:
		if s.field == "length" {
			return int64(len(v)), nil
		}
	}
	return nil, fmt.Errorf("%s is %s, which has no field %q", s.of, brief(v), s.field)
}

func (s segment) itemOf(v any) (any, error) {
	var length int
	switch v := v.(type) {
	case []any:
		if length = len(v); s.index < length {
			return v[s.index], nil
		}
	case string:
		units := utf16.Encode([]rune(v)) // which is what JavaScript counts
		if length = len(units); s.index < length {
			return string(rune(units[s.index])), nil
		}
	default:
		return nil, fmt.Errorf("%s is %s, which has no item %d", s.of, brief(v), s.index)
	}
	return nil, fmt.Errorf("%s has no item %d, as its length is %d", s.of, s.index, length)
}

// brief describes a value for a message: by its kind if it may be long, and otherwise by its text.
func brief(v any) string {
	switch v.(type) {
	case string, []any, value.Object:
		return value.Kind(v)
	}
	return Text(v)
}
