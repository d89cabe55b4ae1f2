package document

import (
	"cmp"
	"encoding/json"
	"strings"
)

type expansionState uint8

const (
	unexpanded expansionState = iota
	expanding
	expanded
)

// open returns the parsed and expanded file at a. It returns nil if it has reported that there is none.
func (l *loader) open(a address, from Position) *file {
	location := a.location()
	if f, ok := l.files[location]; ok {
		return f
	}
	l.files[location] = nil
	text, ok := l.fetch(a, from)
	if !ok {
		return nil
	}
	f := &file{address: a, base: a}
	var err error
	if json.Valid(text) {
		f.root, err = parseJSON(f, text)
	} else {
		f.root, err = l.parseYAML(f, text)
	}
	if err != nil {
		l.failf(Position{}, "%w", err)
		return nil
	}
	l.files[location] = f
	if base := f.root.find("$base"); base.text() != "" {
		link, _, _ := strings.Cut(base.text(), "#")
		if strings.HasSuffix(link, "/") {
			link += "_" // an address is that of a file, and only its folder matters here
		}
		if f.base, err = a.resolve(link); err != nil {
			l.failf(base.position(), "$base: %w", err)
		}
	}
	mistakes := len(l.errors)
	if l.expand(f.root, from); len(l.errors) > mistakes {
		l.files[location] = nil
	}
	return l.files[location]
}

// follow returns the node that a link in the file f names: a whole file, or the object that has the fragment as its
// identifier. It returns a nil node if it has reported that there is none.
func (l *loader) follow(f *file, base address, link string, from Position) identified {
	link, fragment, _ := strings.Cut(l.expandPrefix(f, link), "#")
	target, err := base.resolve(link)
	if err != nil {
		l.failf(from, "%w", err)
		return identified{}
	}
	if location := target.location(); location != f.base.location() && location != f.location() {
		if f = l.open(target, from); f == nil {
			return identified{}
		}
	}
	if fragment == "" {
		return identified{node: f.root}
	}
	return l.findID(f, fragment, from)
}

// repeat counts values that are used once more than they are written. It reports whether they are within the limit.
func (l *loader) repeat(values int, at Position) bool {
	if l.repeated += values; l.repeated > maxRepeated {
		l.stopf(at, "aliases and imports repeat more than the limit of %d values", maxRepeated)
	}
	return !l.stopped
}

// expand replaces the directives in n, and measures it. from is the place where n is used.
func (l *loader) expand(n *node, from Position) {
	switch {
	case l.stopped:
		return
	case n.state == expanding:
		l.stopf(from, "the imports form a cycle: this leads back to %v", n.position())
		return
	case n.state == expanded:
		l.repeat(n.size, from)
		return
	}
	n.state = expanding
	if l.depth++; l.depth <= maxDepth {
		l.expandMembers(n)
		l.applyDirectives(n)
		n.measure()
	}
	if l.depth > maxDepth || n.height > maxDepth {
		l.stopf(n.position(), "values and imports are nested deeper than the limit of %d levels", maxDepth)
	}
	l.depth--
	n.state = expanded
}

func (n *node) measure() {
	n.size, n.height = 1+len(n.text())/bytesPerValue, 1
	for _, m := range n.members {
		n.size += m.size + len(m.key)/bytesPerValue
		n.height = max(n.height, m.height+1)
	}
}

// expandMembers also flattens each list that an item of the list n imports.
func (l *loader) expandMembers(n *node) {
	var flattened []member // nil until it differs from n.members
	for i, m := range n.members {
		imports := n.kind == listNode && m.state == unexpanded && m.find("$import").node != nil
		if n.kind == mappingNode {
			l.expand(m.node, m.position())
		} else {
			l.expand(m.node, n.position())
		}
		if imports && m.kind == listNode && !l.stopped {
			if flattened == nil {
				flattened = append([]member{}, n.members[:i]...)
			}
			flattened = append(flattened, m.members...)
		} else if flattened != nil {
			flattened = append(flattened, m)
		}
	}
	if flattened != nil {
		n.members = flattened
	}
}

func (l *loader) applyDirectives(n *node) {
	for _, m := range n.members {
		switch m.key {
		case "$namespaces":
			l.addNamespaces(n.file, m)
		case "$schemas":
			l.addOntologies(m)
		}
	}
	m := cmp.Or(n.find("$import"), n.find("$include"), n.find("$mixin"))
	if m.node == nil || l.stopped {
		return
	}
	at := m.position()
	switch at.Field = m.key; {
	case m.text() == "":
		l.failf(at, "it must be the name of a file, but it is %s", m.describe())
	case m.key != "$mixin" && len(n.members) > 1:
		l.failf(at, "it must be the only field of its mapping")
	case m.key == "$include":
		n.kind, n.members, n.scalar = scalarNode, nil, l.include(n.file, m.text(), at)
	default:
		l.importInto(n, m, at)
	}
}

// importInto applies the directive $import or $mixin of the mapping n.
func (l *loader) importInto(n *node, directive member, at Position) {
	known := len(l.files)
	target := l.follow(n.file, n.file.address, directive.text(), at).node
	if target == nil {
		return
	} else if len(l.files) == known { // otherwise it has just been expanded, and this is its first use
		l.expand(target, at)
	}
	if graph := target.find("$graph").node; graph != nil {
		target = graph
	}
	switch {
	case l.stopped:
	case directive.key == "$import":
		*n = *target
	case target.kind == mappingNode:
		n.remove(directive.key)
		n.inherit(target)
	default:
		l.failf(at, "the file must hold a mapping, but it holds %s", target.describe())
	}
}

// include returns the text of the file that a link names.
func (l *loader) include(f *file, link string, at Position) string {
	a, err := f.resolve(l.expandPrefix(f, link))
	if err != nil {
		l.failf(at, "%w", err)
		return ""
	}
	text, known := l.included[a.location()]
	if known {
		l.repeat(len(text)/bytesPerValue, at)
	} else if data, ok := l.fetch(a, at); ok {
		text = string(data)
		l.included[a.location()] = text
	}
	return text
}
