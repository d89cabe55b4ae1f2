package document

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A field is a node at one of the places where it is used. Its node is nil if it is absent or null.
type field struct {
	*node
	at Position
}

func (f field) absent() bool { return f.isNull() }

// child returns a member of f. name is its part of the path in messages.
func (f field) child(m member, name string) field {
	at := m.position()
	if f.at.Field != "" && !strings.HasPrefix(name, "[") {
		name = "." + name
	}
	at.Field = f.at.Field + name
	return field{m.node, at}
}

func (f field) item(i int) field { return f.child(f.members[i], "["+strconv.Itoa(i)+"]") }

// oneOrMore yields the items of a list, nothing for an absent field, and any other field itself.
func (f field) oneOrMore() iter.Seq[field] {
	return func(yield func(field) bool) {
		if f.absent() {
			return
		} else if f.kind != listNode {
			yield(f)
			return
		}
		for i := range f.members {
			if !yield(f.item(i)) {
				return
			}
		}
	}
}

// A reader reads the fields of one process. Its methods report a field that is wrong, and return a zero value for it,
// as they do for one that is absent.
type reader struct {
	*loader
	version     Version
	expressions *expressionSet // receives the expressions that are read
	unresolved  *unresolved    // receives what must wait until all types have been declared
}

func (r reader) wrong(f field, wanted string) {
	r.failf(f.at, "it must be %s, but it is %s", wanted, f.describe())
}

// needs reports a feature that the document's version of CWL does not have yet.
func (r reader) needs(version Version, at Position, feature string) {
	if r.version < version {
		r.failf(at, "%s needs cwlVersion %s, but the document has %s", feature, version, r.version)
	}
}

func (r reader) string(f field) string {
	if f.absent() {
		return ""
	}
	s, ok := f.scalar.(string)
	if !ok && f.kind == scalarNode {
		r.failf(f.at, "it must be a string, but it is %s; put it in quotes", f.describe())
	} else if !ok {
		r.wrong(f, "a string")
	}
	return s
}

func (r reader) optionalString(f field) *string {
	if f.absent() {
		return nil
	}
	return new(r.string(f))
}

// strings reads a string or a list of strings.
func (r reader) strings(f field) (texts []string) {
	for item := range f.oneOrMore() {
		if item.absent() {
			r.wrong(item, "a string")
		}
		texts = append(texts, r.string(item))
	}
	return texts
}

func (r reader) bool(f field, ifAbsent bool) bool {
	if f.absent() {
		return ifAbsent
	}
	b, ok := f.scalar.(bool)
	if !ok {
		r.wrong(f, "true or false")
	}
	return b
}

// list yields the items of a field that must be a list.
func (r reader) list(f field) iter.Seq[field] {
	if !f.absent() && f.kind != listNode {
		r.wrong(f, "a list")
		f.node = nil
	}
	return f.oneOrMore()
}

// choice reads a field that must be one of the given words.
func choice[T ~string](r reader, f field, words ...T) T {
	if f.absent() || slices.Contains(words, T(f.text())) {
		return T(f.text())
	}
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	r.wrong(f, "one of "+strings.Join(texts, ", "))
	return ""
}
