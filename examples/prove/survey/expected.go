package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarai/tarai/examples/prove/prover"
)

// An entry is a problem and its correct status.
type entry struct {
	path   string
	status prover.Status
}

func (e entry) provable() bool { return e.status == prover.Theorem || e.status == prover.Unsatisfiable }

const maxTableBytes = 16 << 20

// plainText normalizes line endings, and removes the invisible characters that concatenating and pasting leave
// in a text.
var plainText = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "")

// readExpected reads a table whose first two columns are a path and a status. It treats the rows above the first
// problem as a title or heading. Those rows may appear again later, as they do when tables are concatenated.
func readExpected(path string) ([]entry, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var entries []entry
	headings := map[entry]bool{{}: true}
	for i, line := range strings.Split(plainText.Replace(text), "\n") {
		switch e := parseEntry(line); {
		case e.status.Settled() && e.path != "":
			entries = append(entries, e)
		case headings[e]:
		case len(entries) == 0 && !e.resemblesProblem(filepath.Dir(path)):
			headings[e] = true
		default:
			return nil, fmt.Errorf("%s:%d: expected a path, a tab and a status such as Theorem, found %.200q", path, i+1, line)
		}
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s lists no problems: each line needs a path, a tab and a status such as Theorem", path)
	}
	return entries, nil
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }() // nothing was written, so closing cannot lose anything
	decoded := transform.NewReader(f, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxTableBytes+1))
	if len(text) > maxTableBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxTableBytes>>20)
	}
	return string(text), err
}

// parseEntry splits a line at tabs, commas or semicolons. It uses the first of those separators that gives a
// valid status, or else the first that occurs in the line. A comment, or a row of empty cells, gives the zero
// entry.
func parseEntry(line string) entry {
	if line = strings.TrimRight(line, "\t,; "); strings.HasPrefix(strings.TrimSpace(line), "#") {
		return entry{}
	}
	best := entry{path: strings.TrimSpace(line)}
	for _, separator := range "\t,;" {
		if !strings.ContainsRune(line, separator) {
			continue
		}
		cells := csv.NewReader(strings.NewReader(line))
		cells.Comma, cells.LazyQuotes, cells.TrimLeadingSpace = separator, true, separator != '\t'
		row, err := cells.Read()
		if err != nil || len(row) < 2 {
			continue
		}
		e := entry{strings.TrimSpace(row[0]), prover.Status(strings.TrimSpace(row[1]))}
		if e.status == "ContradictoryAxioms" { // a kind of Theorem that the prover does not distinguish
			e.status = prover.Theorem
		}
		if e.status.Settled() {
			return e
		} else if best.status == "" {
			best = e
		}
	}
	return best
}

var problemFile = regexp.MustCompile(`\.(p|ax|tptp)\b`)

// resemblesProblem distinguishes a mistyped row from a heading, so that a mistyped first row is not skipped.
func (e entry) resemblesProblem(folder string) bool {
	info, err := os.Stat(filepath.Join(folder, e.path))
	return e.status.Settled() || problemFile.MatchString(e.path) || err == nil && !info.IsDir()
}
