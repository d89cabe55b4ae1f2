package document

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A report collects the errors and warnings of one call of Load.
type report struct {
	errors, warnings []error
	stopped          bool // a limit has been passed, so nothing more is read or reported
}

// failf records an error.
func (r *report) failf(at Position, format string, args ...any) {
	if r.stopped {
		return
	}
	if r.errors = appendNew(r.errors, at.Errorf(format, args...)); len(r.errors) == maxMessages {
		r.stopf(Position{}, "checking stopped after %d mistakes", maxMessages)
	}
}

// stopf records an error after which it is useless or too costly to go on.
func (r *report) stopf(at Position, format string, args ...any) {
	if !r.stopped {
		r.errors, r.stopped = append(r.errors, at.Errorf(format, args...)), true
	}
}

// warnf records a warning.
func (r *report) warnf(at Position, format string, args ...any) {
	if len(r.warnings) < maxMessages {
		r.warnings = appendNew(r.warnings, at.Errorf(format, args...))
	}
}

// failOrWarnf records an error if the mistake is certain to make a run fail, and otherwise a warning.
func (r *report) failOrWarnf(certain bool, at Position, format string, args ...any) {
	if certain {
		r.failf(at, format, args...)
	} else {
		r.warnf(at, format, args...)
	}
}

func (r *report) err() error { return errors.Join(r.errors...) }

func appendNew(list []error, err error) []error {
	if slices.ContainsFunc(list, func(old error) bool { return old.Error() == err.Error() }) {
		return list
	}
	return append(list, err)
}

// A suggestion prints as "; did you mean ...?" if one of the known names is close to the wrong one, and otherwise as
// nothing. The search is made only if the message is printed.
type suggestion struct {
	wrong string
	known iter.Seq[string]
}

func (s suggestion) String() string {
	const longest = 100
	if len(s.wrong) > longest {
		return ""
	}
	best, least := "", min(3, (len(s.wrong)+2)/3)
	for name := range s.known {
		if len(name) > longest || name == s.wrong {
			continue
		}
		d := editDistance(strings.ToLower(s.wrong), strings.ToLower(name))
		if d < least || d == least && (best == "" || name < best) {
			best, least = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbouring bytes that turn a into b.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(previous[j], previous[j+1], row[j]) + 1
			if a[i] == b[j] {
				row[j+1] = min(row[j+1], previous[j])
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
