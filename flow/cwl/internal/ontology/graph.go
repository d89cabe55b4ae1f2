package ontology

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const (
	subClassOf      = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
	equivalentClass = "http://www.w3.org/2002/07/owl#equivalentClass"

	maxNesting = 1000 // of elements or brackets
)

var errNesting = fmt.Errorf("it is nested more than %d deep", maxNesting)

// A graph maps a class to its direct superclasses and its equivalents.
type graph map[string][]string

// A builder makes the graph of one file.
type builder struct {
	graph    graph
	location string
	unnamed  int // how many blank nodes without a label there have been
}

// add takes a statement. Its object is "" if that is a literal.
func (b *builder) add(subject, predicate, object string) {
	if object == "" {
		return
	}
	switch predicate {
	case equivalentClass:
		b.graph[object] = append(b.graph[object], subject)
		fallthrough
	case subClassOf:
		b.graph[subject] = append(b.graph[subject], object)
	}
}

// blank returns a name for the blank node with the given label, which means nothing in other files.
func (b *builder) blank(label string) string { return "_:" + label + " " + b.location }

func (b *builder) newBlank() string {
	b.unnamed++
	return b.blank("#" + strconv.Itoa(b.unnamed))
}

// resolve returns the absolute form of an IRI. As IRIs are compared as text, it changes no more than it must.
func resolve(base, iri string) string {
	if end := strings.IndexAny(iri, ":/?#"); end > 0 && iri[end] == ':' {
		return iri
	}
	base, _, _ = strings.Cut(base, "#")
	path, _, _ := strings.Cut(iri, "#")
	if path == "" {
		return base + iri
	}
	u, err := url.Parse(base)
	if err == nil {
		u, err = u.Parse(path)
	}
	if err != nil {
		return iri
	}
	return u.String() + iri[len(path):]
}
