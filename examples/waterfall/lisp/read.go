package lisp

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on the text.
const (
	MaxBytes   = 16 << 20
	MaxForms   = 1_000_000 // atoms and lists, at any depth; a form takes far more memory than its text
	MaxNesting = 1000
	maxToken   = 10_000
)

// Read returns all the forms of a text that uses only the built-in packages. If the text is not valid Lisp, Read
// returns the forms before the error, and an *Error.
func Read(text string) ([]Form, error) {
	r, err := NewReader(text)
	var forms []Form
	for err == nil {
		var f Form
		if f, err = r.Next(); err == nil {
			forms = append(forms, f)
		}
	}
	if errors.Is(err, io.EOF) {
		return forms, nil
	}
	return forms, err
}

// A Reader reads a book form by form. Its caller may change the exported fields between forms.
type Reader struct {
	Packages *Packages                            // the known packages
	Package  string                               // the current package
	Constant func(name string) (_ Value, ok bool) // looks up the constant after #.; may be nil

	// Portable makes it an error to test for a feature that depends on the Lisp or the machine under ACL2.
	Portable bool

	rest       string
	line       int
	forms      int // how many it has read
	backquotes int // how many backquotes enclose the current form, less the commas
}

// NewReader returns a reader that starts in the package ACL2. As in ACL2, each byte of the text is a character. A
// text in UTF-16 must have a byte-order mark, and is converted to UTF-8.
func NewReader(text string) (*Reader, error) {
	text, _, err := transform.String(encoding.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxBytes>>20)
	}
	rest := strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	return &Reader{Packages: BuiltInPackages(), Package: acl2Package, rest: rest, line: 1}, nil
}

// Next returns the next form, or io.EOF, or an *Error if the text is not valid Lisp. If the form is an in-package
// of a known package, that package becomes the current one.
func (r *Reader) Next() (Form, error) {
	if err := r.skipIgnored(0); err != nil {
		return Form{}, err
	}
	if r.rest == "" {
		return Form{}, io.EOF
	}
	f, err := r.form(0)
	if err != nil {
		return Form{}, err
	}
	if f.Head() == "in-package" && len(f.Items) == 2 && f.Items[1].Kind == String &&
		r.Packages.Has(f.Items[1].Atom.Text()) {
		r.Package = f.Items[1].Atom.Text()
	}
	return f, nil
}

func (r *Reader) take(n int) string {
	taken := r.rest[:n]
	r.rest, r.line = r.rest[n:], r.line+strings.Count(taken, "\n")
	return taken
}

func (r *Reader) accept(prefix string) bool {
	found := strings.HasPrefix(r.rest, prefix)
	if found {
		r.rest = r.rest[len(prefix):]
	}
	return found
}

func (r *Reader) takeUntil(stop func(rune) bool) string {
	n := strings.IndexFunc(r.rest, stop)
	if n < 0 {
		n = len(r.rest)
	}
	return r.take(n)
}

// skipIgnored skips white space, comments, and what #+ and #- leave out.
func (r *Reader) skipIgnored(depth int) (err error) {
	for err == nil {
		r.skipSpaces()
		switch {
		case r.rest == "" || r.rest[0] > ';' && r.rest[0] < utf8.RuneSelf || r.rest[0] == '(' || r.rest[0] == ')':
			return nil
		case r.accept(";"):
			line, _, _ := strings.Cut(r.rest, "\n")
			r.rest = r.rest[len(line):]
		case r.accept("#|"):
			err = r.skipComment()
		case r.accept("#+"):
			err = r.skipUnless(true, depth+1)
		case r.accept("#-"):
			err = r.skipUnless(false, depth+1)
		case r.takeUntil(func(c rune) bool { return !isBlank(c) }) == "":
			return nil
		}
	}
	return err
}

// skipSpaces skips the usual kinds of white space, which are a third of a book.
func (r *Reader) skipSpaces() {
	rest := r.rest
	for ; rest != "" && (rest[0] == ' ' || rest[0] == '\n' || rest[0] == '\t'); rest = rest[1:] {
		if rest[0] == '\n' {
			r.line++
		}
	}
	r.rest = rest
}

