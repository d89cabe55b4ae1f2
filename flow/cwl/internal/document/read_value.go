package document

import (
	"math"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// value returns the data that a field holds, with the locations and formats of its files made absolute.
func (l *loader) value(f field) any {
	if f.absent() {
		return nil
	}
	return l.valueOf(f.node, f.at.Field)
}

// valueOf names only the outermost field in its messages, because a path for each of a million items is costly.
func (l *loader) valueOf(n *node, name string) any {
	switch n.kind {
	case listNode:
		list := make([]any, len(n.members))
		for i, m := range n.members {
			list[i] = l.valueOf(m.node, name)
		}
		return list
	case mappingNode:
		o := make(value.Object, len(n.members))
		for _, m := range n.members {
			o[m.key] = l.valueOf(m.node, name)
		}
		if _, isFile := value.AsFile(o); isFile {
			l.locate(o, n, name)
		}
		return o
	}
	if x, ok := n.scalar.(float64); ok && (math.IsInf(x, 0) || math.IsNaN(x)) {
		l.failf(n.position(), "%s: a number must be finite; if it is text, put it in quotes", name)
	}
	return n.scalar
}

// locate gives a File or a Directory, which was read from n, an absolute location and format.
func (l *loader) locate(o value.Object, n *node, name string) {
	for _, m := range n.members {
		switch m.key {
		case "location", "path", "basename", "format", "contents":
			if !m.isNull() && !is[string](m.scalar) {
				l.failf(m.position(), "%s: the %s must be a string, but it is %s", name, m.key, m.describe())
			}
		}
	}
	if format := n.find("format"); format.text() != "" {
		o["format"] = l.expandPrefix(format.file, format.text())
	}
	given, resolve := n.find("location"), address.resolve
	if given.text() == "" {
		given, resolve = n.find("path"), address.resolvePath
	}
	delete(o, "path")
	delete(o, "location")
	if given.text() == "" || strings.HasPrefix(given.text(), "_:") { // a literal
		return
	}
	a, err := resolve(given.file.base, l.expandPrefix(given.file, given.text()))
	if err != nil {
		l.failf(given.position(), "%s: %w", name, err)
		return
	}
	o["location"] = a.location()
}
