package document

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// An object is a mapping that is being read. It notes the fields that are asked for, so that close can report the rest.
type object struct {
	field
	r     reader
	id    string // of an entry: its key, or the field that a key stands for
	known []string
	// invalid says that the field is no mapping. That has been reported, so the fields that it lacks are not.
	invalid bool
}

// object begins to read a field that must be a mapping.
func (r reader) object(f field) *object {
	o := &object{field: f, r: r, known: make([]string, 0, 16)}
	if o.invalid = f.kind != mappingNode; o.invalid {
		r.wrong(f, "a mapping")
	}
	return o
}

// get returns a field that may be absent.
func (o *object) get(key string) field {
	o.known = append(o.known, key)
	if m := o.find(key); !m.isNull() {
		return o.child(m, key)
	}
	return field{at: o.at}
}

// require returns a field, and reports it if it is absent.
func (o *object) require(key string) field {
	f := o.get(key)
	if f.absent() && !o.invalid {
		o.r.failf(o.at, "the field %s is missing or empty", key)
	}
	return f
}

// since returns a field that was added to CWL in the given version.
func (o *object) since(version Version, key string) field {
	f := o.get(key)
	if !f.absent() {
		o.r.needs(version, f.at, "this field")
	}
	return f
}

// ignore accepts fields that have no effect.
func (o *object) ignore(keys ...string) { o.known = append(o.known, keys...) }

// doc returns the field doc, or else label.
func (o *object) doc() string {
	return cmp.Or(strings.Join(o.r.strings(o.get("doc")), "\n"), o.r.string(o.get("label")))
}

// close reports the fields that have not been asked for. Any object may have an identifier, directives, and the
// fields of other namespaces.
func (o *object) close() {
	if o.invalid {
		return
	}
	for _, m := range o.members {
		if !slices.Contains(o.known, m.key) && m.key != "id" && m.key != "name" && !isExtension(m.key) {
			o.r.failf(o.child(m, m.key).at, "there is no such field%v", suggestion{m.key, slices.Values(o.known)})
		}
	}
}

func isExtension(key string) bool {
	return strings.Contains(key, ":") || strings.HasPrefix(key, "$") || strings.HasPrefix(key, "@")
}

// entries yields the objects of a list, each of which is identified by its field subject. The list may be written as a
// mapping from those identifiers, either to the objects or to the values of their field predicate.
func (r reader) entries(f field, subject, predicate string) iter.Seq[*object] {
	return func(yield func(*object) bool) {
		if f.absent() {
			return
		} else if f.kind == scalarNode {
			r.wrong(f, "a list or a mapping")
		}
		for i := 0; i < len(f.members) && !r.stopped; i++ {
			var o *object
			if f.kind == listNode {
				o = r.listEntry(f, i, subject)
			} else {
				o = r.mappingEntry(f, f.members[i], predicate)
			}
			if o.ignore(subject); !o.invalid && o.id != "" && !yield(o) {
				return
			}
		}
	}
}

func (r reader) listEntry(list field, i int, subject string) *object {
	item := list.item(i)
	if name := shortName(item.find(subject).text()); name != "" {
		item = list.child(list.members[i], name)
	}
	o := r.object(item)
	id := o.require(subject)
	if o.id = r.string(id); !id.absent() && id.scalar == "" {
		r.wrong(id, "a name")
	}
	return o
}

func (r reader) mappingEntry(mapping field, m member, predicate string) *object {
	entry := mapping.child(m, m.key)
	if m.kind != mappingNode && (predicate != "" || m.isNull()) {
		entry.node = m.keyFile.newNode(mappingNode, int(m.keyLine))
		if !m.isNull() {
			entry.members = []member{{predicate, m.node, m.keyFile, m.keyLine}}
		}
	}
	o := r.object(entry)
	if o.id = m.key; o.id == "" {
		r.failf(entry.at, "a name cannot be empty")
	}
	return o
}

// namedEntries is like entries, but also yields the short name of each. A name that is used twice gets a warning,
// because published documents have such lists, and cwltool runs them with both entries.
func (r reader) namedEntries(f field, subject, predicate string) iter.Seq2[string, *object] {
	return func(yield func(string, *object) bool) {
		lines := map[string]int{}
		for o := range r.entries(f, subject, predicate) {
			name := shortName(o.id)
			if line, taken := lines[name]; taken {
				r.warnf(o.at, "the name %q is already used on line %d", name, line)
			}
			if name == "" {
				r.failf(o.at, "the identifier %q does not end in a name", o.id)
			} else if lines[name] = o.at.Line; !yield(name, o) {
				return
			}
		}
	}
}
