package lisp

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Form is an expression that was read, with the line on which it starts.
type Form struct {
	Line  int
	Kind  Kind
	Text  string // the text of a String, or a description of an Other
	Atom  Value
	Items []Form // the items of a List or a Dotted; in a Dotted, the last item follows the dot
}

// A Kind is a kind of Form.
type Kind int

// The kinds. Symbols are in lower case, and 'x is the List (quote x).
const (
	Atom Kind = iota
	List
	Dotted
	String
	Other // Lisp that has no Value here, such as a character or a fraction
)

// Name returns the name of f if f is a symbol, and otherwise "".
func (f Form) Name() string {
	if f.Kind != Atom || !f.Atom.IsSymbol() {
		return ""
	}
	return f.Atom.atom.name
}

// Head returns the name that a list starts with, or "".
func (f Form) Head() string {
	if f.Kind != List {
		return ""
	}
	return f.Items[0].Name()
}

// An Error is an error at one line of a book.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Limits on the text.
const (
	MaxBytes   = 16 << 20
	MaxForms   = 1_000_000 // atoms and lists, at any depth; a form takes far more memory than its text
	MaxNesting = 1000
	maxToken   = 10_000
)

// Read returns the forms of a text in UTF-8, or in UTF-16 with a byte-order mark. If the text is not valid Lisp,
// Read returns the forms before the error, and an *Error.
func Read(r io.Reader) ([]Form, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, encoding.BOMOverride(encoding.UTF8.NewDecoder())), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxBytes>>20)
	}
	rd := reader{rest: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), line: 1}
	var forms []Form
	for {
		if err := rd.skipBlanks(); err != nil || rd.rest == "" {
			return forms, err
		}
		f, err := rd.form(0)
		if err != nil {
			return forms, err
		}
		forms = append(forms, f)
	}
}

type reader struct {
	rest  string
	line  int
	forms int // how many it has read
}

func (r *reader) take(n int) string {
	taken := r.rest[:n]
	r.rest, r.line = r.rest[n:], r.line+strings.Count(taken, "\n")
	return taken
}

func (r *reader) accept(prefix string) bool {
	found := strings.HasPrefix(r.rest, prefix)
	if found {
		r.take(len(prefix))
	}
	return found
}

func (r *reader) takeUntil(stop func(rune) bool) string {
	n := strings.IndexFunc(r.rest, stop)
	if n < 0 {
		n = len(r.rest)
	}
	return r.take(n)
}

