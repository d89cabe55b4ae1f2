package lisp

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// String formats v in the syntax that [Read] accepts, truncated if it is very long. A byte that is not text is
// shown by its code, which cannot be read back.
func (v Value) String() string {
	if v.IsSymbol() {
		return visible(v.atom().name)
	}
	var b strings.Builder
	v.print(&b)
	return b.String()
}

func (v Value) print(b *strings.Builder) {
	const maxLength, maxPrintedBits = 2000, 40_000 // any integer that the reader accepts has fewer bits
	switch {
	case b.Len() > maxLength:
		b.WriteString("...")
	case v.isBig() && v.Size() > maxPrintedBits:
		fmt.Fprintf(b, "#<an integer of %d bits>", v.Size())
	case v.IsInteger():
		b.WriteString(v.Big().String())
	case v.IsRational():
		fmt.Fprintf(b, "%v/%v", v.car(), v.cdr())
	case v.IsComplex():
		fmt.Fprintf(b, "#c(%v %v)", v.car(), v.cdr())
	case v.IsCharacter():
		b.WriteString(`#\` + characterName(v))
	case v.IsString() && v.Size() > maxLength:
		b.WriteString(visible(delimit(v.atom().text[:maxLength]+"...", '"')))
	case v.IsString():
		b.WriteString(visible(delimit(v.atom().text, '"')))
	case v.IsSymbol():
		b.WriteString(visible(v.atom().name))
	default:
		b.WriteByte('(')
		for v.car().print(b); v.cdr().IsCons() && b.Len() <= maxLength; v.car().print(b) {
			b.WriteByte(' ')
			v = v.cdr()
		}
		if v.cdr() != Nil {
			b.WriteString(" . ")
			v.cdr().print(b)
		}
		b.WriteByte(')')
	}
}

func characterName(v Value) string {
	for _, c := range characterNames {
		if c.code == v.Code() {
			return c.name
		}
	}
	return visible(v.atom().text)
}

// visible replaces each byte of text that a terminal would not show as text with its code, such as <27>.
func visible(text string) string {
	if !strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII || !isText(c) }) {
		return text
	}
	var b strings.Builder
	for text != "" {
		c, n := utf8.DecodeRuneInString(text)
		if isText(c) {
			b.WriteRune(c)
		} else {
			n = 1
			fmt.Fprintf(&b, "<%d>", text[0])
		}
		text = text[n:]
	}
	return b.String()
}
