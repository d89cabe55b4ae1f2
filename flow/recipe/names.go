package recipe

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// ReadNames reads a list of names, one to a line, as an editor or a spreadsheet saves it. The path appears in
// error messages.
//
// It skips blank lines and lines that begin with "#", and trims spaces, invisible characters and empty cells
// around a name. A name may be in double quotes, as in CSV. An ambiguous line is reported as an [*Error].
func ReadNames(r io.Reader, path string) (names []string, err error) {
	text, err := readText(r, path, MaxNamesBytes)
	number := 0
	for line := range strings.Lines(text) {
		number++
		name, err := nameOn(line)
		if err != nil {
			return nil, &Error{path, number, err.Error()}
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return names, err
}

const (
	cellSeparators = ",;\t"
	quotationMarks = "'\"‘’“”„«»"
)

var (
	quotedName      = regexp.MustCompile(`^"((?:[^"]|"")*)"$`)
	emptyCells      = regexp.MustCompile(`([,;\t]+"")+$`)
	trailingComment = lazyRegexp(`\s#(\s|\pL)`)
)

// nameOn returns the name on a line of a list, or "" if it has none.
func nameOn(line string) (string, error) {
	name := strings.TrimFunc(line, func(r rune) bool { return isBlank(r) || strings.ContainsRune(cellSeparators, r) })
	if strings.HasSuffix(name, `""`) {
		name = emptyCells.ReplaceAllString(name, "")
	}
	if name == "" || name[0] == '#' || name == "sep=" { // Excel's "sep=," line, whose separator has been trimmed
		return "", nil
	}
	const remedy = "if that is all one name, put it in double quotes"
	first, _ := utf8.DecodeRuneInString(name)
	last, _ := utf8.DecodeLastRuneInString(name)
	switch {
	case first == '"' && quotedName.MatchString(name):
		if name = strings.TrimFunc(strings.ReplaceAll(name[1:len(name)-1], `""`, `"`), isBlank); name == "" {
			return "", nil
		}
	case strings.ContainsAny(name, cellSeparators):
		return "", fmt.Errorf("%.40q has several columns, but a list has one name to a line; %s", name, remedy)
	case first == '"' || first == '`' && (last == '`' || strings.HasPrefix(name, "```")) || strings.ContainsRune(quotationMarks, first) && strings.ContainsRune(quotationMarks, last):
		return "", fmt.Errorf("%.40q has quotation marks that may not be part of the name; remove them, or %s", name, remedy)
	case strings.Contains(name, "#") && trailingComment().MatchString(name):
		return "", fmt.Errorf("%.40q may end with a comment, which needs a line of its own; %s", name, remedy)
	}
	if err := checkName(name); err != nil {
		return "", err
	}
	return name, checkVisible(name)
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) }

// isInvisible reports whether r is a control or format character, such as a byte-order mark or
// a zero-width space. NUL is not counted: it is the sign of another encoding, and is refused.
func isInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r != 0 && r != '\t' && unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point)
}

// checkVisible refuses a name that is not what it looks like in an editor.
func checkVisible(name string) error {
	const nonJoiner, joiner = '\u200c', '\u200d' // some writing systems, and emoji, need these
	var previous rune
	for _, r := range name {
		switch {
		case r == utf8.RuneError:
			return errors.New("it is not UTF-8: save it in that encoding")
		case (r == nonJoiner || r == joiner) && previous >= utf8.RuneSelf:
		case isInvisible(r):
			return fmt.Errorf("the name %.40q has the invisible character %U in it", name, r)
		}
		previous = r
	}
	return nil
}

func checkName(name string) error {
	if name == "" || len(name) > maxNameBytes || strings.ContainsRune(name, 0) {
		return fmt.Errorf("the name %.40q is empty, longer than %d bytes or has a NUL in it", name, maxNameBytes)
	}
	return nil
}

// lazyRegexp compiles an expression at its first use. One with a Unicode class would slow every start of a program.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
