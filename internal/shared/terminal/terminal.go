// Package terminal prints for a person: it keeps a status line below other output, and keeps users' text from
// acting on the terminal.
package terminal

import (
	"cmp"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Width returns the width of w in columns, or zero if w is not a terminal.
func Width(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	width, _, _ := term.GetSize(int(f.Fd())) // some terminals report no size
	return cmp.Or(max(width, 0), 80)
}

// Escape escapes the control characters and invalid bytes in text, so that they cannot act on a terminal. It
// keeps newlines and tabs.
func Escape(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError || r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// Line escapes text as [Escape] does, with its newlines and tabs too, and cuts it to at most width columns. An
// ellipsis marks the cut.
func Line(text string, width int) string {
	text = lineBreaks.Replace(Escape(text))
	used, cut := 0, 0 // text[:cut] leaves room for the ellipsis
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		if used += characters.Width(); used < width {
			_, cut = characters.Positions()
		} else if used > width && width > 0 {
			return text[:cut] + "…"
		} else if used > width {
			return ""
		}
	}
	return text
}
