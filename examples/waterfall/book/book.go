// Package book checks a book: a file of ACL2 events, such as definitions and theorems.
//
// A runner processes the events in order. It uses a translator to turn Lisp forms into terms, and package prover
// to admit definitions and prove theorems. A scope holds what has been defined and proved so far. Code that
// finds an error in an event calls refuse, which panics, and the runner recovers and reports the error.
package book

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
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
	in, err := newInput(path, text)
	if err != nil {
		return err
	}
	r := runner{
		scope:   prelude(),
		Options: opts,
		report:  report,
		folder:  filepath.Dir(path),
		open:    []string{canonical(path)},
	}
	r.world = r.world.KeepingProofs(opts.KeepProofs)
	r.worlds = r.worlds.With("ground-zero", r.world)
	r.library = &library{start: r.scope}
	if err := r.portcullis(ctx, path); err != nil {
		return err
	}
	r.defaults = r.start.defaults
	start := position{runner: r, input: in}
	if opts.InOrder {
		return start.advanceToEnd(ctx)
	}
	return speculate(ctx, start, report)
}

// A position is a point between two top-level events of a book. A copy can go on independently of its original.
type position struct {
	runner
	input    input
	hasBegun bool

	hasFailed    bool
	beforeLocals *position // the point before the first local event, once there has been one
}

// advance processes the next event, or reports that there is none.
func (p *position) advance(ctx context.Context) (ended bool, err error) {
	before := *p
	event, err := p.next(&p.input)
	switch {
	case errors.Is(err, io.EOF) && !p.hasBegun:
		return true, &ReadError{fmt.Errorf("%s: the book has no events", p.input.path)}
	case errors.Is(err, io.EOF):
		return true, p.checkExports(ctx)
	case err != nil:
		return true, err
	}
	p.hasBegun = true
	p.report = func(rep Report) {
		p.hasFailed = p.hasFailed || rep.Failed
		before.report(rep)
	}
	err = p.run(ctx, event)
	if p.report = before.report; p.hasLocals && p.beforeLocals == nil {
		p.beforeLocals = new(before)
	}
	return false, err
}

// checkExports makes a second pass over a book that has ended at p, as over an encapsulate. A book that includes this
// one will get its events without the local ones, so they must mean the same then. It reports only the first failure.
func (p *position) checkExports(ctx context.Context) error {
	if p.beforeLocals == nil || p.hasFailed || p.skipLocals {
		return nil
	}
	second := *p.beforeLocals
	second.draft, second.skipProofs, second.skipLocals = nil, true, true
	second.firstPass, second.packages = &p.scope, p.packages
	second.report = func(rep Report) {
		if rep.Failed && !p.hasFailed {
			p.hasFailed = true
			p.report(Report{Line: rep.Line, Failed: true, Message: "this needs a local event: " + rep.Message})
		}
	}
	return second.advanceToEnd(ctx)
}

func (p *position) advanceToEnd(ctx context.Context) error {
	for {
		if ended, err := p.advance(ctx); ended || err != nil {
			return err
		}
	}
}
