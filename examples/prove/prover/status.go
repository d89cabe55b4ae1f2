package prover

import (
	"context"
	"errors"

	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/sld"
)

// A Status is an answer in the SZS vocabulary, which theorem provers share.
type Status string

// The statuses.
const (
	Theorem            Status = "Theorem"            // the conjecture follows from the assumptions
	CounterSatisfiable Status = "CounterSatisfiable" // the conjecture does not follow
	Unsatisfiable      Status = "Unsatisfiable"      // there is no conjecture, and the statements contradict each other
	Satisfiable        Status = "Satisfiable"        // there is no conjecture, and the statements are consistent
	Timeout            Status = "Timeout"            // the deadline passed
	GaveUp             Status = "GaveUp"             // stopped for any other reason
	SyntaxError        Status = "SyntaxError"        // not TPTP, no statements, or an include that cannot be followed
	Inappropriate      Status = "Inappropriate"      // typed, higher-order or arithmetic input; for SLD, also input that is not Horn
)

// Settled reports whether s answers the problem.
func (s Status) Settled() bool {
	return s == Theorem || s == CounterSatisfiable || s == Unsatisfiable || s == Satisfiable
}

// statusOf returns the status of an attempt that ended in err.
func statusOf(err error) Status {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	case errors.Is(err, tptp.ErrSyntax), errors.Is(err, tptp.ErrInclude), errors.Is(err, ErrEmpty):
		return SyntaxError
	case errors.Is(err, tptp.ErrUnsupported), errors.Is(err, sld.ErrNotHorn):
		return Inappropriate
	default:
		return GaveUp
	}
}
