package document

import (
	"fmt"
	"strconv"
)

// A Position is a field of a document or a job file.
type Position struct {
	File  string // as the user named it, or relative to that
	Line  int    // zero for the whole file
	Field string // such as "steps.align.in.reads"; may be empty
}

// String returns the file and the line, as in "align.cwl:12".
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf returns an error that begins with the position, as in "align.cwl:12: inputs.reads: ". It accepts %w.
func (p Position) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if p.Field != "" {
		err = fmt.Errorf("%s: %w", p.Field, err)
	}
	if p.File != "" {
		err = fmt.Errorf("%v: %w", p, err)
	}
	return err
}
