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
	"os"
	"strings"
	"time"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// Options configure [Run].
type Options struct {
	Timeout    time.Duration // for reading a file, and for each event; zero for none
	KeepProofs bool
	InOrder    bool // start no proof until those before it have ended; the reports are the same
}

// A Report is the result of a theorem, or describes an event that was not fully accepted.
type Report struct {
	Line       int
	Theorem    string     // its name, or "thm"; empty for other events
	Conjecture *term.Term // the theorem's formula, if it could be translated
	Failed     bool       // the event, or a part of it, is wrong or could not be checked
	Message    string
	Outcome    prover.Outcome // the outcome of the proof, if one finished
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
	r := runner{scope: prelude(), Options: opts}
	r.world = r.world.KeepingProofs(opts.KeepProofs)
	events, unreadable := lisp.Read(strings.NewReader(text))
	if unreadable == nil && len(events) == 0 {
		unreadable = errors.New("the book has no events")
	}
	start := position{runner: r, events: events}
	if opts.InOrder {
		start.report = report
		if err := start.advanceToEnd(ctx); err != nil {
			return err
		}
	} else if err := speculate(ctx, start, report); err != nil {
		return err
	}
	if unreadable != nil {
		return &ReadError{fmt.Errorf("%s: %w", path, unreadable)}
	}
	return nil
}

// A position is a point between two top-level events of a book. A copy can go on independently of its original.
type position struct {
	runner
	events []lisp.Form // those that remain
}

// advance processes the next event, or reports that there is none.
func (p *position) advance(ctx context.Context) (ended bool, err error) {
	if len(p.events) == 0 {
		return true, nil
	}
	event := p.events[0]
	p.events = p.events[1:]
	return false, p.run(ctx, event)
}

func (p *position) advanceToEnd(ctx context.Context) error {
	for {
		if ended, err := p.advance(ctx); ended || err != nil {
			return err
		}
	}
}

// readFile returns the text of a file, or enough of it for the reader to see that it is too large. It stops waiting
// at the time-out or when ctx ends, because a pipe may block forever.
func readFile(ctx context.Context, path string, timeout time.Duration) (string, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%s: out of time after %v, while reading it", path, timeout))
		defer cancel()
	}
	var text strings.Builder
	done := make(chan error, 1)
	go func() {
		file, err := os.Open(path)
		if err == nil {
			_, err = io.Copy(&text, io.LimitReader(file, 2*lisp.MaxBytes+4)) // UTF-16 takes twice the space
			_ = file.Close()
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return "", &ReadError{err}
		}
		return text.String(), nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