// isBlank treats a byte-order mark as white space, because concatenating two files leaves one in the middle.
func isBlank(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' }

func (r *reader) skipBlanks() error {
	for {
		r.takeUntil(func(c rune) bool { return !isBlank(c) })
		switch line := r.line; {
		case r.accept(";"):
			r.takeUntil(func(c rune) bool { return c == '\n' })
		case r.accept("#|"):
			for depth := 1; depth > 0; {
				switch {
				case r.rest == "":
					return &Error{line, "this #| comment is never closed"}
				case r.accept("#|"):
					depth++
				case r.accept("|#"):
					depth--
				default:
					r.take(1)
				}
			}
		default:
			return nil
		}
	}
}

// prefixes are the unsupported reader macros that apply to the next form.
var prefixes = []string{"`", ",@", ",", "#'", "#.", "#+", "#-"}

func (r *reader) form(depth int) (Form, error) {
	if err := r.skipBlanks(); err != nil {
		return Form{}, err
	}
	f := Form{Line: r.line}
	switch r.forms++; {
	case r.forms > MaxForms:
		return f, &Error{f.Line, fmt.Sprintf("the file has more than %d atoms and lists", MaxForms)}
	case depth > MaxNesting:
		return f, &Error{f.Line, fmt.Sprintf("forms are nested more than %d deep", MaxNesting)}
	case r.rest == "":
		return f, &Error{f.Line, "the file ends after a quote mark"}
	case r.accept(")"):
		return f, &Error{f.Line, "this ) closes nothing"}
	case r.accept("("):
		return r.list(f, depth)
	case r.accept("'"):
		quoted, err := r.form(depth + 1)
		f.Kind, f.Items = List, []Form{{Line: f.Line, Atom: Symbol("quote")}, quoted}
		return f, err
	case r.rest[0] == '"':
		f.Kind = String
		return r.delimited(f)
	case r.rest[0] == '|':
		f, err := r.delimited(f)
		f.Kind, f.Text = Other, "a symbol in bars"
		return f, err
	}
	for _, prefix := range prefixes {
		if r.accept(prefix) {
			f.Kind, f.Text = Other, "the mark "+prefix
			_, err := r.form(depth + 1)
			if err == nil && (prefix == "#+" || prefix == "#-") { // the first form was only the feature expression
				_, err = r.form(depth + 1)
			}
			return f, err
		}
	}
	return r.token(f)
}

func (r *reader) list(f Form, depth int) (Form, error) {
	for f.Kind = List; ; {
		if err := r.skipBlanks(); err != nil {
			return f, err
		}
		if r.rest == "" {
			return f, &Error{f.Line, "this ( is never closed"}
		}
		if r.accept(")") {
			break
		}
		item, err := r.form(depth + 1)
		if err != nil {
			return f, err
		}
		f.Items = append(f.Items, item)
	}
	n := len(f.Items)
	if n == 0 {
		return Form{Line: f.Line, Atom: Nil}, nil
	}
	if n > 2 && f.Items[n-2].Kind == Other && f.Items[n-2].Text == strayDot {
		f.Kind, f.Items = Dotted, append(f.Items[:n-2], f.Items[n-1])
	}
	return f, nil
}

func (r *reader) delimited(f Form) (Form, error) {
	for i := 1; i < len(r.rest); i++ {
		switch r.rest[i] {
		case '\\':
			i++
		case r.rest[0]:
			f.Text = r.take(i + 1)[1:i]
			return f, nil
		}
	}
	return f, &Error{f.Line, fmt.Sprintf("this %c is never closed", r.rest[0])}
}

const strayDot = "a dot in this place"

var (
	integer    = regexp.MustCompile(`^[+-]?\d+\.?$`)
	notInteger = regexp.MustCompile(`^[+-]?(\d+/\d+|\d*\.\d+([esfdl][+-]?\d+)?|\d+\.?[esfdl][+-]?\d+)$`)
)

// lowerASCII converts only ASCII letters to lower case. ACL2 reads other letters as bytes, and so distinguishes
// their cases.
func lowerASCII(c rune) rune {
	if c > unicode.MaxASCII {
		return c
	}
	return unicode.ToLower(c)
}

func (r *reader) token(f Form) (Form, error) {
	isCharacter := len(r.rest) > 2 && r.accept(`#\`)
	if isCharacter {
		r.take(1) // the character itself, which may be a parenthesis
	}
	text := r.takeUntil(func(c rune) bool { return isBlank(c) || strings.ContainsRune("()'\";`,", c) })
	text = strings.Map(lowerASCII, text)
	if name, ok := strings.CutPrefix(text, "acl2::"); ok && !integer.MatchString(name) && !strings.HasPrefix(name, ":") {
		text = name
	}
	mayBeNumber := strings.ContainsAny(text[:min(len(text), 1)], "+-.0123456789")
	f.Kind = Other
	switch {
	case isCharacter:
		f.Text = "a character"
	case len(text) > maxToken:
		return f, &Error{f.Line, fmt.Sprintf("a name or number is longer than %d bytes", maxToken)}
	case strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsGraphic(c) || c == unicode.ReplacementChar }):
		return f, &Error{f.Line, fmt.Sprintf("%.40q has a character that is not text", text)}
	case text == ".":
		f.Text = strayDot
	case mayBeNumber && integer.MatchString(text):
		f.Kind, f.Atom = Atom, parseInteger(strings.TrimSuffix(text, "."))
	case mayBeNumber && notInteger.MatchString(text):
		f.Text = "the number " + text
	case text == "" || text[0] == '#' || strings.ContainsAny(text, `|\`) || strings.LastIndexByte(text, ':') > 0:
		f.Text = "the token " + text
	default:
		f.Kind, f.Atom = Atom, Symbol(text)
	}
	return f, nil
}
