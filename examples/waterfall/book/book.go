// Package book checks a book: a file of ACL2 events, such as definitions and theorems.
//
// A runner processes the events in order. It uses a translator to turn Lisp forms into terms, and package prover
// to admit definitions and prove theorems. A scope holds what has been defined and proved so far. Code that
// finds an error in an event calls refuse, which panics, and the runner recovers and reports the error.
package book

import (
	"context"
	"time"

	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// Options configure [Run].
type Options struct {
	Timeout    time.Duration // for reading a file, and for each event; zero for none
	KeepProofs bool
	InOrder    bool // start no proof until those before it have ended; the reports are the same

	SystemBooks   string // the folder that :dir :system names
	ProveIncluded bool   // prove the included books too, each by itself
}

// A Report is the result of a theorem, or describes an event that was not fully accepted.
type Report struct {
	Line       int
	Theorem    string     // its name, or "thm"; empty for other events
	Conjecture *term.Term // the theorem's formula, if it could be translated
	Failed     bool       // the event, or a part of it, is wrong or could not be checked
	Message    string
	Outcome    prover.Outcome // the outcome of the proof, if one finished

	namesFile bool // Message says in which included file the failure is
	isGrave   bool // the theorems that are loaded after this failure, without their proofs, may be false
}

// A ReadError says that a book cannot be read, is not Lisp, or has no events.
type ReadError struct{ Err error }

func (e *ReadError) Error() string { return e.Err.Error() }
func (e *ReadError) Unwrap() error { return e.Err }

// Run processes the events of the book at path in order, and calls report as it goes. If it returns nil and no
// report has Failed set, every event has been checked. If the text has an error, Run processes the events before
// the error, and returns a [*ReadError]. It returns another error if ctx ends, or if reading takes too long.
func Run(ctx context.Context, path string, opts Options, report func(Report)) error {
	text, err := readFile(ctx, path, opts.Timeout)
	if err != nil {
		return err
	}
	return RunText(ctx, path, text, opts, report)
}

// RunText is like [Run], for a book whose text is already in memory.
func RunText(ctx context.Context, path, text string, opts Options, report func(Report)) error {
	start := prelude()
	start.world = start.world.KeepingProofs(opts.KeepProofs)
	start.worlds = start.worlds.With("ground-zero", start.world)
	r := runner{scope: start, Options: opts, library: &library{start: start}, report: report}
	r.open = []string{canonical(path)}
	_, err := r.proveBook(ctx, path, text)
	return err
}
