package expression

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// Text returns v as string interpolation writes it: a string as it is, and anything else as JSON.
//
// The JSON is laid out as cwltool's is, because it ends up in files that have checksums: fields are sorted, a space
// follows each comma and colon, and all but ASCII is escaped. Numbers never have an exponent.
func Text(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	return string(appendJSON(nil, v))
}

func appendJSON(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "null"...)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case float64:
		if math.IsInf(v, 0) {
			return append(b, strings.TrimPrefix(fmt.Sprint(v)+"inity", "+")...)
		}
		if v == math.Trunc(v) && math.Abs(v) < 1e15 { // it was written as 2.0, since JavaScript's whole numbers are int64s
			return strconv.AppendFloat(b, v, 'f', 1, 64)
		}
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	case string:
		return appendQuoted(b, v)
	case []any:
		b = append(b, '[')
		for i, item := range v {
			b = appendJSON(appendComma(b, i), item)
		}
		return append(b, ']')
	case value.Object:
		b = append(b, '{')
		for i, field := range value.Fields(v) {
			b = append(appendQuoted(appendComma(b, i), field), ": "...)
			b = appendJSON(b, v[field])
		}
		return append(b, '}')
	}
	return fmt.Append(b, v)
}

func appendComma(b []byte, position int) []byte {
	if position == 0 {
		return b
	}
	return append(b, ", "...)
}

func appendQuoted(b []byte, text string) []byte {
	const special, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	b = append(b, '"')
	for i, r := range text {
		if ' ' <= r && r <= '~' && r != '"' && r != '\\' {
			b = append(b, text[i])
		} else if j := strings.IndexRune(special, r); j >= 0 {
			b = append(b, '\\', letters[j])
		} else if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			// A file's name need not be UTF-8. Python's escape for a stray byte keeps different names different.
			b = fmt.Appendf(b, `\udc%02x`, text[i])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, '"')
}
