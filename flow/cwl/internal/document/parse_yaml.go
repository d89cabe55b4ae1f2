package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v4"
)

// A yamlParser turns YAML into nodes.
type yamlParser struct {
	*loader
	file     *file
	anchored map[*yaml.Node]*node // nil for a node that is still being converted
}

// parseYAML returns a null node if text has no document.
func (l *loader) parseYAML(f *file, text []byte) (*node, error) {
	documents, err := yaml.NewLoader(bytes.NewReader(withoutVersion(text)))
	if err != nil {
		return nil, err
	}
	p, root := yamlParser{l, f, map[*yaml.Node]*node{}}, f.newNode(scalarNode, 1)
	for {
		var document yaml.Node
		if err := documents.Load(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxError(f.name, text, err)
		}
		n, err := p.convert(document.Content[0])
		switch {
		case err != nil:
			return nil, err
		case root.isNull():
			root = n
		case !n.isNull():
			return nil, n.position().Errorf("a second YAML document begins here, but a file may have only one")
		}
	}
}

// withoutVersion turns the directive "%YAML 1.2", which the library refuses, into a comment.
func withoutVersion(text []byte) []byte {
	i := bytes.Index(text, []byte("%YAML 1.2"))
	if i < 0 || i > 0 && text[i-1] != '\n' {
		return text
	}
	text = bytes.Clone(text)
	text[i] = '#'
	return text
}

func syntaxError(name string, text []byte, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Position{File: name}.Errorf("%w", err)
	}
	at, message := Position{File: name, Line: cause.Mark.Line}, cause.Message
	if cause.ContextMsg != "" && cause.ContextMark.Line != at.Line {
		message += fmt.Sprintf(" (%s that begins on line %d)", cause.ContextMsg, cause.ContextMark.Line)
	}
	number := 0
	for line := range bytes.Lines(text) {
		switch number++; {
		case number != at.Line && number != at.Line-1:
		case bytes.ContainsRune(line, '\u00a0'):
			message += fmt.Sprintf("; line %d has a no-break space, which is not a space in YAML", number)
		case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
			message += fmt.Sprintf("; line %d is indented with a tab, and YAML allows only spaces", number)
		case bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")):
			message += fmt.Sprintf("; line %d begins with //, but a comment begins with #", number)
		}
	}
	return at.Errorf("this is not valid YAML: %s", message)
}

func (p yamlParser) convert(y *yaml.Node) (_ *node, err error) {
	n := p.file.newNode(scalarNode, y.Line)
	if y.Anchor != "" {
		p.anchored[y] = nil
		defer func() { p.anchored[y] = n }()
	}
	switch y.Kind {
	case yaml.AliasNode:
		if target, seen := p.anchored[y.Alias]; !seen {
			return p.convert(y.Alias) // the anchor is on a key
		} else if target != nil {
			return target, nil
		}
		return nil, n.position().Errorf("the alias *%s is inside the value that it stands for", y.Value)
	case yaml.SequenceNode:
		n.kind, n.members = listNode, make([]member, len(y.Content))
		for i, item := range y.Content {
			if n.members[i].node, err = p.convert(item); err != nil {
				return nil, err
			}
		}
		return n, nil
	case yaml.MappingNode:
		return n, p.fillMapping(n, y)
	}
	return n, fillScalar(n, y)
}

// fillScalar ignores the tag that the library has inferred, because that follows YAML 1.1 in places.
func fillScalar(n *node, y *yaml.Node) error {
	tagged := y.Style&yaml.TaggedStyle != 0
	switch {
	case y.Tag == "!", tagged && y.Tag == "!!str", !tagged && y.Style != 0:
		n.scalar = y.Value
	case !tagged, y.Tag == "!!int", y.Tag == "!!float", y.Tag == "!!bool", y.Tag == "!!null":
		n.scalar = plainScalar(y.Value)
	default:
		return n.position().Errorf("CWL does not allow the YAML tag %s; if it is text, put it in quotes", y.Tag)
	}
	return nil
}

func (p yamlParser) fillMapping(n *node, y *yaml.Node) error {
	n.kind, n.members = mappingNode, make([]member, 0, len(y.Content)/2)
	var merged []member
	for i := 0; i < len(y.Content); i += 2 {
		key := y.Content[i]
		m := member{keyFile: p.file, keyLine: int32(key.Line)}
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return m.position().Errorf("a key must be text, and not a list or a mapping")
		}
		v, err := p.convert(y.Content[i+1])
		if err != nil {
			return err
		}
		switch m.key, m.node = key.Value, v; {
		case key.Tag != "!!merge":
			n.members = append(n.members, m)
		case v.kind == listNode:
			merged = append(merged, v.members...)
		default:
			merged = append(merged, m)
		}
	}
	if err := n.checkKeys(); err != nil || merged == nil {
		return err
	}
	others := make([]*node, len(merged))
	for i, m := range merged {
		if others[i] = m.node; m.kind != mappingNode {
			return m.position().Errorf("the merge key << needs a mapping, but it has %s", m.describe())
		} else if !p.repeat(1+len(m.members), n.position()) {
			return p.err()
		}
	}
	n.inherit(others...)
	return nil
}
