package document

import (
	"bytes"

	"github.com/tailscale/hujson"
)

// A jsonParser turns JSON into nodes. JSON is not left to the YAML parser, which refuses the surrogate pairs that JSON
// writers emit, and is several times slower.
type jsonParser struct {
	file *file
	text []byte
	// Values are visited in the order of the text, so its lines are counted only once.
	offset, line int
}

// parseJSON requires text to be valid JSON, which also bounds its nesting.
func parseJSON(f *file, text []byte) (*node, error) {
	root, err := hujson.Parse(text)
	if err != nil {
		return nil, Position{File: f.name}.Errorf("%w", err)
	}
	return (&jsonParser{file: f, text: text, line: 1}).convert(&root)
}

func (p *jsonParser) lineOf(v *hujson.Value) int {
	p.line += bytes.Count(p.text[p.offset:v.StartOffset], []byte("\n"))
	p.offset = v.StartOffset
	return p.line
}

func (p *jsonParser) convert(v *hujson.Value) (_ *node, err error) {
	n := p.file.newNode(scalarNode, p.lineOf(v))
	switch v := v.Value.(type) {
	case *hujson.Array:
		n.kind, n.members = listNode, make([]member, len(v.Elements))
		for i := range v.Elements {
			if n.members[i].node, err = p.convert(&v.Elements[i]); err != nil {
				return nil, err
			}
		}
	case *hujson.Object:
		n.kind, n.members = mappingNode, make([]member, len(v.Members))
		for i := range v.Members {
			field := &v.Members[i]
			key, _ := field.Name.Value.(hujson.Literal)
			n.members[i] = member{key: jsonString(key), keyFile: p.file, keyLine: int32(p.lineOf(&field.Name))}
			if n.members[i].node, err = p.convert(&field.Value); err != nil {
				return nil, err
			}
		}
		return n, n.checkKeys()
	case hujson.Literal:
		if v.Kind() == '"' {
			n.scalar = jsonString(v)
		} else {
			n.scalar = plainScalar(string(v))
		}
	}
	return n, nil
}

func jsonString(quoted hujson.Literal) string {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	return quoted.String()
}
