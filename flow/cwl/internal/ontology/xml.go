package ontology

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

const (
	rdfSpace = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
	xmlSpace = "http://www.w3.org/XML/1998/namespace"

	maxEntity = 1024 // bytes; ontologies use entities to shorten IRIs
)

// An xmlReader reads RDF/XML as a stream. In that format, elements for nodes and for properties alternate.
type xmlReader struct {
	*builder
	decoder *xml.Decoder
	depth   int
}

// An element is an XML element whose start has been read.
type element struct {
	xml.StartElement
	base string // what relative IRIs in it are relative to
}

func readXML(b *builder, in io.Reader) error {
	r := &xmlReader{builder: b, decoder: xml.NewDecoder(in)}
	r.decoder.Entity, r.decoder.CharsetReader = map[string]string{}, decodeLatin
	err := r.eachChild(element{base: b.location}, func(root element) error {
		if root.Name != (xml.Name{Space: rdfSpace, Local: "RDF"}) {
			return fmt.Errorf("it is not RDF/XML, as its root element is %s", root.Name.Local)
		}
		return r.eachChild(root, func(node element) error { return r.readNode(node, r.nameOf(node)) })
	})
	if errors.Is(err, io.EOF) { // the decoder has another error for an end inside an element
		return nil
	}
	return err
}

func decodeLatin(charset string, in io.Reader) (io.Reader, error) {
	switch strings.ToLower(charset) {
	case "iso-8859-1", "latin1", "windows-1252", "us-ascii", "ascii":
		return charmap.Windows1252.NewDecoder().Reader(in), nil
	}
	return nil, errors.New("this encoding is not supported")
}

// eachChild reads to the end of parent. It calls read for each element in it, which must read to the end of that.
func (r *xmlReader) eachChild(parent element, read func(element) error) error {
	if r.depth++; r.depth > maxNesting {
		return errNesting
	}
	for {
		token, err := r.decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			child := element{token, parent.base}
			if base, ok := child.attribute(xmlSpace, "base"); ok {
				child.base = resolve(parent.base, base)
			}
			err = read(child)
		case xml.EndElement:
			r.depth--
			return nil
		case xml.Directive:
			err = r.declareEntities(string(token))
		}
		if err != nil {
			return err
		}
	}
}

// declareEntities takes the internal entities of a DOCTYPE, which the decoder does not read. It ignores external ones.
func (r *xmlReader) declareEntities(doctype string) error {
	declaration := regexp.MustCompile(`<!ENTITY\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')`)
	for _, match := range declaration.FindAllStringSubmatch(doctype, -1) {
		name, text := match[1], match[2]+match[3]
		if len(text) <= maxEntity {
			// The text may use earlier entities. If it has markup, it is of no use in an IRI, and stays as it is.
			inner := xml.NewDecoder(strings.NewReader("<e>" + text + "</e>"))
			inner.Entity = r.decoder.Entity
			_ = inner.Decode(&text)
		}
		if len(text) > maxEntity {
			return fmt.Errorf("its entity %s is longer than %d bytes", name, maxEntity)
		}
		r.decoder.Entity[name] = text
	}
	return nil
}

func (e element) attribute(space, name string) (string, bool) {
	for _, a := range e.Attr {
		if a.Name.Local == name && (a.Name.Space == space || a.Name.Space == "") { // early RDF had no prefix
			return a.Value, true
		}
	}
	return "", false
}

func (r *xmlReader) nameOf(node element) string {
	if iri, ok := node.attribute(rdfSpace, "about"); ok {
		return resolve(node.base, iri)
	} else if id, ok := node.attribute(rdfSpace, "ID"); ok {
		return resolve(node.base, "#"+id)
	} else if label, ok := node.attribute(rdfSpace, "nodeID"); ok {
		return r.blank(label)
	}
	return r.newBlank()
}

func (r *xmlReader) readNode(node element, name string) error {
	return r.eachChild(node, func(property element) error { return r.readProperty(property, name) })
}

func (r *xmlReader) readProperty(property element, subject string) error {
	predicate := property.Name.Space + property.Name.Local
	if iri, ok := property.attribute(rdfSpace, "resource"); ok {
		r.add(subject, predicate, resolve(property.base, iri))
	} else if label, ok := property.attribute(rdfSpace, "nodeID"); ok {
		r.add(subject, predicate, r.blank(label))
	}
	switch parseType, _ := property.attribute(rdfSpace, "parseType"); parseType {
	case "":
	case "Collection":
		predicate = "" // the object is the list, and not its items
	case "Resource":
		object := r.newBlank()
		r.add(subject, predicate, object)
		return r.readNode(property, object)
	default:
		return r.decoder.Skip() // a literal
	}
	return r.eachChild(property, func(node element) error {
		object := r.nameOf(node)
		r.add(subject, predicate, object)
		return r.readNode(node, object)
	})
}
