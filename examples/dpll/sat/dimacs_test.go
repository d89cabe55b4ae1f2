package sat_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarai/tarai/examples/dpll/sat"
)

func TestReadDIMACSTakesFilesAsTheyAreWritten(t *testing.T) {
	const plain = "p cnf 3 2\n1 -2 0\n2 3 -1 0\n"
	want, err := sat.ReadDIMACS(strings.NewReader(plain))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"comments":           "c p cnf 9 9\ncaf\xe9\np cnf 3 2 c sizes\nc\n1 -2 0 c 5 0\n2 3\n  c inside\n-1 0\nc end",
		"a long comment":     "c " + strings.Repeat("x", 1<<20) + "\n" + plain,
		"CRLF":               strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll("c a\n"+plain, "\n", "\r"),
		"a byte order mark":  "\ufeff" + plain,
		"UTF-16":             utf16,
		"any layout":         "\n p\tcnf  3  2 \n\n1\n-2\n0 2 +3 -1 0",
		"SATLIB's trailer":   plain + "%\n0\n\n",
		"a stray 0":          plain + "0\n",
		"no final 0":         "p cnf 3 2\n1 -2 0\n2 3 -1\n",
		"repeated literals":  "p cnf 3 2\n1 1 -2 1 0\n2 3 3 -1 0\n",
		"an always true one": "p cnf 3 3\n1 -2 0\n3 1 -3 0\n2 3 -1 0\n",
	} {
		got, err := sat.ReadDIMACS(strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestReadDIMACSNamesTheCauseAndTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   `line 1: no formula: want the header "p cnf VARIABLES CLAUSES"`,
		"c\n1 2 0\n":                         `line 2: want the header "p cnf VARIABLES CLAUSES" in plain text, found "1"`,
		"p wcnf 1 1\n":                       `line 1: want the header "p cnf VARIABLES CLAUSES", found the format "wcnf"`,
		"p cnf 2\n1 2 0\n":                   `line 1: want the number of clauses in the header, found ""`,
		"p cnf -2 1\n":                       `line 1: want the number of variables in the header, found "-2"`,
		"p cnf 1000001 1\n":                  "line 1: the header declares 1000001 variables, and the limit is 1000000",
		"p cnf 1 99999999999999999999999\n":  "line 1: the header declares 99999999999999999999999 clauses, and the limit is 10000000",
		"p cnf 2 1\r\n\r\n1 -3 0\r\n":        "line 3: literal -3 is beyond the 2 variables that the header on line 1 declares",
		"p cnf 2 1\n-99999999999999999999 0": "line 2: literal -99999999999999999999 is beyond the 2 variables",
		"p cnf 2 1\n1 0\n2 0\n":              "line 3: more clauses than the 1 that the header on line 1 declares",
		"c\np cnf 2 3\n1 0\n2 0\n":           "line 4: the formula ends after 2 of the 3 clauses that the header on line 2 declares",
		"p cnf 2 1\n1,2,0\n":                 `line 2: "1,2,0" is not a literal`,
		"p cnf 2 1\n1 0\np cnf 2 1\n":        "line 3: a second header; the first is on line 1",
		strings.Repeat("\x00", 1000):         `line 1: want the header "p cnf VARIABLES CLAUSES" in plain text`,
	} {
		_, err := sat.ReadDIMACS(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestReadDIMACSReportsAFailedRead(t *testing.T) {
	_, err := sat.ReadDIMACS(io.MultiReader(strings.NewReader("p cnf 2 1\n1"), iotest.ErrReader(io.ErrClosedPipe)))
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}
