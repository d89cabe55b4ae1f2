package sat

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// These limits keep a file from making the solver allocate more than a few gigabytes.
const (
	MaxVariables = 1_000_000
	MaxClauses   = 10_000_000
	MaxLiterals  = 30_000_000 // in all clauses together
)

// ReadDIMACS reads a formula in the DIMACS CNF format: a header "p cnf VARIABLES CLAUSES", and then the clauses,
// each a list of numbers that ends with 0.
//
// Line breaks between numbers are ignored. A comment runs from a word that begins with "c" to the end of its
// line. "%" ends the formula, as in SATLIB's files, and the last 0 may be missing or repeated. A file that
// disagrees with its header in any other way is rejected, because it has probably been truncated. Errors include
// the line number.
func ReadDIMACS(r io.Reader) (*Formula, error) {
	w := words{in: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), line: 1, wordLine: 1}
	f, err := w.formula()
	switch {
	case w.err != nil:
		return nil, w.err
	case err != nil:
		return nil, fmt.Errorf("line %d: %w", w.wordLine, err)
	}
	return f, nil
}

func (w *words) formula() (*Formula, error) {
	variables, declared, err := w.header()
	if err != nil {
		return nil, err
	}
	headerLine := w.wordLine
	var clauses [][]Literal
	var clause []Literal
	for literals, word := 0, w.next(); word != "" && word[0] != '%'; word = w.next() {
		switch n, err := strconv.Atoi(word); {
		case word == "p":
			return nil, fmt.Errorf("a second header; the first is on line %d", headerLine)
		case errors.Is(err, strconv.ErrSyntax):
			return nil, fmt.Errorf("%q is not a literal: want a whole number, or 0 to end the clause", word)
		case len(clauses) == declared && word == "0": // some DIMACS challenge files end with an extra 0
		case len(clauses) == declared:
			return nil, fmt.Errorf("more clauses than the %d that the header on line %d declares", declared, headerLine)
		case n < -variables || n > variables:
			return nil, fmt.Errorf("literal %s is beyond the %d variables that the header on line %d declares", word, variables, headerLine)
		case n == 0:
			clauses, clause = append(clauses, clause), nil
		case literals == MaxLiterals:
			return nil, fmt.Errorf("more literals than the limit of %d", MaxLiterals)
		default:
			clause, literals = append(clause, literalOf(n)), literals+1
		}
	}
	if clause != nil {
		clauses = append(clauses, clause)
	}
	if len(clauses) < declared {
		return nil, fmt.Errorf("the formula ends after %d of the %d clauses that the header on line %d declares; is it cut short, or is a 0 missing?",
			len(clauses), declared, headerLine)
	}
	return newFormula(variables, clauses), nil
}

// literalOf is the inverse of Literal.Number.
func literalOf(number int) Literal {
	if number < 0 {
		return literalOf(-number).Not()
	}
	return Literal(2 * (number - 1))
}

func (w *words) header() (variables, clauses int, err error) {
	const want = `want the header "p cnf VARIABLES CLAUSES"`
	if word := w.next(); word == "" {
		return 0, 0, errors.New("no formula: " + want)
	} else if word != "p" {
		return 0, 0, fmt.Errorf("%s in plain text, found %q", want, word)
	}
	w.inHeader = true
	defer func() { w.inHeader = false }()
	if format := w.next(); format != "cnf" {
		return 0, 0, fmt.Errorf("%s, found the format %q", want, format)
	}
	if variables, err = w.count("variables", MaxVariables); err != nil {
		return 0, 0, err
	}
	clauses, err = w.count("clauses", MaxClauses)
	return variables, clauses, err
}

func (w *words) count(what string, limit uint64) (int, error) {
	word := w.next()
	switch n, err := strconv.ParseUint(word, 10, 64); {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("want the number of %s in the header, found %q", what, word)
	case n > limit:
		return 0, fmt.Errorf("the header declares %s %s, and the limit is %d", word, what, limit)
	default:
		return int(n), nil
	}
}

// words splits a file at white space, and skips comments. It does not buffer whole lines, because a line may be
// of any length.
type words struct {
	in             *bufio.Reader
	line, wordLine int  // the line numbers of the next byte and of the last word
	inHeader       bool // in the header, a line break ends the words, and "cnf" does not start a comment
	err            error
}

// maxWord is longer than any number that is in range.
const maxWord = 32

// next returns the next word, or "" at the end of the file. It truncates a long word, and appends "..." to it.
func (w *words) next() string {
	word := make([]byte, 0, maxWord)
	for inComment := false; ; {
		b, ok := w.peek()
		space := b == ' ' || '\t' <= b && b <= '\r'
		switch {
		case !ok || space && len(word) > 0 || w.inHeader && (b == '\n' || b == '\r'):
			return string(word)
		case len(word) == maxWord:
			return string(word) + "..."
		case b == '\n' || b == '\r':
			if inComment = false; !w.atCRLF() {
				w.line++
			}
		case inComment || space:
		case b == 'c' && len(word) == 0 && !w.inHeader:
			inComment = true
		default:
			word, w.wordLine = append(word, b), w.line
		}
		_, _ = w.in.Discard(1) // consume the byte that peek returned
	}
}

func (w *words) peek() (byte, bool) {
	next, err := w.in.Peek(1)
	if err == nil {
		return next[0], true
	}
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
	return 0, false
}

func (w *words) atCRLF() bool {
	next, _ := w.in.Peek(2) // an error here will be reported by the next call of peek
	return bytes.Equal(next, []byte("\r\n"))
}
