package tptp

import (
	"errors"
	"fmt"
)

// The reasons for which a problem is refused. Test for them with [errors.Is].
var (
	ErrSyntax      = errors.New("syntax error")
	ErrInclude     = errors.New("bad include")
	ErrUnsupported = errors.New("unsupported input") // good TPTP, but not untyped first-order logic
	ErrTooLarge    = errors.New("input too large")
)

// The limits beyond which reading ends with [ErrTooLarge].
const (
	MaxNesting  = 10_000   // brackets, negations and quantifiers inside one another
	MaxBytes    = 64 << 20 // of text, over a file and all that it includes
	MaxIncludes = 10_000   // include directives followed, repeats counted
)

// An Error is a fault at one place in a problem.
type Error struct {
	File         string
	Line, Column int   // from one; a column is a character
	Reason       error // one of this package's Err variables
	Detail       string
}

// Error returns the fault in the form file:line:column: reason: detail.
func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %v: %s", e.File, e.Line, e.Column, e.Reason, e.Detail)
}

// Unwrap returns the reason.
func (e *Error) Unwrap() error { return e.Reason }
