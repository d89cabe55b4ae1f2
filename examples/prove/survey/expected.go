package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarai/tarai/examples/prove/prover"
)

// An entry is a problem and its right answer.
type entry struct {
	path   string
	status prover.Status
}

func (e entry) provable() bool { return e.status == prover.Theorem || e.status == prover.Unsatisfiable }

// readExpected reads a table whose first two columns are path and status. A first row that has no status is a heading.
func readExpected(path string) ([]entry, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // nothing was written, so closing cannot lose anything
	table := csv.NewReader(transform.NewReader(f, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	table.Comma, table.Comment, table.FieldsPerRecord = '\t', '#', -1

	var entries []entry
	for first := true; ; first = false {
		row, err := table.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if e := parseEntry(row); e.status.Settled() {
			entries = append(entries, e)
		} else if !first && e != (entry{}) {
			line, _ := table.FieldPos(0)
			return nil, fmt.Errorf("%s:%d: expected a path, a tab and a status such as Theorem, found %q", path, line, row)
		}
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s lists no problems", path)
	}
	return entries, nil
}

func parseEntry(row []string) entry {
	e := entry{path: strings.TrimSpace(row[0])}
	if len(row) > 1 {
		e.status = prover.Status(strings.TrimSpace(row[1]))
	}
	if e.status == "ContradictoryAxioms" { // a kind of theorem, which the prover does not single out
		e.status = prover.Theorem
	}
	return e
}
