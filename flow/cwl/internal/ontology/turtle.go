package ontology

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A turtleReader reads Turtle, and so also N-Triples. After the first error it has no more text, so every loop ends.
type turtleReader struct {
	*builder
	text, rest string // rest is the part of text that is still to be read
	base       string
	prefixes   map[string]string
	depth      int
	err        error
}

func readTurtle(b *builder, in io.Reader) error {
	var text strings.Builder
	if _, err := io.Copy(&text, in); err != nil {
		return err
	}
	r := &turtleReader{builder: b, text: text.String(), rest: text.String(), base: b.location}
	r.prefixes = map[string]string{}
	for r.peek() != 0 {
		r.readStatement()
	}
	if r.rest != "" {
		r.fail("it has a zero byte")
	}
	return r.err
}

func (r *turtleReader) fail(format string, args ...any) {
	if r.err == nil {
		line := 1 + strings.Count(r.text[:len(r.text)-len(r.rest)], "\n")
		r.err = fmt.Errorf("line %d is not Turtle: %w", line, fmt.Errorf(format, args...))
	}
	r.rest = ""
}

// peek skips white space and comments, and returns the next byte, or 0 at the end.
func (r *turtleReader) peek() byte {
	for {
		if r.rest = strings.TrimLeft(r.rest, " \t\r\n"); r.rest == "" {
			return 0
		} else if r.rest[0] != '#' {
			return r.rest[0]
		}
		r.rest = strings.TrimLeftFunc(r.rest, func(c rune) bool { return c != '\n' && c != '\r' })
	}
}

// skip reads the given punctuation if it is next.
func (r *turtleReader) skip(punctuation string) (found bool) {
	r.peek()
	r.rest, found = strings.CutPrefix(r.rest, punctuation)
	return found
}

func (r *turtleReader) expect(punctuation string) {
	if !r.skip(punctuation) {
		r.fail("%q is missing", punctuation)
	}
}

func (r *turtleReader) readStatement() {
	start := r.rest
	directive := r.readWord()
	switch strings.ToLower(strings.TrimPrefix(directive, "@")) {
	case "prefix":
		prefix := strings.TrimSuffix(r.readWord(), ":")
		r.prefixes[prefix] = r.readIRI()
	case "base":
		r.base = r.readIRI()
	default:
		r.rest = start
		r.readProperties(r.readTerm())
		r.expect(".")
		return
	}
	if directive[0] == '@' {
		r.expect(".")
	}
}

func (r *turtleReader) readProperties(subject string) {
	for !strings.ContainsRune(".]\x00", rune(r.peek())) {
		if r.skip(";") {
			continue
		}
		predicate := r.readTerm()
		for more := true; more; more = r.skip(",") {
			r.add(subject, predicate, r.readTerm())
		}
		if r.peek() != ';' {
			return
		}
	}
}

// readTerm returns the name of the next node or predicate. It returns "" for a literal, and for the predicate "a".
func (r *turtleReader) readTerm() string {
	if r.depth++; r.depth > maxNesting {
		r.fail("%w", errNesting)
	}
	defer func() { r.depth-- }()
	switch c := r.peek(); {
	case c == '<':
		return r.readIRI()
	case c == '"' || c == '\'':
		r.skipLiteral()
		return ""
	case r.skip("["):
		node := r.newBlank()
		r.readProperties(node)
		r.expect("]")
		return node
	case r.skip("("):
		for r.err == nil && !r.skip(")") {
			r.readTerm()
		}
		return r.newBlank()
	}
	return r.readName()
}

// readName is readTerm for a prefixed name, a labelled blank node, a keyword or a number.
func (r *turtleReader) readName() string {
	word := r.readWord()
	prefix, local, prefixed := strings.Cut(word, ":")
	space, declared := r.prefixes[prefix]
	switch {
	case prefixed && prefix == "_":
		return r.blank(local)
	case prefixed && declared:
		return space + strings.ReplaceAll(local, `\`, "")
	case prefixed:
		r.fail("the prefix %.40q is not declared", prefix)
	case word == "a" || word == "true" || word == "false":
	case word == "" || strings.Trim(word, "0123456789+-.eE") != "":
		r.fail("a name or a value must come before %.20q", word+r.rest)
	}
	return ""
}

// readWord reads up to the next white space or punctuation. A word may have dots, but not at its end.
func (r *turtleReader) readWord() string {
	r.peek()
	end := 0
	for i := 0; i < len(r.rest) && strings.IndexByte(" \t\r\n<>()[],;#\"'^", r.rest[i]) < 0; i++ {
		if r.rest[i] == '\\' {
			i++
			end = min(i+1, len(r.rest))
		} else if r.rest[i] != '.' {
			end = i + 1
		}
	}
	word := r.rest[:end]
	r.rest = r.rest[end:]
	return word
}

func (r *turtleReader) readIRI() string {
	r.expect("<")
	end := strings.IndexAny(r.rest, ">\n")
	if end < 0 || r.rest[end] != '>' {
		r.fail("an IRI is not closed")
		return ""
	}
	iri, err := strconv.Unquote(`"` + r.rest[:end] + `"`) // for \u and \U
	if err != nil {
		r.fail("the IRI <%.100s> has a quote or an unknown escape", r.rest[:end])
		return ""
	}
	r.rest = r.rest[end+1:]
	return resolve(r.base, iri)
}

// skipLiteral reads a string, and its language or its type.
func (r *turtleReader) skipLiteral() {
	quote := strings.Repeat(r.rest[:1], 3)
	if !strings.HasPrefix(r.rest, quote) {
		quote = quote[:1]
	}
	i := len(quote)
	for ; i < len(r.rest) && !strings.HasPrefix(r.rest[i:], quote); i++ {
		if r.rest[i] == '\\' {
			i++
		}
	}
	if i >= len(r.rest) {
		r.fail("a string is not closed")
		return
	}
	if r.rest = r.rest[i+len(quote):]; r.skip("@") {
		r.readWord()
	} else if r.skip("^^") {
		r.readTerm()
	}
}
