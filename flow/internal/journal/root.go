package journal

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Root is the folder of the project that a journal belongs to. It translates between actual paths and stored
// paths, which are the ones in the journal's keys and records, and in the hashes that they hold.
//
// The origin is where the root was when the journal was created. A path inside the root is stored as if the root
// were still there, so no record changes when the project moves, and until then nothing is translated. Once it
// has moved, an actual path inside the origin belongs to another folder, such as the one that this project was
// copied from. It is stored with a NUL in front, which no path can have. So two files never have one stored
// path, and a copy's records never lead to the original's files.
type Root struct {
	dir            string
	toStored, back []substitution // longest first; empty if the project has not moved
}

// A substitution replaces a folder's path.
type substitution struct{ old, new string }

const outside = "\x00"

// A spelling is one way to write the root's path, as it was at the origin and as it is now.
type spelling struct {
	origin, now string
	stillLeads  bool // origin leads to the root even now, through a symbolic link
}

// newRoot returns the root with these spellings. The first has no symbolic links.
func newRoot(spellings ...spelling) *Root {
	r := &Root{dir: spellings[0].now}
	if spellings[0].origin == r.dir || isTop(r.dir) || isTop(spellings[0].origin) {
		return r
	}
	for _, s := range spellings {
		r.toStored, r.back = append(r.toStored, substitution{s.now, s.origin}), append(r.back, substitution{s.origin, s.now})
	}
	for _, s := range spellings {
		if !s.stillLeads {
			r.toStored, r.back = append(r.toStored, substitution{s.origin, outside + s.origin}), append(r.back, substitution{outside + s.origin, s.origin})
		}
	}
	// Among folders that contain a path, the root counts before an origin, and then the innermost counts.
	longestFirst := func(a, b substitution) int { return cmp.Compare(len(b.old), len(a.old)) }
	slices.SortStableFunc(r.toStored[:len(spellings)], longestFirst)
	slices.SortStableFunc(r.back, longestFirst)
	return r
}

func isTop(dir string) bool { return filepath.Dir(dir) == dir }

// Dir returns the root's absolute path, which has no symbolic links.
func (r *Root) Dir() string { return r.dir }

// StoredPath returns the stored form of an absolute path. It returns any other string unchanged.
func (r *Root) StoredPath(actual string) string { return substitutePath(actual, r.toStored) }

// ActualPath is the inverse of [Root.StoredPath].
func (r *Root) ActualPath(stored string) string { return substitutePath(stored, r.back) }

// StoredText returns a text, such as an argument or a script, with the absolute paths in it in their stored form.
func (r *Root) StoredText(actual string) string { return substituteText(actual, r.toStored) }

// ActualText is the inverse of [Root.StoredText].
func (r *Root) ActualText(stored string) string { return substituteText(stored, r.back) }

// StoredTexts applies [Root.StoredText] to each text. The result may be its argument.
func (r *Root) StoredTexts(actual []string) []string { return substituteTexts(actual, r.toStored) }

// ActualTexts is the inverse of [Root.StoredTexts].
func (r *Root) ActualTexts(stored []string) []string { return substituteTexts(stored, r.back) }

func substitutePath(path string, substitutions []substitution) string {
	for _, s := range substitutions {
		if rest, found := strings.CutPrefix(path, s.old); found && (rest == "" || rest[0] == filepath.Separator) {
			return s.new + rest
		}
	}
	return path
}

func substituteTexts(texts []string, substitutions []substitution) []string {
	if len(substitutions) == 0 {
		return texts
	}
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = substituteText(text, substitutions)
	}
	return texts
}

// substituteText replaces each folder where it is not part of a longer name. Nothing marks the paths in a text,
// so this can miss one. The text then counts as changed by the move, and its job runs again.
func substituteText(text string, substitutions []substitution) string {
	if !slices.ContainsFunc(substitutions, func(s substitution) bool { return strings.Contains(text, s.old) }) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		found := -1
		if mayPrecedePath(text[:i]) {
			found = slices.IndexFunc(substitutions, func(s substitution) bool {
				rest, ok := strings.CutPrefix(text[i:], s.old)
				return ok && (rest == "" || !continuesName(rest[0]))
			})
		}
		if found < 0 {
			out.WriteByte(text[i])
			i++
		} else {
			out.WriteString(substitutions[found].new)
			i += len(substitutions[found].old)
		}
	}
	return out.String()
}

// mayPrecedePath reports whether an absolute path can begin after a text. It can after an option such as -I.
func mayPrecedePath(text string) bool {
	n := len(text)
	return n == 0 || !continuesName(text[n-1]) || n >= 2 && text[n-2] == '-' && (n == 2 || text[n-3] == ' ')
}

func continuesName(c byte) bool {
	return c >= utf8.RuneSelf || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("._-+~", c) >= 0
}