func (r *Reader) skipComment() error {
	for line, depth := r.line, 1; depth > 0; {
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
	return nil
}

// count counts a form against the limits.
func (r *Reader) count(depth int) error {
	switch r.forms++; {
	case r.forms > MaxForms:
		return &Error{r.line, fmt.Sprintf("the file has more than %d atoms and lists", MaxForms)}
	case depth > MaxNesting:
		return &Error{r.line, fmt.Sprintf("forms are nested more than %d deep", MaxNesting)}
	}
	return nil
}

func (r *Reader) form(depth int) (Form, error) {
	if err := r.count(depth); err != nil {
		return Form{}, err
	}
	if err := r.skipIgnored(depth); err != nil {
		return Form{}, err
	}
	switch line := r.line; {
	case r.rest == "":
		return Form{}, &Error{line, "the file ends after a quote mark"}
	case r.accept(")"):
		return Form{}, &Error{line, "this ) closes nothing"}
	case r.accept("("):
		return r.list(depth)
	case r.accept("'"):
		return r.wrapped("quote", depth)
	case r.accept("`"):
		return r.backquote(depth)
	case r.accept(",@"):
		return r.comma(commaAt, depth)
	case r.accept(","):
		return r.comma(comma, depth)
	case r.accept(`"`):
		return r.string()
	case r.accept("#"):
		return r.sharp(depth)
	}
	return r.atom()
}

// wrapped reads a form x, and returns (name x).
func (r *Reader) wrapped(name string, depth int) (Form, error) {
	line := r.line
	f, err := r.form(depth + 1)
	return call(line, name, f), err
}

func (r *Reader) list(depth int) (Form, error) {
	f, items := Form{Line: r.line, Kind: List}, make([]Form, 0, 6) // most lists fit, so they are allocated only once
	for {
		if err := r.skipIgnored(depth); err != nil {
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
		items = append(items, item)
	}
	f.Items = append(make([]Form, 0, len(items)), items...)
	n := len(f.Items)
	if n == 0 {
		return Form{Line: f.Line, Atom: Nil}, nil
	}
	if n > 2 && f.Items[n-2].Kind == Other && f.Items[n-2].Atom == strayDot {
		if tail := f.Items[n-1]; tail.Kind == Dotted {
			f.Kind, f.Items = Dotted, append(f.Items[:n-2], tail.Items...)
		} else if tail.Kind == List || tail.Name() == "nil" {
			f.Items = append(f.Items[:n-2], tail.Items...)
		} else {
			f.Kind, f.Items = Dotted, append(f.Items[:n-2], tail)
		}
	}
	return f, nil
}

func (r *Reader) string() (Form, error) {
	end := strings.IndexByte(r.rest, '"')
	text := make([]byte, 0, max(end, 0))
	for i := 0; i < len(r.rest); i++ {
		switch r.rest[i] {
		case '"':
			f := FormOf(Str(string(text)), r.line)
			r.take(i + 1)
			return f, nil
		case '\\':
			i = min(i+1, len(r.rest)-1)
		}
		text = append(text, r.rest[i])
	}
	return Form{}, &Error{r.line, `this " is never closed`}
}

var strayDot = Str("a dot in this place")

// token reads a token, and also returns its text.
func (r *Reader) token() (token, string, error) {
	line := r.line
	t, n := scanToken(r.rest)
	switch text := r.take(n); {
	case t.isOpen:
		return t, "", &Error{line, "this | is never closed"}
	case n > maxToken:
		return t, "", &Error{line, fmt.Sprintf("a name or number is longer than %d bytes", maxToken)}
	case t.isBinary:
		return t, "", &Error{line, fmt.Sprintf("%.40q has a character that is not text", text)}
	default:
		return t, text, nil
	}
}

// atom reads a symbol or a decimal number.
func (r *Reader) atom() (Form, error) {
	line := r.line
	if n := plainLength(r.rest); n > 0 && n <= maxToken {
		if symbol, ok := r.Packages.plainSymbol(r.rest[:n], r.Package); ok {
			r.rest = r.rest[n:]
			return Form{Line: line, Atom: symbol}, nil
		}
	}
	t, text, err := r.token()
	isBare := !t.isEscaped && t.colons == 0
	switch {
	case err != nil:
		return Form{}, err
	case text == ".":
		return Form{Line: line, Kind: Other, Atom: strayDot}, nil
	case isBare && looksNumeric(t.name):
		if v, ok := parseRational(t.name, 10); ok {
			return Form{Line: line, Atom: v}, nil
		}
		if integer := strings.TrimSuffix(t.name, "."); isDigits(trimSign(integer)) {
			v, _ := parseRational(integer, 10)
			return Form{Line: line, Atom: v}, nil
		}
		return other(line, "the number %s", text), nil
	case !t.isValid || isBare && strings.Trim(text, ".") == "":
		return other(line, "the token %s", visible(text)), nil
	case t.pkg == "":
		t.pkg = r.Package
	case t.colons == 1 && t.pkg != keywordPackage && (t.pkg != lispPackage || !isImportedFromLisp(t.name)):
		return other(line, "the token %s, which needs two colons", visible(text)), nil
	}
	if symbol, ok := r.Packages.Intern(t.name, t.pkg); ok {
		return Form{Line: line, Atom: symbol}, nil
	}
	return other(line, "the symbol %s, whose package is not defined", visible(text)), nil
}
