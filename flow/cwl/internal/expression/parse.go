package expression

import (
	"fmt"
	"strings"
	"sync"
)

// A Syntax says how a field's text is read.
type Syntax struct {
	OldEscapes bool // backslashes work as they did before v1.2
	KeepSpace  bool // white space at the ends is text, even around a lone expression, as in the entry of a Dirent
}

// Parse reads a field's text. If the text has no expression, Parse returns a nil Template and the constant that the
// text stands for. The error is an expression that is not closed.
//
// As in cwltool, a text with neither "$(" nor "${" stands for itself, with all its backslashes and white space.
func Parse(text string, syntax Syntax) (t *Template, constant string, err error) {
	if !strings.Contains(text, "$(") && !strings.Contains(text, "${") {
		return nil, text, nil
	} else if !syntax.KeepSpace {
		text = strings.TrimSpace(text)
	}
	t = &Template{}
	var literal strings.Builder
	var s scanner
	for text != "" {
		used := 1
		switch {
		case opensExpression(text):
			e := s.scan(text)
			if e == nil {
				return nil, "", fmt.Errorf(`the expression %s is not closed (write \%s for the characters themselves)`,
					excerpt(text), text[:2])
			}
			t.expressions, t.texts = append(t.expressions, e), append(t.texts, literal.String())
			literal.Reset()
			used = len(e.source)
		case syntax.opensEscape(text):
			literal.WriteByte(text[1])
			used = 2
		default:
			literal.WriteByte(text[0])
		}
		text = text[used:]
	}
	if len(t.expressions) == 0 {
		return nil, literal.String(), nil
	}
	t.texts = append(t.texts, literal.String())
	return t, "", nil
}

func opensExpression(text string) bool {
	return strings.HasPrefix(text, "$(") || strings.HasPrefix(text, "${")
}

// opensEscape reports whether text starts with a backslash that is dropped, and makes the next character plain text.
func (s Syntax) opensEscape(text string) bool {
	return len(text) > 1 && text[0] == '\\' && (s.OldEscapes || text[1] == '\\' || opensExpression(text[1:]))
}

func newExpression(source string) *expression {
	return &expression{
		source:    source,
		reference: parseReference(source),
		script:    sync.OnceValues(func() (*script, error) { return compile(program(source)) }),
	}
}

// A scanner finds where the expressions of one text end.
type scanner struct {
	searched int // how many bytes it has given to the JavaScript parser in search of an end
}

// maxSearched bounds the search for the ends of expressions, which takes quadratic time.
const maxSearched = 16 << 20

// scan returns the expression that text starts with, or nil if that is not closed.
//
// It counts brackets outside strings, as cwltool does. Comments and regular expressions can mislead that count, and
// only a parser can tell them from division. So if the count does not give valid JavaScript, the expression ends at the
// first closing bracket that does.
func (s *scanner) scan(text string) *expression {
	opening, closing := byte('('), byte(')')
	if text[1] == '{' {
		opening, closing = '{', '}'
	}
	var counted *expression
	end, certain := countBrackets(text, opening, closing)
	if end > 0 {
		counted = newExpression(text[:end])
	}
	if certain || counted.isValid() {
		return counted
	}
	for i := 0; i < len(text) && s.searched < maxSearched; i++ {
		if text[i] == closing {
			s.searched += i
			if e := newExpression(text[:i+1]); e.isValid() {
				return e
			}
		}
	}
	return counted
}

func (e *expression) isValid() bool {
	if e == nil {
		return false
	}
	_, err := e.script()
	return err == nil
}

// countBrackets returns the position after the bracket that closes the first one, or 0 if there is none. The answer is
// certain if nothing before that could start a comment, a regular expression or a template literal.
func countBrackets(text string, opening, closing byte) (end int, certain bool) {
	certain = true
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '/' || c == '`':
			certain = false
		case c == opening:
			depth++
		case c == closing:
			if depth--; depth == 0 {
				return i + 1, certain
			}
		}
	}
	return 0, certain
}
