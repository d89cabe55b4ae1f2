package tptp

import (
	"errors"
	"fmt"
)

// The reasons for which a problem is rejected. Test for them with [errors.Is].
var (
	ErrSyntax      = errors.New("syntax error")
	ErrInclude     = errors.New("bad include")
	ErrUnsupported = errors.New("unsupported input") // valid TPTP, but not untyped first-order logic
	ErrTooLarge    = errors.New("input too large")
)

// The limits beyond which reading fails with [ErrTooLarge].
const (
	MaxNesting  = 10_000   // brackets, negations and quantifiers inside one another
	MaxBytes    = 64 << 20 // of text, over a file and all that it includes
	MaxIncludes = 10_000   // include directives followed, repeats counted
)

// An Error is an error at one position in a problem's text.
type Error struct {
	File         string
	Line, Column int   // counted from one; columns count characters, not bytes
	Reason       error // one of this package's Err variables
	Detail       string
}

// Error formats the error as file:line:column: reason: detail.
func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %v: %s", e.File, e.Line, e.Column, e.Reason, e.Detail)
}

// Unwrap returns the reason.
func (e *Error) Unwrap() error { return e.Reason }
