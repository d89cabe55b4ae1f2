package document

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
)

const (
	cwlNamespace     = "https://w3id.org/cwl/cwl#"
	cwltoolNamespace = "http://commonwl.org/cwltool#"
)

// shortName returns an identifier without those of what contains it.
func shortName(id string) string { return id[strings.LastIndexAny(id, "#/")+1:] }

// fullID returns the fragment that an identifier stands for, when it is written in the object whose fragment is scope.
func fullID(scope, id string) string {
	if _, fragment, absolute := strings.Cut(id, "#"); absolute || hasScheme(id) {
		return fragment
	} else if scope == "" || id == "" {
		return scope + id
	}
	return scope + "/" + id
}

// An identified is an object of a file, with the fragment of the object around it.
type identified struct {
	*node
	scope string
}

// findID returns the object of f that has the given fragment, or reports that there is none.
func (l *loader) findID(f *file, fragment string, from Position) identified {
	if f.ids == nil {
		f.ids = map[string]identified{}
		f.index(f.root, "", "", map[*node]bool{}, 0)
	}
	found, ok := f.ids[fragment]
	if unescaped, err := url.PathUnescape(fragment); !ok && err == nil {
		found, ok = f.ids[unescaped]
	}
	if !ok {
		l.failf(from, "%s has nothing with the id %q%v", f.name, fragment, suggestion{fragment, maps.Keys(f.ids)})
	}
	return found
}

// index adds the objects in n to f.ids. If n is an entry of a list that is written as a mapping, key is its identifier.
func (f *file) index(n *node, scope, key string, seen map[*node]bool, depth int) {
	if n.kind == scalarNode || seen[n] || depth > maxDepth {
		return
	}
	seen[n] = true
	if id := cmp.Or(key, n.find("id").text(), n.find("name").text()); id != "" {
		id = fullID(scope, id)
		// Where a process shares its identifier with a step or a parameter, links mean the process.
		if old, taken := f.ids[id]; !taken || old.find("class").node == nil && n.find("class").node != nil {
			f.ids[id] = identified{n, scope}
		}
		scope = id
	}
	for _, m := range n.members {
		switch {
		case m.key == "run":
			f.index(m.node, fullID(scope, "run"), "", seen, depth+1)
		case m.kind == mappingNode && slices.Contains([]string{"inputs", "outputs", "steps", "in", "fields"}, m.key):
			for _, entry := range m.members {
				f.index(entry.node, scope, entry.key, seen, depth+2)
			}
		default:
			f.index(m.node, scope, "", seen, depth+1)
		}
	}
}

func (l *loader) addNamespaces(f *file, namespaces member) {
	if namespaces.kind != mappingNode && !namespaces.isNull() {
		l.failf(namespaces.position(), "$namespaces: it must be a mapping, but it is %s", namespaces.describe())
		return
	}
	if f.namespaces == nil {
		f.namespaces = map[string]string{}
	}
	for _, m := range namespaces.members {
		if m.text() == "" {
			l.failf(m.position(), "$namespaces.%s: it must be a URL, but it is %s", m.key, m.describe())
		}
		f.namespaces[m.key] = m.text()
		l.namespaces[m.key] = cmp.Or(l.namespaces[m.key], m.text())
	}
}

func (l *loader) addOntologies(schemas member) {
	for item := range (field{schemas.node, schemas.position()}).oneOrMore() {
		if item.text() == "" {
			l.failf(item.at, "$schemas: it must list URLs, but it has %s", item.describe())
		} else if a, err := item.file.resolve(item.text()); err != nil {
			l.failf(item.at, "$schemas: %w", err)
		} else if location := a.location(); !l.hasOntology[location] {
			l.ontologies, l.hasOntology[location] = append(l.ontologies, location), true
		}
	}
}

// expandPrefix replaces a prefix at the start of a name in the file f. The file's own prefixes come first.
func (l *loader) expandPrefix(f *file, name string) string {
	return expandPrefix(expandPrefix(name, f.namespaces), l.namespaces)
}

func expandPrefix(name string, namespaces map[string]string) string {
	if prefix, rest, ok := strings.Cut(name, ":"); ok && namespaces[prefix] != "" && !strings.HasPrefix(rest, "//") {
		return namespaces[prefix] + rest
	}
	return name
}

// term returns a name with its prefix expanded, or if it is a term of CWL itself, without one.
func (l *loader) term(f *file, name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(l.expandPrefix(f, name), cwlNamespace), "cwl:")
}
