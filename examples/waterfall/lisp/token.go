package lisp

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is the text of a symbol or a number, with its escapes removed and its other letters in upper case.
type token struct {
	pkg, name string // pkg is "" if the token names no package
	colons    int    // how many colons are outside escapes
	isEscaped bool
	isValid   bool // the colons are where a symbol may have them
	isOpen    bool // the text ends inside an escape
	isBinary  bool // a character outside escapes is not text
}

// isBlank treats a byte-order mark as white space, because concatenating two files leaves one in the middle.
func isBlank(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' }

func endsToken(c rune) bool {
	switch c {
	case '(', ')', '\'', '"', ';', '`', ',':
		return true
	}
	return isBlank(c)
}

// scanToken returns the token that text starts with, and its length.
func scanToken(text string) (t token, n int) {
	name, inBars, afterColon := make([]byte, 0, 64), false, 0
	t.isValid = true
	for n < len(text) {
		c, width := utf8.DecodeRuneInString(text[n:])
		if !inBars && endsToken(c) {
			break
		}
		switch {
		case c == '\\':
			if t.isEscaped, t.isOpen = true, n+1 == len(text); !t.isOpen {
				name, width = append(name, text[n+1]), 2
			}
		case c == '|':
			t.isEscaped, inBars = true, !inBars
		case inBars:
			name = append(name, text[n:n+width]...)
		case c == ':':
			switch t.colons++; {
			case n == 0:
				t.pkg = keywordPackage
			case t.colons == 1:
				t.pkg, t.isValid, name = string(name), len(name) > 0, name[:0]
			case t.colons > 2 || n != afterColon:
				t.isValid = false
			}
			afterColon = n + 1
		case 'a' <= c && c <= 'z':
			name = append(name, byte(c-'a'+'A'))
		default:
			name, t.isBinary = append(name, text[n:n+width]...), t.isBinary || !isText(c)
		}
		n += width
	}
	t.name, t.isOpen, t.isValid = string(name), t.isOpen || inBars, t.isValid && n > afterColon
	return t, n
}

// plainLength returns the length of the token that text starts with, if that is plainly a symbol as [Symbol] takes
// it, and otherwise 0. Most tokens are, and this spares the reader from scanning and escaping them.
func plainLength(text string) (n int) {
	name := strings.TrimPrefix(text, ":")
	for ; n < len(name); n++ {
		c := name[n]
		if isFirst := 'a' <= c && c <= 'z' || c == '*' || '<' <= c && c <= '?' || c == '%' || c == '&'; !isFirst {
			if c != '-' && c != '+' && c != '/' && (n == 0 || c != '$' && c != '!' && (c < '0' || c > '9')) {
				break
			}
		}
	}
	if n == 0 || n < len(name) && name[n] != ' ' && name[n] != ')' && name[n] != '\n' ||
		(name[0] == '-' || name[0] == '+') && looksNumeric(upperASCII(name[:n])) {
		return 0
	}
	return n + len(text) - len(name)
}

func trimSign(text string) string {
	if text != "" && (text[0] == '+' || text[0] == '-') {
		return text[1:]
	}
	return text
}

func trimDigits(text string) string { return strings.TrimLeft(text, "0123456789") }

func isDigits(text string) bool { return text != "" && trimDigits(text) == "" }

// looksNumeric reports whether Common Lisp reads an upper-case token as an integer, a ratio or a floating-point
// number.
func looksNumeric(text string) bool {
	text = trimSign(text)
	rest := trimDigits(text)
	hasDigits := len(rest) < len(text)
	if denominator, ok := strings.CutPrefix(rest, "/"); ok {
		return hasDigits && isDigits(denominator)
	}
	if fraction, ok := strings.CutPrefix(rest, "."); ok {
		rest = trimDigits(fraction)
		hasDigits = hasDigits || len(rest) < len(fraction)
	}
	return hasDigits && (rest == "" || strings.IndexByte("ESFDL", rest[0]) >= 0 && isDigits(trimSign(rest[1:])))
}

// parseRational returns the value of an integer or a ratio in the given base.
func parseRational(text string, base int) (_ Value, ok bool) {
	if n, err := strconv.ParseInt(text, base, 64); err == nil {
		return Int(n), true
	}
	top, bottom, isRatio := strings.Cut(text, "/")
	n, ok := new(big.Int).SetString(top, base)
	if !ok {
		return Nil, false
	}
	if !isRatio {
		return FromBig(n), true
	}
	d, ok := new(big.Int).SetString(bottom, base)
	if !ok || d.Sign() == 0 || trimSign(bottom) != bottom {
		return Nil, false
	}
	return ratio(FromBig(n), FromBig(d)), true
}
