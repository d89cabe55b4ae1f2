package document

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A file is a document, a job file, or a part of one that is imported.
type file struct {
	address
	base       address // what its links are relative to: its own address, unless it has $base
	root       *node
	namespaces map[string]string
	ids        map[string]identified // made on first use
}

// A node is a scalar, a list or a mapping. Aliases and imports can give it several parents.
type node struct {
	file    *file
	scalar  any      // nil, a bool, an int64, a float64 or a string
	members []member // of a list or a mapping
	line    int32
	kind    nodeKind
	state   expansionState
	// These are known once the node has been expanded. They count a shared node each time that it occurs.
	height int16
	size   int
}

type nodeKind uint8

const (
	scalarNode nodeKind = iota
	listNode
	mappingNode
)

// A member is an item of a list, or a field of a mapping.
type member struct {
	key string // empty in a list
	*node
	keyFile *file // where the key is written; nil in a list
	keyLine int32
}

func (f *file) newNode(kind nodeKind, line int) *node {
	return &node{file: f, kind: kind, line: int32(line)}
}

func (n *node) position() Position { return Position{File: n.file.name, Line: int(n.line)} }

// position returns the place of a field's key, or of an item.
func (m member) position() Position {
	if m.keyFile == nil {
		return m.node.position()
	}
	return Position{File: m.keyFile.name, Line: int(m.keyLine)}
}

func (n *node) isNull() bool { return n == nil || n.kind == scalarNode && n.scalar == nil }

// find returns a field of a mapping. The member's node is nil if there is no such field.
func (n *node) find(key string) member {
	if n != nil && n.kind == mappingNode {
		for _, m := range n.members {
			if m.key == key {
				return m
			}
		}
	}
	return member{}
}

// text returns the string that n is, or "" if it is something else or nil.
func (n *node) text() string {
	if n == nil {
		return ""
	}
	s, _ := n.scalar.(string)
	return s
}

// describe says what n is, for a message.
func (n *node) describe() string {
	switch n.kind {
	case listNode:
		return "a list"
	case mappingNode:
		return "a mapping"
	}
	return describeValue(n.scalar)
}

// checkKeys returns an error if a mapping has the same key twice.
func (n *node) checkKeys() error {
	lines := make(map[string]int32, len(n.members))
	for _, m := range n.members {
		if first, repeated := lines[m.key]; repeated {
			return m.position().Errorf("the key %q is already on line %d", m.key, first)
		}
		lines[m.key] = m.keyLine
	}
	return nil
}

// inherit gives a mapping each field of the others that it lacks. Of several with one key, the first counts.
func (n *node) inherit(others ...*node) {
	has := make(map[string]bool, len(n.members))
	for _, m := range n.members {
		has[m.key] = true
	}
	for _, other := range others {
		for _, m := range other.members {
			if !has[m.key] {
				n.members, has[m.key] = append(n.members, m), true
			}
		}
	}
}

// remove deletes a field of a mapping.
func (n *node) remove(key string) {
	n.members = slices.DeleteFunc(n.members, func(m member) bool { return m.key == key })
}

// plainScalar returns the value of a text without quotes, by the core schema of YAML 1.2, which includes JSON's.
func plainScalar(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	if number, ok := parseNumber(text); ok {
		return number
	}
	return text
}

// parseNumber returns an int64 for a whole number that fits in one and is written as an integer or with an exponent,
// and a float64 for any other number.
func parseNumber(text string) (number any, ok bool) {
	if (strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o")) && !strings.Contains(text, "_") {
		n, err := strconv.ParseInt(text, 0, 64)
		return n, err == nil
	} else if strings.Trim(text, "0123456789+-.eE") != "" {
		return nil, false
	} else if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	x, err := strconv.ParseFloat(text, 64)
	if err == nil && strings.ContainsAny(text, "eE") && x == math.Trunc(x) && math.Abs(x) < math.MaxInt64 {
		return int64(x), true
	}
	return x, err == nil || math.IsInf(x, 0)
}
