package tptp

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfFile   tokenKind = iota
	word                  // socrates or 'Socrates'
	variable              // X
	definedWord           // $true
	object                // "Socrates"
	number                // 12, -1/2 or 1.5e3
	punctuation           // ( or <=>
)

type token struct {
	kind   tokenKind
	text   string // as written, except that needless single quotes are dropped
	offset int
}

// String describes the token for an error message.
func (t token) String() string {
	if t.kind == endOfFile {
		return "the end of the file"
	}
	return fmt.Sprintf("%.60q", t.text)
}

// A scanner splits the text of one file into tokens.
//
// After its first error, the scanner behaves as if it were at the end of the file. So every loop of the parser
// terminates, and the parser needs to check for an error only once for each statement.
type scanner struct {
	ctx   context.Context
	file  string
	text  string
	token token // the current token
	end   int   // the offset just past the current token
	err   error
}

var (
	longOperators = []string{"<=>", "<~>", "=>", "<=", "~|", "~&", "!="}
	numeral       = regexp.MustCompile(`^[+-]?\d+(/\d+|(\.\d+)?([eE][+-]?\d+)?)`)
)

// next advances to the following token, and returns the token that was current before.
func (s *scanner) next() token {
	left := s.token
	if s.ctx.Err() != nil {
		s.stop(context.Cause(s.ctx))
	}
	s.skipBlanks()
	start := s.end
	kind, length := s.measure(s.text[start:])
	if s.err == nil {
		s.end += length
		s.token = token{kind, unquoteIfPlain(s.text[start:s.end]), start}
	}
	return left
}

func (s *scanner) skipBlanks() {
	for {
		rest := strings.TrimLeftFunc(s.text[s.end:], isBlank)
		s.end = len(s.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "%"):
			s.end += span(rest, func(c byte) bool { return c != '\n' && c != '\r' })
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[len("/*"):], "*/")
			if !closed {
				s.fail(s.end, ErrSyntax, "this comment is never closed")
				return
			}
			s.end += len("/*") + len(comment) + len("*/")
		default:
			return
		}
	}
}

// measure returns the kind and length of the token with which rest begins.
func (s *scanner) measure(rest string) (tokenKind, int) {
	if rest == "" {
		return endOfFile, 0
	}
	switch c := rest[0]; {
	case isLower(c):
		return word, span(rest, isAlphanumeric)
	case isUpper(c):
		return variable, span(rest, isAlphanumeric)
	case c == '$':
		return definedWord, span(rest, func(c byte) bool { return c == '$' || isAlphanumeric(c) })
	case c == '\'':
		return word, s.measureQuoted(rest)
	case c == '"':
		return object, s.measureQuoted(rest)
	case isDigit(c), (c == '+' || c == '-') && len(rest) > 1 && isDigit(rest[1]):
		return number, len(numeral.FindString(rest))
	case c < ' ' || c > '~':
		s.failOnCharacter(s.end)
	}
	for _, operator := range longOperators {
		if strings.HasPrefix(rest, operator) {
			return punctuation, len(operator)
		}
	}
	return punctuation, 1
}

func (s *scanner) measureQuoted(rest string) int {
	quote, escaped := rune(rest[0]), false
	for i, r := range rest {
		switch {
		case i == 0:
		case r == '\n' || r == '\r':
			s.fail(s.end, ErrSyntax, "this quote is not closed on its line")
		case r == utf8.RuneError || !unicode.IsPrint(r):
			s.failOnCharacter(s.end + i)
		case escaped && r != quote && r != '\\':
			s.fail(s.end+i-1, ErrSyntax, `a backslash between quotes must be followed by %c or \`, quote)
		case escaped || r == '\\':
			escaped = !escaped
		case r == quote:
			return i + 1
		}
		if s.err != nil {
			return 0
		}
	}
	s.fail(s.end, ErrSyntax, "this quote is never closed")
	return 0
}

func (s *scanner) failOnCharacter(offset int) {
	if r, _ := utf8.DecodeRuneInString(s.text[offset:]); r == utf8.RuneError {
		s.fail(offset, ErrSyntax, "this is not UTF-8 text; save the file as UTF-8")
	} else {
		s.fail(offset, ErrSyntax, "unexpected character %q", r)
	}
}

// fail records an error at a byte offset, unless the scanner already has an error.
func (s *scanner) fail(offset int, reason error, format string, args ...any) {
	if s.err != nil {
		return
	}
	before := s.text[:offset]
	s.stop(&Error{
		File:   s.file,
		Line:   1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n"),
		Column: 1 + utf8.RuneCountInString(before[strings.LastIndexAny(before, "\r\n")+1:]),
		Reason: reason,
		Detail: fmt.Sprintf(format, args...),
	})
}

func (s *scanner) stop(err error) {
	if s.err == nil {
		s.err, s.end, s.token = err, len(s.text), token{offset: len(s.text)}
	}
}

// unquoteIfPlain turns 'abc' into abc, which is the same name in TPTP. Any other name keeps its quotes, so that
// it cannot be mistaken for a variable, a number or an operator.
func unquoteIfPlain(text string) string {
	if len(text) > 2 && text[0] == '\'' && isLower(text[1]) && span(text[1:], isAlphanumeric) == len(text)-2 {
		return text[1 : len(text)-1]
	}
	return text
}

// span returns the length of the longest prefix of text whose bytes all pass the test.
func span(text string, test func(byte) bool) int {
	n := 0
	for n < len(text) && test(text[n]) {
		n++
	}
	return n
}

// isBlank treats a byte-order mark as white space, because concatenating two files leaves one in the middle.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isAlphanumeric(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) || c == '_' }
